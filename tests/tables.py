"""Warehouses read and compared as any reader of Delta sees them, without Spark."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable

_PARTICULAR = ("run_id", "source")  # to a run, or to where the archive lies
_LEAVES = re.compile(r"^leaf_(?:value|weight)=(.*)$", re.MULTILINE)


def read(table):
    return DeltaTable(table).to_pyarrow_dataset().to_table()


def table_names(warehouse):
    names = {log.parents[1].name for log in warehouse.glob("*/_delta_log/*.json")}
    return names - {"runs", "source_files", "post_copies", "user_names"}


def versions(warehouse):
    return {name: DeltaTable(warehouse / name).version() for name in table_names(warehouse)}


def _split(column):
    """What must be equal exactly, as a column that can be sorted; and the floats, or None."""
    kind = column.type
    if pa.types.is_floating(kind):
        return column.is_null(), column
    if pa.types.is_list(kind) and pa.types.is_floating(kind.value_type):
        return pc.list_value_length(column), column
    if pa.types.is_map(kind):
        entries = [sorted(pairs or ()) for pairs in column.to_pylist()]
        if pa.types.is_floating(kind.item_type):
            numbers = pa.array([[value for _, value in pairs] for pairs in entries], pa.list_(pa.float64()))
            return pa.array([repr([name for name, _ in pairs]) for pairs in entries], pa.string()), numbers
        return pa.array(map(repr, entries), pa.string()), None
    return (pa.array(map(repr, column.to_pylist()), pa.string()) if pa.types.is_nested(kind) else column), None


def _split_trees(column):
    """LightGBM's text, whose splits must be equal exactly and whose leaves are floats. `tree_sizes` counts digits."""
    texts = [re.sub(r"tree_sizes=.*", "", text or "") for text in column.to_pylist()]
    leaves = [[float(word) for line in _LEAVES.findall(text) for word in line.split()] for text in texts]
    return pa.array([_LEAVES.sub("", text) for text in texts], pa.string()), pa.array(leaves, pa.list_(pa.float64()))


def _sorted(table, as_of):
    rows = read(table)
    if as_of:
        rows = rows.filter(pc.equal(rows["as_of"], as_of))
    columns = {name: rows[name].combine_chunks() for name in rows.column_names if name not in _PARTICULAR}
    parts = {name: (_split_trees if name == "trees" else _split)(column) for name, column in columns.items()}
    exact = pa.table({name: part[0] for name, part in parts.items()})
    order = pc.sort_indices(exact, [(name, "ascending") for name in exact.column_names])
    floats = {name: part[1].take(order) for name, part in parts.items() if part[1] is not None}
    flat = {name: column.flatten() if pa.types.is_list(column.type) else column for name, column in floats.items()}
    return exact.take(order), {name: column.to_numpy(zero_copy_only=False) for name, column in flat.items()}


def assert_same_tables(warehouse, reference, names=None, as_of=None):
    """Equal rows, with numbers equal to 1e-9; by default in all of the reference's tables, and at every cutoff."""
    names = table_names(reference) if names is None else names
    assert names
    for name in sorted(names):
        (found, numbers), (expected, wanted) = _sorted(warehouse / name, as_of), _sorted(reference / name, as_of)
        assert len(found) == len(expected), f"{name} has {len(found)} rows, not {len(expected)}"
        for column in expected.column_names:
            assert found[column].equals(expected[column]), f"{name}.{column} differs"
        for column, values in wanted.items():
            np.testing.assert_allclose(numbers[column], values, rtol=1e-9, atol=1e-9, err_msg=f"{name}.{column}")


def files_holding(folder, *words):
    """The entries of a warehouse in which any file has one of the words, in any letter case."""

    def content(path):
        is_parquet = path.name.startswith("part-") and path.suffix == ".parquet"
        return str(pq.ParquetFile(path).read().to_pylist() if is_parquet else path.read_bytes()).lower()

    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).parts[0] for path in files if any(word.lower() in content(path) for word in words)}
