"""A user's own recommender: any object with `fit(train)` and `score(users)`.

It is fitted and asked on the driver, so it need not be importable on executors. Each user's best hashtags then join the
same lists, fallback and measures as those of our models.
"""

import copy
import importlib
import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.digest import digest
from spark_hashtags.common.sparse import Picks, rank_in_run, values_at
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.errors import UserError
from spark_hashtags.recommend.models.base import Model, Request, Scorer, Variant
from spark_hashtags.recommend.scores import Explain
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks, distribute

_DEPTH = 20  # of a backtest's lists
_DENSE_CELLS = 5_000_000  # scores asked for at once


class Scoring(Protocol):
    def fit(self, train: Dataset) -> object: ...

    def score(self, users: np.ndarray) -> Any:
        """Positions in `train.users` to an array of shape (users, hashtags). NaN or -inf leaves a hashtag out."""


def import_class(name: str) -> type:
    """MODULE:CLASS, where the module may be a file in the current folder. A mistake is a ValueError."""
    module, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        kind = getattr(importlib.import_module(module.removesuffix(".py")), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(f"it cannot be imported ({error}). Write MODULE:CLASS, as in my_models:Popular") from None
    if not (inspect.isclass(kind) and is_scoring(kind)):
        raise ValueError(f"{attribute} must be a class with the methods fit(train) and score(users)")
    return kind


def is_scoring(model: object) -> bool:
    return all(callable(getattr(model, method, None)) for method in ("fit", "score"))


def source_of(kind: type) -> int:
    file = getattr(sys.modules[kind.__module__], "__file__", None)
    return digest(Path(file).read_bytes() if file else None)


class OwnModel(Model[Picks]):
    """The state is each user's best hashtags, in order of row and then of score."""

    needs_core: ClassVar[bool] = False

    def __init__(self, name: str, model: Scoring) -> None:
        self.name, self._model, self._depth = name, model, _DEPTH

    def prepare(self, snapshot: Snapshot, request: Request) -> None:
        self._depth = request.n

    def scorers(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[Scorer]:
        return snapshot.users.map(_scorer, self.fit(snapshot, variants))  # without `self`, which holds the user's model

    def score(self, users: Users, state: Picks) -> Scorer:
        return _scorer(users, state)

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[Picks]:
        # A copy for each cutoff, so that nothing that it learned at one reaches another.
        train, model = snapshot.sources.data.before(snapshot.as_of), copy.deepcopy(self._model)
        model.fit(train)
        served = snapshot.users.map(lambda users: (users.served, users.ids.take(users.served))).collect()
        # In the vocabulary's order, so that ties go to the more used hashtag, as with our models.
        columns = train.hashtags.get_indexer(snapshot.vocabulary.names.to_numpy(zero_copy_only=False))
        used, states = train.matrix()[:, columns], []
        for rows, ids in served:
            places = train.users.get_indexer(ids.to_numpy(zero_copy_only=False))
            rows, places = rows[places >= 0], places[places >= 0]
            parts = [Picks(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
            for first in range(0, len(rows), step := max(1, _DENSE_CELLS // len(train.hashtags))):
                chunk = places[first : first + step]
                best = _best(self._scores(model, train, chunk)[:, columns], used[chunk], self._depth)
                parts.append(best._replace(row=rows[first + best.row]))
            states.append(Picks._make(map(np.concatenate, zip(*parts, strict=True))))
        return distribute(snapshot.spark, states)

    def _scores(self, model: Scoring, train: Dataset, users: np.ndarray) -> np.ndarray:
        found, shape = model.score(users.copy()), (len(users), len(train.hashtags))
        scores = np.asarray(found.toarray() if sp.issparse(found) else found, float)
        if scores.shape not in (shape, shape[1:], (1, shape[1])):
            raise UserError(
                f"The model {self.name} gave scores of shape {scores.shape}. Its score(users) must give {shape}: a row "
                "for each of the users, and a column for each of train.hashtags."
            )
        return np.broadcast_to(np.where(np.isnan(scores), -np.inf, scores), shape)


def _best(scores: np.ndarray, used: sp.csr_array, depth: int) -> Picks:
    """Each row's best `depth`, and its best `depth` among the hashtags that the user has never posted."""
    unused = np.where(used.toarray() > 0, -np.inf, scores)
    place = min(depth, scores.shape[1])
    chosen = np.zeros(scores.shape, bool)
    for values in (scores, unused):
        least = np.partition(values, -place, axis=1)[:, [-place]]
        above, ties = values > least, values == least
        chosen |= (above | (ties & (ties.cumsum(1) <= place - above.sum(1, keepdims=True)))) & (values > -np.inf)
    row, column = np.nonzero(chosen)
    return Picks(row, column, scores[row, column]).where(np.lexsort((column, -scores[row, column], row)))


class _Listed:
    """Scores that are known only for each user's best hashtags."""

    def __init__(self, picks: Picks) -> None:
        self._picks = picks
        self.explain: Explain = lambda row, _: pa.repeat("by the model's own score", len(row))

    def top(self, n: int, without: sp.csr_array) -> Picks:
        allowed = self._picks.where(values_at(without, self._picks.row, self._picks.column) == 0)
        return allowed.where(rank_in_run(allowed.row) < n)

    def dense(self) -> np.ndarray:
        raise UserError(
            "An own model joins `recommend` and the study ranking. This study needs every score of a model."
        )


def _scorer(users: Users, best: Picks) -> Scorer:
    def score(rows: np.ndarray, variant: Variant) -> _Listed:
        own = best.where(np.isin(best.row, rows))
        return _Listed(own._replace(row=np.searchsorted(rows, own.row)))

    return Scorer(users, users.has_history, score)
