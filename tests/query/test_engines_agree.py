"""`sql` prints the same on both engines."""

from itertools import cycle

import pyspark
import pytest

import spark_hashtags as sh
from spark_hashtags.errors import UserError
from spark_hashtags.query import views
from tests.query.queries import EMBEDDED, FAILING, FORMATS, HANDED_OVER, SIGNATURES

OUTPUTS = ("table", "csv", "json")
NEWER_SYNTAX = ("QUALIFY", "'it''s'")
CASES = [*zip(SIGNATURES + EMBEDDED + HANDED_OVER, cycle(OUTPUTS)), *((q, kind) for q in FORMATS for kind in OUTPUTS)]


@pytest.fixture(scope="module")
def opened(edges, on_spark):
    """The table is opened once on each engine, and Spark compiles no code, which makes each query much quicker."""
    quick = {"codegen.wholeStage": "false", "codegen.factoryMode": "NO_CODEGEN", "adaptive.enabled": "false"}
    sh.sql("SELECT * FROM t", edges, engine="embedded")
    with on_spark() as session:
        sh.sql("SELECT * FROM t", edges).coalesce(1).localCheckpoint().createOrReplaceTempView("t")
        for name, value in quick.items():
            session.conf.set(f"spark.sql.{name}", value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(views, "create_views", lambda *_: None)
        yield edges
    for name in quick:
        session.conf.unset(f"spark.sql.{name}")
    session.catalog.dropTempView("t")


def test_there_are_a_hundred_queries():
    assert len({query for query, _ in CASES}) >= 100


@pytest.mark.parametrize(("query", "output"), CASES, ids=range(len(CASES)))
def test_both_engines_print_the_same(ask, opened, on_spark, query, output):
    status, printed, notes = ask(query, opened, "--output", output)
    assert status == 0, notes
    if query in HANDED_OVER:
        assert notes.startswith("Running on Spark, since") and notes.count("\n") == 1
    else:
        assert notes == ""
    if pyspark.__version__ < "4.2" and any(syntax in query for syntax in NEWER_SYNTAX):
        pytest.skip("the embedded engine follows the SQL of Spark 4.2, which this Spark lacks")
    with on_spark():
        assert ask(query, opened, "--output", output, "--engine", "spark") == (0, printed, ""), query


@pytest.mark.parametrize("query", FAILING)
def test_a_failure_is_reported_by_spark(ask, opened, query):
    status, printed, notes = ask(query, opened)
    assert (status, printed) == (2, "")
    assert notes.startswith("Running on Spark") and "The query failed: [" in notes


def test_python_keeps_the_callers_session(opened, classic):
    rows = sh.sql("SELECT :engine AS x, '${x}' AS y FROM t LIMIT 1;", opened, engine="embedded")
    assert rows.sparkSession is classic and tuple(rows.first()) == ("embedded", "${x}")
    assert classic.conf.get("spark.sql.variable.substitute") == "true"


def test_spark_refuses_a_write(opened, classic):
    with pytest.raises(UserError, match="only reads" if pyspark.__version__ >= "4.2" else "only reads|Syntax error"):
        sh.sql("WITH one AS (SELECT * FROM t) INSERT WITH SCHEMA EVOLUTION INTO t SELECT * FROM one", opened)
