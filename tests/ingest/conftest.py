"""Reading files as ingest does, without Spark."""

from dataclasses import dataclass

import pytest

from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.reader import Split, read_split
from spark_hashtags.ingest.reading import ReadOptions, Report
from spark_hashtags.ingest.records import Post, Reject


@dataclass
class Result:
    records: list
    report: Report

    @property
    def posts(self):
        return [record for record in self.records if isinstance(record, Post)]

    @property
    def rejects(self):
        return [record for record in self.records if isinstance(record, Reject)]


def read(path, role="posts", **options):
    result = Result([], Report())
    for file in list_files([str(path)]):
        report = Report()
        result.records += read_split(Split(file, ReadOptions(**options), role), report)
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
