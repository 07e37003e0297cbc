"""The hazard model over panels on the executors, and its rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.special import expit

from spark_hashtags.forecast.blocking import Members
from spark_hashtags.forecast.forecaster import Fit, T
from spark_hashtags.forecast.hazard.model import HazardForecast, LocalPanels, forecast_hazard
from spark_hashtags.forecast.hazard.people import Factors, Panel
from spark_hashtags.forecast.hcwmf.settings import Matrix
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.shard import FitKey, Shard
from spark_hashtags.forecast.spark_shards import merged
from spark_hashtags.runtime.arrow import list_array, to_frame


def bin_factors(fits: Mapping[FitKey, Fit]) -> dict[FitKey, Matrix]:
    return {key: fit.trainer.V for key, fit in fits.items()}


def make_panel(shard: Shard, members: Members, V: Mapping[FitKey, Matrix]) -> Panel:
    assert members.uses is not None
    factors = {
        origin: Factors(window.U, window.row_of[members.row_of], V[FitKey(shard.hashtag, origin)])
        for origin, window in shard.windows.items()
    }
    return Panel(shard.hashtag, members.user_ids, members.uses, shard.rows.shape[1], factors)


@dataclass(frozen=True)
class SparkPanels:
    panels: RDD[Panel]

    def ask(self, question: Callable[[Panel], Iterable[tuple[FitKey, T]]], add: Callable[[T, T], T]) -> dict[FitKey, T]:
        return merged(self.panels.mapPartitions(lambda some: [LocalPanels(list(some)).ask(question, add)]), add)


@dataclass(frozen=True)
class Hazards:
    hashtags: Mapping[str, HazardForecast]
    cells: DataFrame  # hashtag, user_id, offset, probability

    def totals(self) -> dict[str, pa.Array]:
        """Columns with a row for each hashtag and bin ahead."""
        rows = [(one.posters, one.newcomers, one.quantile(0.1), one.quantile(0.9)) for one in self.hashtags.values()]
        return dict(zip(("posters", "newcomers", "low", "high"), map(pa.array, np.hstack(rows)), strict=True))


def hazards(
    panels: RDD[Panel],
    uses: DataFrame,
    hashtags: Sequence[str],
    settings: ForecastSettings,
    seed: int,
    without: Collection[str] = (),
) -> Hazards:
    """`uses` are those of every hashtag, not only of the ones to forecast."""
    counted, archive = uses.groupBy("bin").count().toArrow(), np.zeros(settings.span)
    archive[counted["bin"].to_numpy()] = counted["count"].to_numpy()
    forecasts = forecast_hazard(SparkPanels(panels), hashtags, archive, settings, seed, without)

    def rows(panel: Panel) -> Iterator[pa.RecordBatch]:
        one = forecasts[panel.hashtag]
        for users, scores in panel.scores(one.view, one.coefficients["who"]):
            chances = list_array(expit(scores + one.intercepts))
            columns = [pa.repeat(panel.hashtag, len(users)), panel.user_ids.take(users), chances]
            yield pa.record_batch(columns, ["hashtag", "user_id", "chances"])

    users = to_frame(uses.sparkSession, panels.flatMap(rows), "hashtag string, user_id string, chances array<double>")
    return Hazards(
        forecasts, users.select("hashtag", "user_id", F.posexplode("chances").alias("offset", "probability"))
    )
