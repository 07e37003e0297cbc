"""The forecast stage: binned uses in, the rows of its tables out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.forecast.blocking import Members, Packed, block_count, pack
from spark_hashtags.forecast.forecaster import Fit, HashtagForecast, LocalShards, extend, train
from spark_hashtags.forecast.hazard.people import Panel
from spark_hashtags.forecast.hazard.stage import Hazards, bin_factors, hazards, make_panel
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import HAZARD, ForecastSettings
from spark_hashtags.forecast.shard import FitKey, Shard
from spark_hashtags.forecast.spark_shards import SparkShards
from spark_hashtags.runtime.arrow import list_array, to_frame

_USERS = "hashtag string, user_id string, factors array<double>, user_logit double"
_USERS_A_BATCH = 50_000


@dataclass(frozen=True)
class Forecasts:
    hashtags: list[HashtagForecast]
    users: DataFrame  # _USERS
    as_of: datetime
    settings: ForecastSettings
    hazard: Hazards | None
    refit_hazard: Callable[..., Hazards] | None  # takes `without`, the features to leave out
    cached: list[RDD]

    def release(self) -> None:
        for rdd in self.cached:
            rdd.unpersist()

    @property
    def quiet_bins(self) -> int:
        """Bins since any of the hashtags was last posted."""
        return min(int(np.argmax(one.fit.crowd[::-1] > 0)) for one in self.hashtags)

    def probabilities(self, model: str) -> DataFrame:
        """A row for each user and future bin."""
        assert self.hazard or model != HAZARD
        cells = self.hazard.cells if self.hazard and model == HAZARD else self._hcwmf_cells()
        columns = ("hashtag", "user_id", "offset", self._bin_start(), "probability")
        return self._keyed(cells.select(*columns).withColumn("model", F.lit(model)))

    def totals(self) -> DataFrame:
        """A row for each hashtag and future bin."""
        assert self.hazard
        bins = self._bins([np.arange(self.settings.horizon)] * len(self.hashtags), **self.hazard.totals())
        return self._keyed(bins.withColumn("model", F.lit(HAZARD)).coalesce(1))

    def _hcwmf_cells(self) -> DataFrame:
        logits = [one.calibration.bin_logit(one.rhythm) for one in self.hashtags]
        bins = self._bins([np.arange(self.settings.horizon)] * len(logits), bin_logit=pa.array(np.concatenate(logits)))
        probability = 1 / (1 + F.exp(-F.col("user_logit") - F.col("bin_logit")))
        return self.users.join(F.broadcast(bins), "hashtag").withColumn("probability", probability)

    def user_factors(self) -> DataFrame:
        return self._keyed(self.users)

    def bin_factors(self) -> DataFrame:
        """V, followed by its carried rows."""
        factors = [np.vstack([one.fit.trainer.V, np.outer(one.rhythm, one.carried)]) for one in self.hashtags]
        offsets = [np.arange(-len(one.fit.crowd), self.settings.horizon) for one in self.hashtags]
        return self._keyed(self._bins(offsets, factors=list_array(np.vstack(factors))).coalesce(1))

    def fit_rows(self) -> list[dict[str, object]]:
        return [
            {
                "hashtag": one.hashtag,
                "bin_seconds": self.settings.bin_seconds,
                "users": one.fit.users,
                "bins": len(one.fit.crowd),
                "sweeps": len(one.fit.trainer.losses),
                "converged": one.fit.trainer.converged,
                "loss": one.fit.trainer.losses[-1],
                "loss_history": one.fit.trainer.losses,
                "half_life": one.half_life,
                "calibration": one.calibration._asdict() | {"floor": one.floor},
                "origins": one.origins,
                "backtest_precision": one.precision,
                "baseline_precision": one.baseline_precision,
            }
            for one in self.hashtags
        ]

    def _bins(self, offsets: Sequence[np.ndarray], **columns: pa.Array) -> DataFrame:
        names = pa.array([one.hashtag for one in self.hashtags])
        hashtag = names.take(np.repeat(np.arange(len(offsets)), [len(offset) for offset in offsets]))
        table = pa.table({"hashtag": hashtag, "offset": np.concatenate(offsets), **columns})
        return self.users.sparkSession.createDataFrame(table).select("*", self._bin_start())

    def _bin_start(self) -> Column:
        micros = F.unix_micros(F.lit(self.as_of)) + F.col("offset").cast("long") * (self.settings.bin_seconds * 10**6)
        return F.timestamp_micros(micros).alias("bin_start")

    def _keyed(self, rows: DataFrame) -> DataFrame:
        return rows.withColumn("bin_seconds", F.lit(self.settings.bin_seconds))


class _Trained(NamedTuple):
    forecasts: list[HashtagForecast]
    user_rows: RDD[pa.RecordBatch]
    panels: RDD[Panel]  # only for the hazard model
    cached: list[RDD]


def forecast(
    uses: DataFrame,
    sizes: Mapping[str, int],
    as_of: datetime,
    settings: ForecastSettings,
    hcwmf: HcwmfSettings,
    scratch: str,
    report: Callable[[str], None] = lambda text: None,
    *,
    hazard: bool = True,
    blocks: int | None = None,
) -> Forecasts:
    """Forecast the hashtags in `sizes`, most active first. `blocks` overrides how many blocks each is split into."""
    spark, context = uses.sparkSession, uses.sparkSession.sparkContext
    counts = {tag: blocks or block_count(size, context.defaultParallelism) for tag, size in sizes.items()}
    parts = []
    if small := {tag: count for tag, count in counts.items() if count == 1}:
        parts.append(_within_tasks(pack(uses, sizes, small, settings.span, hazard), settings, hcwmf))
    if large := {tag: count for tag, count in counts.items() if count > 1}:
        parts.append(_across_tasks(pack(uses, sizes, large, settings.span, hazard), settings, hcwmf, scratch, report))

    by_name = {one.hashtag: one for part in parts for one in part.forecasts}
    users = to_frame(spark, context.union([part.user_rows for part in parts]), _USERS)
    panels = context.union([part.panels for part in parts])
    cached = [rdd for part in parts for rdd in part.cached]
    model = partial(hazards, panels, uses, list(sizes), settings, hcwmf.seed) if hazard else None
    report("fitting the hazard model" if model else "")
    fitted = model() if model else None
    return Forecasts([by_name[tag] for tag in sizes], users, as_of, settings, fitted, model, cached)


def _within_tasks(packed: RDD[Packed], settings: ForecastSettings, hcwmf: HcwmfSettings) -> _Trained:
    def whole(shard: Shard, members: Members) -> tuple[HashtagForecast, list[pa.RecordBatch], Panel | None]:
        local = LocalShards([shard])
        fits = train(local, settings.origins, settings.history, hcwmf)
        (one,) = extend(local, fits, settings)
        panel = members.uses and make_panel(local.shards[0], members, bin_factors(fits))
        return one, list(_user_rows(local.shards[0], members, one)), panel

    done = packed.flatMap(lambda pairs: (whole(*pair) for pair in pairs)).persist(StorageLevel.MEMORY_AND_DISK)
    return _Trained(done.map(itemgetter(0)).collect(), done.flatMap(itemgetter(1)), done.map(itemgetter(2)), [done])


def _across_tasks(
    packed: RDD[Packed], settings: ForecastSettings, hcwmf: HcwmfSettings, scratch: str, report: Callable[[str], None]
) -> _Trained:
    def on_sweep(fits: Mapping[FitKey, Fit]) -> None:
        trainers = [fit.trainer for fit in fits.values()]
        sweep, finished = max(len(trainer.losses) for trainer in trainers), sum(t.finished for t in trainers)
        report(f"sweep {sweep}: {finished} of {len(trainers)} large fits have finished")

    packed.persist(StorageLevel.DISK_ONLY)
    shards = SparkShards(packed.map(lambda pairs: [shard for shard, _ in pairs]), scratch)
    fits = train(shards, settings.origins, settings.history, hcwmf, on_sweep)
    forecasts, V = extend(shards, fits, settings), bin_factors(fits)
    by_name = {one.hashtag: one for one in forecasts}
    pairs = shards.shards.zip(packed).flatMap(lambda both: zip(both[0], map(itemgetter(1), both[1]), strict=True))
    user_rows = pairs.flatMap(lambda pair: _user_rows(*pair, by_name[pair[0].hashtag]))
    return _Trained(forecasts, user_rows, pairs.map(lambda pair: make_panel(*pair, V)), [packed, shards.cached])


def _user_rows(shard: Shard, members: Members, forecast: HashtagForecast) -> Iterator[pa.RecordBatch]:
    window = shard.windows[0]
    row = window.row_of[members.row_of]
    active = np.flatnonzero(row >= 0)
    for first in range(0, len(active), _USERS_A_BATCH):
        users = active[first : first + _USERS_A_BATCH]
        U = window.U[row[users]]
        columns = [
            pa.repeat(shard.hashtag, len(U)),
            members.user_ids.take(users),
            list_array(U),
            forecast.user_logit(U),
        ]
        yield pa.record_batch(columns, ["hashtag", "user_id", "factors", "user_logit"])
