"""How the shown results were made: their jobs' cutoffs, settings and warnings."""

import orjson

from spark_hashtags.common.notes import Findings
from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.features import module_of
from spark_hashtags.networks.coordination import LEVEL
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.pipeline import builds
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record, plain
from spark_hashtags.trends.spread import means_community
from spark_hashtags.warehouse.origin import Origin
from spark_hashtags.warehouse.store import Warehouse

_JOBS = ("trends", "alerts", "outlook", "train-hcwmf", "dimensions", "recommend", "networks")


def section(stored: Stored, warehouse: Warehouse) -> Record:
    stages: dict[str, Stage] = {job: module_of(job, "stage").STAGE for job in _JOBS}
    cutoffs = {job: stored.cutoff(stage.outputs[0]) for job, stage in stages.items()}
    recorded = {job: builds.load(warehouse, stages[job], cutoff) for job, cutoff in cutoffs.items() if cutoff}
    shown = {job: build for job, made in recorded.items() for build in reversed(made) if not build.refusal}

    def findings(job: str) -> Findings:
        return (shown[job].findings_of(stages[job]) if job in shown else None) or Findings()

    def warnings(job: str) -> list[str]:
        return [f"Warning: {warning}" for warning in findings(job).warnings()]

    settings = {job: _own_settings(stages[job], build) for job, build in shown.items()}
    if "alerts" not in settings:  # `watch` leaves no build, but its run has them
        of_run = stored.value(
            "SELECT settings FROM runs SEMI JOIN latest_alerts USING (run_id) ORDER BY started_at DESC"
        )
        settings |= {"alerts": orjson.loads(of_run).get("alerts", {})} if of_run else {}
    group_by = settings.get("trends", {}).get("group_by")
    columns = stored.column("SELECT DISTINCT unnest(map_keys(attributes)) FROM users") if group_by else []
    origin = Origin.of(warehouse)
    networks = None
    if cutoffs["networks"]:
        used = NetworkSettings.model_validate(settings.get("networks", {}))
        networks = {"within": used.within_seconds, "weeks": used.weeks, "warnings": warnings("networks")}
    versions = "SELECT DISTINCT versions['spark-hashtags'] FROM runs WHERE run_id IN $ids ORDER BY 1"
    return {
        "cutoffs": plain(cutoffs | {"evaluate": stored.cutoff(METRICS)}),
        "profile_notes": findings("dimensions").describe(),
        "outlook": {"warnings": warnings("outlook")},
        "networks": networks,
        "group_by": group_by,
        "groups_are_found": means_community(group_by) and not any(map(means_community, columns)),
        "subset": origin.where if origin else None,
        "methods": {
            "settings": settings,
            "versions": stored.column(versions, ids=[build.run_id for build in shown.values()]),
            "coordination_level": LEVEL,
        },
    }


def _own_settings(stage: Stage, build: builds.Build) -> Record:
    """A report gets passed on, so files go by their names alone."""
    values = {name: value for kind in stage.settings for name, value in build.settings.get(kind.__name__, {}).items()}
    return {name: _without_folders(value) for name, value in values.items()}


def _without_folders(value: object) -> object:
    if isinstance(value, list):
        return list(map(_without_folders, value))
    return value.partition("?")[0].rpartition("/")[2] if isinstance(value, str) and "/" in value else value
