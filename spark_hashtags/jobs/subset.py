"""The job `subset`: a warehouse of the posts that meet a condition."""

import shlex
from dataclasses import dataclass
from typing import ClassVar

from pydantic import Field

from spark_hashtags.errors import UserError
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.subsets import make_subset
from spark_hashtags.pipeline.run import reading
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, Settings, WarehouseSettings


class SubsetSettings(Settings):
    section: ClassVar[str] = "subset"

    # Excluded, since it may name people, whom `erase` could not take out of the record of the run.
    where: str | None = Field(
        None, exclude=True, description="SQL condition on the columns of posts and of the --users file"
    )
    into: str | None = Field(None, min_length=1, description="folder or URI of the subset; alone, it renews one")


@dataclass(frozen=True)
class SubsetResult:
    warehouse: str
    posts: int


def run(options: Options, console: Console) -> SubsetResult:
    settings, place = options[SubsetSettings], options[WarehouseSettings]
    if not settings.into:
        raise UserError("Give --into a new folder for the subset, and --where its condition.")
    of_parent, of_subset = workload_of(place), workload_of(place.model_copy(update={"warehouse": settings.into}))
    workload = of_subset._replace(needs_spark=of_parent.needs_spark or of_subset.needs_spark)
    with reading("subset", options, console, workload) as reader:
        return SubsetResult(settings.into, make_subset(reader, (settings.where or "").strip(), settings.into))


def show(subset: SubsetResult, _: Options, console: Console) -> None:
    console.say(f"The subset has {subset.posts:,} posts. Every job on it first takes the parent's new ones.")
    report = f"{subset.warehouse.rstrip('/')}.html"  # so that it does not replace the parent's
    console.say(f"Try: spark-hashtags pipeline --warehouse {shlex.quote(subset.warehouse)} --out {shlex.quote(report)}")


JOB = Job("make a warehouse of the posts that meet a condition", (WarehouseSettings, SubsetSettings), run, show)
