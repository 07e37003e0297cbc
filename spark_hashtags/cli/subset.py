"""The job `subset`: a warehouse of the posts that meet a condition."""

import shlex
from typing import ClassVar

from pydantic import Field

from spark_hashtags.cli.command import Command
from spark_hashtags.errors import UserError
from spark_hashtags.jobs.subset import make_subset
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


def main(options: Options, console: Console) -> None:
    settings, place = options[SubsetSettings], options[WarehouseSettings]
    if not settings.into:
        raise UserError("Give --into a new folder for the subset, and --where its condition.")
    of_parent, of_subset = workload_of(place), workload_of(place.model_copy(update={"warehouse": settings.into}))
    workload = of_subset._replace(needs_spark=of_parent.needs_spark or of_subset.needs_spark)
    with reading("subset", options, console, workload) as reader:
        posts = make_subset(reader, (settings.where or "").strip(), settings.into)
    console.say(f"The subset has {posts:,} posts. Every job on it first takes the parent's new ones.")
    report = f"{settings.into.rstrip('/')}.html"  # so that it does not replace the parent's
    console.say(f"Try: spark-hashtags pipeline --warehouse {shlex.quote(settings.into)} --out {shlex.quote(report)}")


COMMAND = Command("make a warehouse of the posts that meet a condition", (WarehouseSettings, SubsetSettings), main)
