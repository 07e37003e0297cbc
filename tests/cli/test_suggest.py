import csv
import io
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest

from spark_hashtags.cli.main import execute
from tests import tables

WORDS = {
    "baking": "flour dough oven yeast crust knead",
    "cycling": "pedal saddle gears helmet sprint climb",
    "погода": "дождь снег ветер мороз туман солнце",
    "天気": "晴天 雷雨 台風 気温 湿度 降雪",
}
UNTIL = ("--until", "2022-03-01")


def posts(first_day, days, seed=0):
    """Each topic has its words. Users tag some of their posts with a hashtag of their own instead, or with none."""
    rng, start = np.random.default_rng(seed), datetime.fromisoformat(first_day)
    for number in range(20 * days):
        topic, user = rng.choice(list(WORDS)), rng.integers(6)
        text = ("" if topic == "天気" else " ").join(rng.choice(WORDS[topic].split(), 4))
        tag = rng.choice([f"#{topic}", f"#team{user}", ""], p=[0.6, 0.3, 0.1])
        yield f"Ann{user},{start + timedelta(days=number / 20)},{text} {tag}\n"


def ingest(folder, name, lines):
    (folder / name).write_text("user_name,created_at,text\n" + "".join(lines))
    assert execute(["ingest", "--input", str(folder / name), "--warehouse", str(folder / "warehouse")]) == 0
    return folder / "warehouse"


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    warehouse = ingest(tmp_path_factory.mktemp("suggest"), "past.csv", posts("2022-01-01", 59))
    assert execute(["suggest", "oven", "--warehouse", str(warehouse), *UNTIL]) == 0
    return warehouse


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "warehouse")


@pytest.fixture
def answers(cli, tmp_path):
    def run(warehouse, content, *flags):
        (tmp_path / "drafts.csv").write_text(content)
        files = ("--drafts", tmp_path / "drafts.csv", "--out", tmp_path / "out.csv")
        status, printed = cli("suggest", "--warehouse", warehouse, *UNTIL, *files, *flags)
        assert status == 0, printed
        return list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))

    return run


def test_a_text_in_any_script_gets_its_topic_with_about_its_true_chance(trained, answers):
    rows = answers(
        trained, "text\nKnead the dough for the oven\nSprint and climb\nСнег и мороз\n明日は雷雨と台風\n", "--n", 1
    )
    assert [(row["post_id"], row["hashtag"]) for row in rows] == [(f"draft-{n}", tag) for n, tag in enumerate(WORDS, 1)]
    assert all(0.4 < float(row["probability"]) < 0.85 and "similar post" in row["reason"] for row in rows)


def test_a_stored_model_answers_without_writing_and_knows_the_authors_habits(trained, cli):
    before = sorted(trained.rglob("_delta_log/*"))
    status, printed = cli(
        "suggest", "A new #Baking crust from the oven", "--user", "@ANN3", "--warehouse", trained, *UNTIL
    )
    first = next(line for line in printed.splitlines() if line.startswith("#"))
    assert status == 0 and first.startswith("#team3") and "The author has used it" in first
    assert sorted(trained.rglob("_delta_log/*")) == before


def test_drafts_keep_their_ids_as_text_and_a_long_shot_says_so(trained, answers):
    rows = answers(trained, "Drafts for March\n\nid;author;text\n7;ann1;pedal gears\n=1+1;stranger;yeast\n")
    assert list(dict.fromkeys(row["post_id"] for row in rows)) == ["7", "'=1+1"]
    assert {row["hashtag"] for row in rows[:2]} == {"cycling", "team1"}
    assert all(row["reason"].startswith("A long shot") == (float(row["probability"]) < 0.02) for row in rows)


def test_later_posts_change_nothing(trained, answers, tmp_path):
    drafts = "user_name,created_at,text\nann1,2022-03-02 10:00,flour and pedal\nann2,2022-03-04 10:00,saddle\n"
    later = [f"Ann{n % 6},2022-03-01 00:{n:02}:00,flour and pedal saddle #leak\n" for n in range(60)]
    both = ingest(tmp_path, "both.csv", [*later, *posts("2022-01-01", 59)])
    assert answers(both, drafts) == answers(trained, drafts)


def test_untagged_posts_are_labelled_and_erase_reaches_the_model(copy, cli):
    assert cli("suggest", "--untagged", "--n", 1, "--warehouse", copy, *UNTIL)[0] == 0
    stored, labels = (tables.read(copy / name).to_pandas().set_index("post_id") for name in ("posts", "suggestions"))
    assert set(labels.index) == set(stored.index[stored.hashtags.str.len() == 0])
    assert np.mean([stored.text[post][:2] in WORDS.get(tag, "") for post, tag in labels.hashtag.items()]) > 0.9

    assert cli("erase", "--user", "ann3", "--warehouse", copy)[0] == 0
    assert "ann3" not in tables.read(copy / "suggest_index")["user_id"].to_pylist()
    status, printed = cli("suggest", "oven", "--user", "ann3", "--warehouse", copy, *UNTIL)
    assert status == 0 and "no user ann3" in printed and "#team3" not in printed


def test_drafts_without_text_get_a_warning_and_those_without_an_author_none(trained, cli, tmp_path):
    (tmp_path / "drafts.csv").write_text("id,text,note\n1,,oven\n")
    status, printed = cli("suggest", "--drafts", tmp_path / "drafts.csv", "--warehouse", trained, *UNTIL)
    assert status == 0 and "every text is empty" in printed and "author" not in printed
    assert "post_id,rank,hashtag,probability,reason" in printed


def test_a_blank_author_is_the_user_of_the_flag(trained, answers):
    rows = answers(trained, "text,user\nhello,ann1\nhello,\n", "--user", "ann2", "--n", 5)
    assert [row["hashtag"] for row in rows if row["hashtag"].startswith("team") and "author" in row["reason"]] == [
        "team1",
        "team2",
    ]


@pytest.mark.parametrize("days", [10, 70, 400])
def test_posts_at_irregular_times_get_an_answer(project, days):
    rng, start = np.random.default_rng(days), datetime.fromisoformat("2022-01-01")
    times = (start + timedelta(seconds=int(second)) for second in rng.integers(days * 86_400, size=60))
    project.save(
        "posts.csv",
        "user,date,text\n" + "".join(f"u{n % 12},{time},polls open #vote\n" for n, time in enumerate(times)),
    )
    project.ingest()
    assert "#vote" in project.run("suggest", "polls")
    assert "nothing to suggest" in project.run("suggest", "polls #vote")


def test_a_tiny_archive_gets_a_rule_and_a_warning(project):
    project.save("posts.csv", "user,date,text\nann,2022-01-01 10:00,fresh bread #baking\n")
    project.ingest()
    printed = project.run("suggest", "bread")
    assert "#baking" in printed and "Trust the order" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give one of"),
        (("text", "--untagged"), "Give one of"),
        (("--untagged", "--out", "x.csv"), "takes no --out"),
    ],
)
def test_mistakes_name_their_remedy(trained, cli, arguments, message):
    status, printed = cli("suggest", *arguments, "--warehouse", trained)
    assert status == 2 and message in printed
