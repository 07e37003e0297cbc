"""Forecast from an origin as the job would, and set a sample of the forecasts beside what followed."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.data.gaps import gaps_before
from spark_hashtags.errors import UserError
from spark_hashtags.evaluate.cell_scores import CellPredictions, groups_of, in_sample
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.study import Archive
from spark_hashtags.forecast.activity import ones_matrix
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.forecast.fitting import Forecasts, forecast
from spark_hashtags.forecast.hazard.model import HazardForecast
from spark_hashtags.forecast.hazard.reach import Reach
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import Settings, show_time
from spark_hashtags.warehouse.tables.gaps import GAPS


class OriginSettings(Settings):
    section: ClassVar[str] = "evaluate"

    origins: int = Field(
        7, ge=1, le=100, description="origins of the forecast study: --until, and those a --horizon apart before it"
    )


_LONGEST_REUSE = timedelta(weeks=4)
SETTINGS = (OriginSettings, ForecastSettings, HcwmfSettings)
Variants = Callable[[Forecasts], Mapping[str, DataFrame]]  # by name: hashtag, user_id, offset, probability


class ForecastTrial(NamedTuple):
    """The forecasts and outcomes of one hashtag at one origin, for a sample of its users."""

    hashtag: str
    origin: datetime
    group: np.ndarray  # of each sampled user, for the bootstrap
    past: sp.csr_array  # sampled users x history
    truth: np.ndarray  # sampled users x horizon
    probabilities: Mapping[str, np.ndarray]  # likewise
    posters: np.ndarray  # everybody, in each bin of the history and the horizon
    distinct_posters: int  # everybody, over the horizon
    hazard: HazardForecast
    reach: Reach

    @property
    def events(self) -> int:
        """The sampled cells with a post."""
        return int(self.truth.sum())

    def cells(self, scores: np.ndarray) -> CellPredictions:
        return CellPredictions(np.repeat(self.group, self.truth.shape[1]), self.truth.ravel(), scores.ravel())


def trials(archive: Archive, variants: Variants) -> Iterator[ForecastTrial]:
    """Forecast from each origin, oldest first, and yield a trial for each hashtag.

    Origins that are close together share the reach model of the first of them.
    """
    grid, settings = archive.options[ForecastSettings], archive.options[HcwmfSettings]
    reach_model = None
    fresh_until = archive.start
    for origin, sizes in reversed(list(_origins(archive))):
        archive.progress(f"forecasting from {show_time(origin)}")
        if origin > fresh_until:
            reach_model = None
            fresh_until = origin + min(_LONGEST_REUSE, (origin - archive.start) / 10)
        gaps = gaps_before(archive.sources.data.read(GAPS), origin)
        forecasts = forecast(archive.posts, sizes, origin, grid, settings, gaps=gaps, reach_model=reach_model)
        reach_model = forecasts.reach_model
        yield from _trials_of(archive, forecasts, variants)


def _origins(archive: Archive) -> Iterator[tuple[datetime, dict[str, int]]]:
    """Each origin, newest first, with the hashtags that the job would choose there."""
    grid = archive.options[ForecastSettings]
    for earlier in range(archive.options[OriginSettings].origins):
        if earlier > (archive.as_of - archive.start) / grid.horizon_length:
            break
        origin = archive.as_of - earlier * grid.horizon_length
        try:
            yield origin, choose_hashtags(archive.posts, origin, grid, archive.warn)
        except UserError as error:
            if not earlier:
                raise
            archive.warn(f"the origin {show_time(origin)} is left out. {error}")


def _trials_of(archive: Archive, forecasts: Forecasts, variants: Variants) -> Iterator[ForecastTrial]:
    grid = forecasts.settings
    origin = forecasts.as_of
    hashtags = [one.hashtag for one in forecasts.hashtags]
    wanted = archive.options[EvaluateSettings].sample * min(1, 24 / grid.horizon)  # so that the cells are bounded too
    in_the_sample, bins = (
        in_sample(wanted / sum(one.fit.users for one in forecasts.hashtags), 0),
        grid.history + grid.horizon,
    )
    predicted = {name: _by_hashtag(rows.where(in_the_sample)) for name, rows in variants(forecasts).items()}

    seen = binned_uses(archive.posts, origin + archive.options[ForecastSettings].horizon_length, grid.bin_seconds, bins)
    seen = checkpoint(seen.where(F.col("hashtag").isin(hashtags)).select("hashtag", "user_id", "bin").distinct())
    later = seen.where(F.col("bin") >= grid.history).groupBy("hashtag").agg(F.count_distinct("user_id"))
    distinct = {row[0]: row[1] for row in later.collect()}
    posters_by_bin = _by_hashtag(seen.groupBy("hashtag", "bin").count())
    known = seen.where(in_the_sample & (F.col("bin") < grid.history))
    sampled = _by_hashtag(seen.join(known, ["hashtag", "user_id"], "semi"))
    for tag in hashtags:
        own = sampled.get(tag, pd.DataFrame({"user_id": [], "bin": []}))
        users = pd.Index(sorted(set(own.user_id)), dtype=object)
        X = ones_matrix(users.get_indexer(own.user_id), own.bin.to_numpy(), (len(users), bins)) * 1.0
        probabilities = {name: np.zeros((len(users), grid.horizon)) for name in predicted}
        for name, table in probabilities.items() if len(users) else ():
            rows = predicted[name][tag]
            table[users.get_indexer(rows.user_id), rows.offset] = rows.probability
        past, truth = X[:, : grid.history], X[:, grid.history :].toarray()
        posters = np.bincount(posters_by_bin[tag].bin, posters_by_bin[tag]["count"], bins)
        totals = posters, distinct.get(tag, 0), forecasts.hazard.hashtags[tag], forecasts.hazard.reach[tag]
        yield ForecastTrial(tag, origin, groups_of(users.to_numpy()), past, truth, probabilities, *totals)


def _by_hashtag(rows: DataFrame) -> dict[str, pd.DataFrame]:
    return dict(list(rows.drop("bin_start").toArrow().to_pandas().groupby("hashtag")))


def require_future(archive: Archive) -> None:
    grid = archive.options[ForecastSettings]
    archive.require_future(
        "forecast", archive.options[ForecastSettings].horizon_length, f"{grid.horizon} bins of {grid.bin}"
    )
