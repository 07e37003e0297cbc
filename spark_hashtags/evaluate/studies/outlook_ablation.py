"""What do the calendar, the adopters and the interior dimensions each add to the outlook?"""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import week_number, week_of
from spark_hashtags.evaluate import outlook_trials
from spark_hashtags.evaluate.cell_scores import figure
from spark_hashtags.evaluate.outlook_trials import WEEK, OutlookScores, tested_weeks, trial
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.outlook.blocks import OutlookBlocks
from spark_hashtags.outlook.counts import weekly_counts
from spark_hashtags.outlook.features import DIMENSIONS, FAMILIES
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import show_time


def with_dimensions(counts: DataFrame, hashtag_weeks: DataFrame, end: datetime) -> DataFrame:
    """Give each week the dimensions of the last calendar week that ends no later than it does."""
    week = (week_number(F.col("week")) - week_of(end)).alias("week")
    scores = hashtag_weeks.select("hashtag", week, *(F.round(name, 6).alias(name) for name in DIMENSIONS))
    return counts.join(scores, ["hashtag", "week"], "left").fillna(0.0, list(DIMENSIONS))


def _figures(variants: dict[str, pd.DataFrame]) -> Iterator[Metric]:
    """Compare each variant with the one before it, on the same rows and resamples."""
    keyed = {family: rows.set_index("week", append=True) for family, rows in variants.items()}
    everything = pd.concat(keyed.values()).groupby(level=[0, 1]).max()
    judged, before = OutlookScores(everything.droplevel(1)).judged, None
    for family, rows in keyed.items():
        own = rows.reindex(everything.index).fillna({"outlook": 0, "chance": 0}).fillna(everything)
        scores, setting = OutlookScores(own.droplevel(1), judged), {"family": family}
        now = np.array([scores.error("outlook"), scores.risers("outlook")])
        for row, (metric, cases) in enumerate((("error", judged.sum()), ("risers", scores.cells.truth.sum()))):
            yield figure("outlook", metric, now[row], int(cases), setting=setting)
            if before is not None:
                yield figure("outlook", f"{metric} added", now[row] - before[row], int(cases), setting=setting)
        before = now


def run(archive: Archive) -> list[Metric]:
    end, posts, families = archive.as_of + WEEK, archive.posts.count(), list(FAMILIES)
    counts = checkpoint(weekly_counts(archive.posts, end))
    trials: dict[str, list[pd.DataFrame]] = {family: [] for family in families}
    for week in tested_weeks(archive, OutlookBlocks(counts, end, posts)):
        origin = end + week * WEEK
        archive.progress(f"training {len(families)} models for the week from {show_time(origin)}")
        # The dimensions' scales are fitted up to a cutoff, so each origin needs its own.
        outlook = OutlookBlocks(with_dimensions(counts, archive.sources.hashtag_weeks(origin), end), end, posts)
        for count, family in enumerate(families, 1):
            trials[family].append(trial(archive, outlook, week, families[:count]))
    return list(_figures({family: pd.concat(rows) for family, rows in trials.items()})) if trials["counts"] else []


STUDY = Study(
    "outlook-ablation",
    "the outlook as each family of features is added to those above it; the job stops before the dimensions",
    run,
    check=outlook_trials.require_week,
    settings=(*outlook_trials.SETTINGS, ModelSettings),
    test_window=lambda _: WEEK,
    cases="hashtag weeks or rises",
)
