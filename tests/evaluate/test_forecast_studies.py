from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pyspark.sql import functions as F
from scipy.stats import ttest_ind

from spark_hashtags.errors import UserError
from spark_hashtags.evaluate import hazard_ablation
from spark_hashtags.evaluate.forward import OriginSettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.studies import consistency, forecast, hidden_cells
from spark_hashtags.evaluate.study import Archive
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.settings import Options

AS_OF, HOUR = datetime(2021, 3, 14, tzinfo=UTC), timedelta(hours=1)
GRID, BRIEF = ForecastSettings(history=48, horizon=12, top=1), HcwmfSettings(max_sweeps=4)
RATES = np.outer(np.linspace(0.1, 0.9, 40) ** 4, 0.55 + 0.45 * np.cos(np.arange(72) * np.pi / 12))
X = np.random.default_rng(0).random(RATES.shape) < RATES  # the last 12 bins follow AS_OF


def archive_of(spark, rows, *settings):
    table = pd.DataFrame(rows, columns=["user_id", "created_at", "hashtags"]).reset_index(names="post_id")
    posts = spark.createDataFrame(table, "post_id long, user_id string, created_at timestamp, hashtags array<string>")
    posts = posts.withColumn("interactions", F.lit(None).cast("array<struct<kind string>>"))
    sources, options = (
        SimpleNamespace(posts=posts, data=SimpleNamespace(read=lambda table: table.rows(spark, []))),
        Options(GRID, BRIEF, *settings),
    )
    return Archive(sources, AS_OF, AS_OF - 60 * HOUR, AS_OF + 12 * HOUR, options)


def crowd(X):
    return [(f"u{user}", AS_OF + (int(column) - 59.5) * HOUR, ["a"]) for user, column in np.argwhere(X)]


def overall(figures, **setting):
    return {(f.model, f.metric): f for f in figures if not f.hashtag and setting.items() <= f.setting.items()}


def test_as_many_zeros_as_ones_are_hidden():
    split = hidden_cells.hide(sp.csr_array(X), 30, np.random.default_rng(0))
    assert np.bincount(X.ravel()[split.hidden]).tolist() == [round(0.3 * X.sum())] * 2
    assert len(hidden_cells.hide(sp.csr_array(np.ones((2, 5))), 50, np.random.default_rng(0)).hidden) == 5


@pytest.mark.parametrize("leak", [False, True])
def test_only_the_leaking_reading_depends_on_the_hidden_cells(leak):
    split = hidden_cells.hide(sp.csr_array(X), 30, np.random.default_rng(0))
    flipped = split._replace(ones=np.setxor1d(split.ones, split.hidden))
    first, second = (hidden_cells.factorised(one, HcwmfSettings(mu=1, max_sweeps=3), leak) for one in (split, flipped))
    assert np.array_equal(first, second) != leak


def test_the_hidden_cells_study_covers_the_papers_grid(spark):
    figures = hidden_cells.STUDY.run(archive_of(spark, crowd(X), EvaluateSettings(sample=10)))
    hcwmf = pd.DataFrame([f.setting for f in figures if f.model == "hcwmf"])
    assert set(hcwmf.hidden_percent) == {10, 20, 30, 40, 50} and set(hcwmf["rank"]) == {5, 10, 15, 20, 25}
    assert set(hcwmf.mu) == {"0.02", "1", "10"} and set(hcwmf.g_from) == {"training", "all"}
    found = overall(filter(hidden_cells.STUDY.headline, figures))
    assert {model for model, _ in found} == {"hcwmf", "wmf", "arma", "markov", "random", "always-1"}
    assert [found["always-1", metric].value for metric in ("rmse_ones", "rmse_zeros", "auc")] == [0, 1, 0.5]


def test_consistency_is_welchs_test_on_the_past_and_vanishes_when_shuffled(spark):
    repeated = np.arange(60) % 3 + 1  # every user also posts #all once, which is all that any two share
    rows = [(f"u{u}", AS_OF - HOUR, [f"{u}-{tag}"]) for u in range(60) for tag in range(repeated[u]) for _ in range(2)]
    rows += [(f"u{u}", time, ["all"]) for u in range(60) for time in (AS_OF - HOUR, AS_OF)]
    found = overall(consistency.STUDY.run(archive_of(spark, rows)))
    assert [found["observed", metric].value for metric in ("users", "repeated", "shared")] == [60, 2, 1]
    with pytest.warns(RuntimeWarning):
        expected = ttest_ind(repeated, np.ones(60), equal_var=False, alternative="greater")
    assert found["observed", "p"].value == pytest.approx(expected.pvalue, abs=0)
    assert found["shuffled", "p"].value > 0.05 and not found["shuffled", "control_fails"].value


def test_consistency_says_when_shuffled_hashtags_pass_the_test_too(spark):
    # Those who post much repeat many hashtags by chance alone, and their partners mostly post little.
    rng, warnings = np.random.default_rng(0), []
    rows = [(f"u{u}", AS_OF - HOUR, [str(rng.integers(40))]) for u in range(100) for _ in range(1 if u % 4 else 80)]
    found = overall(consistency.STUDY.run(replace(archive_of(spark, rows), warn=warnings.append)))
    assert found["shuffled", "control_fails"].value and "control of the study consistency fails" in warnings[0]


def test_the_forecast_study_scores_the_users_of_the_history_on_what_followed(spark):
    rows = [*crowd(X), ("newcomer", AS_OF, ["a"])]
    figures = forecast.STUDY.run(archive_of(spark, rows, OriginSettings(origins=1)))
    found, known = overall(figures), X[X[:, 12:60].any(1)]
    truth, count = known[:, 60:].ravel(), np.repeat(known[:, 12:60].sum(1), 12)
    precision = np.mean([truth[count >= score].mean() for score in count[truth]])
    assert found["past-count", "average_precision"].value == pytest.approx(precision)
    posters = X.sum(0) + (np.arange(72) == 60)
    assert found["last-cycle", "posters_error"].value == pytest.approx(np.abs(posters[60:] - posters[36:48]).mean())
    for model in ("hazard", "hcwmf"):
        assert found[model, "average_precision"].cases == truth.sum()
        assert precision < found[model, "average_precision"].value
        assert sum(f.value for f in figures if (f.model, f.metric) == (model, "cells")) == len(truth)


def test_the_ablation_pairs_the_hazard_model_with_and_without_the_factors(spark):
    found = overall(hazard_ablation.figures(archive_of(spark, crowd(X), OriginSettings(origins=1))))
    full, less, added = (found["hazard", f"log_loss{suffix}"] for suffix in ("", " without", " added"))
    assert 0 != added.value == pytest.approx(full.value - less.value)
    assert added.high - added.low < (full.high - full.low) / 10


def test_a_horizon_past_the_end_of_the_posts_is_refused(spark):
    archive = archive_of(spark, crowd(X), ForecastSettings(horizon=13))
    with pytest.raises(UserError, match=r"13 bins of 1h.*Use --until 2021-03-13T23:00 or earlier"):
        forecast.STUDY.check(archive)
    assert hazard_ablation.figures(archive) == []
