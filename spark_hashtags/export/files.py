"""`export`: a network, or the rows of a query, as one file."""

import csv
import io
import shutil
from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F

from spark_hashtags.common.notes import Summary
from spark_hashtags.common.spreadsheets import inert
from spark_hashtags.errors import UserError
from spark_hashtags.export.graph_files import MARK, graph_file
from spark_hashtags.export.networks import NETWORKS, Stored
from spark_hashtags.networks import stage as networks
from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.outputs import OutputFile
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.runner import cutoff
from spark_hashtags.pipeline.status import stale_builds
from spark_hashtags.runtime.stores import open_file
from spark_hashtags.settings import show_time

GRAPHS, TABLES = ("gexf", "graphml"), ("csv", "parquet")
_TAIL_BYTES = 4_096


class ExportFile:
    """It replaces only an earlier export: a file with our mark, or a CSV file with the same header."""

    def __init__(self, location: str) -> None:
        self.location, self.kind = location, location.rpartition(".")[2].lower()
        if self.kind not in (*GRAPHS, *TABLES):
            raise UserError(f"Give --out a file that ends in .{', .'.join(GRAPHS)}, .csv or .parquet.")
        self._file = OutputFile(location, "an export", self._is_ours)
        self.name = self._file.name

    def _is_ours(self, _: bytes) -> bool:
        if self.kind == "csv":  # its header is not known yet
            return True
        with open_file(self.location) as file, TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(max(0, copy.tell() - _TAIL_BYTES))
            return MARK.encode() in copy.read()

    def write_csv(self, header: list[str], rows: Iterable[Iterable[object]]) -> int:
        """Cells must be `inert` already. A failure among the rows leaves an earlier file as it was."""
        with io.TextIOWrapper(TemporaryFile(), "utf-8", newline="") as draft:
            writer = csv.writer(draft)
            writer.writerow(map(inert, header))
            draft.seek(0)
            first_line = draft.read().encode()
            if self._file.read(len(first_line)) not in (b"", first_line):
                raise UserError(f"{self.name} exists and has other columns. Remove it, or choose another --out.")
            count = sum(bool(writer.writerow(row)) for row in rows)
            draft.seek(0)
            self._file.write(draft.buffer)
        return count

    def write_table(self, rows: pa.Table) -> int:
        if self.kind == "csv":
            cells = (
                [inert(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows.to_pylist()
            )
            return self.write_csv(rows.column_names, cells)
        if len(set(rows.column_names)) < rows.num_columns:
            raise UserError("Two columns have the same name, which Parquet's readers refuse. Rename one with AS.")
        content = io.BytesIO()
        with pq.ParquetWriter(content, rows.schema) as writer:
            writer.write_table(rows)
            writer.add_key_value_metadata({"generator": MARK})
        self.write(content.getvalue())
        return len(rows)

    def write(self, content: bytes | IO[bytes]) -> None:
        self._file.write(content)


def export_network(run: Run, name: str, out: ExportFile, max_edges: int) -> Summary:
    as_of = cutoff(run, run.post_days.times())
    built = builds.newest_cutoff(run.warehouse, networks.STAGE, as_of)
    if not built and name != "interactions":
        raise UserError(
            f"The network {name} comes from the job `networks`, with no results by {show_time(as_of)}. Run it."
        )
    stored = Stored(run.warehouse, as_of if name == "interactions" or not built else built)
    network = NETWORKS[name](stored, built)
    edges = network.edges.orderBy(F.desc("weight"), "source", "target").limit(max_edges + 1).toArrow()
    summary: Summary = [
        f"Warning: it shows stale results: {reason}."
        for _, _, reason in stale_builds(run, lambda stage: built if stage is networks.STAGE else None)
    ]
    if len(edges) > max_edges:
        edges = edges.slice(0, max_edges)
        summary.append(f"Warning: only the {max_edges:,} heaviest edges are written. Raise --max-edges for more.")
    if not len(edges):
        summary.append("Warning: the network is empty." + " `networks` says why." * (name != "interactions"))
    if out.kind in TABLES:
        return [f"Wrote {out.write_table(edges):,} edges to {out.name}.", *summary]
    ends = pa.table(
        {"id": pa.chunked_array([*edges["source"].chunks, *edges["target"].chunks], edges["source"].type).unique()}
    )
    nodes = network.nodes.join(run.spark.createDataFrame(ends), "id", "semi") if len(ends) else network.nodes.limit(0)
    out.write(graph_file(nodes.toArrow().sort_by("id"), edges, out.kind, directed=network.directed))
    return [f"Wrote {len(ends):,} nodes and {len(edges):,} edges to {out.name}.", *summary]
