"""The recommenders as models. Fitting makes every user's lists, so that asking for one is a look-up."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator
from pyspark.sql import DataFrame

from spark_hashtags.common.arrays import ranges
from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame
from spark_hashtags.data.model import Estimator, Fitted
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.errors import UserError
from spark_hashtags.recommend.lists import SCOPES
from spark_hashtags.recommend.models.base import Model, Request
from spark_hashtags.recommend.models.popularity import HALF_LIVES, fit_popularity
from spark_hashtags.recommend.ranker.learning import TrainedRanker
from spark_hashtags.recommend.ranker.stored import StoredRanker
from spark_hashtags.recommend.ranker.training import RankerTraining
from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.results import recommend
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import AUDIENCES, RECOMMENDATIONS
from spark_hashtags.runtime.engines import is_classic
from spark_hashtags.settings import Options, names_among, show_time
from spark_hashtags.warehouse.tables.ingest import POSTS

_LIST_COLUMNS = ["user_id", "rank", "hashtag", "score", "reason", "fallback"]
_AUDIENCE_COLUMNS = ["hashtag", "rank", "user_id", "probability", "reason"]
_STRANGER = "fallback, as the user has not posted: popular of late"


class RecommenderConfig(ModelSettings):
    """The settings of the job `recommend`, and those of the stages that it rests on."""

    model: str = "bll"
    max_n: int = Field(50, ge=1, le=1000, description="the longest list that can be asked for")
    core: CoreSettings = CoreSettings()
    dimensions: DimensionSettings = DimensionSettings()

    @field_validator("model")
    @classmethod
    def _known(cls, name: str) -> str:
        return names_among([name], MODELS, "model")[0]

    @property
    def options(self) -> Options:
        shared = ModelSettings(**{name: getattr(self, name) for name in ModelSettings.model_fields})
        return Options(shared, self.core, self.dimensions)


class RankerConfig(RecommenderConfig):
    model: str = Field("ranker", pattern="^ranker$")
    audience: tuple[str, ...] = Field((), description="hashtags that must get an audience, beside the leading ones")


class Recommender(Estimator[RecommenderConfig]):
    """One of the papers' recommenders or of the baselines, by the name that --model takes.

    Other keywords are the flags of `recommend`. `core={"k": 3}` and `dimensions={"weeks": 20}` set those of the earlier
    stages, and `max_n` is the longest list that can be asked for.

    >>> import spark_hashtags as sh
    >>> data = sh.Dataset(sh.synthetic_posts())
    >>> model = sh.Recommender("knn-user", neighbours=10).fit(data)
    >>> model.recommend(data.users[:2], n=3)["rank"].tolist()
    [1, 2, 3, 1, 2, 3]
    """

    Config: ClassVar[type[RecommenderConfig]] = RecommenderConfig

    def __init__(self, model: str | RecommenderConfig | None = None, **settings: object) -> None:
        if isinstance(model, str):
            model, settings = None, settings | {"model": model}
        super().__init__(model, **settings)

    @property
    def algorithm(self) -> Model:
        return MODELS[self.config.model]

    def _fit(self, data: Dataset) -> Fitted:
        return self._listed(data, Request(self.config.max_n, refit=True))[0]

    def _listed(self, data: Dataset, request: Request) -> tuple[Fitted, Snapshot]:
        require_engine(self.algorithm, data)
        snapshot, choices, rows = recommend(data, [self.algorithm], self.config.options, request)
        tables = {"lists": data.keep(rows[RECOMMENDATIONS].select("scope", *_LIST_COLUMNS))}
        if AUDIENCES in rows:
            tables["audiences"] = data.keep(rows[AUDIENCES].select(*_AUDIENCE_COLUMNS))
        prior = fit_popularity(snapshot).map(lambda found: found.priors[HALF_LIVES[0]]).stream()
        values, order, _ = next(prior)
        leading = order[: request.n]
        found = {
            "tuned": {scope: choice.variant for scope, choice in choices[self.config.model].items()},
            "popular": snapshot.vocabulary.names.take(leading).to_pylist(),
            "popularity": (values[leading] / max(values.sum(), 1e-300)).tolist(),
        }
        return Fitted(found, tables, tuple(snapshot.notes)), snapshot

    def restore(self, as_of: datetime, fitted: Fitted) -> Self:
        lists = fitted.tables["lists"]
        self._index = _ListIndex(lists, self._for_strangers(fitted.values)) if isinstance(lists, pa.Table) else None
        return super().restore(as_of, fitted)

    def recommend(self, users: Iterable[object] | None = None, n: int = 10, *, scope: str = "any") -> Frame:
        """The `n` hashtags that each of the users is most likely to post in the next four weeks, with reasons.

        By default it lists every user. The scope `new` leaves out what a user has already posted. A user who is not in
        the data gets what is popular of late, marked as `fallback`.
        """
        lists = self.fitted.tables["lists"]
        self._require_length(n)
        if scope not in SCOPES:
            raise UserError(f"There is no scope `{scope}`. Give {' or '.join(SCOPES)}.")
        ids = None if users is None else _as_ids(users)
        if isinstance(lists, pa.Table):
            assert self._index
            return self._index.lists(scope, ids, n)
        rows = lists.where(lists["scope"] == scope).where(lists["rank"] <= n).select(*_LIST_COLUMNS)
        if ids is None:
            return rows
        spark = lists.sparkSession
        wanted = spark.createDataFrame(pa.table({"user_id": pa.array(ids, pa.string())}))
        popular = spark.createDataFrame(self._for_strangers(self.fitted.values).slice(0, n))
        strangers = wanted.join(rows, "user_id", "anti").crossJoin(popular)
        return rows.join(wanted, "user_id", "semi").unionByName(strangers)

    def _require_length(self, n: int) -> None:
        if not 1 <= n <= self.config.max_n:
            raise UserError(f"n must be from 1 to {self.config.max_n}. For longer lists, fit a model with max_n={n}.")

    @staticmethod
    def _for_strangers(values: Mapping[str, Any]) -> pa.Table:
        count = len(values["popular"])
        columns = [np.arange(1, count + 1, dtype=np.int32), values["popular"], values["popularity"]]
        return pa.table(
            [*map(pa.array, columns), pa.repeat(_STRANGER, count), pa.repeat(True, count)], _LIST_COLUMNS[1:]
        )


class Ranker(Recommender):
    """The learned ranker, which is our best recommender. A score is the chance that the user posts the hashtag.

    >>> import spark_hashtags as sh
    >>> data = sh.Dataset(sh.synthetic_posts())
    >>> model = sh.Ranker().fit(data.before("2021-03-01"))
    >>> list(model.recommend([data.users[0]], n=5))
    ['user_id', 'rank', 'hashtag', 'score', 'reason', 'fallback']
    >>> len(model.audience(data.hashtags, n=2)) > 0
    True
    >>> model.update(data).as_of == data.as_of
    True
    """

    Config = RankerConfig
    config: RankerConfig

    def _fit(self, data: Dataset) -> Fitted:
        return self._ranked(data, None)

    def update(self, data: Dataset) -> Self:
        """Make the lists anew from later posts, without learning again. That takes a fraction of the time of `fit`."""
        values, data = self.fitted.values, data.before(data.as_of)
        trained_until = datetime.fromisoformat(values["trained_until"])
        if data.as_of < trained_until:
            raise UserError(
                f"This model has learned from posts up to {show_time(trained_until)}, which lists as of "
                f"{show_time(data.as_of)} must not know. Fit one to the earlier posts."
            )
        given = StoredRanker(trained_until, TrainedRanker(**values["ranker"])) if values["ranker"] else None
        with data.working():
            return self.restore(data.as_of, self._ranked(data, given))

    def _ranked(self, data: Dataset, given: StoredRanker | None) -> Fitted:
        fitted, snapshot = self._listed(data, Request(self.config.max_n, self.config.audience, True, given))
        training = RankerTraining.of(snapshot)
        learned = training.model()
        state = {"ranker": learned and asdict(learned), "trained_until": training.trained_until.isoformat()}
        return fitted._replace(values=fitted.values | state)

    def audience(self, hashtags: Iterable[str] | str, n: int = 10) -> Frame:
        """The `n` users most likely to post each hashtag for the first time.

        The 1,000 leading hashtags have an audience, and so do those named in `Ranker(audience=[...])`.
        """
        rows = self.fitted.tables["audiences"]
        self._require_length(n)
        wanted = [normalise_hashtag(one) for one in _as_ids(hashtags)]
        if isinstance(rows, DataFrame):
            return rows.where(rows["hashtag"].isin(wanted)).where(rows["rank"] <= n)
        chosen = rows.filter(pc.field("hashtag").isin(pa.array(wanted, pa.string())) & (pc.field("rank") <= n))
        return chosen.sort_by([("hashtag", "ascending"), ("rank", "ascending")]).to_pandas()


def require_engine(model: Model, data: Dataset) -> None:
    if model.needs_spark and not is_classic(data.read(POSTS).sparkSession):
        raise UserError(f"The model {model.name} is MLlib's, so it needs a Dataset of a classic Spark frame.")


def _as_ids(given: Iterable[object] | object) -> list[str]:
    """Distinct and as text. One id may stand alone."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return list(dict.fromkeys(map(str, several)))


