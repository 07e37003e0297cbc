"""Build one block's top-N lists from a model's scores, and fill short lists from the fallback model."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.sparse import Picks, binarise
from spark_hashtags.recommend.fallback import Fallback
from spark_hashtags.recommend.models.base import Scorer, Variant
from spark_hashtags.recommend.models.popularity import Popularity
from spark_hashtags.recommend.reasons import either, phrase
from spark_hashtags.recommend.scores import Scores

SCOPES = ("any", "new")
COLUMNS = "scope string, user_id string, rank int, hashtag string, score double, reason string, fallback boolean"
_NOTHING = Picks(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


class Lists(NamedTuple):
    """The lists of some users, with a fallback flag and a reason for each entry of `picks`. Rows are the block's."""

    picks: Picks
    fallback: np.ndarray
    reasons: pa.Array | None


class ListBuilder:
    """Turns a scorer into lists of exactly n hashtags, as far as the vocabulary allows."""

    def __init__(self, scorer: Scorer, popularity: Popularity, needs_core: bool) -> None:
        self.scorer, self.users = scorer, scorer.users
        self._fallback = Fallback(scorer.users, popularity)
        self._needs_core = needs_core

    def lists(
        self, wanted: Sequence[tuple[str, Variant]], n: int, explained: bool = False
    ) -> Iterator[tuple[int, Lists]]:
        """For each chunk of the served users, yield (position in `wanted`, lists) for each (scope, variant)."""
        for rows in self.users.chunks(self.users.served):
            known, scores, scored = rows[self.scorer.knows[rows]], None, None
            for position, (scope, variant) in enumerate(wanted):
                if len(known) and variant != scored:
                    scores, scored = self.scorer.score(known, variant), variant
                yield position, self._complete(rows, known, scores, scope, n, explained)

    def _excluded(self, rows: np.ndarray, scope: str) -> sp.csr_array:
        """Mark the hashtags that the scope keeps out of each user's list. Shape (rows, hashtags)."""
        return self.users.uses[rows] if scope == "new" else sp.csr_array((len(rows), self.users.uses.shape[1]))

    def _complete(
        self, rows: np.ndarray, known: np.ndarray, scores: Scores | None, scope: str, n: int, explained: bool
    ) -> Lists:
        """Take the model's top n for the `known` rows, and fill all `rows` up to n from the fallback."""
        own = scores.top(n, self._excluded(known, scope)) if scores else _NOTHING
        reasons = [scores.explain(own.row, own.column)] if scores and explained else []
        own = own._replace(row=known[own.row])
        filled = np.bincount(own.row, minlength=rows[-1] + 1)
        extra = _NOTHING
        if len(short := rows[filled[rows] < n]):
            held = own.where(filled[own.row] < n)
            short_row = np.searchsorted(short, held.row)
            excluded = self._excluded(short, scope)
            extra = self._fallback.top(
                short, n, excluded + binarise(held._replace(row=short_row).as_matrix(excluded.shape))
            )
            extra = extra.where(extra.rank < n - filled[short[extra.row]])
            if explained:
                reasons.append(
                    phrase(
                        "fallback, ",
                        self._fallback_cause.take(short[extra.row]),
                        ": ",
                        self._fallback.explain(short, extra),
                    )
                )
            lowest = np.full(len(short), np.inf)  # so that scores never rise down a list
            np.minimum.at(lowest, short_row, held.value)
            extra = Picks(short[extra.row], extra.column, np.minimum(extra.value, lowest[extra.row]))
        order = np.argsort(np.concatenate([own.row, extra.row]), kind="stable")
        picks = Picks._make(map(np.concatenate, zip(own, extra, strict=True))).where(order)
        return Lists(picks, order >= len(own.row), pa.concat_arrays(reasons).take(order) if explained else None)

    @cached_property
    def _fallback_cause(self) -> pa.Array:
        """Say why each user would get the fallback. Shape (users,)."""
        unknown = "as the user is outside the core" if self._needs_core else "as the model has too little to go on"
        others = either(self.users.has_history, unknown, "as the user has posted no hashtags")
        return either(self.scorer.knows, "as the model has no more", others)

    def rows(self, chosen: Sequence[tuple[str, Variant]], n: int, names: pa.Array) -> Iterator[pa.RecordBatch]:
        """Yield the lists, with their reasons, as batches with the schema COLUMNS."""
        for position, (picks, fallback, reasons) in self.lists(chosen, n, explained=True):
            yield pa.record_batch(
                {
                    "scope": pa.repeat(chosen[position][0], len(fallback)),
                    "user_id": self.users.ids.take(picks.row),
                    "rank": (picks.rank + 1).astype(np.int32),
                    "hashtag": names.take(picks.column),
                    "score": picks.value,
                    "reason": reasons,
                    "fallback": fallback,
                }
            )
