import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.errors import UserError
from spark_hashtags.forecast.activity import distinct_rows, ones_matrix
from spark_hashtags.forecast.hcwmf.kernel import UserBlock
from spark_hashtags.forecast.hcwmf.reference import DenseProblem, attenuation
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.hcwmf.trainer import fit, random_start


def activity(seed, users=150, bins=40):
    rng = np.random.default_rng(seed)
    return 1.0 * (rng.random((users, bins)) < np.outer(rng.pareto(1.5, users), rng.random(bins)) / 10)


def fit_in_blocks(X, settings, blocks=1):
    parts = [distinct_rows(sp.csr_array(rows > 0)) for rows in np.array_split(X, blocks)]
    factors, trainer = fit([UserBlock(part.rows, part.counts, settings) for part in parts])
    return np.vstack([U[part.row_of] for U, part in zip(factors, parts, strict=True)]), trainer


def dense(X, settings):
    return DenseProblem(X, np.ones_like(X), attenuation(X, settings), settings)


@given(
    seed=st.integers(0, 10**6),
    users=st.sampled_from([1, 5, 150]),
    bins=st.sampled_from([1, 3, 40]),
    mu=st.sampled_from([0, 0.02, 10, 1000]),
    form=st.sampled_from(["paper", "decaying"]),
)
def test_the_loss_never_rises_and_is_that_of_the_factors_returned(seed, users, bins, mu, form):
    X = activity(seed, users, bins)
    settings = HcwmfSettings(rank=4, mu=mu, attenuation=form, max_sweeps=25, tolerance=0, seed=seed)
    U, trainer = fit_in_blocks(X, settings)
    rounding = 1e-12 * (1 + mu) * X.size
    assert np.diff(trainer.losses).max() <= rounding
    assert trainer.losses[-1] == pytest.approx(dense(X, settings).loss(U, trainer.V), abs=rounding)
    assert U.min() >= 0 and trainer.V.min() >= 0


@pytest.mark.parametrize("blocks", [2, 7])
@pytest.mark.parametrize(
    "settings", [HcwmfSettings(), HcwmfSettings(attenuation="decaying", mu=1), HcwmfSettings(step=0.001)]
)
def test_blocks_do_not_change_the_factors(settings, blocks):
    (U, whole), (split_U, split) = (fit_in_blocks(activity(1), settings, count) for count in (1, blocks))
    assert len(whole.losses) == len(split.losses) > 5
    np.testing.assert_allclose(split_U, U, rtol=0, atol=1e-9)
    np.testing.assert_allclose(split.V, whole.V, rtol=0, atol=1e-9)


def test_the_fixed_step_retraces_the_dense_solver():
    X, settings = activity(2), HcwmfSettings(step=0.001, max_sweeps=60, tolerance=0, mu=0.5, initial_factors="random")
    U, V = np.zeros((len(X), settings.rank)), random_start(X.shape[1], settings)
    for _ in range(60):
        U, V = dense(X, settings).sweep(U, V, 0.001)
    fast_U, trainer = fit_in_blocks(X, settings, blocks=3)
    np.testing.assert_allclose(fast_U, U, atol=1e-12)
    np.testing.assert_allclose(trainer.V, V, atol=1e-12)


def test_the_start_does_not_see_hidden_cells():
    X, settings = activity(5), HcwmfSettings(mu=0, max_sweeps=3)
    hidden = np.random.default_rng(0).random(X.shape) < 0.3
    fits = [
        fit([UserBlock(sp.csr_array(ones), np.ones(len(X)), settings, sp.csr_array(1.0 * hidden))])[1]
        for ones in (X, X * ~hidden)
    ]
    np.testing.assert_allclose(fits[0].V, fits[1].V, atol=1e-9)


def test_safe_steps_end_at_a_stationary_point():
    X, settings = activity(3), HcwmfSettings(rank=3, tolerance=1e-13, max_sweeps=5000)
    U, trainer = fit_in_blocks(X, settings)
    problem = dense(X, settings)
    assert trainer.converged
    assert np.abs(np.minimum(U, problem.user_gradient(U, trainer.V))).max() < 1e-4
    assert np.abs(np.minimum(trainer.V, problem.bin_gradient(U, trainer.V))).max() < 1e-4


@pytest.mark.parametrize("step", [0.5, 1e300])
def test_a_step_that_diverges_is_named(step):
    with pytest.raises(UserError, match=r"diverged.*smaller step"):
        fit_in_blocks(activity(4), HcwmfSettings(step=step))


def test_nothing_the_size_of_users_by_bins_is_made():
    rng, shape = np.random.default_rng(0), (50_000, 5_000)
    ones = ones_matrix(rng.integers(shape[0], size=150_000), rng.integers(shape[1], size=150_000), shape)
    tracemalloc.start()
    fit([UserBlock(ones, np.ones(shape[0]), HcwmfSettings(max_sweeps=2))])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < shape[0] * shape[1] / 3  # less than a third of a byte a cell
