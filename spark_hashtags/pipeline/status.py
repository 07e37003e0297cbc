"""Which stored results are current, and which a job has just made stale."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.freshness import Freshness
from spark_hashtags.pipeline.registry import all_stages
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.span import ArchiveSpan

CURRENT, STALE, UNKNOWN = "current", "stale", "unknown"
_CUTOFFS_NAMED = 3


class Status(NamedTuple):
    """Of the rows that one run of a stage stored at one cutoff."""

    stage: Stage
    as_of: datetime
    run_id: str
    state: str
    reason: str


def statuses(run: Run) -> Iterator[Status]:
    warehouse, freshness = run.warehouse, Freshness(run)
    span = ArchiveSpan.of(run.post_days.times())
    for stage in (stage for stage in all_stages() if warehouse.exists(stage.outputs[0])):
        stored = set(freshness.rows_by_run(stage))
        for as_of in sorted({cutoff for cutoff, _ in stored} | set(builds.recorded_cutoffs(warehouse, stage))):
            recorded = {b.run_id: b for b in builds.load(warehouse, stage, as_of) if b.run_id and not b.refusal}
            empty = {run_id for run_id, build in recorded.items() if stage.outputs[0].name not in build.commits}
            for run_id in sorted({run_id for cutoff, run_id in stored if cutoff == as_of} | empty):
                if run_id not in recorded:
                    state, reason = UNKNOWN, "an earlier release or a killed job wrote it"
                else:
                    reason = freshness.why_stale(stage, as_of, recorded[run_id]) or ""
                    state = STALE if reason else CURRENT
                if span and as_of > span.latest_cutoff:
                    reason = "; ".join(filter(None, (reason, "the cutoff is far past the posts")))
                yield Status(stage, as_of, run_id, state, reason)


def stale_builds(run: Run, cutoff_of: Callable[[Stage], datetime | None]) -> Iterator[tuple[Stage, datetime, str]]:
    """The stages whose newest build is stale at the cutoff that `cutoff_of` picks, each with that and the reason."""
    freshness = Freshness(run)
    for stage in all_stages(run.warehouse.note_names()):
        if as_of := cutoff_of(stage):
            newest = next((b for b in builds.load(run.warehouse, stage, as_of) if b.run_id and not b.refusal), None)
            if newest and (reason := freshness.why_stale(stage, as_of, newest)):
                yield stage, as_of, reason


def announce_stale(run: Run) -> None:
    """Say which results have become stale since a job last said so."""
    warehouse, freshness, found = run.warehouse, Freshness(run), defaultdict(list)
    for stage in all_stages(warehouse.note_names()):
        for as_of in builds.recorded_cutoffs(warehouse, stage):
            recorded = builds.load(warehouse, stage, as_of)
            unchecked = (b for b in recorded if b.inputs and not (b.announced or b.refusal))
            stale = [build for build in unchecked if freshness.why_stale(stage, as_of, build)]
            for build in stale:
                build.announced = True
            if stale:
                builds.save(warehouse, stage, as_of, recorded)
                found[stage.name].append(show_time(as_of))
    for name, cutoffs in found.items():
        more = f" and {len(cutoffs) - _CUTOFFS_NAMED} earlier" if len(cutoffs) > _CUTOFFS_NAMED else ""
        run.console.warn(f"the results of {name} at {', '.join(cutoffs[-_CUTOFFS_NAMED:])}{more} are now stale.")
    if found:
        run.console.say("`status` says why. To renew one, run its job with that --until.")
