"""Fit and apply the reach model on an engine. The driver receives only a bounded sample of examples."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.data.coverage import DAY, SLOT, Coverage, Gap
from spark_hashtags.data.window import MEMORY, Window, hashed
from spark_hashtags.forecast.reach.examples import Examples, Grid, draw_examples
from spark_hashtags.forecast.reach.features import FEATURES, describe
from spark_hashtags.forecast.reach.model import ReachEstimates, ReachModel, learn
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.runtime.blocks import scatter
from spark_hashtags.runtime.pool import python_parallelism
from spark_hashtags.runtime.scratch import Shared

# It learns from the newest posts up to this many, but from no fewer and no more periods than these.
_POSTS, _FEWEST_PERIODS, _MOST_PERIODS = 1_000_000, 30, 1_000
_POSTS_A_BLOCK, _WORTH_A_BLOCK = 2_000_000, 300_000
_SHARES = 1_000_000


class ReachForecast(NamedTuple):
    """The model, and its estimates for some hashtags."""

    model: ReachModel
    hashtags: Sequence[str]
    estimates: ReachEstimates
    follows_gap: bool  # the last two periods have one, which other models would read as silence


def forecast_reach(
    posts: DataFrame,
    hashtags: Sequence[str],
    as_of: datetime,
    settings: ForecastSettings,
    gaps: Iterable[Gap] = (),
    model: ReachModel | None = None,
) -> ReachForecast:
    """Forecast the hashtags from `as_of`, with a stored model or else with one fitted to the posts before it."""
    examples, features, follows_gap = _read(posts, hashtags, as_of, settings, gaps, learns=model is None)
    model = model or learn(examples, settings.horizon * settings.bin_seconds)
    return ReachForecast(model, hashtags, model.estimate(features), follows_gap)


def archive_examples(posts: DataFrame, as_of: datetime, settings: ForecastSettings, gaps: Iterable[Gap]) -> Examples:
    """The examples that a model would learn from at `as_of`."""
    return _read(posts, (), as_of, settings, gaps, learns=True)[0]


def _read(
    posts: DataFrame,
    hashtags: Sequence[str],
    as_of: datetime,
    settings: ForecastSettings,
    gaps: Iterable[Gap],
    learns: bool,
) -> tuple[Examples, np.ndarray, bool]:
    """In one pass: the examples if it `learns`, the hashtags' features at `as_of`, and whether a gap was recent."""
    grid = Grid(math.ceil(as_of.timestamp()), settings.bin_seconds, settings.horizon * settings.bin_seconds)
    tagged = posts.where((F.col("created_at") < F.lit(as_of)) & (F.size("hashtags") > 0))
    coverage = _recent(tagged, Coverage(period=grid.period).with_gaps(gaps), grid, learns)
    tagged = tagged.where(F.col("created_at") >= F.timestamp_seconds(F.lit(coverage.start)))
    tagged = tagged.select("hashtags", "user_id", F.unix_seconds("created_at").alias("second"))

    # A large archive teaches through a sample of its hashtags. Those to forecast were chosen for their size, so they
    # are examples only if the sample has them.
    share = min(1, 2 * _POSTS / max(1, coverage.posts.sum())) if learns else 0
    uses = tagged.select(F.explode("hashtags").alias("hashtag"), "user_id", "second")
    uses = uses.withColumn("teaches", F.pmod(F.xxhash64("hashtag"), F.lit(_SHARES)) < share * _SHARES)
    uses = uses.where(F.col("teaches") | F.col("hashtag").isin(["", *hashtags]))
    size = int(coverage.posts.sum())
    count = max(1, min(python_parallelism(posts.sparkSession), size // _WORTH_A_BLOCK), size // _POSTS_A_BLOCK)
    tags = hashed(hashtags)
    shared = Shared(coverage)

    def work(rows: pa.Table, block: int) -> tuple[Examples, np.ndarray]:
        known = shared.value
        rows = rows.filter(~known.in_gap(rows["second"].to_numpy()))
        window = Window()
        added = window.add(rows, known.clock(rows["second"].to_numpy()))
        own = tags[tags % count == block]
        examples = draw_examples(added, known, grid, share, added.rows["teaches"].to_numpy(zero_copy_only=False))
        return examples, describe(window, known, own, np.full(len(own), grid.until)).features

    blocks = scatter(uses, count, lambda rows: hashed(rows["hashtag"]) % count)
    examples, parts = zip(*blocks.map(work, blocks.numbers()).collect(), strict=True)
    features = np.zeros((len(tags), len(FEATURES)), np.float32)
    features[np.argsort(tags % count, kind="stable")] = np.vstack(parts)
    follows_gap = coverage.missing(grid.until - 2 * grid.period, grid.until) > grid.period / 20
    return Examples.joined(examples), features, bool(follows_gap)


def _recent(tagged: DataFrame, coverage: Coverage, grid: Grid, learns: bool) -> Coverage:
    """The part of the archive that is read, as if it began there."""
    periods = _MOST_PERIODS if learns else MEMORY // DAY + 1
    oldest = (grid.until - periods * grid.period - int(np.diff(coverage.gaps).sum())) // SLOT
    slot = F.greatest(F.floor(F.unix_seconds("created_at") / SLOT), F.lit(oldest - 1))  # all older posts share one
    counted = tagged.groupBy(slot.alias("slot")).count().toArrow()
    coverage = coverage.with_posts(counted["slot"].to_numpy() * SLOT, counted["count"].to_numpy())
    age = coverage.clock(grid.until) - coverage.clock(coverage.slots)
    newer_posts = np.cumsum(coverage.posts[::-1])[::-1]
    is_read = (coverage.slots >= oldest * SLOT) & ((age <= _FEWEST_PERIODS * DAY) | (newer_posts <= _POSTS))
    if is_read.all():
        return coverage
    start = int(coverage.slots[~is_read][-1]) + SLOT
    return replace(coverage, start=start, slots=coverage.slots[is_read], posts=coverage.posts[is_read])
