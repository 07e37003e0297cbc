"""The forecast stage: binned uses in, the rows of four tables out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.forecast.blocking import Members, Packed, block_count, pack
from spark_hashtags.forecast.forecaster import Fit, HashtagForecast, LocalShards, extend, train
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.shard import FitKey, Shard
from spark_hashtags.forecast.spark_shards import SparkShards

MODEL = "hcwmf"
_USERS = "hashtag string, user_id string, factors array<double>, user_logit double"
_USERS_A_BATCH = 50_000


@dataclass(frozen=True)
class Forecasts:
    hashtags: list[HashtagForecast]
    users: DataFrame  # _USERS
    as_of: datetime
    settings: ForecastSettings

    @property
    def quiet_bins(self) -> int:
        """Bins since any of the hashtags was last posted."""
        return min(int(np.argmax(one.fit.crowd[::-1] > 0)) for one in self.hashtags)

    def probabilities(self) -> DataFrame:
        """A row for each user and future bin."""
        logits = [one.calibration.bin_logit(one.rhythm) for one in self.hashtags]
        bins = self._bins([np.arange(self.settings.horizon)] * len(logits), bin_logit=pa.array(np.concatenate(logits)))
        probability = 1 / (1 + F.exp(-F.col("user_logit") - F.col("bin_logit")))
        return self._keyed(self.users.join(F.broadcast(bins), "hashtag").withColumn("probability", probability))

    def user_factors(self) -> DataFrame:
        return self._keyed(self.users)

    def bin_factors(self) -> DataFrame:
        """V, followed by its carried rows."""
        factors = [np.vstack([one.fit.trainer.V, np.outer(one.rhythm, one.carried)]) for one in self.hashtags]
        offsets = [np.arange(-len(one.fit.crowd), self.settings.horizon) for one in self.hashtags]
        return self._keyed(self._bins(offsets, factors=_list_array(np.vstack(factors))).coalesce(1))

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
        micros = F.unix_micros(F.lit(self.as_of)) + F.col("offset") * (self.settings.bin_seconds * 10**6)
        return self.users.sparkSession.createDataFrame(table).withColumn("bin_start", F.timestamp_micros(micros))

    def _keyed(self, rows: DataFrame) -> DataFrame:
        return rows.withColumns({"model": F.lit(MODEL), "bin_seconds": F.lit(self.settings.bin_seconds)})


def forecast(
    uses: DataFrame,
    sizes: Mapping[str, int],
    as_of: datetime,
    settings: ForecastSettings,
    hcwmf: HcwmfSettings,
    scratch: str,
    report: Callable[[str], None] = lambda text: None,
    blocks: int | None = None,
) -> Forecasts:
    """Forecast the hashtags in `sizes`. `blocks` overrides how many blocks each is split into."""
    spark = uses.sparkSession
    counts = {tag: blocks or block_count(size, spark.sparkContext.defaultParallelism) for tag, size in sizes.items()}
    results = []
    if small := {tag: count for tag, count in counts.items() if count == 1}:
        results.append(_within_tasks(pack(uses, sizes, small, settings.span), settings, hcwmf))
    if large := {tag: count for tag, count in counts.items() if count > 1}:
        results.append(_across_tasks(pack(uses, sizes, large, settings.span), settings, hcwmf, scratch, report))

    by_name = {one.hashtag: one for forecasts, _ in results for one in forecasts}
    encoded = spark.sparkContext.union([batches for _, batches in results]).map(lambda batch: (batch,))
    users = spark.createDataFrame(encoded, "batch binary", verifySchema=False).mapInArrow(_decode, _USERS)
    return Forecasts([by_name[tag] for tag in sizes], users, as_of, settings)


def _within_tasks(
    packed: RDD[Packed], settings: ForecastSettings, hcwmf: HcwmfSettings
) -> tuple[list[HashtagForecast], RDD[bytes]]:
    def whole(shard: Shard, members: Members) -> tuple[HashtagForecast, list[bytes]]:
        local = LocalShards([shard])
        (one,) = extend(local, train(local, settings.origins, settings.history, hcwmf), settings)
        return one, list(_encode(local.shards[0], members, one))

    done = packed.flatMap(lambda pairs: (whole(*pair) for pair in pairs)).persist(StorageLevel.MEMORY_AND_DISK)
    return done.keys().collect(), done.flatMap(lambda result: result[1])


def _across_tasks(
    packed: RDD[Packed], settings: ForecastSettings, hcwmf: HcwmfSettings, scratch: str, report: Callable[[str], None]
) -> tuple[list[HashtagForecast], RDD[bytes]]:
    def on_sweep(fits: Mapping[FitKey, Fit]) -> None:
        trainers = [fit.trainer for fit in fits.values()]
        sweep, finished = max(len(trainer.losses) for trainer in trainers), sum(t.finished for t in trainers)
        report(f"sweep {sweep}: {finished} of {len(trainers)} large fits have finished")

    packed.persist(StorageLevel.DISK_ONLY)
    shards = SparkShards(packed.map(lambda pairs: [shard for shard, _ in pairs]), scratch)
    forecasts = extend(shards, train(shards, settings.origins, settings.history, hcwmf, on_sweep), settings)
    by_name = {one.hashtag: one for one in forecasts}

    def encode(both: tuple[list[Shard], Packed]) -> Iterator[bytes]:
        for shard, (_, members) in zip(*both, strict=True):
            yield from _encode(shard, members, by_name[shard.hashtag])

    return forecasts, shards.shards.zip(packed).flatMap(encode)


def _list_array(rows: Matrix) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32), rows.ravel())


def _encode(shard: Shard, members: Members, forecast: HashtagForecast) -> Iterator[bytes]:
    """The users' rows as Arrow streams, which cross from an RDD to a DataFrame far faster than rows do."""
    window = shard.windows[0]
    row = window.row_of[members.row_of]
    active = np.flatnonzero(row >= 0)
    for first in range(0, len(active), _USERS_A_BATCH):
        users = active[first : first + _USERS_A_BATCH]
        U = window.U[row[users]]
        columns = [
            pa.repeat(shard.hashtag, len(U)),
            members.user_ids.take(users),
            _list_array(U),
            forecast.user_logit(U),
        ]
        batch, sink = pa.record_batch(columns, ["hashtag", "user_id", "factors", "user_logit"]), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as stream:
            stream.write(batch)
        yield sink.getvalue().to_pybytes()


def _decode(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for stream in batch["batch"]:
            yield from pa.ipc.open_stream(stream.as_buffer())
