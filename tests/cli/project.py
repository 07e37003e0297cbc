"""An archive folder and its warehouse, whose tables are read back without Spark."""

import re

from tests import tables

COUNTS = ("records", "posts", "duplicates", "notices", "rejects")


class Project:
    def __init__(self, cli, folder):
        self._cli, self.archive, self.warehouse = cli, folder / "archive", folder / "warehouse"
        self.archive.mkdir(parents=True)

    def save(self, name, content):
        (self.archive / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.archive / name

    def run(self, job, *flags, status=0):
        """What the job printed, on one line."""
        found, printed = self._cli(job, "--warehouse", self.warehouse, *flags)
        assert found == status, printed
        return " ".join(printed.split())

    def ingest(self, *flags, status=0):
        return self.run("ingest", "--input", self.archive, *flags, status=status)

    def prepare(self, *flags):
        """An ingest that only sets the scene, and so takes the quicker engine even in a test of Spark."""
        return self.ingest("--engine", "embedded", *flags)

    def pipeline(self, *flags, settings="", status=0):
        (config := self.warehouse.with_name("settings.toml")).write_text(settings)
        page = self.warehouse.with_name("report.html")
        return self.run("pipeline", "--input", self.archive, "--config", config, "--out", page, *flags, status=status)

    def states(self):
        """What `status` says, by stage and cutoff."""
        status, printed = self._cli("status", "--warehouse", self.warehouse)
        assert status == 0, printed
        rows = re.findall(r"^(\w.*?) +(\d{4}-\S+) +(current|stale|unknown) ", printed, re.M)
        return {(stage, cutoff): state for stage, cutoff, state in rows}

    def rows(self, name, *columns):
        rows = tables.read(self.warehouse / name).select(columns).to_pylist()
        return sorted((tuple(row.values()) for row in rows), key=repr)

    def cutoffs(self, name, *columns):
        """The distinct days of a table's cutoffs, each with the values of these columns."""
        return sorted({(*rest, f"{as_of:%Y-%m-%d}") for as_of, *rest in self.rows(name, "as_of", *columns)})

    def accounts(self):
        return {row[0].rpartition("/")[2]: row[1:] for row in self.rows("source_files", "source", *COUNTS)}

    def commits(self):
        return sorted(self.warehouse.glob("*/_delta_log/*.json"))
