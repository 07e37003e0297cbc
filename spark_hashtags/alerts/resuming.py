"""Take a replay up from an earlier cutoff, so that one more day costs weeks of posts and not years.

The last days before that cutoff are replayed again, since their surges were still growing. The result is exactly that
of a replay from the start. What is stored names no user: staged crews are found again from the posts.
"""

import base64
import io
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from spark_hashtags.alerts.detector import Detector, Scan
from spark_hashtags.alerts.events import Events
from spark_hashtags.alerts.learning import Examples, Learned, Learner
from spark_hashtags.alerts.levels import QUIET
from spark_hashtags.alerts.model import WarningModel
from spark_hashtags.alerts.monitor import SETTLED
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.staged import CREW_MEMORY
from spark_hashtags.alerts.tables import RISING, STAGED, SURGE
from spark_hashtags.alerts.uses import MICROS
from spark_hashtags.data.coverage import DAY, SLOT, Coverage
from spark_hashtags.data.window import MEMORY, hashed

_RAISED_AGAIN = SETTLED + QUIET + DAY  # a mark may belong to a surge that was raised days before it


class Progress(NamedTuple):
    """What a replay knew at its end, beside its alerts."""

    until: int
    start: int  # of the archive
    learned: Learned
    own_marks: np.ndarray  # (hashtag's key, second)

    def encoded(self) -> str:
        learner, schedule, learned_until = self.learned
        in_force = [start for start, _ in schedule if start <= self.until - _RAISED_AGAIN - SLOT]
        recent = [(start, asdict(model)) for start, model in schedule[max(len(in_force) - 1, 0) :]]
        values = [self.until, self.start, learned_until, learner.grown_on, learner.ungrown, recent]
        arrays = [np.frombuffer(orjson.dumps(values), np.uint8), self.own_marks, *learner.examples, *learner.waiting]
        np.savez(buffer := io.BytesIO(), *arrays)
        return base64.b64encode(buffer.getvalue()).decode()

    @classmethod
    def decoded(cls, text: str) -> "Progress":
        values, own_marks, *columns = np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False).values()
        until, start, learned_until, grown_on, ungrown, recent = orjson.loads(values.tobytes())
        schedule = [(second, WarningModel.of(model)) for second, model in recent]
        width = len(Examples._fields)
        learner = Learner(schedule[-1][1], Examples(*columns[:width]), Examples(*columns[width:]), grown_on, ungrown)
        return cls(until, start, Learned(learner, schedule, learned_until), own_marks)


class Resumption(NamedTuple):
    """An earlier replay, and the seconds from which each part of its work is done again."""

    progress: Progress
    alerts: pa.Table  # its hashtag, kind and raised_at

    @property
    def stored_from(self) -> int:
        """Rows that were raised before this are the earlier replay's."""
        return self.progress.until - SETTLED

    @property
    def raised_from(self) -> int:
        return (self.progress.until - _RAISED_AGAIN) // SLOT * SLOT

    @property
    def scanned_from(self) -> int:
        marked = self.progress.own_marks[:, 1]
        return int(np.min(marked[marked >= self.raised_from - CREW_MEMORY - DAY] - SLOT, initial=self.raised_from))

    def read_from(self, gaps: Coverage) -> int:
        return self.scanned_from - MEMORY - 2 * DAY - int(gaps.missing(self.progress.start, self.scanned_from))

    def detector(self, settings: AlertSettings) -> Detector:
        """To it the earlier posts are late ones, which count and raise nothing."""
        pairs = np.column_stack(
            [hashed(self.alerts["hashtag"]), self.alerts["raised_at"].cast(pa.int64()).to_numpy() // MICROS]
        )
        kinds = self.alerts["kind"].to_numpy()
        own_marks = self.progress.own_marks
        return Detector(
            settings,
            until=self.scanned_from,
            surges=Events(pairs[(kinds == SURGE) & (pairs[:, 1] < self.scanned_from)]),
            warnings=Events(pairs[(kinds == RISING) & (pairs[:, 1] < self.raised_from)]),
            marks=Events(pairs[(kinds == STAGED) & (pairs[:, 1] <= self.raised_from)]),
            own_marks=Events(own_marks[own_marks[:, 1] <= self.scanned_from]),
        )

    def still_to_raise(self, scan: Scan) -> Scan:
        is_new = scan.candidates.second >= self.raised_from
        return scan._replace(
            surges=scan.surges.take(scan.surges.second >= self.raised_from),
            candidates=scan.candidates.take(is_new),
            features=scan.features[is_new],
            suspects=[one for one in scan.suspects if one.second > self.raised_from],
        )