class _ListIndex:
    """All lists in order of scope, user and rank, with where each begins. The list for strangers comes last."""

    def __init__(self, lists: pa.Table, for_strangers: pa.Table) -> None:
        lists = lists.sort_by([(name, "ascending") for name in ("scope", "user_id", "rank")])
        starts = np.flatnonzero(lists["rank"].to_numpy() == 1)
        heads, sizes = lists.take(starts).to_pandas(), np.diff(starts, append=len(lists))
        self._places = {
            scope: (
                pd.Index(heads.user_id[own]),
                np.append(starts[own], len(lists)),
                np.append(sizes[own], len(for_strangers)),
            )
            for scope in SCOPES
            for own in [(heads.scope == scope).to_numpy()]
        }
        rows = lists.select(_LIST_COLUMNS[1:])
        self._rows = pa.concat_tables([rows, for_strangers], promote_options="permissive").combine_chunks()

    def lists(self, scope: str, ids: list[str] | None, n: int) -> pd.DataFrame:
        known, starts, sizes = self._places[scope]
        users = known if ids is None else pd.Index(ids, dtype=object)
        place = known.get_indexer(users)  # -1 for a stranger, which is the last
        counts = np.minimum(sizes[place], n)
        rows = self._rows.take(ranges(starts[place], counts))
        columns = {name: rows[name].to_numpy() for name in rows.column_names}
        return pd.DataFrame({"user_id": np.repeat(users.to_numpy(), counts)} | columns)
