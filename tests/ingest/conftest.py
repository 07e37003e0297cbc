"""Reading files as ingest does, without Spark."""

from dataclasses import dataclass

import pyarrow as pa
import pytest

from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.reader import Split, read_split
from spark_hashtags.ingest.reading import ReadOptions, Report
from spark_hashtags.ingest.records import Post, Reject


@dataclass
class Result:
    records: list
    report: Report
    batched: int = 0  # the posts that came in batches

    @property
    def posts(self):
        return [record for record in self.records if isinstance(record, Post)]

    @property
    def rejects(self):
        return [record for record in self.records if isinstance(record, Reject)]


def to_posts(batch):
    columns = (column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column for column in batch.columns)
    posts = map(Post._make, zip(*(column.to_pylist() for column in columns), strict=True))
    return [post._replace(interactions=[tuple(edge.values()) for edge in post.interactions]) for post in posts]


def read(path, role="posts", by_columns=False, **options):
    result = Result([], Report())
    for file in list_files([str(path)]):
        report = Report()
        for record in read_split(Split(file, ReadOptions(**options), role), report, by_columns=by_columns):
            result.batched += record.num_rows if isinstance(record, pa.RecordBatch) else 0
            result.records += to_posts(record) if isinstance(record, pa.RecordBatch) else [record]
        result.report.extend(report)
    return result


@pytest.fixture(scope="session")
def read_path():
    return read


@pytest.fixture(scope="session")
def read_bytes(tmp_path_factory):
    """Read content from a file whose name gives nothing away."""
    path = tmp_path_factory.mktemp("content") / "file"

    def read_content(content, role="posts", **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, role, **options)

    return read_content
