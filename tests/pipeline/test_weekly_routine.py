"""The routine of docs/maintenance.md, with the default models. Only with --refit does it equal a fresh run."""

from collections import Counter
from datetime import datetime, timedelta

import orjson
import pytest

from spark_hashtags.pipeline.runner import Runner
from tests.archives import monday, weekly_files
from tests.cli.project import Project
from tests.tables import assert_same_tables, table_names

START = 6
STAGES = 11  # eight jobs and three studies


def late_on_sunday(week):
    """Without a post in its last hour, a week would be too short for the forecast study."""
    time = datetime.fromisoformat(monday(week + 1)) - timedelta(minutes=1)
    post = {"id_str": str(10**18 + week), "created_at": f"{time:%a %b %d %H:%M:%S} +0000 {time:%Y}", "text": "night"}
    return orjson.dumps(post | {"user": {"id_str": "7", "screen_name": "owl"}}) + b"\n"


@pytest.mark.slow
def test_twelve_weeks_keep_what_the_docs_say_and_run_nothing_twice(project, cli, tmp_path, monkeypatch):
    weeks, keep = 12, 8
    built, build = Counter(), Runner._build

    def counted(self, stage, as_of):
        built[stage.name, as_of] += 1
        return build(self, stage, as_of)

    monkeypatch.setattr(Runner, "_build", counted)
    files, last = weekly_files(START + weeks, 60, 20), START + weeks
    files = [file + late_on_sunday(week) for week, file in enumerate(files)]
    project.save("first.jsonl", b"".join(files[:START]))
    for week in range(START, last):
        project.save(f"week {week}.jsonl", files[week])
        printed = project.pipeline("--until", monday(week + 1), "--refit")
        assert "stale" not in printed and " is left out. " not in printed, printed
        assert "Reading 1 file," in printed or week == START
        project.run("maintain", "--keep", keep)
    commits = project.commits()
    project.pipeline("--until", monday(last), "--refit")
    assert set(built.values()) == {1} and len(built) == STAGES * weeks and project.commits() == commits
    assert len(set(project.rows("post_scores", "week", "run_id"))) == last  # each week was scored by one run

    newest = [monday(week) for week in range(last - keep + 1, last + 1)]
    for table in ("spread", "communities", "outlook", "forecasts", "user_weeks", "core", "recommendations"):
        assert [day for (day,) in project.cutoffs(table)] == newest
    assert Counter(study for study, _ in project.cutoffs("metrics", "study")) == dict.fromkeys(
        ("ranking", "forecast", "consistency"), keep
    )
    assert list(project.states().values()) == ["current"] * STAGES * keep
    runs = {run_id for (run_id,) in project.rows("runs", "run_id")}
    assert {run_id for (run_id,) in project.rows("recommendations", "run_id")} <= runs

    whole = Project(cli, tmp_path / "whole")
    whole.save("all.jsonl", b"".join(files))
    whole.pipeline("--until", monday(last), "--refit")
    for one in (project, whole):  # a fresh run also stores its backtest's ranker, at an earlier cutoff
        one.run("maintain", "--keep", 1)
    assert_same_tables(project.warehouse, whole.warehouse, table_names(whole.warehouse))
