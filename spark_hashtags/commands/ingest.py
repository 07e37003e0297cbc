"""The `ingest` job, in two steps so that another job can look at the posts before they are stored."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.workload import workload_of
from spark_hashtags.errors import UserError
from spark_hashtags.ingest import accounting, contents, erasure, people, plan, survivors
from spark_hashtags.ingest.accounting import Account
from spark_hashtags.ingest.listing import SourceFile, list_files
from spark_hashtags.ingest.reading import ReadOptions
from spark_hashtags.ingest.scan import Scan
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import WarehouseSettings
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, REJECTS, SOURCE_FILES, TOMBSTONES, USERS

Listing = dict[str, list[SourceFile]]  # by role


def find_files(settings: IngestSettings, warehouse: str) -> Listing:
    """The files that the flags name. It needs no Spark, so a job can call it first and fail at once."""
    named = {contents.POSTS: settings.input, contents.FOLLOWS: settings.follows, contents.USERS: settings.users}
    listing = {
        role: list_files([paths] if isinstance(paths, str) else paths, warehouse)
        for role, paths in named.items()
        if paths
    }
    lists = {file.name for role, files in listing.items() if role != contents.POSTS for file in files}
    if contents.POSTS in listing:  # the lists may lie among the posts
        listing[contents.POSTS] = [file for file in listing[contents.POSTS] if file.name not in lists]
    return listing


def estimated_posts(listing: Listing) -> int:
    """A rough count from the files' sizes. Remote files count as very many, since the cluster is near them."""
    files = listing.get(contents.POSTS, [])
    return sys.maxsize if any(file.store for file in files) else sum(map(plan.estimated_posts, files))


class PendingIngest:
    """Files that have been read and checked, and are not yet stored.

    `posts` is what the table will hold. Take it afresh after `commit`, when it is the table itself.
    """

    def __init__(self, run: Run, unchanged: int):
        self._run = run
        self._unchanged = unchanged
        self.posts = run.warehouse.read(POSTS)

    def commit(self) -> None:
        if self._unchanged:
            self._run.console.say("Nothing new to read: every file is as it was.")


def prepare(run: Run, settings: IngestSettings, listing: Listing | None = None) -> PendingIngest:
    """Read and check what is new. Nothing is committed, so a refusal leaves the tables as they were."""
    if not settings.has_files:
        return PendingIngest(run, 0)
    listing = listing or find_files(settings, run.warehouse.uri)
    rows = run.warehouse.read(SOURCE_FILES).toArrow().to_pylist() if run.warehouse.exists(SOURCE_FILES) else []
    recorded = {(row["role"], row["source"]): row for row in rows}
    wanted = _wanted(listing, settings, recorded)
    unchanged = {(role, file.name) for role, files in listing.items() for file in files}
    unchanged -= {(one.role, one.file.name) for one in wanted}
    had_posts = any(role == contents.POSTS and recorded[role, source]["records"] for role, source in unchanged)
    if settings.input and not had_posts:  # read them all again, to say why they hold none
        again = plan.select(listing[contents.POSTS], contents.POSTS, settings.read_options, {})
        wanted += [one for one in again if (one.role, one.file.name) in unchanged]
    if not wanted:
        return PendingIngest(run, len(unchanged))

    size = sum(one.file.size for one in wanted)
    with run.console.step(f"Reading {len(wanted):,} file{'s' * (len(wanted) > 1)}, {size / 1e6:,.1f} MB"):
        pending = _NewFiles(run, len(unchanged), wanted, recorded)
        pending.check(settings, had_posts)
    with run.console.step("Collapsing duplicates"):
        pending.deduplicate()
    return pending


def _wanted(
    listing: Listing, settings: IngestSettings, recorded: dict[tuple[str, str], plan.Recorded]
) -> list[plan.Wanted]:
    wanted = plan.select(listing.get(contents.POSTS, []), contents.POSTS, settings.read_options, recorded)
    options = ReadOptions(encoding=settings.encoding)
    for role in (contents.FOLLOWS, contents.USERS):  # a list replaces the one before it, whole
        files = listing.get(role, [])
        same_files = {source for kind, source in recorded if kind == role} == {file.name for file in files}
        if not same_files or plan.select(files, role, options, recorded):
            wanted += plan.select(files, role, options, {})
    return wanted


