"""A monitor's state, and its folder: `state.json` names Arrow files, each of which is written once."""

import hashlib
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import orjson
import pyarrow as pa

from spark_hashtags.alerts.detector import LONG_AGO, Detector, Episode
from spark_hashtags.alerts.events import Events
from spark_hashtags.alerts.learning import Examples, Learner
from spark_hashtags.alerts.model import Schedule, WarningModel
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.staged import Crew, Crews
from spark_hashtags.alerts.uses import no_uses
from spark_hashtags.data.coverage import Coverage
from spark_hashtags.data.window import Segment, Window
from spark_hashtags.errors import UserError

METHOD = 3  # raise it when the same posts would give other alerts, or the state changes its form
_INDEX = "state.json"
_SUFFIX = ".arrow"
_EVENTS = ("surges", "warnings", "marks", "own_marks")
_NUMBERS = ("newest", "learned_until", "complete_since")
_segment_files: WeakKeyDictionary[Segment, str] = WeakKeyDictionary()  # so that a segment is encoded only once


@dataclass
class State:
    detector: Detector
    coverage: Coverage = field(default_factory=Coverage)
    learner: Learner = field(default_factory=Learner)
    schedule: Schedule = field(default_factory=lambda: [(LONG_AGO, WarningModel())])
    crews: Crews = field(default_factory=Crews)
    held: pa.Table = field(default_factory=no_uses)  # from `until` on
    newest: int = LONG_AGO  # the second of the latest use that was taken in
    learned_until: int = LONG_AGO
    complete_since: int = LONG_AGO  # the surges raised from here on can still be described


class _Files:
    """Tables and arrays in files that are named by their content."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: set[str] = set()

    def write(self, name: str, content: bytes | pa.Buffer) -> None:
        partial = self.folder / "partial"
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.folder / name)

    def put(self, table: pa.Table) -> str:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            writer.write_table(table)
        content = sink.getvalue()
        name = hashlib.sha256(content).hexdigest()[:32] + _SUFFIX
        if not (self.folder / name).exists():
            self.write(name, content)
        self.names.add(name)
        return name

    def get(self, name: str) -> pa.Table:
        return pa.ipc.open_stream((self.folder / Path(name).name).read_bytes()).read_all()

    def put_segment(self, segment: Segment) -> str:
        if segment not in _segment_files or not (self.folder / _segment_files[segment]).exists():
            _segment_files[segment] = self.put(segment.rows)
        self.names.add(_segment_files[segment])
        return _segment_files[segment]

    def get_segment(self, name: str) -> Segment:
        segment = Segment(self.get(name))
        _segment_files[segment] = name
        return segment

    def put_arrays(self, *arrays: np.ndarray) -> dict[str, Any]:
        lists = (pa.ListArray.from_arrays([0, one.size], pa.array(one.ravel())) for one in arrays)
        table = pa.table({str(place): one for place, one in enumerate(lists)})
        return {"file": self.put(table), "shapes": [one.shape for one in arrays]}

    def get_arrays(self, stored: dict[str, Any]) -> list[np.ndarray]:
        columns = zip(self.get(stored["file"]).columns, stored["shapes"], strict=True)
        return [column[0].values.to_numpy(zero_copy_only=False).reshape(shape) for column, shape in columns]


def save(state: State, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = _Files(folder)
    detector, learner, crews = state.detector, state.learner, state.crews.crews
    index = {
        "method": METHOD,
        "settings": detector.settings.model_dump(mode="json"),
        "until": detector.until,
        **{name: getattr(state, name) for name in _NUMBERS},
        "segments": [files.put_segment(segment) for segment in detector.window.segments],
        "events": files.put_arrays(detector.unchecked, *(getattr(detector, name).pairs for name in _EVENTS)),
        "unresolved": files.put_arrays(*detector.unresolved),
        "episodes": [list(one) for one in detector.episodes],
        "start": state.coverage.start,
        "coverage": files.put_arrays(state.coverage.gaps, state.coverage.slots, state.coverage.posts),
        "held": files.put(state.held),
        "examples": files.put_arrays(*learner.examples),
        "waiting": files.put_arrays(*learner.waiting),
        "learner": [asdict(learner.model), learner.grown_on, learner.ungrown],
        "schedule": [[start, asdict(model)] for start, model in state.schedule],
        "crews": [[one.second, one.users, len(one.keys)] for one in crews],
        "crew_keys": files.put_arrays(np.concatenate([np.zeros(0, np.int64), *(one.keys for one in crews)])),
    }
    files.write(_INDEX, orjson.dumps(index))
    for path in folder.glob("?" * 32 + _SUFFIX):
        if path.name not in files.names:
            path.unlink()


def load(folder: Path) -> State:
    remedy = "Start a new monitor, and feed it the stored posts."
    try:
        index = orjson.loads((folder / _INDEX).read_bytes())
        if index["method"] != METHOD:
            raise UserError(f"The state of alerts in {folder} is from another release. {remedy}")
        return _state(index, _Files(folder))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"Cannot read the state of alerts in {folder}: {error}. {remedy}") from None


def _state(index: dict[str, Any], files: _Files) -> State:
    unchecked, surges, warnings, marks, own_marks = files.get_arrays(index["events"])
    detector = Detector(
        AlertSettings.model_validate(index["settings"]),
        index["until"],
        Window([files.get_segment(name) for name in index["segments"]]),
        Events(surges),
        Events(warnings),
        Events(marks),
        Events(own_marks),
        unchecked,
        Examples(*files.get_arrays(index["unresolved"])),
        [Episode(*one) for one in index["episodes"]],
    )
    gaps, slots, posts = files.get_arrays(index["coverage"])
    model, grown_on, ungrown = index["learner"]
    examples, waiting = (Examples(*files.get_arrays(index[name])) for name in ("examples", "waiting"))
    (all_keys,) = files.get_arrays(index["crew_keys"])
    keys = np.split(all_keys, np.cumsum([size for _, _, size in index["crews"]], dtype=int))
    return State(
        detector,
        Coverage(gaps, index["start"], slots, posts),
        Learner(WarningModel.of(model), examples, waiting, grown_on, ungrown),
        [(start, WarningModel.of(model)) for start, model in index["schedule"]],
        Crews([Crew(second, users, own) for (second, users, _), own in zip(index["crews"], keys, strict=False)]),
        files.get(index["held"]),
        *(index[name] for name in _NUMBERS),
    )
