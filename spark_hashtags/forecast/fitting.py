"""Run both forecasters on binned uses, and build the rows of their tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.data.coverage import Gap
from spark_hashtags.forecast.block_shards import BlockShards
from spark_hashtags.forecast.blocking import Packed, ShardUsers, binned_uses, block_count, pack
from spark_hashtags.forecast.hazard.fitting import BlockPanels, Hazards, bin_factors, hazards, make_panel
from spark_hashtags.forecast.hazard.model import habit_intercepts
from spark_hashtags.forecast.hazard.panel import HazardPanel
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix
from spark_hashtags.forecast.reach.distributed import forecast_reach
from spark_hashtags.forecast.reach.model import ReachModel
from spark_hashtags.forecast.settings import HAZARD, ForecastSettings
from spark_hashtags.forecast.shard import FitKey, Shard
from spark_hashtags.forecast.training import Fit, HashtagForecast, LocalShards, extend, train
from spark_hashtags.runtime.arrow import list_array
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.runtime.engines import parallelism

_USERS = "hashtag string, user_id string, factors array<double>, user_logit double"
_USERS_A_BATCH = 50_000


@dataclass(frozen=True)
class Forecasts:
    """The fitted forecasts of one cutoff, with a method for the rows of each table."""

    hashtags: list[HashtagForecast]
    users: DataFrame  # _USERS
    as_of: datetime
    settings: ForecastSettings
    hazard: Hazards
    intercepts: Mapping[str, Matrix]  # bins ahead: added to `user_logit`, they give hCWMF's log odds
    refit_hazard: Callable[..., Hazards]  # takes `without`, the features to leave out
    reach_model: ReachModel

    @property
    def quiet_bins(self) -> int:
        """The number of bins since any of the hashtags was last posted."""
        return min(int(np.argmax(one.fit.posters[::-1] > 0)) for one in self.hashtags)

    def probabilities(self, model: str) -> DataFrame:
        """Return one model's probability for each hashtag, user and future bin."""
        cells = self.hazard.cells if model == HAZARD else self._hcwmf_cells()
        columns = ("hashtag", "user_id", "offset", self._bin_start(), "probability")
        return self._keyed(cells.select(*columns).withColumn("model", F.lit(model)))

    def totals(self) -> DataFrame:
        """Return the hazard model's expected posters for each hashtag and future bin."""
        bins = self._bins([np.arange(self.settings.horizon)] * len(self.hashtags), **self.hazard.totals())
        return self._keyed(bins.withColumn("model", F.lit(HAZARD)).coalesce(1))

    def reach(self) -> DataFrame:
        """Return the hazard model's distinct posters of each hashtag over the whole horizon."""
        rows = [{"hashtag": tag, **reach._asdict()} for tag, reach in self.hazard.reach.items()]
        return self._over_horizon(self.users.sparkSession.createDataFrame(pa.Table.from_pylist(rows)).coalesce(1))

    def chances_at_all(self) -> DataFrame:
        """Return the hazard model's chance that each user posts each hashtag at all within the horizon."""
        return self._over_horizon(self.hazard.users.withColumnRenamed("at_all", "probability"))

    def _over_horizon(self, rows: DataFrame) -> DataFrame:
        end = self.as_of + self.settings.horizon_length
        return self._keyed(rows).withColumns({"model": F.lit(HAZARD), "horizon_end": F.lit(end)})

    def _hcwmf_cells(self) -> DataFrame:
        logits = [self.intercepts[one.hashtag] for one in self.hashtags]
        bins = self._bins([np.arange(self.settings.horizon)] * len(logits), bin_logit=pa.array(np.concatenate(logits)))
        probability = 1 / (1 + F.exp(-F.col("user_logit") - F.col("bin_logit")))
        return self.users.join(F.broadcast(bins), "hashtag").withColumn("probability", probability)

    def user_factors(self) -> DataFrame:
        return self._keyed(self.users)

    def bin_factors(self) -> DataFrame:
        """Return the rows of V, followed by its extrapolated rows."""
        factors = [np.vstack([one.fit.trainer.V, np.outer(one.rhythm, one.habit.carried)]) for one in self.hashtags]
        offsets = [np.arange(-len(one.fit.posters), self.settings.horizon) for one in self.hashtags]
        return self._keyed(self._bins(offsets, factors=list_array(np.vstack(factors))).coalesce(1))

    def fit_rows(self) -> list[dict[str, object]]:
        return [
            {
                "hashtag": one.hashtag,
                "bin_seconds": self.settings.bin_seconds,
                "users": one.fit.users,
                "bins": len(one.fit.posters),
                "sweeps": len(one.fit.trainer.losses),
                "converged": one.fit.trainer.converged,
                "loss": one.fit.trainer.losses[-1],
                "loss_history": one.fit.trainer.losses,
                "half_life": one.half_life,
                "calibration": one.calibration._asdict() | {"floor": one.habit.floor},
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
    users: DataFrame  # _USERS
    panels: Blocks[list[HazardPanel]]


def forecast(
    posts: DataFrame,
    sizes: Mapping[str, int],
    as_of: datetime,
    settings: ForecastSettings,
    hcwmf: HcwmfSettings,
    report: Callable[[str], None] = lambda text: None,
    *,
    gaps: Sequence[Gap] = (),
    reach_model: ReachModel | None = None,
    blocks: int | None = None,
) -> Forecasts:
    """Forecast the hashtags in `sizes`, most active first.

    A `reach_model` is used in place of a new one. `blocks` overrides how many blocks each hashtag is split into.
    """
    report("forecasting how many will post")
    reach = forecast_reach(posts, list(sizes), as_of, settings, gaps, reach_model)
    uses = binned_uses(posts, as_of, settings.bin_seconds, settings.span)
    cores = parallelism(uses.sparkSession)
    counts = {tag: blocks or block_count(size, cores) for tag, size in sizes.items()}
    parts = []
    if small := {tag: count for tag, count in counts.items() if count == 1}:
        parts.append(_within_tasks(pack(uses, sizes, small, settings.span, detailed=True), settings, hcwmf))
    if large := {tag: count for tag, count in counts.items() if count > 1}:
        parts.append(_across_tasks(pack(uses, sizes, large, settings.span, detailed=True), settings, hcwmf, report))

    by_name = {one.hashtag: one for part in parts for one in part.forecasts}
    users, panels = union(part.users for part in parts), BlockPanels([part.panels for part in parts])
    report("fitting the hazard model")
    fit_hazard = partial(hazards, panels, uses, reach, settings, hcwmf.seed)
    hazard = fit_hazard()
    intercepts = habit_intercepts(panels, {tag: one.habit for tag, one in by_name.items()}, hazard.hashtags)
    return Forecasts(
        [by_name[tag] for tag in sizes], users, as_of, settings, hazard, intercepts, fit_hazard, reach.model
    )


def _within_tasks(packed: Blocks[Packed], settings: ForecastSettings, hcwmf: HcwmfSettings) -> _Trained:
    """Train hashtags of one shard each, so that a task trains its own from start to end."""

    def fit(block: Packed) -> tuple[tuple[list[pa.RecordBatch], list[HazardPanel]], list[HashtagForecast]]:
        user_rows: list[pa.RecordBatch] = []
        panels, forecasts = [], []
        for shard, members in block:
            local = LocalShards([shard])
            fits = train(local, settings.origins, settings.history, hcwmf)
            forecasts += extend(local, fits, settings)
            user_rows += _user_rows(local.shards[0], members, forecasts[-1])
            panels.append(make_panel(local.shards[0], members, bin_factors(fits)))
        return (user_rows, panels), forecasts

    done, forecasts = packed.advance(fit)
    return _Trained(list(chain(*forecasts)), done.to_frame(itemgetter(0), _USERS), done.map(itemgetter(1)))


def _across_tasks(
    packed: Blocks[Packed], settings: ForecastSettings, hcwmf: HcwmfSettings, report: Callable[[str], None]
) -> _Trained:
    """Train hashtags of several shards each. The driver holds V, and runs a Spark job for each sweep."""

    def on_sweep(fits: Mapping[FitKey, Fit]) -> None:
        trainers = [fit.trainer for fit in fits.values()]
        sweep, finished = max(len(trainer.losses) for trainer in trainers), sum(t.finished for t in trainers)
        report(f"sweep {sweep}: {finished} of {len(trainers)} large fits have finished")

    packed = packed.checkpoint()
    shards = BlockShards(packed.map(lambda block: [shard for shard, _ in block]))
    fits = train(shards, settings.origins, settings.history, hcwmf, on_sweep)
    forecasts, V = extend(shards, fits, settings), bin_factors(fits)
    by_name = {one.hashtag: one for one in forecasts}
    trained = shards.shards.map(lambda new, old: list(zip(new, map(itemgetter(1), old), strict=True)), packed)

    def user_rows(block: Packed) -> Iterator[pa.RecordBatch]:
        for shard, members in block:
            yield from _user_rows(shard, members, by_name[shard.hashtag])

    panels = trained.map(lambda block: [make_panel(shard, members, V) for shard, members in block])
    return _Trained(forecasts, trained.to_frame(user_rows, _USERS), panels)


def _user_rows(shard: Shard, members: ShardUsers, forecast: HashtagForecast) -> Iterator[pa.RecordBatch]:
    fit = shard.fits[0]
    row = fit.row_of[members.row_of]
    active = np.flatnonzero(row >= 0)
    for first in range(0, len(active), _USERS_A_BATCH):
        users = active[first : first + _USERS_A_BATCH]
        U = fit.U[row[users]]
        columns = [
            pa.repeat(shard.hashtag, len(U)),
            members.user_ids.take(users),
            list_array(U),
            forecast.habit.logit(U),
        ]
        yield pa.record_batch(columns, ["hashtag", "user_id", "factors", "user_logit"])
