import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from scipy.special import expit

from spark_hashtags.recommend.models.threshold import Followees, TrialCounts, count_trials, fit_thresholds
from spark_hashtags.recommend.settings import ModelSettings
from tests.recommend import archives
from tests.recommend.reference import Reference


def counts_of(rows, hashtags):
    """From rows (hashtag, active followees, adopted)."""
    cells, shape = (rows[:, 0], rows[:, 1]), (hashtags, 10_001)
    return TrialCounts(sp.csr_array((np.ones(len(rows)), cells), shape), sp.csr_array((rows[:, 2] * 1.0, cells), shape))


@pytest.mark.parametrize("unexposed_too", [False, True])
def test_trials_match_a_count_week_by_week(unexposed_too):
    plain = Reference(archives.PAST, archives.USER_IDS, archives.TAGS, ModelSettings())
    plain.size = len(archives.TAGS)
    first_use = sp.csr_array(np.array([[max(ages, default=0) for ages in row] for row in plain.ages]))
    edges = sp.csr_array((list(plain.edges.values()), tuple(zip(*plain.edges, strict=True))), (40, 40))
    eligible = (plain.posted | unexposed_too) & np.isin(np.arange(40), plain.members)[:, None]
    found = count_trials(Followees(edges, first_use), first_use, eligible, plain.size, unexposed_too)
    for mine, theirs in zip(found, counts_of(plain.trials(unexposed_too), plain.size), strict=True):
        assert theirs.sum() > 50 and abs(mine - theirs).sum() == 0


def test_fit_matches_statsmodels():
    draw = np.random.default_rng(0)
    tag, active = draw.integers(3, size=3_000), draw.integers(1, 30, size=3_000)
    rows = np.column_stack([tag, active, draw.random(3_000) < expit(0.4 * tag * np.log1p(active) - 2)])
    for hashtag, (alpha, beta) in enumerate(fit_thresholds(counts_of(rows, 3), shrinkage=0)):
        own = rows[tag == hashtag]
        expected = sm.Logit(own[:, 2], sm.add_constant(np.log1p(own[:, 1]))).fit(disp=False).params
        assert (beta, alpha) == pytest.approx(expected, abs=1e-6)


def test_a_simulated_cascade_gives_back_its_parameters():
    draw, users, weeks, planted = np.random.default_rng(1), 20_000, 12, np.array([[1.2, -4.0], [0.3, -3.0]])
    follows = sp.csr_array(
        (np.ones(users * 10), (np.arange(users).repeat(10), draw.integers(users, size=users * 10)))
    ).sign()
    first_use = 100.0 * (draw.random((users, 2)) < 0.05)
    for week in range(weeks):
        chance = expit(planted[:, 0] * np.log1p(follows @ (first_use > 0)) + planted[:, 1])
        first_use[(first_use == 0) & (draw.random(chance.shape) < chance)] = 7 * (weeks - week) - 3
    ages = sp.csr_array(first_use)
    counts = count_trials(Followees(follows * 1000, ages), ages, np.ones((users, weeks), bool), 2, unexposed_too=False)
    np.testing.assert_allclose(fit_thresholds(counts, shrinkage=1), planted, atol=0.15)


def test_thin_hashtags_are_shrunk_toward_the_pooled_fit():
    rows = np.array([(0, 1, 0)] * 900 + [(0, 1, 1)] * 100 + [(0, 5, 0)] * 700 + [(0, 5, 1)] * 300 + [(1, 1, 1)])
    common, thin, unseen = fit_thresholds(counts_of(rows, 3), shrinkage=1)
    assert unseen == pytest.approx(common, abs=0.02)
    assert 0 < thin[1] - unseen[1] < 1