class _NewFiles(PendingIngest):
    def __init__(
        self, run: Run, unchanged: int, wanted: Sequence[plan.Wanted], recorded: dict[tuple[str, str], plan.Recorded]
    ):
        super().__init__(run, unchanged)
        self._recorded = recorded
        splits, tasks = plan.split_files(wanted, parallelism(run.spark))
        self.scan = Scan(run.spark, splits, tasks)
        accounts = {(one.role, one.file): Account(one) for one in wanted}
        self._accounts = list(accounts.values())
        self._of_split = [accounts[split.role, split.file] for split in splits]
        self._lines_before = {}  # of the splits that have rejects and do not start their file
        for number, report in self.scan.reports():
            whole = self._of_split[number].report
            if report.rejects and whole.lines:
                self._lines_before[number] = whole.lines
            whole.extend(report)
        self._fresh = self.scan.posts
        self._erased = erasure.Erased.of(run.warehouse.read(TOMBSTONES))
        self._removed: DataFrame | None = None
        self._written = self._total("posts")
        self._deleted = 0

    def check(self, settings: IngestSettings, had_posts: bool) -> None:
        accounting.check(self._accounts, settings.max_rejects)
        if settings.input and not (had_posts or self._total("posts") or self._total("deletes")):
            raise accounting.no_posts(self._accounts)

    def deduplicate(self) -> None:
        """Work out which new posts are written and which stored ones go."""
        if not (self._total("posts") or self._total("deletes")):
            return
        warehouse, stored = self._run.warehouse, self.posts
        deleted, erased = None, F.lit(False)
        if warehouse.exists(TOMBSTONES) or self._total("deletes"):
            buried = warehouse.read(TOMBSTONES).where(F.col("kind") == erasure.POST)
            deleted = self.scan.deletes.union(buried.select("id"))
        if self._erased:
            self._fresh = self._fresh.withColumns(self._erased.redactions())
            erased = self._erased.named_in(POSTS.column_names)
        exceptions = checkpoint(
            survivors.duplicate_resolution(self._fresh, self._with_precedence(stored), deleted, erased)
        )
        for split, duplicates, dead, dropped in survivors.tally(exceptions).collect():
            self._deleted += dead
            if split is None:
                self._removed = survivors.to_remove(exceptions)
                stored = stored.join(self._removed, "post_id", "anti")
            else:
                self._of_split[split].duplicates += duplicates
                self._of_split[split].deleted += dead
                self._written -= dropped
        if self._written < self._total("posts"):
            self._fresh = survivors.to_write(self._fresh, exceptions)
        self._fresh = POSTS.conform(self._fresh)
        self.posts = stored.unionByName(self._fresh)

    def commit(self) -> None:
        warehouse, console = self._run.warehouse, self._run.console
        with console.step("Writing the tables"):
            warehouse.together(self._write_posts, self._write_people, self._write_rejects, self._write_tombstones)
            # Last, so that after a kill the files are read again.
            self._write_source_files()
        self.posts = warehouse.read(POSTS)
        for line in accounting.totals(self._accounts):
            console.say(line)
        if self._deleted:
            console.say(f"Delete notices and erasures removed {self._deleted:,} posts.")
        if self._unchanged:
            files = "1 file was" if self._unchanged == 1 else f"{self._unchanged:,} files were"
            console.say(f"{files} as before, and not read again.")
        for line in accounting.warnings(self._accounts):
            console.warn(line)
        if self._total("rejects") or any(account.skipped for account in self._accounts):
            console.say("The tables source_files and rejects account for every file and record.")

    def _total(self, count: str) -> int:
        return sum(getattr(account.report, count) for account in self._accounts)

    def _has(self, role: str) -> bool:
        return any(account.wanted.role == role for account in self._accounts)

    def _local(self, **columns: Sequence[object]) -> DataFrame:
        return F.broadcast(self._run.spark.createDataFrame(pa.table(columns)))

    def _with_precedence(self, stored: DataFrame) -> DataFrame | None:
        if not self._run.warehouse.exists(POSTS):
            return None
        read = [account for account in self._accounts if account.report.posts]
        if not read:
            return stored.withColumn("precedence", F.lit(survivors.SETTLED))
        precedences = [survivors.SUPERSEDED if one.wanted.reinterpreted else survivors.OUTDATED for one in read]
        files = self._local(source=[one.source for one in read], precedence=precedences)
        return stored.join(files, "source", "left").fillna({"precedence": survivors.SETTLED})

    def _write(self, table: Table, write: Callable[[], None] | None) -> None:
        """Commit only if there is something to say, or if SQL users would otherwise miss the table."""
        warehouse = self._run.warehouse
        if write:
            write()
        elif not warehouse.exists(table):
            warehouse.append(table, warehouse.empty(table))

    def _write_posts(self) -> None:
        warehouse = self._run.warehouse
        if self._removed is None:
            self._write(POSTS, partial(warehouse.append, POSTS, self._fresh) if self._written else None)
            return
        warehouse.changing(POSTS).upsert(self._fresh, self._removed, "post_id")

    def _write_people(self) -> None:
        warehouse = self._run.warehouse
        users_change = bool(self._total("posts") or self._total("deletes")) or self._has(contents.USERS)
        listed = None
        if self._has(contents.USERS):
            listed = self.scan.listed_users
        elif any(role == contents.USERS for role, _ in self._recorded):
            listed = warehouse.read(USERS).where("attributes IS NOT NULL").drop("user_id", "user_name")
        users = people.users(self.posts, listed)
        if self._erased:
            users = self._erased.drop(users)
        self._write(USERS, partial(warehouse.overwrite, USERS, users) if users_change else None)

        users = warehouse.read(USERS)
        follows = self.scan.follows if self._has(contents.FOLLOWS) else None
        if follows is None and users_change and any(role == contents.FOLLOWS for role, _ in self._recorded):
            follows = warehouse.read(FOLLOWS) if people.can_resolve_more(warehouse.read(FOLLOWS), users) else None
        if follows is not None:
            follows = people.resolved_follows(follows, users)
            if self._erased:
                follows = self._erased.drop(follows)
        self._write(FOLLOWS, None if follows is None else partial(warehouse.overwrite, FOLLOWS, follows))

    def _write_tombstones(self) -> None:
        warehouse = self._run.warehouse
        new = self.scan.deletes.select(F.lit(erasure.POST).alias("kind"), F.col("post_id").alias("id"))
        new = new.subtract(warehouse.read(TOMBSTONES))
        self._write(TOMBSTONES, partial(warehouse.append, TOMBSTONES, new) if self._total("deletes") else None)

    def _write_rejects(self) -> None:
        warehouse, rejects = self._run.warehouse, self.scan.rejects
        if self._lines_before:
            before = self._local(split=list(self._lines_before), before=list(self._lines_before.values()))
            rejects = rejects.join(before, "split", "left").fillna({"before": 0})
            rejects = rejects.withColumn("position", F.col("position") + F.col("before"))
        kept = self._kept_records()
        outdated = {key[1] for key, row in self._recorded.items() if row["rejects"] and key not in kept}
        if outdated := outdated | {one.source for one in self._accounts if one.report.rejects and one.stands}:
            sources = self._local(source=sorted(outdated))
            others = warehouse.read(REJECTS).join(sources, "source", "anti")
            warehouse.overwrite(REJECTS, REJECTS.conform(rejects.join(sources, "source", "semi")).unionByName(others))
        self._write(REJECTS, None)

    def _kept_records(self) -> dict[tuple[str, str], plan.Recorded]:
        read = {(account.wanted.role, account.source) for account in self._accounts if account.stands}
        lists = {role for role, _ in read} - {contents.POSTS}
        return {key: row for key, row in self._recorded.items() if key not in read and key[0] not in lists}

    def _write_source_files(self) -> None:
        warehouse, kept = self._run.warehouse, self._kept_records()
        rows = [account.row(self._run.run_id) for account in self._accounts if account.stands]
        if len(kept) == len(self._recorded):
            warehouse.append(SOURCE_FILES, warehouse.rows(SOURCE_FILES, rows))
        else:
            warehouse.overwrite(SOURCE_FILES, warehouse.rows(SOURCE_FILES, [*kept.values(), *rows]))


def main(options: Options, console: Console) -> None:
    settings = options[IngestSettings]
    if not settings.has_files:
        raise UserError("There is nothing to read. Name files or folders of posts with --input.")
    listing = find_files(settings, options[WarehouseSettings].warehouse)
    with writing("ingest", options, console, workload_of(options[WarehouseSettings], estimated_posts(listing))) as run:
        prepare(run, settings, listing).commit()
        console.say(f"The tables are in {run.warehouse.uri}.")


COMMAND = Command("read an archive of posts into the warehouse", (WarehouseSettings, IngestSettings), main)
