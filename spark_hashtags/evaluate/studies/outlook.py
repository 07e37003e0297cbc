"""Backtest the outlook's first week against simple rules. The model is trained anew for each week."""

import pandas as pd

from spark_hashtags.evaluate import outlook_trials
from spark_hashtags.evaluate.outlook_trials import WEEK, OutlookScores, tested_weeks, trial
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.outlook.blocks import OutlookBlocks
from spark_hashtags.outlook.counts import weekly_counts
from spark_hashtags.outlook.features import USUAL_FAMILIES
from spark_hashtags.settings import show_time


def run(archive: Archive) -> list[Metric]:
    end, trials = archive.as_of + WEEK, []
    outlook = OutlookBlocks(weekly_counts(archive.posts, end), end, archive.posts.count())
    for week in tested_weeks(archive, outlook):
        archive.progress(f"the week from {show_time(end + week * WEEK)}")
        trials.append(trial(archive, outlook, week, USUAL_FAMILIES))
    return list(OutlookScores(pd.concat(trials)).figures()) if trials else []


STUDY = Study(
    "outlook",
    "next week's users of each known hashtag: error over the users seen, and average precision in finding the risers",
    run,
    check=outlook_trials.require_week,
    settings=outlook_trials.SETTINGS,
    test_window=lambda _: WEEK,
    cases="hashtag weeks or rises",
)
