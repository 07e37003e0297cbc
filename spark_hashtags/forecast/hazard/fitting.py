"""Run the hazard model over panels on the executors, and build its rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.special import expit

from spark_hashtags.common.frames import union
from spark_hashtags.forecast.block_shards import merged
from spark_hashtags.forecast.blocking import ShardUsers
from spark_hashtags.forecast.hazard.model import HazardForecast, LocalPanels, forecast_hazard
from spark_hashtags.forecast.hazard.panel import Factors, HazardPanel
from spark_hashtags.forecast.hazard.reach import Reach, Target, chance_at_all
from spark_hashtags.forecast.hcwmf.settings import Matrix
from spark_hashtags.forecast.reach.distributed import ReachForecast
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.shard import FitKey, Shard
from spark_hashtags.forecast.training import Fit, T
from spark_hashtags.runtime.arrow import list_array
from spark_hashtags.runtime.blocks import Blocks
from spark_hashtags.runtime.scratch import checkpoint

_USERS = "hashtag string, user_id string, chances array<double>, at_all double, expected_bins double"


def bin_factors(fits: Mapping[FitKey, Fit]) -> dict[FitKey, Matrix]:
    return {key: fit.trainer.V for key, fit in fits.items()}


def make_panel(shard: Shard, members: ShardUsers, V: Mapping[FitKey, Matrix]) -> HazardPanel:
    """Join a trained shard's users, uses and factors into a panel."""
    assert members.uses is not None
    factors = {
        origin: Factors(fit.U, fit.row_of[members.row_of], V[FitKey(shard.hashtag, origin)])
        for origin, fit in shard.fits.items()
    }
    return HazardPanel(shard.hashtag, members.user_ids, members.uses, shard.rows.shape[1], factors)


@dataclass(frozen=True)
class BlockPanels:
    """Panels spread over tasks. Small and large hashtags are packed apart, so there may be two sets of blocks."""

    sets: Sequence[Blocks[list[HazardPanel]]]

    def aggregate(
        self, statistic: Callable[[HazardPanel], Iterable[tuple[FitKey, T]]], add: Callable[[T, T], T]
    ) -> dict[FitKey, T]:
        answers = (blocks.map(lambda panels: LocalPanels(panels).aggregate(statistic, add)) for blocks in self.sets)
        return merged((answer for blocks in answers for answer in blocks.stream()), add)


@dataclass(frozen=True)
class Hazards:
    """The hazard model's forecasts of all hashtags and users."""

    hashtags: Mapping[str, HazardForecast]
    users: DataFrame  # _USERS

    @property
    def cells(self) -> DataFrame:
        """(hashtag, user_id, offset, probability)"""
        return self.users.select("hashtag", "user_id", F.posexplode("chances").alias("offset", "probability"))

    def totals(self) -> dict[str, pa.Array]:
        """Return the columns of `forecast_totals`, with a row for each hashtag and bin ahead."""
        rows = [(one.posters, one.newcomers, one.quantile(0.1), one.quantile(0.9)) for one in self.hashtags.values()]
        return dict(zip(("posters", "newcomers", "low", "high"), map(pa.array, np.hstack(rows)), strict=True))

    @cached_property
    def reach(self) -> dict[str, Reach]:
        """With the exact sum of the users' chances, which the fit knew only from a histogram."""
        returners = {row[0]: row[1] for row in self.users.groupBy("hashtag").agg(F.sum("at_all")).collect()}
        reaches = {tag: one.reach for tag, one in self.hashtags.items()}
        return {tag: reach._replace(posters=returners[tag] + reach.newcomers) for tag, reach in reaches.items()}


def targets_of(reach: ReachForecast) -> dict[str, Target]:
    means, *quantiles = reach.estimates
    evidence = 1.0 if reach.follows_gap else reach.model.evidence
    rows = zip(reach.hashtags, means.tolist(), np.column_stack(quantiles), strict=True)
    return {tag: Target(mean, own, evidence) for tag, mean, own in rows}


def hazards(
    panels: BlockPanels,
    uses: DataFrame,
    reach: ReachForecast,
    settings: ForecastSettings,
    seed: int,
    without: Collection[str] = (),
) -> Hazards:
    """Fit the model and score every user. `uses` are those of every hashtag, not only of the ones to forecast."""
    counted, archive = uses.groupBy("bin").count().toArrow(), np.zeros(settings.span)
    archive[counted["bin"].to_numpy()] = counted["count"].to_numpy()
    forecasts = forecast_hazard(panels, reach.hashtags, archive, settings, seed, without, targets=targets_of(reach))

    def rows(block: list[HazardPanel]) -> Iterator[pa.RecordBatch]:
        for panel in block:
            one = forecasts[panel.hashtag]
            for users, scores in panel.scores(one.context, one.coefficients["who"]):
                chances = expit(scores + one.intercepts)
                yield pa.record_batch(
                    {
                        "hashtag": pa.repeat(panel.hashtag, len(users)),
                        "user_id": panel.user_ids.take(users),
                        "chances": list_array(chances),
                        "at_all": chance_at_all(chances),
                        "expected_bins": chances.sum(1),
                    }
                )

    return Hazards(forecasts, checkpoint(union([blocks.to_frame(rows, _USERS) for blocks in panels.sets])))
