"""The recommenders, by name. A new one is a `Model` in a file of `models`, and a line here."""

from collections.abc import Iterable

from spark_hashtags.dimensions.patterns import PATTERNS
from spark_hashtags.recommend.models.als import ImplicitAls
from spark_hashtags.recommend.models.base import Model
from spark_hashtags.recommend.models.ease import Ease
from spark_hashtags.recommend.models.integrated import Integrated
from spark_hashtags.recommend.models.knn import HashtagKnn, UserKnn
from spark_hashtags.recommend.models.mtlt import Mtlt
from spark_hashtags.recommend.models.own import OwnModel, import_class, source_of
from spark_hashtags.recommend.models.popularity import AverageAdoption, RecentPopularity, TopPopularity
from spark_hashtags.recommend.models.ranker import Ranker
from spark_hashtags.recommend.models.recency import Bll, TifuKnn
from spark_hashtags.recommend.models.svd import SVD_MODELS
from spark_hashtags.recommend.neighbours.spaces import USAGE
from spark_hashtags.settings import names_among

_OF_THE_PAPER: list[Model] = [
    TopPopularity(),
    AverageAdoption(),
    *(kind(space) for space in (USAGE, *PATTERNS) for kind in (UserKnn, HashtagKnn)),
    *SVD_MODELS,
    Mtlt(),
    Integrated(),
]
_OTHERS: list[Model] = [RecentPopularity(), Bll(), TifuKnn(), Ease(), ImplicitAls(), Ranker()]
MODELS = {model.name: model for model in (*_OF_THE_PAPER, *_OTHERS)}
PUBLISHED = tuple(model.name for model in _OF_THE_PAPER)


def model_names(typed: Iterable[str]) -> tuple[str, ...]:
    """Check the names as a user gives them. One with a colon is a class of the user's own, as MODULE:CLASS."""
    words = [word for given in typed for word in given.replace(",", " ").split()]
    own = [word for word in words if ":" in word]
    for name in own:
        import_class(name)
    ours = [word for word in words if word not in own]
    return (*(names_among(ours, MODELS, "model") if ours or not own else ()), *dict.fromkeys(own))


def model_named(name: str) -> Model:
    return MODELS[name] if name in MODELS else OwnModel(name, import_class(name)())


def spark_only(names: Iterable[str]) -> list[str]:
    """Return those of the named models that only classic Spark can fit."""
    return [name for name in names if name in MODELS and MODELS[name].needs_spark]


def own_sources(names: Iterable[str]) -> list[int]:
    """A hash of each own model's file, so that results become stale when the user changes it."""
    return [source_of(import_class(name)) for name in names if name not in MODELS]
