"""The runner, which single jobs and `pipeline` both use: it builds a stage unless its stored results are current."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from math import prod
from typing import cast

from pyspark.sql import DataFrame

from spark_hashtags.common.digest import digest
from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.errors import TooLittleDataError, UserError
from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.builds import Build
from spark_hashtags.pipeline.freshness import Freshness
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.stage import Result, Stage
from spark_hashtags.pipeline.stored_models import shelf_life
from spark_hashtags.runtime.python_rows import with_constants
from spark_hashtags.runtime.scratch import using_scratch
from spark_hashtags.settings import CutoffSettings, show_time
from spark_hashtags.warehouse import latest
from spark_hashtags.warehouse.post_days import Days
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.span import FAR, ArchiveSpan
from spark_hashtags.warehouse.store import key_predicate


@dataclass(frozen=True)
class StageResult:
    """A stage's stored results at one cutoff."""

    stage: str
    as_of: datetime
    run_id: str  # of its rows
    was_current: bool  # so that an earlier run made them
    tables: tuple[str, ...]  # that have rows of it
    findings: Findings

    def describe(self) -> Summary:
        return self.findings.describe()


def cutoff(run: Run, days: Days) -> datetime:
    """`--until`, or the end of the last post's hour. Refuses a cutoff that has no posts before it."""
    span = ArchiveSpan.of(days)
    if span is None:
        raise UserError(f"{run.warehouse.uri} has no posts. Run `ingest` with --input, or check --warehouse.")
    as_of = run.options[CutoffSettings].until or span.end
    if as_of <= span.first:
        raise UserError(
            f"There are no posts before --until {show_time(as_of)}. "
            f"The posts run from {show_time(span.first)} to {show_time(span.last)} UTC; choose a later time."
        )
    return as_of


def _warn_of_cutoff(run: Run, as_of: datetime, span: ArchiveSpan) -> None:
    if span.strays and not run.options[CutoffSettings].until:
        strays = "1 stray post" if span.strays == 1 else f"{span.strays:,} stray posts"
        run.console.warn(
            f"the cutoff {show_time(as_of)} ignores {strays} long after the rest, up to {show_time(span.last_stray)}. "
            "Give --until to include them."
        )
    if as_of > span.latest_cutoff:
        run.console.warn(
            f"--until {show_time(as_of)} is over {FAR.days} days after the posts end, at {show_time(span.last)}. Its "
            f"results will not displace others in the latest_ views. If it is a mistake, run "
            f"`maintain --drop-cutoff {show_time(as_of)}`."
        )


