import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from spark_hashtags.forecast.hazard.logistic import RegressionData, intercepts, regress, score_histogram

FLAT = np.zeros(2), np.full(2, 1e4)


def test_grouped_cases_match_statsmodels_with_a_dummy_for_each_group():
    rng = np.random.default_rng(0)
    X, group, trials = rng.normal(size=(600, 2)), np.arange(600) // 100, rng.integers(1, 5, 600)
    hits = rng.binomial(trials, expit(X @ [1, -0.5] + group / 2 - 2))
    design = np.hstack([X, np.eye(6)[group]])
    peer = sm.GLM(np.column_stack([hits, trials - hits]), design, sm.families.Binomial()).fit()
    halves = [RegressionData(X[k], np.zeros(300), hits[k], trials[k], group[k] % 3) for k in (group < 3, group >= 3)]
    assert regress(halves, *FLAT) == pytest.approx(peer.params[:2], abs=1e-5)


def test_counts_match_statsmodels_negative_binomial():
    rng = np.random.default_rng(1)
    X, offset = rng.normal(size=(300, 2)), rng.normal(2, 1, 300)
    seen = rng.poisson(np.exp(offset + X @ [0.5, -1]) * rng.gamma(3, 1 / 3, 300)) * 1.0
    peer = sm.GLM(seen, X, sm.families.NegativeBinomial(alpha=1 / 3), offset=offset).fit()
    assert regress([RegressionData.counts(X, offset, seen, 3)], *FLAT) == pytest.approx(peer.params, abs=1e-5)


def test_a_coefficient_without_spread_or_evidence_stays_at_its_prior():
    cases, mean = RegressionData(np.ones((9, 2)), np.zeros(9), np.ones(9), np.ones(9)), np.array([0.3, 0.4])
    moved = regress([cases], mean, np.array([0.0, 1]))
    assert moved[0] == 0.3 and moved[1] > 1
    assert regress([], mean, np.ones(2)).tolist() == [0.3, 0.4]


def test_intercepts_give_the_expected_numbers():
    scores, expected = np.random.default_rng(0).normal(0, 2, (1000, 3)), np.array([1e-4, 9.5, 900])
    found = expit(scores + intercepts(score_histogram(scores), expected))
    assert found.sum(0) == pytest.approx(expected, rel=0.005)
