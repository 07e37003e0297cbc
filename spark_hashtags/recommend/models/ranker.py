"""The learned ranker as a model. Its parts are in the package `recommend.ranker`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import ClassVar

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.recommend.models.base import Model, Request, Scorer, Variant
from spark_hashtags.recommend.models.popularity import Popularity, fit_popularity
from spark_hashtags.recommend.models.recency import bll_scorer
from spark_hashtags.recommend.ranker.learning import TrainedRanker
from spark_hashtags.recommend.ranker.results import item_indices, lists_and_audiences
from spark_hashtags.recommend.ranker.serving import BlockRanker, RankerState
from spark_hashtags.recommend.ranker.training import RankerTraining
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import AUDIENCES, RANKER_MODELS, RECOMMENDATIONS
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.schema import Table


class Ranker(Model[RankerState | Popularity]):
    """Ranks candidates by gradient-boosted trees.

    A variant may name the `families` of features to learn from. Untrained, its state is the fallback's.
    """

    name = "ranker"
    needs_core: ClassVar[bool] = False
    needs_dimensions = True
    tables = (AUDIENCES, RANKER_MODELS)

    def fit(self, snapshot: Snapshot, variants: Sequence[Variant]) -> Blocks[RankerState | Popularity]:
        return RankerTraining.of(snapshot).states([variant.get("families") for variant in variants]) or fit_popularity(
            snapshot
        )

    def score(self, users: Users, state: RankerState | Popularity) -> Scorer:
        if isinstance(state, Popularity):
            return bll_scorer(users, state)._replace(knows=np.zeros(len(users.keys), bool))
        return BlockRanker(users, state).scorer()

    def prepare(self, snapshot: Snapshot, request: Request) -> None:
        stored = None if request.refit else _stored_ranker(snapshot)
        RankerTraining.of(snapshot, stored)

    def extra_rows(self, snapshot: Snapshot, request: Request) -> dict[Table, DataFrame]:
        """Without a model both tables lose this cutoff's rows, and the lists are left to the fallback."""
        rows = {AUDIENCES: AUDIENCES.rows(snapshot.spark, [])}
        learned = RankerTraining.of(snapshot).model()
        if request.refit:
            rows[RANKER_MODELS] = RANKER_MODELS.rows(snapshot.spark, [asdict(learned)] if learned else [])
        snapshot.sources.progress("ranker: scoring every user (part 5 of 5)")
        if scored := lists_and_audiences(snapshot, request.n, item_indices(snapshot, request.audience)):
            rows[RECOMMENDATIONS], rows[AUDIENCES] = scored
        return rows


def _stored_ranker(snapshot: Snapshot) -> TrainedRanker:
    earlier = snapshot.sources.stored(RANKER_MODELS).where(F.col("as_of") <= F.lit(snapshot.as_of))
    rows = earlier.orderBy(F.desc("as_of")).drop("as_of", "run_id").head(1)
    if not rows:
        raise UserError(
            f"No ranker is stored for {show_time(snapshot.as_of)} or earlier. Leave out --no-refit to train one."
        )
    return TrainedRanker(**rows[0].asDict())
