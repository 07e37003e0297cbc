"""The job `build_core`: the users and hashtags that have enough in common to learn from."""

from datetime import datetime

from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.staleness import Build, fingerprint
from spark_hashtags.common.weeks import window_start
from spark_hashtags.dataset.adoptions import TEST_WEEKS, adoptions, ratings, time_split
from spark_hashtags.dataset.core import k_core, shares_kept
from spark_hashtags.dataset.settings import CoreSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, WarehouseSettings, show_time
from spark_hashtags.warehouse.store import key_predicate
from spark_hashtags.warehouse.tables.dataset import CORE
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 1  # raise it when the same posts would give another core


def _build(run: Run, as_of: datetime) -> Build:
    return Build(run, "build_core", as_of, (POSTS,), (CORE,))


def recorded_settings(run: Run, as_of: datetime) -> CoreSettings:
    return _build(run, as_of).settings(CoreSettings)


def ensure(run: Run, as_of: datetime, settings: CoreSettings | None = None) -> None:
    """Build `core` at a cutoff if it is missing or stale, by default with the settings last recorded."""
    build, chosen = _build(run, as_of), settings or recorded_settings(run, as_of)
    train = time_split(adoptions(run.warehouse.read(POSTS)), as_of, chosen.weeks).train

    def write() -> list[str]:
        with run.console.step(f"Peeling to the {chosen.k}-core"):
            build.store(CORE, k_core(ratings(train), chosen.k))
        return []

    build.refresh(chosen, str(METHOD), lambda: fingerprint(train), write)


def main(options: Options, console: Console) -> None:
    settings = options[CoreSettings]
    with writing("build_core", options, console) as run:
        posts = run.warehouse.read(POSTS)
        as_of = run.cutoff(posts)
        ensure(run, as_of, settings)
        with console.step("Counting what it keeps"):
            core = run.warehouse.read(CORE).where(key_predicate({"as_of": as_of}))
            shares = shares_kept(core, *time_split(adoptions(posts), as_of, settings.weeks))

    console.say(f"The {settings.k}-core of {window_start(as_of, settings.weeks):%Y-%m-%d} to {show_time(as_of)} keeps:")
    rows = [(name, f"{kept:,}", f"{total:,}", f"{kept / total:.1%}") for name, (kept, total) in shares.items() if total]
    console.table(("", "kept", "of", "share"), rows)
    if shares["later adoptions"].total:
        console.say(f"Later adoptions are the user-hashtag pairs of the {TEST_WEEKS} weeks from the cutoff on.")
    if not shares["uses"].total:
        console.warn("the core is empty, as those weeks have no hashtags. Choose another --until, or more --weeks.")
    elif not shares["uses"].kept:
        console.warn("the core is empty. Try a smaller --k, or more --weeks.")


COMMAND = Command(
    "keep the users and hashtags that have at least k of each other",
    (WarehouseSettings, CutoffSettings, CoreSettings),
    main,
)
