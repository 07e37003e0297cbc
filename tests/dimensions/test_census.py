from datetime import date, timedelta

import numpy as np

from spark_hashtags.common.weeks import monday, week_of
from spark_hashtags.dimensions.formulas import as_series
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.post_days import Day
from tests.dimensions.archives import MONDAY

DAY_ZERO = int(MONDAY.timestamp()) // 86_400


def calendar(posts_by_day, cutoff_day, weeks=41):
    days = {DAY_ZERO + day: Day(posts) for day, posts in enumerate(posts_by_day) if posts}
    return Census(MONDAY + timedelta(days=cutoff_day), days).calendar(weeks)


def test_weeks_turn_at_monday_midnight_utc():
    assert monday(week_of(MONDAY)) == date(2021, 3, 1)
    assert monday(week_of(MONDAY - timedelta(microseconds=1))) == date(2021, 2, 22)
    assert monday(week_of(MONDAY.replace(year=1969))) == date(1969, 2, 24)


def test_whole_weeks_are_counted_back_and_a_split_week_is_added():
    assert [week.days for week in calendar([100] * 35, 35, weeks=2).weeks] == [7, 7]
    assert [week.days for week in calendar([100] * 31, 30.5, weeks=2).weeks] == [7, 7, 2.5]


def test_partial_weeks_say_why():
    found = calendar([0, 0] + [100] * 12 + [100, 2, 0, 100, 100, 100, 100] + [0] * 7 + [100], 29).weeks
    assert [(week.days, week.reason) for week in found] == [
        *[(5, "archive starts"), (7, None), (5, "gap"), (0, "gap"), (1, "cutoff")]
    ]
    assert [week.collected for week in found] == [True, True, True, False, True]


def test_an_empty_day_of_a_thin_archive_is_silence():
    assert not any(week.partial for week in calendar([3, 0, 0, 1, 0, 0, 0] + [0] * 7, 14).weeks)


def test_patterns_leave_out_counts_of_partial_weeks_unless_none_is_whole():
    dimensions = dict.fromkeys(("sentiment", "hotness", "trend_momentum"), np.ones((1, 3)))
    series = as_series(dimensions, calendar([0] + [100] * 20, 21))
    assert np.isnan(series[0]).tolist() == [[False] * 3, [True, False, False], [True, True, False]]
    assert as_series({"hotness": np.ones((1, 1))}, calendar([100] * 3, 3)) == 1


def test_the_thin_early_years_of_a_growing_archive_are_no_gap():
    assert not any(week.partial for week in calendar([2] * 350 + [500] * 700, 1050, weeks=None).weeks[:48])
