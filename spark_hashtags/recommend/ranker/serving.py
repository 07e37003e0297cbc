"""Apply the ranker to one block: scores for the lists and, from the same pass, the block's part of the audiences."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.sparse import DIGITS, rank_in_run
from spark_hashtags.recommend.models.base import Scorer, Variant
from spark_hashtags.recommend.ranker.context import FeatureContext
from spark_hashtags.recommend.ranker.evidence import REASON_GROUPS, Columns, reason_group_of, reasons
from spark_hashtags.recommend.ranker.features import FeatureBuilder
from spark_hashtags.recommend.ranker.history import History
from spark_hashtags.recommend.ranker.keywords import shared_words
from spark_hashtags.recommend.ranker.learning import Predictor, TrainedRanker
from spark_hashtags.recommend.scores import HashtagPrior, SparseScores
from spark_hashtags.recommend.users import Users

AUDIENCE = "audience"  # the scope under which its rows travel with the lists


class Pairs(NamedTuple):
    """Candidate (user, hashtag) pairs with their feature columns. Shape (pairs,)."""

    row: np.ndarray
    item: np.ndarray
    columns: Columns

    def where(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(
            self.row[chosen], self.item[chosen], {name: values[chosen] for name, values in self.columns.items()}
        )

    @classmethod
    def joined(cls, parts: list["Pairs"]) -> "Pairs":
        if len(parts) == 1:
            return parts[0]
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        return cls(np.concatenate([part.row for part in parts]), np.concatenate([part.item for part in parts]), columns)


class Audiences:
    """Keeps, for each wanted hashtag, the n likeliest first-time users among those scored so far."""

    def __init__(self, wanted: np.ndarray, n: int) -> None:
        self._wanted, self._n = wanted, n
        self._best: list[Pairs] = []
        self._probabilities = np.zeros(0)
        self._to_beat = np.zeros(len(wanted))  # the last probability of each full audience

    def consider(self, pairs: Pairs, probabilities: np.ndarray) -> None:
        new = np.flatnonzero(self._wanted[pairs.item] & (pairs.columns["recency/uses"] == 0))
        new = new[probabilities[new].round(DIGITS) >= self._to_beat[pairs.item[new]]]
        pool, probabilities = (
            Pairs.joined([*self._best, pairs.where(new)]),
            np.append(self._probabilities, probabilities[new].round(DIGITS)),
        )
        order = np.lexsort((pool.row, -probabilities, pool.item))
        kept = order[rank_in_run(pool.item[order]) < self._n]
        self._best, self._probabilities = [pool.where(kept)], probabilities[kept]
        last = kept[rank_in_run(pool.item[kept]) == self._n - 1]
        self._to_beat[pool.item[last]] = probabilities[last]

    def rows(self, ranker: "BlockRanker", names: pa.Array) -> Iterator[pa.RecordBatch]:
        """Yield the audiences as batches with the schema `lists.COLUMNS`."""
        for best in self._best:
            yield pa.record_batch(
                {
                    "scope": pa.repeat(AUDIENCE, len(best.row)),
                    "user_id": ranker.users.ids.take(best.row),
                    "rank": (rank_in_run(best.item) + 1).astype(np.int32),
                    "hashtag": names.take(best.item),
                    "score": self._probabilities,
                    "reason": ranker.explain(best, self._probabilities, among_users=True),
                    "fallback": np.zeros(len(best.row), bool),
                }
            )


class RankerState(NamedTuple):
    """All that the ranker needs to score one block of users."""

    history: History
    context: FeatureContext
    models: dict[Any, TrainedRanker]  # by the variant's `families`
    named: np.ndarray  # hashtags that are candidates for every user
    keywords: pa.Array  # the spelling of each hashed word that is some hashtag's keyword


class BlockRanker:
    """Generates and scores the candidates of one block of users."""

    def __init__(self, users: Users, state: RankerState) -> None:
        history, context, models, self._named, self._spelt = state
        self._keywords = sp.csr_array(context.keywords.T)
        self.users, self._builder = users, FeatureBuilder(history, context)
        self.predictors = {
            families: Predictor(learned, reason_group_of, len(REASON_GROUPS)) for families, learned in models.items()
        }
        self._no_prior = HashtagPrior.of(np.zeros(users.uses.shape[1]), 0)
        self._held: tuple[bytes, Pairs] | None = None

    def scorer(self, audiences: Audiences | None = None) -> Scorer:
        """Return the block's scorer, which also offers every scored pair to `audiences`."""

        def score(rows: np.ndarray, variant: Variant) -> SparseScores:
            predictor, pairs = self.predictors[variant.get("families")], self._pairs(rows)
            probabilities, shape = predictor.probabilities(pairs.columns), (len(rows), self.users.uses.shape[1])
            if audiences:
                audiences.consider(pairs, probabilities)

            def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
                chosen = np.searchsorted(pairs.row * shape[1] + pairs.item, rows[row] * shape[1] + items)
                return self.explain(pairs.where(chosen), probabilities[chosen], families=variant.get("families"))

            personal = sp.csr_array((probabilities, (np.searchsorted(rows, pairs.row), pairs.item)), shape)
            return SparseScores.of(personal, self._no_prior, explain)

        return Scorer(self.users, self._builder.knows, score)

    def explain(
        self, pairs: Pairs, probabilities: np.ndarray, *, among_users: bool = False, families: Any = None
    ) -> pa.Array:
        def words(chosen: np.ndarray) -> pa.Array:
            order = np.argsort(pairs.row[chosen], kind="stable")
            users, row = np.unique(pairs.row[chosen[order]], return_inverse=True)
            own = self._builder.recent_words(users)
            return shared_words(own, self._keywords, self._spelt, row, pairs.item[chosen[order]]).take(
                np.argsort(order)
            )

        contributions = self.predictors[families].contributions(pairs.columns)
        return reasons(pairs.columns, contributions, probabilities, words, among_users=among_users)

    def _pairs(self, rows: np.ndarray) -> Pairs:
        if not self._held or self._held[0] != rows.tobytes():  # the variants of an ablation share their features
            parts = []
            for chunk in self._builder.chunks(rows):
                found = chunk.candidates(self._named)
                parts.append(Pairs(chunk.rows[found.row], found.item, chunk.features(found)))
            self._held = rows.tobytes(), Pairs.joined(parts)
        return self._held[1]
