"""`sql` where there is no Java."""

import csv
import io
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

import spark_hashtags as sh
from spark_hashtags.errors import UserError
from spark_hashtags.query import answer
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables import all_tables
from tests.query.queries import FAILING

pytestmark = pytest.mark.usefixtures("no_java")
ROOT = Path(__file__).parents[2]


def documented_queries():
    pages = "\n".join(page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    cells = (cell for book in ROOT.glob("notebooks/*.ipynb") for cell in json.loads(book.read_bytes())["cells"])
    code = "\n".join("".join(cell["source"]) for cell in cells)
    found = re.findall(r"```sql\n(.*?)```", pages, re.S) + re.findall(r"^    (SELECT .*FROM .*)\n\n", pages, re.M)
    return sorted({*found, *re.findall(r'"\s*(SELECT [^"]*)"', pages + code)})


@pytest.fixture(scope="module")
def tables(spark, tmp_path_factory):
    """A warehouse with every table, each of one row."""
    folder = tmp_path_factory.mktemp("tables")
    warehouse = Warehouse(spark, str(folder))
    values = {"string": "x", "int": 1, "bigint": 1, "double": 0.5, "timestamp": datetime(2021, 1, 18, tzinfo=UTC)}
    values["date"] = values["timestamp"].date()
    for table in all_tables().values():
        warehouse.append(table, warehouse.rows(table, [{c.name: values.get(c.type) for c in table.columns}]))
    return folder


@pytest.mark.parametrize("query", documented_queries(), ids=lambda query: " ".join(query.split())[:50])
def test_a_documented_query_runs_without_a_warning(tables, query, capsys):
    sh.sql(query, tables, **dict.fromkeys(re.findall(r"= :(\w+)", query), "x")).collect()
    assert capsys.readouterr().err == ""


def test_sql_keeps_text_as_text(cli, tables):
    query = "SELECT '=1+1' AS `@a`, -2 AS n, NULL AS x, array('é') AS tags, max(as_of) AS t FROM latest_forecasts"
    printed = {kind: cli("sql", query, "--warehouse", tables, "--output", kind)[1] for kind in ("csv", "json")}
    assert list(csv.reader(io.StringIO(printed["csv"]))) == [
        ["'@a", "n", "x", "tags", "t"],
        ["'=1+1", "-2", "", '["é"]', "2021-01-18 00:00:00"],
    ]
    assert json.loads(printed["json"]) == {
        "@a": "=1+1",
        "n": -2,
        "x": None,
        "tags": ["é"],
        "t": "2021-01-18T00:00:00.000Z",
    }


@pytest.mark.parametrize("output", ["table", "csv"])
@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM forcasts", "latest_forecasts"),
        ("SELECT nope FROM runs", "`nope`"),
        ("SELECT FROM WHERE (", "PARSE_SYNTAX_ERROR"),
        ("SELECT CAST(job AS int) FROM runs", "CAST_INVALID_INPUT"),
        ("/* tidy */ DELETE FROM posts", "only reads"),
        ("WITH one AS (SELECT * FROM runs) INSERT INTO runs SELECT * FROM one", "only reads"),
        ("/* /* */ SHOW */ DROP VIEW posts", "only reads"),
        ("SELECT 1; DELETE FROM posts", "only reads"),
        ("EXPLAIN ANALYZE DELETE FROM posts", "Install Java"),
        ("DESCRIBE post", "Did you mean posts?"),
        (" ; ", "empty"),
    ],
)
def test_a_bad_query_is_explained(cli, tables, query, message, output):
    status, printed = cli("sql", query, "--warehouse", tables, "--output", output)
    assert status == 2
    assert message in printed


@pytest.mark.parametrize("query", ["SELECT * FROM u", "SELECT j FROM t", "SELECT i FROM t WHERE (i"])
def test_an_ordinary_mistake_does_not_wait_for_spark(ask, edges, monkeypatch, query):
    monkeypatch.setattr(answer, "has_java", lambda: True)
    status, _, notes = ask(query, edges)
    assert status == 2 and notes.startswith("Error: The query failed")


@pytest.mark.parametrize("query", [*FAILING, "SELECT weekday(ts) FROM t", "SELECT 1.0 / 3"])
def test_a_wrong_answer_is_not_printed(ask, edges, query):
    status, printed, notes = ask(query, edges)
    assert (status, printed) == (2, "") and "Install Java" in notes


def test_the_embedded_engine_is_kept_when_asked_for(ask, edges, monkeypatch):
    monkeypatch.setattr(answer, "has_java", lambda: True)
    status, _, notes = ask("SELECT weekday(ts) FROM t", edges, "--engine", "embedded")
    assert status == 2 and "weekday" in notes and "--engine spark" in notes


def test_an_untested_function_runs_with_a_warning(ask, edges):
    query = "SELECT levenshtein(s, 'ab') AS n, count(*) AS c FROM t WHERE id = 3 GROUP BY ALL"
    status, printed, notes = ask(query, edges, "--output", "json")
    assert (status, printed) == (0, '{"n":2,"c":1}\n')
    assert notes.startswith("Warning") and "levenshtein" in notes and notes.count("\n") == 1


def test_comments_semicolons_variables_and_microseconds(ask, edges):
    printed = ask("-- first\nSELECT '${x}' AS x, ts FROM t WHERE id = 1;\n", edges, "--output", "json")
    assert printed == (0, '{"x":"${x}","ts":"2021-01-03T23:59:59.123456Z"}\n', "")


def test_show_tables(ask, edges):
    assert ask("show tables", edges, "--output", "csv") == (0, "namespace,tableName,isTemporary\r\n,t,true\r\n", "")


def test_an_empty_table_says_so_and_an_empty_csv_is_its_header(ask, edges):
    query = "SELECT id FROM t WHERE id IS NULL AND id IS NOT NULL"
    assert "no rows" in ask(query, edges)[2]
    assert ask(query, edges, "--output", "csv") == (0, "id\r\n", "")


def test_a_table_is_cut_and_csv_is_not(ask, edges):
    query = "SELECT t.id FROM t, t u, t v, t w, t x, t y"
    _, printed, notes = ask(query, edges)
    assert printed.count("\n") == 202 and "first 200 rows" in notes
    assert ask(query, edges, "--output", "csv")[1].count("\n") == 5**6 + 1


def test_parameters_are_values(edges):
    text = "x' OR 1 = 1 -- \\ ${x} :n"
    query = "SELECT :engine AS x, i + :n AS y, ':z' AS z FROM t WHERE s <> :engine AND i = :n"
    assert [tuple(row) for row in sh.sql(query, edges, engine=text, n=7).collect()] == [(text, 14, ":z")]


def test_python_takes_an_engine(edges):
    assert sh.sql("SELECT ':engine' AS x", edges, engine="embedded").first().x == ":engine"
    with pytest.raises(UserError, match="no engine `sail`"):
        sh.sql("SELECT 1", edges, engine="sail")
