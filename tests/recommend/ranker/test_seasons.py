"""Hashtags are due by their own calendar."""

import numpy as np
import pytest
import scipy.sparse as sp

from spark_hashtags.recommend.ranker.seasons import due_features

FEASTS = {
    "easter": ("2019-04-21", "2020-04-12", "2021-04-04"),  # next on 2022-04-17
    "hanukkah": ("2018-12-03", "2019-12-23", "2020-12-11", "2021-11-29"),  # 2022-12-19
    "ramadan": ("2018-05-16", "2019-05-06", "2020-04-24", "2021-04-13"),  # 2022-04-02
    "earthday": ("2019-04-22", "2020-04-22", "2021-04-22"),
}


@pytest.mark.parametrize(
    ("today", "due"),
    [
        ("2022-03-10", {"ramadan"}),
        ("2022-04-08", {"easter", "earthday"}),
        ("2022-11-10", set()),
        ("2022-12-10", {"hanukkah"}),
    ],
)
def test_a_feast_is_due_when_its_calendar_says(today, due):
    daily = np.zeros((2_000, len(FEASTS) + 1))
    daily[:, -1] = 100  # an everyday hashtag
    for number, dates in enumerate(FEASTS.values()):
        daily[(np.datetime64(today) - np.array(dates, "datetime64[D]")).astype(int) - 1, number] = 20
    # A whole feast is at a level of nearly 200.
    found = due_features(sp.csr_array(daily), int(np.datetime64(today).astype(int)))["season/due"]
    assert {name for name, level in zip(FEASTS, found, strict=False) if level > 90} == due
