"""The stage `ingest`, in two steps, so that another job can look at the posts before they are stored."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial

from pyspark.sql import DataFrame

from spark_hashtags.errors import UserError
from spark_hashtags.ingest import summary
from spark_hashtags.ingest.load import accounting, people, tracking
from spark_hashtags.ingest.load.accounting import Account, counted
from spark_hashtags.ingest.load.file_records import FileRecords
from spark_hashtags.ingest.load.plan import IngestPlan, Listing, Wanted, make_plan
from spark_hashtags.ingest.load.post_changes import Arrivals, PostChanges
from spark_hashtags.ingest.load.scan import Scan
from spark_hashtags.ingest.load.splits import estimated_posts, split_files
from spark_hashtags.ingest.load.withdrawals import Succession, Withdrawals
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.delta import read_directly
from spark_hashtags.runtime.delta_log import suits_deltalake
from spark_hashtags.runtime.engines import Workload, parallelism
from spark_hashtags.runtime.reach import require_readable
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.warehouse.erased import Erased
from spark_hashtags.warehouse.migrations import OF_ALL_VERSIONS
from spark_hashtags.warehouse.origin import Origin
from spark_hashtags.warehouse.privacy import keep_as_private_as
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import (
    FOLLOWS,
    NOTICES,
    POST_COPIES,
    POSTS,
    REJECTS,
    SOURCE_FILES,
    TOMBSTONES,
    TRACKED_TERMS,
    USER_NAMES,
    USERS,
)
from spark_hashtags.warehouse.transaction import transaction

_STORED_POSTS_A_NEW_ONE = 20  # about what they cost `ingest`, which reads only their ids
_ALWAYS = (POSTS, USERS, FOLLOWS, REJECTS, TOMBSTONES)  # they exist after any ingest, so that SQL can name them
_CHANGES = {
    "deleted": "Delete notices and erasures removed {}.",
    "hidden": "Notices that can be undone, such as a suspension, hid {}; they wait in post_copies.",
    "clashes": "Kept apart {} whose id a post of another author or time has. Those ids end in ~~ and a hash.",
    "reassigned": "New evidence on handles gave {} to another user_id.",
}


def ingest_workload(
    options: Options, listing: Listing, spark_models: Iterable[str] = (), *, alone: bool = False
) -> Workload:
    """The files that are still to be read count in full. For ingest `alone` the stored posts hardly do."""
    place = options[WarehouseSettings]
    workload, folder = workload_of(place, spark_models=spark_models), local_path(place.warehouse)
    if any(file.store for files in listing.values() for file in files):  # a remote archive is near a cluster
        return workload._replace(prefers_spark=True)
    recorded = []
    if folder and suits_deltalake(table := folder / SOURCE_FILES.name) and any(table.glob("_delta_log/*.json")):
        recorded = read_directly(table, SOURCE_FILES.schema)
    unread = make_plan(listing, options[IngestSettings], recorded).wanted
    stored = workload.posts // _STORED_POSTS_A_NEW_ONE if alone else workload.posts
    return workload._replace(
        posts=stored + sum(estimated_posts(one.file) for one in unread if one.role == contents.POSTS)
    )


def prepare(run: Run, listing: Listing) -> PendingIngest | None:
    """Read and check what is new; None if nothing is. A refusal leaves the tables as they were."""
    warehouse, settings = run.warehouse, run.options[IngestSettings]
    if not listing and not settings.names_terms:
        return None
    if origin := Origin.of(warehouse):
        raise UserError(f"{warehouse.uri} is a subset, and takes its posts from {origin.parent}. Ingest them there.")
    plan = make_plan(
        listing, settings, warehouse.delta(SOURCE_FILES).read_small() if warehouse.exists(SOURCE_FILES) else []
    )
    had_posts = any(row["role"] == contents.POSTS and row["records"] for row in plan.unchanged)
    if settings.input and not had_posts:  # read them all again, to say why they hold none
        idle = {row["source"]: row for row in plan.unchanged if row["role"] == contents.POSTS}
        files = (file for file in listing[contents.POSTS] if file.name in idle)
        plan.wanted += [Wanted(file, contents.POSTS, settings.read_options, idle[file.name]) for file in files]
    remembered = tracking.remembered(warehouse)
    if not plan.wanted and not plan.renames and settings.terms(remembered) == remembered:
        run.console.say("Nothing new to read: every file is as it was.")
        return None

    for file in {one.file.store: one.file for one in plan.wanted if not one.file.is_delta}.values():
        require_readable(run.spark, file.name, file.fingerprint)
    keep_as_private_as(warehouse, filter(None, (local_path(one.file.name) for one in plan.wanted)))
    size = sum(one.file.size for one in plan.wanted)
    with run.console.step(f"Reading {counted(len(plan.wanted), 'file')}, {size / 1e6:,.1f} MB"):
        pending = PendingIngest(run, plan)
    accounting.check(pending.accounts, settings.max_rejects)
    if settings.input and not (had_posts or pending.total("posts") or pending.total("binding") or pending.gaps):
        raise accounting.no_posts(pending.accounts, settings.command(run.options[WarehouseSettings].warehouse))
    with run.console.step("Collapsing duplicates"):
        pending.deduplicate()
    return pending


def ingest(run: Run, listing: Listing) -> None:
    if pending := prepare(run, listing):
        pending.commit()


class PendingIngest:
    """Files that have been read, and are not yet stored."""

    def __init__(self, run: Run, plan: IngestPlan) -> None:
        self._run, self._warehouse, self._plan = run, run.warehouse, plan
        splits, tasks = split_files(plan.wanted, parallelism(run.spark))
        self._remembered = tracking.remembered(run.warehouse)
        self._terms = run.options[IngestSettings].terms(self._remembered)
        self._scan = Scan(run.spark, splits, tasks, self._terms)
        accounts = {(one.role, one.file): Account(one) for one in plan.wanted}
        self.accounts = list(accounts.values())
        self._of_split = [accounts[split.role, split.file] for split in splits]
        self._lines_before = {}  # of the splits that have rejects and do not start their file
        for number, report in self._scan.reports():
            whole = self._of_split[number].report
            if report.rejects and whole.lines:
                self._lines_before[number] = whole.lines
            whole.extend(report)
        self._read = [account for account in self.accounts if account.stands]
        self._erased = Erased.of(self._warehouse.read(TOMBSTONES)) if self._warehouse.exists(TOMBSTONES) else None
        self._changes: PostChanges | None = None

    @property
    def posts(self) -> DataFrame:
        """What the table will hold."""
        posts = self._changes.posts if self._changes else self._warehouse.read(POSTS)
        return posts if self._terms == self._remembered else tracking.retagged(posts, self._remembered, self._terms)

    @property
    def gaps(self) -> set[tuple[datetime, ...]]:
        """The periods that a collector could not fill, as (start, end)."""
        found = (gap for account in self._read for gap in account.report.gaps)
        return {tuple(datetime.fromtimestamp(end / 1e6, UTC) for end in gap) for gap in found}

    def total(self, count: str) -> int:
        return sum(getattr(account.report, count) for account in self.accounts)

    def deduplicate(self) -> None:
        """Work out which new posts are written and which stored ones go."""
        withdrawals, listed = self._withdrawals(), self._has(contents.USERS)
        if not (self.total("posts") or self.total("binding") or any(withdrawals) or listed):
            return
        notices = self._scan.notices if self.total("binding") else None
        arrivals = Arrivals(self._scan.posts, self.total("posts"), notices, self._listed_users(), listed)
        self._changes = PostChanges(self._warehouse, arrivals, withdrawals, self._erased)
        for split, counts in self._changes.by_split.items():
            if split is not None:
                self._of_split[split].duplicates += counts.duplicates
                self._of_split[split].deleted += counts.deleted

    def commit(self) -> None:
        warehouse = self._warehouse
        records = FileRecords(warehouse, self._plan, self._read)
        with (
            self._run.console.step("Writing the tables"),
            transaction(warehouse, (*_ALWAYS, GAPS, NOTICES, POST_COPIES, SOURCE_FILES, TRACKED_TERMS, USER_NAMES)),
        ):
            rejects = partial(records.write_rejects, self._scan.rejects, self._lines_before)
            warehouse.together(self._write_posts_and_people, rejects)
            if self._terms != self._remembered:
                tracking.change(warehouse, self._remembered, self._terms)
            self._write_gaps()
            records.write_source_files(self._run.run_id)
            missing = (table for table in _ALWAYS if not warehouse.exists(table))
            warehouse.together(*(partial(warehouse.append, table, warehouse.empty(table)) for table in missing))
        self._summarise()

    def _withdrawals(self) -> Withdrawals:
        again = {
            one.source: row for one in self._read if (row := one.wanted.supersedes) and row["posts"] + row["duplicates"]
        }
        # Such a reading has the posts of the file's earlier versions too, and those must stay.
        old_names = {new: old for old, new in self._plan.renames.items()}
        mixed = [name for name, row in again.items() if row["reader"] == OF_ALL_VERSIONS]
        retired = {name: self._plan.retire(again.pop(name), old_names.get(name, name)) for name in mixed}
        successions = [
            Succession(row["source"], one.source, row["timezone"] not in (None, one.wanted.options.timezone or "UTC"))
            for one in self._read
            if (row := one.wanted.succeeds or retired.get(one.source))
        ]
        return Withdrawals(self._plan.renames, list(again), successions)

    def _has(self, role: str) -> bool:
        return any(account.wanted.role == role for account in self.accounts)

    def _had(self, role: str) -> bool:
        return any(row["role"] == role for row in self._plan.recorded)

    def _write_posts_and_people(self) -> None:
        warehouse, changes = self._warehouse, self._changes
        if changes:
            changes.write()
            names = checkpoint(self._without_erased(changes.names()))
            warehouse.together(partial(warehouse.overwrite, USER_NAMES, names), partial(self._write_users, names))
        users = warehouse.read(USERS)
        follows = self._scan.follows if self._has(contents.FOLLOWS) else None
        if follows is None and USERS.name in warehouse.written and self._had(contents.FOLLOWS):
            follows = warehouse.read(FOLLOWS) if people.can_resolve_more(warehouse.read(FOLLOWS), users) else None
        if follows is not None:
            warehouse.overwrite(FOLLOWS, self._without_erased(people.resolved_follows(follows, users)))

    def _write_gaps(self) -> None:
        warehouse, new = self._warehouse, self.gaps
        if new and warehouse.exists(GAPS):
            new -= {(row["started_at"], row["ended_at"]) for row in warehouse.delta(GAPS).read_small()}
        if rows := [dict(zip(GAPS.column_names, gap, strict=True)) for gap in sorted(new)]:
            warehouse.append(GAPS, warehouse.rows(GAPS, rows))

    def _write_users(self, names: DataFrame) -> None:
        users = people.users(people.authors_among(names), self._listed_users())
        self._warehouse.overwrite(USERS, self._without_erased(users))

    def _listed_users(self) -> DataFrame | None:
        if self._has(contents.USERS):
            return self._scan.listed_users
        stored = self._warehouse.read(USERS).where("attributes IS NOT NULL")
        return stored.select("listed_id", "listed_name", "attributes") if self._had(contents.USERS) else None

    def _without_erased(self, rows: DataFrame) -> DataFrame:
        return self._erased.drop(rows) if self._erased else rows

    def _summarise(self) -> None:
        console, changes, plan = self._run.console, self._changes, self._plan
        for line in summary.totals(self.accounts):
            console.say(line)
        if self._has(contents.USERS) or (changes and self._had(contents.USERS)):
            console.say(people.users_matched(self._warehouse.read(USERS)))
        if self._has(contents.FOLLOWS):
            console.say(people.follows_matched(*map(self._warehouse.read, (FOLLOWS, USERS))))
        for count, sentence in _CHANGES.items():
            if changes and (posts := changes.total(count)):
                console.say(sentence.format(counted(posts, "post")))
        if self._terms:
            named = [*(["cashtags"] if self._terms.cashtags else []), *map(repr, self._terms.phrases)]
            console.say(f"These count as hashtags too: {', '.join(named)}.")
        if changes and changes.withdrawn:
            console.say(
                f"Reading files again removed {counted(changes.withdrawn, 'post')} that their earlier reading gave."
            )
        if plan.moved:
            console.say(f"{counted(plan.moved, 'file')} had moved, and kept the same posts and flags.")
        if unchanged := len(plan.unchanged):
            console.say(
                f"{counted(unchanged, 'file')} {'was' if unchanged == 1 else 'were'} as before, and not read again."
            )
        for line in summary.warnings(self.accounts):
            console.warn(line)
        if self.total("rejects") or any(account.skipped for account in self.accounts):
            console.say("The tables source_files and rejects account for every file and record.")
