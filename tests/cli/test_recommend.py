"""`recommend` and `evaluate` through the command line, on one small warehouse."""

from datetime import timedelta

import numpy as np
import pytest
from pyspark.sql import functions as F

import spark_hashtags as sh
from spark_hashtags.cli.main import execute
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.recommend.tables import AUDIENCES, MTLT_PARAMETERS, NEIGHBOURS, RANKER_MODELS, RECOMMENDATIONS
from spark_hashtags.report import users
from spark_hashtags.report.stored import opened
from spark_hashtags.synthetic.archive import write_archive
from spark_hashtags.synthetic.world import World
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS
from tests.recommend import archives

LATER = archives.posts(2, 0, 28, 250)
MODELS = ("ranker", "integrated", "bll")


def flags(warehouse, until="2021-06-07"):
    return "--warehouse", warehouse.uri, "--until", until


def lists(warehouse, model):
    rows = warehouse.read(RECOMMENDATIONS).where(F.col("model") == model).drop("run_id")
    return rows.orderBy("scope", "user_id", "rank").collect()


@pytest.fixture(scope="module")
def filled(spark, tmp_path_factory):
    """The later posts arrive after the recommendations are made."""
    warehouse = Warehouse(spark, str(tmp_path_factory.mktemp("warehouse")))
    warehouse.append(POSTS, warehouse.rows(POSTS, archives.PAST))
    assert execute(["recommend", *flags(warehouse), "--model", *MODELS, "--n", "10"]) == 0
    warehouse.append(POSTS, warehouse.rows(POSTS, LATER))
    return warehouse


def test_every_table_is_written(filled):
    for model in MODELS:
        rows = [row for row in lists(filled, model) if row.scope == "any"]
        assert len(rows) == 10 * len({post["user_id"] for post in archives.PAST})
        assert {row.reason.partition(":")[0] for row in rows if row.user_id == "u39"} == {
            "fallback, as the user has posted no hashtags"
        }
    assert filled.read(NEIGHBOURS).select("model", "kind", "space").distinct().collect() == [
        ("integrated", "hashtag", "dwt")
    ]
    assert filled.read(MTLT_PARAMETERS).where("trials > adoptions AND adoptions > 0").count() > 10
    posted = {(post["user_id"], tag) for post in archives.PAST for tag in post["hashtags"]}
    audiences = filled.read(AUDIENCES).collect()
    assert audiences and all(0 < row.probability < 1 and (row.user_id, row.hashtag) not in posted for row in audiences)


def test_the_stored_ranker_scores_again_and_replaces_only_its_own_rows(filled, cli):
    before, version = [lists(filled, model) for model in MODELS], filled.version(RANKER_MODELS)
    assert cli("recommend", *flags(filled), "--no-refit", "--n", 10)[0] == 0
    assert [lists(filled, model) for model in MODELS] == before
    assert filled.version(RANKER_MODELS) == version


def test_a_stored_model_is_used_until_it_is_stale(spark, tmp_path):
    """The archive is 16 weeks long, so a model lasts for over five days and under six."""
    warehouse = Warehouse(spark, str(tmp_path))
    warehouse.append(POSTS, warehouse.rows(POSTS, archives.PAST + LATER))
    opened = sh.open(tmp_path)

    def trained_until(day, **flags):
        for job in ("recommend", "outlook"):
            opened.run(job, until=f"2021-06-{day:02}", **flags)
        days = (opened.table(name, as_of=f"2021-06-{day:02}").trained_until for name in ("recommender_fits", "outlook"))
        return {moment.day for column in days for moment in column}

    assert [trained_until(day) for day in (7, 10, 14)] == [{7}, {7}, {14}]
    assert trained_until(15, refit=True) == {15}
    warehouse.append(POSTS, warehouse.rows(POSTS, archives.posts(3, -9, -8, 5)))  # posts that it should have seen
    assert trained_until(16) == {16}


def test_an_unknown_audience_costs_a_warning(filled, cli):
    status, printed = cli("recommend", *flags(filled), "--no-refit", "--n", 10, "--audience", "#Topic1x", "topic2")
    assert status == 0 and "Warning: #topic1x is not among" in printed and "Did you mean #topic1?" in printed
    assert filled.read(AUDIENCES).where("hashtag = 'topic2'").count()


def test_ranking_measures_the_lists_that_recommend_stores(filled, cli):
    status, printed = cli("evaluate", *flags(filled), "--study", "ranking", "--model", "bll", "--cutoffs", 1)
    assert status == 0 and "recent-popularity" in printed
    stored, gain = lists(filled, "bll"), 1 / np.log2(np.arange(2, 12))
    for scope in ("any", "new"):
        values = []
        for user in archives.USER_IDS:
            earlier, truth = (
                {t for p in posts if p["user_id"] == user for t in p["hashtags"]} for posts in (archives.PAST, LATER)
            )
            if earlier and (truth := truth - earlier if scope == "new" else truth):
                hits = [
                    gain[row.rank - 1]
                    for row in stored
                    if (row.scope, row.user_id) == (scope, user) and row.hashtag in truth
                ]
                values.append(sum(hits) / gain[: len(truth)].sum())
        rows = filled.read(METRICS).where(f"model = 'bll' AND metric = 'ndcg@10' AND scope = '{scope}'").collect()
        assert [row.value for row in rows] == pytest.approx([np.mean(values)] * 2)  # at the cutoff, and pooled


@pytest.mark.parametrize(
    ("arguments", "until", "message"),
    [
        (("recommend", "--model", "integrate"), "2021-06-07", "Did you mean integrated?"),
        (("evaluate", "--study", "hitrate"), "2021-06-07", "Did you mean hit-rate?"),
        (("evaluate", "--study", "overlap", "ranking", "--engine", "embedded"), "2021-06-28", "or earlier"),
        (("recommend", "--model", "bll", "--no-refit"), "2021-06-07", "Add ranker to --model"),
        (("recommend", "--model", "svd"), "2021-02-16", "Run `build-core` with a smaller --k"),
        (("recommend", "--no-refit"), "2021-02-16", "No ranker is stored"),
    ],
)
def test_mistakes_name_their_remedy(filled, cli, arguments, until, message):
    version = filled.version(RECOMMENDATIONS)
    status, printed = cli(*arguments, *flags(filled, until))
    assert status == 2 and message in printed
    assert filled.version(RECOMMENDATIONS) == version


def test_a_day_of_posts_gets_the_fallback(warehouse, cli):
    warehouse.append(POSTS, warehouse.rows(POSTS, archives.posts(8, -1, 0, 30)))
    status, printed = cli("recommend", *flags(warehouse))
    assert status == 0 and "too short or too small to train the ranker" in printed
    rows = lists(warehouse, "ranker")
    assert rows and all(row.fallback for row in rows)
    with opened(warehouse, archives.AS_OF) as stored:
        people = users.pages(stored, [])
    assert {score for person in people for _, _, score, _ in person["lists"]} == {None}  # not shown as chances


def test_the_ranker_beats_bll_on_a_demo(project):
    world = World(users=400, hashtags=150, posts=12_000, weeks=16)
    write_archive(world, project.archive)
    project.run("ingest", "--input", project.archive / "tweets", "--follows", project.archive / "follows.csv")
    project.run("evaluate", "--model", "ranker", "--cutoffs", 1, "--until", world.end - timedelta(weeks=4))
    found = {row[:3]: row[3] for row in project.rows("metrics", "metric", "model", "scope", "value")}
    assert all(found["ndcg@10", "ranker", scope] > found["ndcg@10", "bll", scope] for scope in ("any", "new"))
