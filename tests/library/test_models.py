import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import spark_hashtags as sh
from spark_hashtags.evaluate.tables import METRICS
from tests.processes import environment

CUTOFF = "2021-03-01"


class Habit:
    def fit(self, train):
        self.counts = train.matrix(half_life=28)

    def score(self, users):
        return self.counts[users].toarray() + 1e-3 * self.counts.sum(0)


def example(posts, folder, as_pandas):
    """The interface from end to end."""
    data = sh.Dataset(posts)
    model = sh.Ranker().fit(data.before(CUTOFF))
    model.save(folder)
    asked = [*data.users[:3], "nobody"]
    lists = as_pandas(model.recommend(asked, n=10)).sort_values(["user_id", "rank"], ignore_index=True)
    loaded = sh.load(folder).recommend(asked, n=10).sort_values(["user_id", "rank"], ignore_index=True)
    pd.testing.assert_frame_equal(loaded, lists)
    weeks = as_pandas(sh.Outlook().fit(data).predict()).sort_values(["hashtag", "weeks_ahead"], ignore_index=True)
    return {
        "lists": lists,
        "suggestions": sh.Suggester().fit(data).suggest("a draft", user=None),
        "outlook": weeks,
        "metrics": sh.backtest(data, {"mine": Habit()}, until=CUTOFF).metrics,
    }


def test_pandas_and_spark_give_the_same(spark, on_spark, posts, tmp_path):
    found = example(posts, tmp_path / "pandas", lambda frame: frame)
    assert list(found["metrics"]) == METRICS.column_names and len(found["lists"]) == 40
    with on_spark() as classic:
        for name, frame in example(
            classic.createDataFrame(posts), tmp_path / "spark", lambda rows: rows.toPandas()
        ).items():
            pd.testing.assert_frame_equal(frame, found[name], rtol=1e-9, obj=name)


def test_loaded_models_give_what_the_fitted_ones_gave_without_an_engine(data, tmp_path):
    user = data.users[0]
    asks = {
        "Recommender('knn-user')": f"recommend([{user!r}], n=3, scope='new')",
        "Suggester()": f"suggest('the garden', user={user!r})",
        "Outlook()": "predict()",
    }
    script, expected = ["import sys, spark_hashtags as sh"], []
    for number, (kind, ask) in enumerate(asks.items()):
        model = eval(f"sh.{kind}").fit(data)
        model.save(tmp_path / str(number))
        expected.append(eval(f"model.{ask}").to_json())
        script.append(f"print(sh.load({str(tmp_path / str(number))!r}).{ask}.to_json())")
    script.append("assert 'pysail' not in sys.modules")
    done = subprocess.run([sys.executable, "-c", "\n".join(script)], env=environment(), capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.splitlines() == expected, done.stderr
    assert {path.suffix for path in tmp_path.glob("*/*")} == {".json", ".parquet"}


def test_saving_replaces_only_a_model_and_loading_takes_only_ours(data, tmp_path):
    model = sh.Recommender("top-popularity").fit(data)
    model.save(tmp_path / "model")
    model.save(tmp_path / "model")
    with pytest.raises(sh.UserError):
        model.save(tmp_path)
    manifest = tmp_path / "model" / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"model": "run"}))
    with pytest.raises(sh.UserError):
        sh.load(tmp_path / "model")


def test_an_own_model_sees_nothing_from_the_cutoff_on_and_is_measured_as_by_hand(data, posts):
    seen = []

    class Spy(Habit):
        def fit(self, train):
            seen.append(train.before("2030-01-01").posts.created_at.max())
            super().fit(train)

    metrics = sh.backtest(data, {"mine": (mine := Spy())}, until=CUTOFF).summary("recall@20")
    assert max(seen) < pd.Timestamp(CUTOFF, tz="UTC") and not hasattr(mine, "counts")

    train, later = (
        data.before(CUTOFF),
        data.posts[data.posts.created_at >= CUTOFF].explode("hashtags").dropna(subset="hashtags"),
    )
    mine.fit(train)
    best = np.argsort(-mine.score(np.arange(len(train.users))), kind="stable")[:, :20]
    lists = dict(zip(train.users, train.hashtags.to_numpy()[best], strict=True))
    truths = later.groupby("user_id").hashtags.agg(set)
    recalls = [len(truth & set(lists[user])) / len(truth) for user, truth in truths.items() if user in lists]
    assert metrics.query("model == 'mine' and scope == 'any'").value.item() == pytest.approx(np.mean(recalls))


def test_scores_of_the_wrong_shape_are_refused(data):
    class Wrong(Habit):
        def score(self, users):
            return np.ones((len(users), 2))

    with pytest.raises(sh.UserError):
        sh.backtest(data, {"mine": Wrong()}, until=CUTOFF)


def test_an_own_model_joins_the_jobs_by_module_and_class(spark, posts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_models.py").write_text(
        "class Last:\n    def fit(self, train): self.n = len(train.hashtags)\n"
        "    def score(self, users): return [list(range(self.n))] * len(users)\n"
    )
    warehouse = sh.open("warehouse")
    warehouse.run("ingest", input=posts)
    warehouse.run("evaluate", model="my_models:Last", until=CUTOFF, cutoffs=1)
    assert "my_models:Last" in set(warehouse.table("latest_metrics").model)
    warehouse.run("recommend", model="my_models:Last", n=1)
    lists = warehouse.table("recommendations", scope="any", fallback=False)
    assert set(lists.hashtag) == {warehouse.dataset().hashtags[-1]}
    with pytest.raises(sh.UserError):
        warehouse.run("recommend", model="my_models:Absent")


def test_the_job_suggests_for_the_text_itself_what_the_model_does(data, posts, tmp_path):
    warehouse = sh.open(tmp_path)
    warehouse.run("ingest", input=posts)
    text, user = "the garden in spring", posts.user_id[0]
    expected = sh.Suggester().fit(data).suggest(text, user)
    pd.testing.assert_frame_equal(warehouse.run("suggest", text=text, user=user)[list(expected)], expected)


def test_a_model_that_scores_nothing_does_not_pass_for_its_fallback(data):
    class Nothing:
        def fit(self, train):
            self.width = len(train.hashtags)

        def score(self, users):
            return np.full((len(users), self.width), np.nan)

    result = sh.backtest(data, {"nothing": Nothing()})
    shares = result.summary("users_on_fallback").groupby("model").value.max()
    assert (shares["nothing"], len(result.warnings)) == (1, 1) and shares["bll"] < 0.5
