"""The ranker's network and its calibration."""

import numpy as np
import pytest
from scipy.special import expit

from spark_hashtags.recommend.ranker.network import InputScaling, Network, Weights


def test_the_gradient_is_the_slope_of_the_loss():
    random = np.random.default_rng(0)
    weights = Weights._make(random.normal(size=shape) for shape in ((4, 3), 4, 4, 3, 1))
    inputs, labels = random.normal(size=(3, 50)), random.integers(2, size=50)

    def loss():
        odds = weights.log_odds(inputs)
        return np.mean(np.logaddexp(0, odds) - labels * odds)

    for part, slopes in zip(weights, weights.gradient(inputs, labels), strict=True):
        for place in np.ndindex(part.shape):
            before = loss()
            part[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slopes[place], abs=1e-4)


def test_inputs_are_standardised_logarithms():
    values = (np.random.default_rng(0).standard_cauchy(5_000)).astype(np.float32)
    scaling = InputScaling.fit(values[None])
    plain = np.sign(values) * np.log1p(np.abs(values) / scaling.unit[0])
    np.testing.assert_allclose(
        scaling.inputs([values])[0], ((plain - plain.mean()) / plain.std()).clip(-6, 6), atol=0.1
    )


def test_it_learns_an_interaction_and_a_missing_value_and_can_be_stored():
    random = np.random.default_rng(0)
    features = random.choice([-1, 1], (4, 8_000)).astype(np.float32)
    features[2, :3_000], features[3] = np.nan, 7
    odds = 1.5 * features[0] * features[1] + np.isnan(features[2])
    labels = (random.random(8_000) < expit(odds)).astype(np.float32)
    odd, even = np.arange(1, 8_000, 2), np.arange(0, 8_000, 2)
    network, held_out = Network.cross_fitted(features, labels, [(odd, even), (even, odd)], seed=0)
    features[3] = 1e6  # it never varied, and so can say nothing
    stored = Network.from_document(network.as_document())
    assert np.abs(stored.log_odds(list(features)) - odds).mean() < 0.25 > np.abs(held_out - odds).mean()
