import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.forecast.hcwmf.kernel import UserBlock
from spark_hashtags.forecast.hcwmf.reference import DenseProblem, attenuation
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.hcwmf.trainer import bin_quadratics, loss


@st.composite
def problems(draw):
    """A fast block, the dense problem that it stands for with each row repeated, and a point."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    users, bins = draw(st.sampled_from([1, 2, 9, 30])), draw(st.integers(1, 20))
    settings = HcwmfSettings(
        rank=draw(st.integers(1, 5)),
        mu=draw(st.sampled_from([0, 0.02, 1, 10])),
        user_regulariser=draw(st.sampled_from([0.2, 3])),
        attenuation=draw(st.sampled_from(["paper", "decaying"])),
        attenuation_half_life=draw(st.sampled_from([0.001, 1.5, 24, 1e30])),
    )
    X = rng.random((users, bins)) < draw(st.sampled_from([0.05, 0.3, 1]))
    hidden = rng.random(X.shape) < draw(st.sampled_from([0, 0.3]))
    counts = rng.integers(1, 4, users)
    block = UserBlock(sp.csr_array(X), counts * 1.0, settings, sp.csr_array(hidden * 1.0) if hidden.any() else None)
    full = np.repeat(X, counts, axis=0) * 1.0
    dense = DenseProblem(full, 1.0 - np.repeat(hidden, counts, axis=0), attenuation(full, settings), settings)
    return block, dense, rng.random((users, settings.rank)), rng.random((bins, settings.rank))


def every_user(block, rows):
    return np.repeat(rows, block.counts.astype(int), axis=0)


def test_the_attenuations_on_a_row_worked_by_hand():
    X = np.array([[0.0, 1, 0, 1, 0, 0]])
    assert attenuation(X, HcwmfSettings())[0] == pytest.approx([0, 1, 3 / 4, 1, 1 / 2, 0])
    decaying = HcwmfSettings(attenuation="decaying", attenuation_half_life=1)
    assert attenuation(X, decaying)[0] == pytest.approx([0, 1, 1 / 2, 1, 1 / 2, 1 / 4])


@given(problems())
def test_loss_and_gradients_agree_with_the_dense_reference(problem):
    block, dense, U, V = problem
    sums, full = block.bin_sums(U), every_user(block, U)
    assert loss(sums, V, block.settings) == pytest.approx(dense.loss(full, V), rel=1e-11)
    np.testing.assert_allclose(every_user(block, block.user_gradient(U, V)), dense.user_gradient(full, V), atol=1e-9)
    np.testing.assert_allclose(bin_quadratics(sums, block.settings).gradient(V), dense.bin_gradient(full, V), atol=1e-9)


@given(problems())
def test_gradients_agree_with_finite_differences(problem):
    block, dense, U, V = problem
    rng, h = np.random.default_rng(0), 1e-4
    along_u, along_v = rng.normal(size=U.shape), rng.normal(size=V.shape)

    def slope(dU, dV):
        ends = [dense.loss(every_user(block, U + sign * h * dU), V + sign * h * dV) for sign in (1, -1)]
        return pytest.approx((ends[0] - ends[1]) / (2 * h), rel=1e-6, abs=1e-6)

    assert np.sum(block.counts[:, None] * block.user_gradient(U, V) * along_u) == slope(along_u, 0)
    assert np.sum(bin_quadratics(block.bin_sums(U), block.settings).gradient(V) * along_v) == slope(0, along_v)


def test_a_block_of_several_chunks_agrees_with_the_reference_after_pickling():
    rng, settings = np.random.default_rng(0), HcwmfSettings(rank=30, mu=1)
    X, U, V = 1.0 * (rng.random((700, 12)) < 0.2), rng.random((700, 30)), rng.random((12, 30))
    block = pickle.loads(pickle.dumps(UserBlock(sp.csr_array(X), np.ones(700), settings)))
    dense = DenseProblem(X, np.ones_like(X), attenuation(X, settings), settings)
    np.testing.assert_allclose(block.user_gradient(U, V), dense.user_gradient(U, V), rtol=1e-11)
    assert loss(block.bin_sums(U), V, settings) == pytest.approx(dense.loss(U, V), rel=1e-11)
