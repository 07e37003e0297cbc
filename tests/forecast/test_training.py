import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

from spark_hashtags.forecast.blocking import make_shard
from spark_hashtags.forecast.calibration import LEVELS, CalibrationData, calibrate, habit_level
from spark_hashtags.forecast.carry import DAY, HOUR, WEEK, recency_weights, rhythm
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.training import LocalShards, extend, train

SETTINGS = ForecastSettings(history=120, horizon=24)


def probabilities(X, settings=SETTINGS):
    user, column = np.nonzero(X)
    shard, members = make_shard("tag", pa.table({"user_id": user, "bin": column}), settings.span)
    shards = LocalShards([shard])
    (one,) = extend(shards, train(shards, settings.origins, settings.history, HcwmfSettings()), settings)
    window = shards.shards[0].fits[0]
    row = window.row_of[members.row_of]
    a, _, c, e = one.calibration
    logit = (
        one.habit.logit(window.U[row[row >= 0]])[:, None] + a + c * np.log(one.rhythm) + e * np.log(np.arange(1, 25))
    )
    return one, members.user_ids.to_numpy()[row >= 0], expit(logit)


def test_a_steady_crowd_is_forecast_near_its_true_rates():
    rng = np.random.default_rng(0)
    daily = np.exp(1.5 * np.cos(np.arange(SETTINGS.span + 24) * np.pi / 12))
    rates = expit(np.log(np.outer(0.02 * np.exp(rng.normal(size=400)), daily)))
    one, users, p = probabilities(rng.random((400, SETTINGS.span)) < rates[:, :-24])
    truth = rates[users, -24:]
    assert one.origins == 4
    assert p.sum() == pytest.approx(truth.sum(), rel=0.1)
    assert np.corrcoef(p.ravel(), truth.ravel())[0, 1] > 0.85


@pytest.mark.parametrize(("column", "origins"), [(-1, 0), (-100, 4)])
def test_a_single_post_gives_probabilities(column, origins):
    X = np.zeros((1, SETTINGS.span))
    X[0, column] = 1
    one, _, p = probabilities(X)
    assert (one.origins, one.precision) == (origins, None)
    assert ((p > 0) & (p < 0.9)).all()
    if origins:  # four silent days on: less than the plain rate, and most of it at the hour of that post
        assert p.sum() < 24 / -column
        assert p.argmax() == column % 24


def test_bins_before_the_history_reach_only_the_calibration():
    X = np.random.default_rng(1).random((50, SETTINGS.span)) < 0.05
    without = X * (np.arange(SETTINGS.span) >= SETTINGS.span - SETTINGS.history)
    (first, *_), (second, *_) = probabilities(X), probabilities(without)
    np.testing.assert_allclose(first.fit.trainer.V, second.fit.trainer.V, atol=1e-9)
    assert first.calibration != second.calibration


def test_a_weight_halves_in_a_half_life():
    assert recency_weights(3, 1) == pytest.approx([1 / 7, 2 / 7, 4 / 7])


@pytest.mark.parametrize(("bin_seconds", "cycle"), [(HOUR, 24), (900, 96), (DAY, 7)])
def test_rhythm_peaks_a_whole_cycle_after_past_peaks(bin_seconds, cycle):
    crowd = np.tile(np.eye(cycle)[5], 4)[2:]
    assert rhythm(crowd, cycle, bin_seconds).argmax() == 5


def test_rhythm_is_flat_for_a_flat_crowd_and_for_weekly_bins():
    assert np.ptp(rhythm(np.ones(30), 24, HOUR)) < 1e-12
    assert rhythm(np.arange(30.0), 4, WEEK).tolist() == [1, 1, 1, 1]


def evidence(habit, pace, posted, floor=0.01):
    level = habit_level(habit, floor)
    posts = np.zeros((LEVELS, len(pace)))
    np.add.at(posts, level, posted)
    return CalibrationData(np.bincount(level, minlength=LEVELS) * 1.0, posts, floor, pace)


def test_calibration_recovers_planted_coefficients():
    rng = np.random.default_rng(0)
    habit, pace = rng.lognormal(-3, 1, 3000), rng.lognormal(0, 0.7, 24)
    logit = -1 + 0.7 * np.log(habit + 0.01)[:, None] + 1.3 * np.log(pace) - 0.2 * np.log(np.arange(1, 25))
    found, _ = calibrate([evidence(habit, pace, expit(logit))] * 200)
    assert found == pytest.approx((-1, 0.7, 1.3, -0.2), abs=0.03)


def test_average_precision_from_counts_worked_by_hand():
    # Ranked: a hit, then a tie of one hit and one miss, then a miss.
    found = evidence(np.array([1, 0.5, 0.5, 0.1]), np.ones(1), np.array([[1], [1], [0], [0]])).average_precision()
    assert found == pytest.approx((1 + 2 / 3) / 2)
