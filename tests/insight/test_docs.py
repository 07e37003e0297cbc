"""The recipes, the notebooks and the table reference are true of the product."""

import re
import runpy
from pathlib import Path

import pytest

import spark_hashtags as sh

DOCS = Path(__file__).parents[2] / "docs"
RECIPES = dict(re.findall(r"### (.*?)\n.*?```sql\n(.*?)```", (DOCS / "sql.md").read_text(encoding="utf-8"), re.S))


def test_the_table_reference_is_current():
    page = runpy.run_path(str(DOCS / "make_tables.py"))["page"]()
    assert (DOCS / "tables.md").read_text(encoding="utf-8") == page, "run python docs/make_tables.py"


@pytest.mark.parametrize("question", RECIPES)
def test_a_recipe_has_an_answer(demo, question):
    rows = sh.sql(RECIPES[question], demo["warehouse"], engine="embedded").collect()
    assert rows and None not in rows[0]


def test_the_quick_start(demo):
    assert len(demo["spikes"]) == 10 and len(demo["accuracy"]) >= 6


def test_exploring_a_hashtag(demo, run_notebook):
    names = run_notebook("2-one-hashtag")
    assert names["by_group"].iloc[-1].sum() == len(names["adopters"]) > 10


def test_the_replication(demo, run_notebook):
    names = run_notebook("3-replication")
    assert len(names["hits"]) == 20 and names["hits"].apply(lambda curve: curve.is_monotonic_increasing).all()
