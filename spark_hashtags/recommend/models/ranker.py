"""The learned ranker as a model. Its parts are in the package `recommend.ranker`."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pyspark import RDD

from spark_hashtags.recommend.models.base import Model, Scorer, Variant
from spark_hashtags.recommend.models.popularity import crowd
from spark_hashtags.recommend.models.recency import bll_scorer
from spark_hashtags.recommend.ranker.training import Training
from spark_hashtags.recommend.snapshot import Snapshot


class Ranker(Model):
    """A variant may name the `families` of features to learn from."""

    name = "ranker"
    needs_core: ClassVar[bool] = False

    def fit(self, past: Snapshot, variants: Sequence[Variant]) -> RDD[Scorer]:
        if rankers := Training.of(past).rankers([variant.get("families") for variant in variants]):
            return rankers.map(lambda ranker: ranker.scorer())
        everyone = crowd(past)
        return past.users.map(
            lambda users: bll_scorer(users, everyone.value)._replace(knows=np.zeros(len(users.keys), bool))
        )
