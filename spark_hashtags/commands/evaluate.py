"""The job `evaluate`: backtests, and the experiments of both papers."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache

from pyspark.sql import functions as F

from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.sources import sources
from spark_hashtags.commands.workload import workload_of
from spark_hashtags.evaluate.display import tabulate
from spark_hashtags.evaluate.job_settings import StudySettings
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.evaluate.study import Archive, Figure, Study
from spark_hashtags.recommend.registry import spark_only
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, WarehouseSettings
from spark_hashtags.warehouse.tables.evaluate import METRICS
from spark_hashtags.warehouse.tables.ingest import POSTS


def evaluate(run: Run, as_of: datetime, names: Sequence[str]) -> None:
    """Run the studies in turn. Each one's figures are stored and printed as soon as it ends."""
    seconds, console = F.unix_seconds("created_at"), run.console
    first, last = run.warehouse.read(POSTS).agg(F.min(seconds), F.max(seconds)).collect()[0]
    start, end = (datetime.fromtimestamp(second, UTC) for second in (first, last // 3600 * 3600 + 3600))
    archive = Archive(sources(run, as_of), as_of, start, end, run.options, console.detail, cache(console.warn))
    for name in names:
        STUDIES[name].check(archive)
    for study in (STUDIES[name] for name in names):
        with console.step(f"Running the study {study.name}"):
            figures = [figure for figure in study.run(archive) if math.isfinite(figure.value)]
        if not figures:
            console.warn(f"the study {study.name} found nothing to measure at this --until.")
            continue
        _store(run, as_of, study, figures)
        console.say(f"\n{study.name}: {study.title}")
        console.table(*tabulate([figure for figure in figures if study.headline(figure)], study.across))


def _store(run: Run, as_of: datetime, study: Study, figures: list[Figure]) -> None:
    stamp = {"study": study.name, "as_of": as_of, "run_id": run.run_id}
    rows = [asdict(f) | stamp | {"setting": [(name, str(value)) for name, value in f.setting.items()]} for f in figures]
    models = sorted({figure.model for figure in figures})
    run.warehouse.replace(METRICS, run.warehouse.rows(METRICS, rows), study=study.name, model=models, as_of=as_of)


def main(options: Options, console: Console) -> None:
    names = options[StudySettings].study
    workload = workload_of(options[WarehouseSettings], spark_models=spark_only(options[EvaluateSettings].model))
    if "ranking" in names and not options[EvaluateSettings].model:  # its usual models include one of MLlib's
        workload = workload._replace(prefers_spark=True)
    with writing("evaluate", options, console, workload) as run:
        evaluate(run, run.cutoff(run.warehouse.read(POSTS)), names)
    query = f"SELECT * FROM metrics WHERE study = '{names[0]}' LIMIT 20"
    console.say("\nBrackets hold 95% intervals. The table metrics has these figures and more.")
    console.say(f'Try: spark-hashtags sql --warehouse {shlex.quote(options[WarehouseSettings].warehouse)} "{query}"')


_OF_STUDIES = dict.fromkeys(kind for study in STUDIES.values() for kind in study.settings)
COMMAND = Command(
    "test the models against later posts, and repeat the papers' experiments",
    (WarehouseSettings, CutoffSettings, StudySettings, EvaluateSettings, *_OF_STUDIES),
    main,
)
