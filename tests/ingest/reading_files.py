"""Reading files as ingest does, without Spark."""

from dataclasses import dataclass

from spark_hashtags.ingest.listing import list_files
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
