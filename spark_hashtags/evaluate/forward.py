"""Forecast from an origin as the job would, and set a sample of the forecasts beside what followed."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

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


class OriginSettings(Settings):
    section: ClassVar[str] = "evaluate"

    origins: int = Field(
        7, ge=1, le=100, description="origins of the forecast study: --until, and those a --horizon apart before it"
    )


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
    """Forecast from each origin, newest first, and yield a trial for each hashtag."""
    for earlier in range(archive.options[OriginSettings].origins):
        if earlier > (archive.as_of - archive.start) / archive.options[ForecastSettings].horizon_length:
            break
        origin = archive.as_of - earlier * archive.options[ForecastSettings].horizon_length
        try:
            sizes = choose_hashtags(archive.posts, origin, archive.options[ForecastSettings], archive.warn)
        except UserError as error:
            if not earlier:
                raise
            archive.warn(f"the origin {show_time(origin)} is left out. {error}")
        else:
            archive.progress(f"forecasting from {show_time(origin)}")
            yield from _trials_at(archive, origin, sizes, variants)


def _trials_at(
    archive: Archive, origin: datetime, sizes: Mapping[str, int], variants: Variants
) -> Iterator[ForecastTrial]:
    grid, settings = archive.options[ForecastSettings], archive.options[HcwmfSettings]
    uses = binned_uses(archive.posts, origin, grid.bin_seconds, grid.span)
    forecasts = forecast(uses, sizes, origin, grid, settings)
    wanted = archive.options[EvaluateSettings].sample * min(1, 24 / grid.horizon)  # so that the cells are bounded too
    in_the_sample, bins = (
        in_sample(wanted / sum(one.fit.users for one in forecasts.hashtags), 0),
        grid.history + grid.horizon,
    )
    predicted = {name: _by_hashtag(rows.where(in_the_sample)) for name, rows in variants(forecasts).items()}

    seen = binned_uses(archive.posts, origin + archive.options[ForecastSettings].horizon_length, grid.bin_seconds, bins)
    seen = checkpoint(seen.where(F.col("hashtag").isin(list(sizes))).select("hashtag", "user_id", "bin").distinct())
    later = seen.where(F.col("bin") >= grid.history).groupBy("hashtag").agg(F.count_distinct("user_id"))
    distinct = {row[0]: row[1] for row in later.collect()}
    posters_by_bin = _by_hashtag(seen.groupBy("hashtag", "bin").count())
    known = seen.where(in_the_sample & (F.col("bin") < grid.history))
    sampled = _by_hashtag(seen.join(known, ["hashtag", "user_id"], "semi"))
    for tag in sizes:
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
