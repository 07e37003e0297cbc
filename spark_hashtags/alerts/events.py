"""The times at which something happened to each hashtag."""

import numpy as np

from spark_hashtags.data.window import keys_of

_FAR = 2**62


class Events:
    """Pairs of (hashtag's key, second)."""

    def __init__(self, pairs: np.ndarray | None = None) -> None:
        pairs = np.zeros((0, 2), np.int64) if pairs is None else pairs
        self.pairs = pairs[np.lexsort((pairs[:, 1], pairs[:, 0]))]
        self._known = np.unique(self.pairs[:, 0])
        self._keys = np.concatenate([[-_FAR], keys_of(self._known, *self.pairs.T), [_FAR]])

    def plus(self, tags: np.ndarray, seconds: np.ndarray) -> "Events":
        return Events(np.vstack([self.pairs, np.column_stack([tags, seconds])])) if len(tags) else self

    def since(self, second: int) -> "Events":
        is_kept = self.pairs[:, 1] >= second
        return self if is_kept.all() else Events(self.pairs[is_kept])

    def around(self, tags: np.ndarray, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The seconds since the last event up to each time, and until the next. They are huge if there is none."""
        keys = keys_of(self._known, tags, seconds)
        place = self._keys.searchsorted(keys, "right")
        return keys - self._keys[place - 1], self._keys[place] - keys

    def count(self, tags: np.ndarray, seconds: np.ndarray, span: int) -> np.ndarray:
        """The events in the `span` up to each time."""
        keys = keys_of(self._known, tags, seconds)
        return self._keys.searchsorted(keys, "right") - self._keys.searchsorted(keys - span, "right")

    def spaced(self, tags: np.ndarray, seconds: np.ndarray, pause: int) -> np.ndarray:
        """Choose, in order of time, the candidates that are over `pause` after an event or an earlier choice."""
        free = np.flatnonzero(self.around(tags, seconds)[0] > pause)
        keys = keys_of(np.unique(tags), tags[free], seconds[free])
        order = np.argsort(keys, kind="stable")
        following = keys[order].searchsorted(keys[order] + pause, "right").tolist()
        chosen = []
        place = 0
        while place < len(following):
            chosen.append(place)
            place = following[place]
        return free[order[chosen]]
