"""What each stage's stored results were made from. There is a note in `_builds` for each stage and cutoff."""

import re
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from spark_hashtags.common.notes import Findings
from spark_hashtags.pipeline.stage import Stage
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.store import Warehouse

Values = dict[str, Any]  # of one class of settings, as JSON
_TIME = "%Y%m%dT%H%M%S.%f"


@dataclass
class Build:
    """One run of a stage at a cutoff. Several may stand side by side, such as those of two models."""

    settings: dict[str, Values]  # by class: the stage's own, and those of the stages that it rests on
    inputs: dict[str, int] | None = None  # a hash of each thing that it read; None if its rows cannot be trusted
    run_id: str = ""
    given: Values = field(default_factory=dict)  # the settings to remember that the user gave for this cutoff
    findings: Values | None = None  # as JSON; None if an earlier format stored them
    refusal: str | None = None  # why there was too little data; then it stored nothing
    key_columns: list[str] = field(default_factory=list)
    key_count: int = 1  # the combinations of their values that it stored in the main table
    key_hash: int = 0
    commits: dict[str, tuple[int, int]] = field(default_factory=dict)  # the mark of each table that it gave rows
    announced: bool = False  # a job has said that it is stale

    def findings_of(self, stage: Stage) -> Findings | None:
        """None if they were stored by a release that found other things."""
        try:
            return stage.findings.model_validate(self.findings)
        except ValidationError:
            return None

    def options(self, stage: Stage) -> Options:
        """The settings that it was made with."""

        def of(stages: list[Stage]) -> Options:
            kinds = (kind for one in stages for kind in one.settings)
            return Options(*(kind.model_validate(self.settings.get(kind.__name__, {})) for kind in kinds))

        return of(stage.with_earlier(of([stage])))


_BUILDS = TypeAdapter(list[Build])


def settings_of(stage: Stage, options: Options) -> dict[str, Values]:
    kinds = (kind for one in stage.with_earlier(options) for kind in one.settings)
    return {kind.__name__: options[kind].model_dump(mode="json") for kind in kinds}


def load(warehouse: Warehouse, stage: Stage, as_of: datetime) -> list[Build]:
    """A note of format 1, which is no list, reads as no build until the migration has rewritten it."""
    note = warehouse.note(_name(stage, as_of))
    return _BUILDS.validate_python(note) if isinstance(note, list) else []


def save(warehouse: Warehouse, stage: Stage, as_of: datetime, builds: list[Build]) -> None:
    warehouse.write_note(_name(stage, as_of), [asdict(build) for build in builds] or None)


def recorded_cutoffs(warehouse: Warehouse, stage: Stage) -> list[datetime]:
    found = (re.fullmatch(rf"{_prefix(stage)}-(\d{{8}}T\d{{6}}\.\d{{6}})", name) for name in warehouse.note_names())
    return [datetime.strptime(match[1], _TIME).replace(tzinfo=UTC) for match in found if match]


def newest_cutoff(warehouse: Warehouse, stage: Stage, as_of: datetime) -> datetime | None:
    """The stage's last cutoff up to this one. Its tables cannot tell, where a run may leave them empty."""
    return max((cutoff for cutoff in recorded_cutoffs(warehouse, stage) if cutoff <= as_of), default=None)


def defaults(warehouse: Warehouse, stage: Stage) -> Values:
    """What the user has given a stage that `remembers`, at any cutoff."""
    return (warehouse.note(_prefix(stage)) or {}).get("settings", {})


def remember(warehouse: Warehouse, stage: Stage, given: Values) -> None:
    if (merged := (before := defaults(warehouse, stage)) | given) != before:
        warehouse.write_note(_prefix(stage), {"settings": merged})


def _prefix(stage: Stage) -> str:
    return re.sub(r"\W+", "_", " ".join(filter(None, (stage.job, stage.study))))


def _name(stage: Stage, as_of: datetime) -> str:
    return f"{_prefix(stage)}-{as_of:{_TIME}}"
