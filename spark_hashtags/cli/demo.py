"""`demo`: write a synthetic archive, and run the pipeline on it."""

import shlex
import shutil
import sys
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import ClassVar

import orjson
from pydantic import Field

from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.cli import watch
from spark_hashtags.errors import UserError
from spark_hashtags.ingest.load.plan import Listing, find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.jobs import pipeline
from spark_hashtags.jobs.job import Job, command_line
from spark_hashtags.jobs.writing import writing
from spark_hashtags.live.watch.settings import WatchSettings
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.writing import destination
from spark_hashtags.runtime.console import Console
from spark_hashtags.serve.settings import ServeSettings
from spark_hashtags.settings import Options, Settings, WarehouseSettings
from spark_hashtags.synthetic.archive import write_archive, write_posts
from spark_hashtags.synthetic.story import STORY_SHARE, story
from spark_hashtags.synthetic.world import World
from spark_hashtags.trends.settings import TrendSettings
from spark_hashtags.trends.spread import COMMUNITY
from spark_hashtags.warehouse.store import MARKER, Warehouse
from spark_hashtags.warehouse.tables.ingest import SOURCE_FILES

_LABEL = "synthetic.json"
_BRIEF_POSTS = 500_000
_QUICK = pipeline.PipelineSettings(skip=("evaluate",))


class DemoSettings(Settings):
    section: ClassVar[str] = "demo"

    out: str = Field("demo", min_length=1, description="folder for the synthetic archive")
    posts: int = Field(World.posts, ge=1, description="tweets to make, at about 2.9 kB each before compression")
    users: int = Field(World.users, ge=1, le=100_000_000, description="accounts")
    hashtags: int = Field(World.hashtags, ge=1, description="everyday hashtags; each burst adds one")
    weeks: int = Field(60, ge=1, le=260, description="length of the archive; over a year shows seasons")
    seed: int = Field(World.seed, ge=0, lt=2**63, description="the same seed and sizes give the same posts")
    train: bool = Field(True, description="go on to the pipeline and its report")
    live: bool = Field(False, description="instead, play its last three days through `watch`, as if they were live")


class DemoWarehouseSettings(WarehouseSettings):
    warehouse: str = Field("", description="folder or URI for the Delta tables (default: OUT/warehouse)")


def main(options: Options, console: Console) -> None:
    settings, place = options[DemoSettings], options[DemoWarehouseSettings]
    folder = Path(settings.out).expanduser()
    try:
        _generate(settings, folder, console)
    except OSError as error:
        raise UserError(f"Cannot write the demo in {folder}: {error.strerror}. Choose another --out.") from error
    if settings.live:
        _play(settings, folder, place, options, console)
    if settings.live or not settings.train:
        return
    given = place.model_dump(by_alias=True, exclude_unset=True)
    where = WarehouseSettings.model_validate(given | {"warehouse": place.warehouse or str(folder / "warehouse")})
    files = IngestSettings.model_validate(
        {"input": [str(folder / "tweets")], "follows": str(folder / "follows.csv"), "users": str(folder / "users.csv")}
    )
    report, groups = ReportSettings(out=str(folder / "report.html")), TrendSettings(group_by=COMMUNITY)
    defaults = (kind() for kind in (*pipeline.JOB.settings, *pipeline.JOB.file_settings))
    job = pipeline.with_pipeline_defaults(options.replacing(*defaults).replacing(where, files, report, groups, _QUICK))
    listing, page = find_files(files, where.warehouse), destination(report)
    workload = workload_of(where, settings.posts)
    with writing("pipeline", job, console, workload, brief=settings.posts <= _BRIEF_POSTS) as run:
        _refuse_to_mix(run.warehouse, listing)
        pipeline.Pipeline(run, page).run(listing)
    console.say("All of it is synthetic. To add the backtests, which say how far to trust the models, run:\n")
    console.say(f"  {command_line('pipeline', job)} --out {shlex.quote(report.out)}")


def _play(settings: DemoSettings, folder: Path, place: WarehouseSettings, options: Options, console: Console) -> None:
    """In a warehouse of its own, which is made anew, so that it can be watched again."""
    warehouse = folder / "live-warehouse"
    if (warehouse / MARKER).exists():
        shutil.rmtree(warehouse)
    since = AlertSettings(since=_world(settings).end - timedelta(days=3))
    replay = WatchSettings(replay=(str(folder / "tweets"),), speed=3_600, serve=sys.stdout.isatty())
    where = WarehouseSettings(warehouse=str(warehouse), engine=place.engine)
    console.say("Three days of synthetic posts will play in about a minute.")
    watch.main(options.replacing(where, since, replay, ServeSettings(port=0)), console)


def _world(settings: DemoSettings) -> World:
    return World(**settings.model_dump(exclude={"out", "train", "live"}))


def _generate(settings: DemoSettings, folder: Path, console: Console) -> None:
    world, label = _world(settings), folder / _LABEL
    stored = label.read_bytes() if label.is_file() else None
    if stored != (wanted := orjson.dumps({"synthetic": True, **asdict(world), "story": True})):
        if folder.is_dir() and any(folder.iterdir()):
            held = "a demo with other settings" if stored else "other files"
            raise UserError(f"{folder} already holds {held}. Give --out a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        label.write_bytes(wanted)
    with console.step(f"Making {world.posts:,} synthetic tweets by {world.users:,} accounts"):
        planted = story(world, int(STORY_SHARE * world.posts))
        write_archive(replace(world, posts=world.posts - len(planted)), folder, console.detail)
        if planted:
            write_posts(planted, folder / "tweets" / "synthetic-story.jsonl.gz")
    console.say(f"The synthetic archive is in {folder}: tweets/, follows.csv and users.csv.")


def _refuse_to_mix(warehouse: Warehouse, listing: Listing) -> None:
    if warehouse.exists(SOURCE_FILES):
        own = {file.name for files in listing.values() for file in files}
        if any(row["source"] not in own for row in warehouse.delta(SOURCE_FILES).read_small()):
            raise UserError(
                f"{warehouse.uri} holds other posts, which synthetic ones would spoil. Choose another --warehouse."
            )


JOB = Job("make a synthetic archive and run the pipeline on it", (DemoWarehouseSettings, DemoSettings), main)
