"""The learned ranker as a model. Its parts are in the package `recommend.ranker`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import ClassVar

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.recommend.models.base import Model, Request, Scorer, Variant
from spark_hashtags.recommend.models.popularity import Crowd, crowd
from spark_hashtags.recommend.models.recency import bll_scorer
from spark_hashtags.recommend.ranker.learning import Learned
from spark_hashtags.recommend.ranker.results import lists_and_audiences, places_of
from spark_hashtags.recommend.ranker.serving import BlockRanker, RankerState
from spark_hashtags.recommend.ranker.training import Training
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.users import Users
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.recommend import AUDIENCES, RANKER_MODELS, RECOMMENDATIONS


class Ranker(Model[RankerState | Crowd]):
    """A variant may name the `families` of features to learn from. Untrained, its state is the fallback's."""

    name = "ranker"
    needs_core: ClassVar[bool] = False
    tables = (AUDIENCES, RANKER_MODELS)

    def fit(self, past: Snapshot, variants: Sequence[Variant]) -> Blocks[RankerState | Crowd]:
        return Training.of(past).states([variant.get("families") for variant in variants]) or crowd(past)

    def score(self, users: Users, state: RankerState | Crowd) -> Scorer:
        if isinstance(state, Crowd):
            return bll_scorer(users, state)._replace(knows=np.zeros(len(users.keys), bool))
        return BlockRanker(users, state).scorer()

    def prepare(self, past: Snapshot, request: Request) -> None:
        stored = None if request.refit else _stored_ranker(past)
        places_of(past, request.audience)
        if Training.of(past, stored).plan.window:
            past.sources.hashtag_weeks(past.as_of)  # builds the dimensions, under their own steps

    def extra_rows(self, past: Snapshot, request: Request) -> dict[Table, DataFrame]:
        """Without a model both tables lose this cutoff's rows, and the lists are left to the fallback."""
        rows = {AUDIENCES: AUDIENCES.rows(past.spark, [])}
        learned = Training.of(past).model()
        if request.refit:
            rows[RANKER_MODELS] = RANKER_MODELS.rows(past.spark, [asdict(learned)] if learned else [])
        if scored := lists_and_audiences(past, request.n, places_of(past, request.audience)):
            rows[RECOMMENDATIONS], rows[AUDIENCES] = scored
        return rows

    def summary(self, past: Snapshot) -> list[str]:
        if not (learned := Training.of(past).model()):
            return []
        return [
            f"The ranker learned from {learned.examples:,} examples at {learned.cutoffs} earlier times. "
            "The table audiences has each leading hashtag's likeliest adopters."
        ]


def _stored_ranker(past: Snapshot) -> Learned:
    earlier = past.sources.stored(RANKER_MODELS).where(F.col("as_of") <= F.lit(past.as_of))
    rows = earlier.orderBy(F.desc("as_of")).drop("as_of", "run_id").head(1)
    if not rows:
        raise UserError(
            f"No ranker is stored for {show_time(past.as_of)} or earlier. Leave out --no-refit to train one."
        )
    return Learned(**rows[0].asDict())
