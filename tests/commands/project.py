"""An archive folder and its warehouse, whose tables are read back without Spark."""

from deltalake import DeltaTable

COUNTS = ("records", "posts", "duplicates", "notices", "rejects")


class Project:
    def __init__(self, cli, folder):
        self._cli, self.archive, self.warehouse = cli, folder / "archive", folder / "warehouse"
        self.archive.mkdir()

    def save(self, name, content):
        (self.archive / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.archive / name

    def ingest(self, *flags, status=0):
        found, printed = self._cli("ingest", "--input", self.archive, "--warehouse", self.warehouse, *flags)
        assert found == status, printed
        return " ".join(printed.split())

    def rows(self, name, *columns):
        rows = DeltaTable(self.warehouse / name).to_pyarrow_dataset().to_table(columns=list(columns)).to_pylist()
        return sorted((tuple(row.values()) for row in rows), key=repr)

    def accounts(self):
        return {row[0].rpartition("/")[2]: row[1:] for row in self.rows("source_files", "source", *COUNTS)}

    def commits(self):
        return sorted(self.warehouse.glob("*/_delta_log/*.json"))
