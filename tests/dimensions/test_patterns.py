import subprocess
import sys

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from spark_hashtags.dimensions.patterns import distance_similarity, eros_similarity, eros_weights, summarise


def patterns(*series):
    return {name: rows[0] for name, rows in summarise(np.array([series], float)).items()}


def test_a_null_counts_as_the_mean():
    found, filled = patterns([1, np.nan, 0, 0.5]), patterns([1, 0.5, 0, 0.5])
    assert found["mean"] == [0.5]
    for name in filled:
        assert_allclose(found[name], filled[name])


def test_a_series_of_nulls_is_flat():
    found = patterns([np.nan] * 5)
    assert np.isnan(found.pop("mean")).all()
    assert not any(values.any() for values in found.values())


def test_dft_of_a_wave_of_two_cycles():
    assert_allclose(patterns(0.5 + 0.4 * np.cos(np.arange(41) * 4 * np.pi / 41))["dft"], [0, 0.2, 0, 0], atol=1e-12)


def test_dwt_worked_by_hand():
    halves, quarters, pairs = [(10 - 6) / 8**0.5], [(4 - 6) / 2, (5 - 1) / 2], np.array([-2, 2, 5, -1]) / 2**0.5
    assert_allclose(patterns([1, 3, 4, 2, 5, 0, 0, 1])["dwt"], [*halves, *quarters, *pairs])


def test_dwt_weighs_the_first_and_last_of_41_weeks_alike():
    first, last = (patterns(np.eye(41)[week])["dwt"] for week in (0, 40))
    assert_allclose(np.sort(np.abs(first)), np.sort(np.abs(last)), atol=1e-12)


def test_pca_of_points_on_a_line():
    found = patterns([0, 0.3, 0.6], [0.8, 0.4, 0])
    assert_allclose(found["eigenvalues"], [0.25, 0])
    assert_allclose(found["pca"], [-0.6, 0.8, 0, 0])


def test_similarities_worked_by_hand():
    weights = eros_weights(np.array([3.0, 1.0]))
    axes = np.array([[1, 0, 0, 1], [-0.6, 0.8, 0.8, 0.6], [1, 0, 0, 0]])
    assert_allclose(eros_similarity(axes[:1], axes, weights), [[1, 0.6, 0.75]])
    assert_allclose(distance_similarity(np.array([[0, 0]]), np.array([[3, 4], [0, 0]])), [[1 / 6, 1]])


@given(st.integers(1, 70), st.integers(0, 99))
def test_any_number_of_weeks_matches_the_definitions(weeks, seed):
    series = np.random.default_rng(seed).random((3, 2, weeks))
    found = {name: rows[1] for name, rows in summarise(series).items()}
    turns = np.exp(-2j * np.pi * np.outer(np.arange(weeks), np.arange(1, 5)) / weeks)
    assert_allclose(found["dft"], (np.abs(series[1] @ turns) / weeks * (np.arange(1, 5) <= weeks // 2)).ravel())
    size = next(size for size in (8, 16, 32, 64, 128) if size >= weeks)
    resampled = np.repeat(series[1], size, axis=1).reshape(2, size, weeks).mean(axis=2)
    assert_allclose(found["dwt"], np.hstack(pywt.wavedec(resampled, "haar"))[:, 1:8].ravel(), atol=1e-12)
    axes = found["pca"].reshape(2, 2)
    assert_allclose(axes.T * found["eigenvalues"] @ axes, np.cov(series[1]) if weeks > 1 else 0, atol=1e-11)


@pytest.mark.parametrize("weeks", [1, 41])
def test_a_subject_does_not_depend_on_its_bucket(weeks):
    series = np.random.default_rng(0).random((50, 11, weeks))
    together, alone = summarise(series), summarise(series[17:18].copy())
    assert all((together[name][17] == alone[name][0]).all() for name in together)


def test_patterns_import_without_spark():
    code = "import sys, spark_hashtags.dimensions.patterns; sys.exit('pyspark' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
