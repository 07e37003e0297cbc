from datetime import UTC, date, datetime

import pytest

from spark_hashtags.cli.main import execute
from spark_hashtags.warehouse import store
from spark_hashtags.warehouse.schema import Column, Holds, Table
from spark_hashtags.warehouse.tables import all_tables

COLUMNS = {
    "id": ("int", [1, 2, 3, 4, 5]),
    "i": ("int", [7, -7, 0, None, 25]),
    "l": ("bigint", [10, -3, 0, None, 2**53 + 1]),
    "d": ("double", [2.5, -0.125, 0.0, None, 1.005]),
    "f": ("float", [0.1, 1.5e-5, 0.0, None, 2.675]),
    "s": ("string", [" Ab c ", "Éß😀İ", "", None, '=a,b_%\t"A\x1f']),
    "b": ("boolean", [True, False, True, None, False]),
    "dt": ("date", [date(2021, 1, 3), date(2020, 2, 29), date(2021, 12, 31), None, date(2021, 1, 31)]),
    "ts": (
        "timestamp",
        [
            datetime(2021, 1, 3, 23, 59, 59, 123456, UTC),
            datetime(1969, 12, 31, 1, 2, 3, 500000, UTC),
            datetime(2021, 1, 31, tzinfo=UTC),
            None,
            datetime(2020, 2, 29, 12, tzinfo=UTC),
        ],
    ),
    "a": ("array<string>", [["b", "a", "b"], [], ["c", None], None, ["a"]]),
    "fs": ("array<float>", [[0.1, 1e-7], [], [None], None, [-2.675, 123456.7]]),
    "m": ("map<string,string>", [{"k": "v"}, {"z": "1", "a": None}, {"k": ""}, None, {}]),
    "st": ("struct<x:int,y:string>", [{"x": 1, "y": "q"}, {"x": 2}, None, None, {}]),
}
EDGES = Table(
    "t", "Awkward values", tuple(Column(name, kind, f"Of {kind}", Holds.NOTHING) for name, (kind, _) in COLUMNS.items())
)


@pytest.fixture(scope="module")
def edges(spark, tmp_path_factory):
    """A warehouse whose only table, `t`, has five rows of awkward values."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "all_tables", lambda: all_tables() | {"t": EDGES})
        folder = tmp_path_factory.mktemp("edges")
        warehouse = store.Warehouse(spark, str(folder))
        rows = [{name: values[row] for name, (_, values) in COLUMNS.items()} for row in range(5)]
        warehouse.append(EDGES, warehouse.rows(EDGES, rows))
        yield folder


@pytest.fixture
def no_java(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))


@pytest.fixture
def ask(spark, capsys):
    """Run `sql`; returns its status, standard output and standard error."""

    def run(query, warehouse, *flags):
        capsys.readouterr()
        status = execute(["sql", "--warehouse", str(warehouse), *flags, query])
        return status, *capsys.readouterr()

    return run
