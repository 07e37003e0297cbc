import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.evaluate.cell_scores import CellPredictions, _weights, figure, groups_of, mean_of


@given(st.integers(0, 10**6), st.integers(0, 200))
def test_each_resample_is_the_score_of_its_repeated_cells(seed, resample):
    rng = np.random.default_rng(seed)
    cells = CellPredictions(
        rng.integers(30, size=200), rng.integers(2, size=200) * 1.0, rng.integers(1, 9, size=200) / 10
    )
    truth, score = (np.repeat(column, _weights()[resample][cells.group].astype(int)) for column in cells[1:])
    ones, zeros = score[truth == 1], score[truth == 0]
    assert cells.average_precision()[resample] == pytest.approx(np.mean([truth[score >= s].mean() for s in ones]))
    assert cells.auc()[resample] == pytest.approx((np.sign(ones[:, None] - zeros).mean() + 1) / 2)
    assert cells.log_loss()[resample] == pytest.approx(-np.log(np.append(ones, 1 - zeros)).mean())
    assert cells.rmse()[resample] == pytest.approx(np.sqrt(np.mean((truth - score) ** 2)))


def test_an_interval_is_as_wide_as_the_users_allow_however_many_cells_each_has():
    values = np.random.default_rng(0).normal(size=400)
    group, repeated = (
        np.repeat(column, 50) for column in (groups_of(np.arange(400).astype(str).astype(object)), values)
    )
    found = figure("model", "mean", CellPredictions(group, repeated, repeated).mean(repeated), 400)
    assert found.high - found.low == pytest.approx(2 * 1.96 / 20, rel=0.25)


def test_a_figure_from_under_five_cases_has_no_interval():
    few, enough = (figure("model", "mean", np.arange(201.0), cases) for cases in (4, 5))
    assert (few.low, few.high, few.cases) == (None, None, 4) and enough.low < enough.high


def test_a_score_without_posts_is_left_out_of_the_mean():
    silent, one = (CellPredictions(np.zeros(2, int), np.array([truth, 0.0]), np.array([0.1, 0.2])) for truth in (0, 1))
    assert mean_of([silent.average_precision(), one.average_precision()])[0] == 0.5


def test_rounding_noise_breaks_no_tie():
    group, truth = np.arange(3), np.array([1, 0, 0])
    tied, noisy = (CellPredictions(group, truth, np.array([score, 0.3, 0.1])) for score in (0.3, 0.1 + 0.2))
    assert noisy.average_precision()[0] == tied.average_precision()[0] == 0.5
    assert noisy.auc()[0] == tied.auc()[0] == 0.75
