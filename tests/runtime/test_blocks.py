"""Blocks give the same on both engines, and whether they pass through files or through tables."""

import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from spark_hashtags.runtime import exchange
from spark_hashtags.runtime.blocks import distribute, scatter
from spark_hashtags.runtime.scratch import SCRATCH, as_frame, current_scratch, using_scratch
from tests.processes import ROOT, environment, finish


@pytest.mark.parametrize("direct", [True, False], ids=["through files", "through tables"])
def test_blocks_pair_shuffle_and_come_back_in_order(classic, monkeypatch, direct):
    monkeypatch.setattr(exchange, "_PART_BYTES", 100)
    with using_scratch(replace(current_scratch(), direct=direct)):
        exercise(classic)


def test_blocks_on_the_embedded_engine(spark):
    exercise(spark)


def exercise(spark):
    tables = scatter(spark.range(100, numPartitions=3), 5, lambda rows: rows["id"].to_numpy() % 4)  # the last is empty
    numbers = tables.map(lambda rows: np.sort(rows["id"].to_numpy())).checkpoint()
    scaled = numbers.map(np.multiply, distribute(spark, [1, 10, 100, 1_000, 0]))
    expected = [np.arange(100)[block::4] * 10**block for block in range(4)]
    assert [block.tolist() for block in scaled.collect()] == [*(block.tolist() for block in expected), []]

    sent = numbers.map(lambda block, own: [(to, (own, len(block))) for to in range(2)], numbers.numbers()).shuffle(3)
    assert sent.collect() == [[(0, 25), (1, 25), (2, 25), (3, 25), (4, 0)]] * 2 + [[]]

    halved, sums = numbers.advance(lambda block: (block // 2, int(block.sum())))
    assert sum(sums) == 4_950
    before = set(current_scratch().parent.names(SCRATCH))
    numbers.release()
    assert len(before - set(current_scratch().parent.names(SCRATCH))) == 1
    rows = halved.to_frame(lambda block: [pa.record_batch({"half": block})], "half long")
    assert sorted(row.half for row in rows.collect()) == [n // 2 for n in range(100)]


_UNGUARDED_SCRIPT = """
import os, sys
from pathlib import Path
from spark_hashtags.runtime.engines import CORES
from spark_hashtags.runtime.files import LocalFolder
from spark_hashtags.runtime.blocks import block_numbers
from spark_hashtags.runtime.scratch import Scratch, using_scratch
from spark_hashtags.runtime.starting import running
from tests.runtime.test_blocks import exercise

print("started")
with running("embedded", "test") as spark, using_scratch(Scratch(LocalFolder(Path(sys.argv[1])), workers=2)):
    exercise(spark)
    workers = {pid for _ in range(4) for pid in block_numbers(spark, 8).map(lambda _: os.getpid()).collect()}
    assert os.getpid() not in workers and len(workers) <= CORES
"""


def test_blocks_in_the_pool_from_a_script_without_a_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(_UNGUARDED_SCRIPT)
    printed = finish([sys.executable, script, tmp_path], env=environment() | {"PYTHONPATH": str(ROOT)})
    assert printed.count("started") == 1


def test_a_table_without_chunks_becomes_an_empty_frame(either_engine):
    rows = as_frame(either_engine, pa.Table.from_batches([], pa.schema({"hashtags": pa.list_(pa.string())})))
    assert rows.dtypes == [("hashtags", "array<string>")] and rows.collect() == []
