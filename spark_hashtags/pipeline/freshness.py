"""The one test of whether stored results are current: the same inputs, and the rows still there."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.digest import digest
from spark_hashtags.errors import UserError
from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.builds import Build
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.stage import Stage, Task
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

_FINGERPRINTS = "fingerprints"  # a note: for each list, a commit and the hash of its rows then


class Freshness:
    def __init__(self, run: Run) -> None:
        self._run, self._warehouse = run, run.warehouse
        self._fingerprints = run.warehouse.note(_FINGERPRINTS) or {}
        self._rows: dict[tuple, Counter[tuple]] = {}

    def task(self, as_of: datetime, options: Options) -> Task:
        return Task(
            self._run, as_of, options, lambda stage, cutoff: self.is_stored(stage, cutoff, options), self.hashes
        )

    def inputs(self, stage: Stage, as_of: datetime, options: Options) -> dict[str, int]:
        """A hash of everything but settings that decides the stage's results, by what it is called in a message."""
        stages, task = stage.with_earlier(options), self.task(as_of, options)
        tables = [POSTS, *(table for one in stages for table in one.inputs)]
        found = self.hashes(tables, as_of + stage.test_window(options))
        return found | {"method or word lists": digest([one.method(task) for one in stages])}

    def hashes(self, tables: Sequence[Table], as_of: datetime) -> dict[str, int]:
        """A hash of each of the archive's tables. Of the posts, only those before the cutoff count."""

        def of_posts() -> int:
            days = self._run.post_days.before(as_of)
            return digest(sorted((day, counts.posts, counts.fingerprint) for day, counts in days.items()))

        return {
            table.name: of_posts() if table is POSTS else self._fingerprint(table) for table in dict.fromkeys(tables)
        }

    def current_build(self, stage: Stage, as_of: datetime, options: Options) -> Build | None:
        """The stored build that a new one with these settings would only repeat."""
        settings = builds.settings_of(stage, options)
        for build in builds.load(self._warehouse, stage, as_of):
            if build.settings == settings and build.inputs == self.inputs(stage, as_of, options):
                is_whole = build.refusal or build.findings_of(stage) is not None
                return build if is_whole and self.has_all_rows(stage, as_of, build) else None
        return None

    def is_stored(self, stage: Stage, as_of: datetime, options: Options) -> bool:
        build = self.current_build(stage, as_of, options)
        return build is not None and not build.refusal

    def why_stale(self, stage: Stage, as_of: datetime, build: Build) -> str | None:
        """None if the rows that are left of a build are what it would give now."""
        if build.inputs is None:
            return "a job was killed while it wrote these tables"
        options = build.options(stage)
        try:
            now = self.inputs(stage, as_of, options)
        except UserError as error:
            return f"it cannot be checked. {error}"
        if changed := [name for name, value in now.items() if build.inputs.get(name) != value]:
            return f"the {' and the '.join(changed)} have changed"
        for earlier in () if stage.study else stage.earlier(options):
            newest = next((one for one in builds.load(self._warehouse, earlier, as_of) if not one.refusal), None)
            if newest and newest.settings != builds.settings_of(earlier, options):
                return f"{earlier.name} has since run with other settings"
        return None

    def has_all_rows(self, stage: Stage, as_of: datetime, build: Build) -> bool:
        """False once pruning, another run or the user has taken some of them."""
        for table in (table for table in stage.outputs if table.name in build.commits):
            if self._warehouse.log(table).mark() == build.commits[table.name]:
                continue
            if table is stage.outputs[0]:
                if self.rows_by_run(stage, build.key_columns)[as_of, build.run_id] != build.key_count:
                    return False
            elif not any(cutoff == as_of for cutoff, _ in self._counted(table, (), None)):
                return False
        return True

    def rows_by_run(self, stage: Stage, key_columns: Sequence[str] = ()) -> Counter[tuple]:
        """For each (as_of, run_id) in the stage's main table, how many combinations of the keys it has."""
        return self._counted(stage.outputs[0], tuple(key_columns), stage.study)

    def _counted(self, table: Table, columns: tuple[str, ...], study: str | None) -> Counter[tuple]:
        name = (table.name, self._warehouse.version(table), columns, study)
        if name not in self._rows:
            rows = self._warehouse.read(table).where(F.col("study") == study if study else F.lit(True))
            found = rows.select("as_of", "run_id", *columns).distinct().toArrow()
            self._rows[name] = Counter(zip(found["as_of"].to_pylist(), found["run_id"].to_pylist(), strict=True))
        return self._rows[name]

    def _fingerprint(self, table: Table) -> int:
        mark = list(self._warehouse.log(table).mark() or ())
        if not mark:
            return digest((0, 0))
        if self._fingerprints.get(table.name, [None])[0] != mark:
            rows = self._warehouse.read(table)
            if table is USERS:  # only the --users file counts; the rest follows from posts, some after the cutoff
                rows = rows.where("attributes IS NOT NULL").select(
                    "user_id", "listed_name", F.map_entries("attributes")
                )
            self._fingerprints[table.name] = [mark, digest(_fingerprint(rows))]
            self._warehouse.write_note(_FINGERPRINTS, self._fingerprints)
        return self._fingerprints[table.name][1]


def _fingerprint(rows: DataFrame) -> tuple[int, int]:
    """The same for the same distinct rows, in any order and any files."""
    rows = rows.toDF(*(f"c{position}" for position in range(len(rows.columns))))
    count, total = rows.agg(F.count("*"), F.bit_xor(F.xxhash64(*rows.columns))).collect()[0]
    return count, total or 0
