from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from scipy.stats import nbinom

from spark_hashtags.common import anniversaries
from spark_hashtags.forecast.hazard.reach import chance_at_all
from spark_hashtags.outlook.distribution import Survival
from spark_hashtags.outlook.features import median
from spark_hashtags.outlook.history import SparseSeries


@pytest.mark.parametrize(
    ("rule", "day", "a_year_later"),
    [
        ("same_date", "2019-11-11", "2020-11-11"),
        ("nth_weekday", "2021-05-09", "2022-05-08"),  # the second Sunday of May
        ("nth_weekday", "2016-05-08", "2017-05-14"),
        ("nth_last_weekday", "2020-05-25", "2021-05-31"),
        ("with_easter", "2021-02-17", "2022-03-02"),  # Ash Wednesday
        ("with_easter", "2021-10-04", "2022-10-03"),
        ("lunar", "2021-04-13", "2022-04-02"),  # the start of Ramadan
        ("lunisolar", "2021-03-28", "2022-04-16"),  # Passover
        ("lunisolar", "2020-09-19", "2021-09-08"),  # within a day of Rosh Hashanah
    ],
)
def test_each_rule_brings_its_kind_of_day_round_again(rule, day, a_year_later):
    first, second = ((date.fromisoformat(text) - date(1970, 1, 1)).days for text in (day, a_year_later))
    assert getattr(anniversaries, rule)(np.array([first])).tolist() == [second]


@given(st.integers(0, 10**6), st.integers(0, 60))
def test_a_sparse_series_gives_the_windows_of_the_dense_one(seed, entries):
    rng, dense = np.random.default_rng(seed), np.zeros((4, 60))
    row, time, value = rng.integers(4, size=entries), rng.integers(-30, 10, entries), rng.integers(3, size=entries)
    np.add.at(dense, (row, time + 40), value)
    rows, first, series = rng.integers(4, size=9), rng.integers(-40, 10, 9), SparseSeries(row, time, value)
    expected = [dense[r, f + 40 : f + 47] for r, f in zip(rows, first, strict=True)]
    np.testing.assert_equal(series.window(rows, first, 7), expected)
    np.testing.assert_equal(series.at(rows, first), dense[rows, first + 40])


def test_the_quick_median_is_numpys():
    values = np.random.default_rng(0).normal(size=(50, 6))
    values[:, 1:][values[:, 1:] > 0.3] = np.nan
    np.testing.assert_allclose(median(values), np.nanmedian(values, axis=1))


@pytest.mark.parametrize("mean", [0.4, 3.3, 40, 900])
def test_a_few_thresholds_give_a_known_distributions_summaries(mean):
    known = nbinom(3, 3 / (3 + mean))
    k = np.sort(np.ceil(np.append(mean * np.array([0.25, 0.5, 0.75, 1, 1.25, 1.75, 3, 9]), [1, 2, 3, 5])))[None]
    survival = Survival.of(k, logit(known.sf(k - 1)))
    (low,), (high,) = survival.interval()
    assert survival.mean()[0] == pytest.approx(mean, rel=0.06)
    assert survival.exceeded(0.5)[0] == pytest.approx(known.median(), rel=0.02)
    assert known.cdf(high) - known.cdf(low - 1) >= 0.78
    assert known.cdf(high - 1) - known.cdf(low - 1) <= 0.82


@given(st.integers(0, 10**6))
def test_any_scores_give_a_falling_curve_and_ordered_quantiles(seed):
    rng = np.random.default_rng(seed)
    k = np.cumsum(np.column_stack([np.ones(20), rng.integers(1, 9, (20, 5))]), axis=1)
    survival = Survival.of(k, rng.normal(0, 20, k.shape))
    low, high = survival.interval()
    assert (np.diff(survival.share) <= 0).all() and np.isfinite(survival.mean()).all()
    assert ((low <= survival.exceeded(0.5)) & (survival.exceeded(0.5) <= high)).all()


def test_the_chance_of_posting_at_all_is_that_of_a_simulated_gamma_frailty():
    rng, rates = np.random.default_rng(0), np.array([0.05, 0.4, 0.2])
    posted = rng.poisson(rng.gamma(1.5, 1 / 1.5, (400_000, 1)) * rates) > 0
    assert chance_at_all(posted.mean(0)[None], 1.5)[0] == pytest.approx(posted.any(1).mean(), abs=0.003)
