"""The paper's integrated model: lambda x kNN + (1 - lambda) x MTLT, each scaled to [0, 1] for each user."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.sparse import lengths
from spark_hashtags.recommend.models.base import Model, Request, Scorer, Variant
from spark_hashtags.recommend.models.knn import HashtagKnn, HashtagKnnState, knn_variants
from spark_hashtags.recommend.models.mtlt import Mtlt, MtltState, mtlt_score
from spark_hashtags.recommend.reasons import phrase
from spark_hashtags.recommend.scores import SparseScores
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.warehouse.schema import Table

_KNN = HashtagKnn("dwt")  # the paper's best
_MTLT = Mtlt()
_WEIGHTS = (0.5, 0.1, 0.3, 0.7, 0.9)


class IntegratedState(NamedTuple):
    knn: HashtagKnnState
    mtlt: MtltState


class Integrated(Model[IntegratedState]):
    """A weighted blend of hashtag kNN on the `dwt` pattern and MTLT."""

    name = "integrated"
    patterns = _KNN.patterns
    tables = (*_KNN.tables, *_MTLT.tables)

    def variants(self, settings: ModelSettings) -> list[Variant]:
        weights = _WEIGHTS if settings.knn_weight is None else (settings.knn_weight,)
        return [variant | {"knn_weight": weight} for variant in knn_variants(settings) for weight in weights]

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[IntegratedState]:
        return _KNN.fit(snapshot, variants).map(IntegratedState, _MTLT.fit(snapshot, variants))

    def score(self, users: Users, state: IntegratedState) -> Scorer:
        knn, mtlt = _KNN.sparse_scores(users, state.knn), mtlt_score(state.mtlt)

        @lru_cache(1)  # the same rows are scored for each weight and scope in turn
        def parts(rows: tuple[int, ...], denominator: str, biases: str) -> tuple[SparseScores, SparseScores]:
            similar = knn(np.array(rows), {"denominator": denominator, "biases": biases})
            return similar.scaled_to_unit(), _over_highest(mtlt(np.array(rows)))

        def scores(rows: np.ndarray, variant: Variant) -> SparseScores:
            similar, social = parts(tuple(rows), variant["denominator"], variant["biases"])
            weight = variant["knn_weight"]

            def explain(row: np.ndarray, items: np.ndarray) -> pa.Array:
                return phrase(social.explain(row, items), "; ", similar.explain(row, items))

            mixed = similar.times(np.full(len(rows), weight))
            return replace(mixed, personal=mixed.personal + (1 - weight) * social.personal, explain=explain)

        return Scorer(users, users.in_core, scores)

    def extra_rows(self, snapshot: Snapshot, request: Request) -> dict[Table, DataFrame]:
        return _KNN.extra_rows(snapshot, request) | _MTLT.extra_rows(snapshot, request)


def _over_highest(chances: SparseScores) -> SparseScores:
    """Divide each user's scores by their highest."""
    highest, exposed = np.zeros(len(chances.scale)), lengths(chances.personal) > 0
    highest[exposed] = np.maximum.reduceat(chances.personal.data, chances.personal.indptr[:-1][exposed])
    return chances.times(ratio(np.ones(len(highest)), highest, 0))
