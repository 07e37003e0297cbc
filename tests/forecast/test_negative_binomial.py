import numpy as np
import pytest
from scipy.stats import nbinom

from spark_hashtags.forecast.hazard.negative_binomial import log_probability, quantile


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_it_agrees_with_scipy(share):
    draw = np.random.default_rng(0)
    mean, shape = 10 ** draw.uniform(-8, 6, 5000), 10 ** draw.uniform(-1.5, 3, 5000)
    mean[0] = 0
    reference, count = nbinom(shape, shape / (shape + mean)), draw.poisson(mean)
    np.testing.assert_array_equal(quantile(share, mean, shape), reference.ppf(share))
    np.testing.assert_allclose(log_probability(count, mean, shape), reference.logpmf(count), rtol=1e-9, atol=1e-7)