class Runner:
    """Runs stages at the run's cutoff. It resolves their settings once, into `run.options`."""

    def __init__(self, run: Run, stages: Sequence[Stage]) -> None:
        self.run, self.freshness = run, Freshness(run)
        with run.console.step("Checking which posts are new"):
            days = run.post_days.times() if run.warehouse.read_only else run.post_days.all()
        self.as_of = run.as_of = cutoff(run, days)
        span = cast(ArchiveSpan, ArchiveSpan.of(days))
        self._end = span.end
        _warn_of_cutoff(run, self.as_of, span)
        # A stage's own settings come first, since they may decide which stages it rests on.
        self._given = {stage: self._resolve(stage) for stage in stages if stage.remembers}
        needed = dict.fromkeys(one for stage in stages for one in stage.with_earlier(run.options))
        self._given |= {stage: self._resolve(stage) for stage in needed if stage.remembers and stage not in self._given}

    def ensure(self, stage: Stage, as_of: datetime | None = None) -> Build:
        """The stage's current build at a cutoff, made now if need be. Raises TooLittleDataError without one."""
        as_of, run = as_of or self.as_of, self.run
        run.uses(*(table for one in stage.with_earlier(run.options) for table in one.inputs))
        build = self.freshness.current_build(stage, as_of, run.options)
        if build is None:
            for earlier in () if stage.study else stage.earlier(run.options):
                self.ensure(earlier, as_of)
            with using_scratch(scratch := run.warehouse.scratch.section()):
                build = self._build(stage, as_of)
            scratch.release()
        elif not build.refusal:
            run.console.progress(f"The results of {stage.name} at {show_time(as_of)} are current")
        if build.refusal:
            raise TooLittleDataError(build.refusal)
        self._supersede_later(stage, as_of)
        if given := self._given.get(stage):
            builds.remember(run.warehouse, stage, given)
            if build.given | given != build.given:
                builds.save(run.warehouse, stage, as_of, [replace(build, given=build.given | given)])
        return build

    def result(self, stage: Stage, as_of: datetime | None = None) -> StageResult:
        """`ensure`, with its outcome in the form that callers get."""
        build = self.ensure(stage, as_of)
        findings = build.findings_of(stage)
        assert findings is not None
        was_current = build.run_id != self.run.run_id
        return StageResult(stage.name, as_of or self.as_of, build.run_id, was_current, tuple(build.commits), findings)

    def recent_cutoff(self, stage: Stage, as_of: datetime) -> datetime:
        """The stage's latest cutoff whose results are current and no older than a model may be; or else this one."""
        oldest = as_of - shelf_life(self.freshness.task(as_of, self.run.options), as_of)
        stored = (one for one in builds.recorded_cutoffs(self.run.warehouse, stage) if oldest <= one <= as_of)
        current = (
            one for one in sorted(stored, reverse=True) if self.freshness.is_stored(stage, one, self.run.options)
        )
        return next(current, as_of)

    def for_thread(self) -> "Runner":
        """A runner for stages that run beside this one's. It reports its progress apart."""
        other, run = copy.copy(self), copy.copy(self.run)
        run.console = self.run.console.apart()
        other.run, other.freshness = run, Freshness(run)
        return other

    def _supersede_later(self, stage: Stage, as_of: datetime) -> None:
        """Stale results of later cutoffs must not pass for the latest, as they would once the posts have moved back.

        After a deliberate look at the past with --until they stay the latest, unless the archive now ends before them.
        """
        warehouse = self.run.warehouse
        after = max(as_of, self._end) if self.run.options[CutoffSettings].until else as_of
        for later in (cutoff for cutoff in builds.recorded_cutoffs(warehouse, stage) if cutoff > after):
            for build in builds.load(warehouse, stage, later):
                if build.run_id and not build.refusal and self.freshness.why_stale(stage, later, build):
                    with warehouse.noting:
                        latest.supersede(warehouse, stage.outputs, later, build.run_id)

    def _resolve(self, stage: Stage) -> builds.Values:
        """Flags win, then what was given for this cutoff, then what was last given for any. Returns the flags."""
        (kind,), warehouse = stage.settings, self.run.warehouse
        given = self.run.options[kind].model_dump(mode="json", exclude_unset=True)
        earlier = builds.defaults(warehouse, stage)
        for build in builds.load(warehouse, stage, self.as_of):
            earlier = earlier | build.given
        self.run.options = self.run.options.replacing(kind.model_validate(earlier | given))
        usual = kind().model_dump(mode="json")
        if kept := [
            f"{name} = {value}" for name, value in earlier.items() if name not in given and value != usual[name]
        ]:
            self.run.console.progress(f"{stage.name} keeps the settings last given: {', '.join(kept)}")
        return given

    def _build(self, stage: Stage, as_of: datetime) -> Build:
        run, warehouse = self.run, self.run.warehouse
        others = builds.load(warehouse, stage, as_of)
        build = Build(
            builds.settings_of(stage, run.options), self.freshness.inputs(stage, as_of, run.options), run.run_id
        )
        build.given = next((other.given for other in others), {})
        try:
            result = stage.build(self.freshness.task(as_of, run.options))
        except TooLittleDataError as error:
            build.refusal = str(error)
            others = [other for other in others if not other.refusal]
        else:
            build.key_columns, build.key_hash = list(result.keys), digest(dict(result.keys))
            build.key_count = prod(map(len, result.keys.values()))
            # Until all tables are written they may be out of step, which a kill must not hide.
            builds.save(warehouse, stage, as_of, [replace(other, inputs=None) for other in others])
            self._store(stage, as_of, build, result, others)
            with warehouse.noting:
                latest.record_run(warehouse, result.rows, as_of, build.run_id, is_empty=not build.commits)
            build.findings = result.findings().model_dump(mode="json")
            others = [
                other
                for other in others
                if other.settings != build.settings and other.key_hash != build.key_hash and other.run_id
            ]
        builds.save(warehouse, stage, as_of, [build, *others])
        return build

    def _store(self, stage: Stage, as_of: datetime, build: Build, result: Result, others: list[Build]) -> None:
        warehouse = self.run.warehouse
        # The same request may have given other keys before, such as other leading hashtags. Those rows go too.
        outdated = [
            o.run_id for o in others if o.settings == build.settings and o.key_hash != build.key_hash and o.run_id
        ]

        def store(table: Table, rows: DataFrame) -> None:
            predicate = key_predicate({"as_of": as_of} | ({"study": stage.study} if stage.study else {}))
            if keys := {name: values for name, values in result.keys.items() if name in table.column_names}:
                choices = [key_predicate(keys), *([key_predicate({"run_id": outdated})] if outdated else [])]
                predicate += f" AND ({' OR '.join(f'({choice})' for choice in choices)})"
            stamped = with_constants(rows, run_id=build.run_id, as_of=as_of)
            with warehouse.writing(table):  # so that the commit is this one's, though studies share their table
                warehouse.replace_where(table, stamped, predicate)
                log = warehouse.log(table)
                if (mark := log.mark()) and log.added_rows(mark[0]):
                    build.commits[table.name] = mark

        assert set(result.rows) <= set(stage.outputs)
        with self.run.console.step(f"Writing {', '.join(table.name for table in result.rows)}"):
            warehouse.together(*(partial(store, table, rows) for table, rows in result.rows.items()))
