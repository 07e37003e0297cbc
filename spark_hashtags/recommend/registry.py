"""The recommenders, by name. A new one is a `Model` in a file of `models`, and a line here."""

from collections.abc import Iterable

from spark_hashtags.dimensions.patterns import PATTERNS
from spark_hashtags.recommend.models.als import ImplicitAls
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.models.integrated import Integrated
from spark_hashtags.recommend.models.knn import HashtagKnn, UserKnn
from spark_hashtags.recommend.models.mtlt import Mtlt
from spark_hashtags.recommend.models.popularity import AverageAdoption, RecentPopularity, TopPopularity
from spark_hashtags.recommend.models.ranker import Ranker
from spark_hashtags.recommend.models.recency import Bll, TifuKnn
from spark_hashtags.recommend.models.svd import SVD_MODELS
from spark_hashtags.recommend.neighbours.spaces import USAGE

_OF_THE_PAPER: list[Model] = [
    TopPopularity(),
    AverageAdoption(),
    *(kind(space) for space in (USAGE, *PATTERNS) for kind in (UserKnn, HashtagKnn)),
    *SVD_MODELS,
    Mtlt(),
    Integrated(),
]
_OTHERS: list[Model] = [RecentPopularity(), Bll(), TifuKnn(), ImplicitAls(), Ranker()]
MODELS = {model.name: model for model in (*_OF_THE_PAPER, *_OTHERS)}
PUBLISHED = tuple(model.name for model in _OF_THE_PAPER)


def spark_only(names: Iterable[str]) -> list[str]:
    """Return those of the named models that only classic Spark can fit."""
    return [name for name in names if MODELS[name].needs_spark]
