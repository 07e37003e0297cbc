"""Follow some hashtags through time, and raise their alerts.

A step has two halves. `scan` needs only these hashtags' uses. `conclude` also needs what is learned from the scans of
all hashtags: the warning models, and the crews of staged rushes.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_hashtags.alerts import reasons, staged
from spark_hashtags.alerts.events import Events
from spark_hashtags.alerts.features import COLUMN, SURGE_MEMORY, features_at
from spark_hashtags.alerts.learning import Examples
from spark_hashtags.alerts.levels import QUIET, Levels, levels_at
from spark_hashtags.alerts.model import Schedule, probabilities
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.staged import Crew, Crews, Signs
from spark_hashtags.alerts.tables import RISING, STAGED, SURGE
from spark_hashtags.alerts.uses import MICROS, example_posts, seconds_of
from spark_hashtags.data.coverage import DAY, HOUR, SLOT, Coverage
from spark_hashtags.data.window import MEMORY, Window

Row = dict[str, Any]  # its times are microseconds since 1970
LONG_AGO = -(2**34)
_EPISODE_MEMORY = MEMORY - 2 * DAY  # the window must still hold the day before an episode
_LEAST_SHARE = 0.1  # of the bar, from which a hashtag is scored
_LATEST_VERDICT = 6 * HOUR  # after the start of a rush
_LONG_GAP = 600


class Episode(NamedTuple):
    """A surge as it reached its bar, or a rush as it was marked."""

    tag: int
    micros: int
    bar: float
    usual: float
    rush: int | None = None  # on the clock, the start of the rush that was marked
    evidence: str | None = None


class Suspect(NamedTuple):
    """A tight rush, as it stood at the end of a slot."""

    tag: int
    second: int
    usual: float
    start: int
    signs: Signs
    crew: Crew


class Scan(NamedTuple):
    """What a step found, before any model is applied."""

    surges: Levels
    candidates: Levels  # for a warning
    features: np.ndarray
    suspects: list[Suspect]
    crews: list[Crew]  # of the suspects that their own signs convict


@dataclass
class Detector:
    """The state of some hashtags after all uses before the second `until`."""

    settings: AlertSettings
    until: int = LONG_AGO
    window: Window = field(default_factory=Window)
    surges: Events = field(default_factory=Events)
    warnings: Events = field(default_factory=Events)
    marks: Events = field(default_factory=Events)
    own_marks: Events = field(default_factory=Events)  # those that needed no earlier crew
    unchecked: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # (hashtag, end of its slot)
    unresolved: Examples = field(default_factory=Examples.none)
    episodes: list[Episode] = field(default_factory=list)

    def scan(self, uses: pa.Table, until: int, coverage: Coverage) -> Scan:
        """Take in uses from before `until`. A late one counts from now on, and raises nothing in the past."""
        added = self.window.add(uses, coverage.clock(seconds_of(uses)))
        tags = added.rows["tag"].to_numpy()
        seconds = seconds_of(added.rows)
        # The uses of one hashtag in one second are one instant.
        firsts = np.flatnonzero(np.diff(added.uses, prepend=added.uses[:1] - 1))
        has_arrival = np.logical_or.reduceat(added.is_arrival, firsts)
        is_timely = seconds[firsts] >= self.until
        firsts = firsts[is_timely]
        now = levels_at(self.window, coverage, self.settings, tags[firsts], seconds[firsts])
        self.until = until

        over = now.take(now.users >= now.bar)
        surges = over.take(self.surges.spaced(over.tag, over.second, QUIET))
        self.surges = self.surges.plus(surges.tag, surges.second)

        near = now.take(has_arrival[is_timely] & (now.users >= np.maximum(2, _LEAST_SHARE * now.bar)))
        candidates = near.take(self.surges.around(near.tag, near.second)[0] > QUIET)
        features = features_at(self.window, self.surges, candidates)
        # In an archive's first week the usual levels are guesses, and every user looks new.
        examples = Examples.of(candidates.tag, candidates.second, features).take(
            coverage.age(candidates.second) >= MEMORY
        )
        self.unresolved = Examples.joined([self.unresolved, examples]).sampled()

        suspects = self._suspects(now.take(now.users >= staged.FEWEST_USERS), coverage)
        convicted, self.own_marks = _first_of([one for one in suspects if one.signs.is_staged], self.own_marks)
        return Scan(surges, candidates, features, suspects, [one.crew for one in convicted])

    def resolved(self, before: int) -> Examples:
        """The examples from before this time, with their outcomes."""
        due = self.unresolved.take(self.unresolved.second < before)
        return due._replace(surged=self.surges.around(due.tag, due.second)[1] <= DAY)

    def conclude(self, scan: Scan, schedule: Schedule, crews: Crews, coverage: Coverage) -> list[Row]:
        """The rows of `alerts`."""
        return [*self._rising(scan, schedule), *self._surging(scan.surges), *self._staged(scan, crews, coverage)]

    def forget_old(self, coverage: Coverage) -> None:
        """Drop what no later alert can depend on."""
        self.window.compact(int(coverage.clock(self.until)) - MEMORY - HOUR)
        self.surges = self.surges.since(self.until - SURGE_MEMORY)
        self.warnings = self.warnings.since(self.until - DAY)
        self.marks = self.marks.since(self.until - QUIET)
        self.own_marks = self.own_marks.since(self.until - QUIET)
        self.episodes = [one for one in self.episodes if one.micros >= (self.until - _EPISODE_MEMORY) * MICROS]

    def _suspects(self, busy: Levels, coverage: Coverage) -> list[Suspect]:
        """At the end of each slot, measure the hashtags that were used in it and may be in a rush."""
        slots = np.column_stack([busy.tag, (busy.second // SLOT + 1) * SLOT])
        slots = np.vstack([self.unchecked, slots])
        slots = Events(slots).pairs
        slots = slots[np.diff(slots, axis=0, prepend=slots[:1] - 1).any(axis=1)]
        self.unchecked = slots[slots[:, 1] > self.until]
        tags, ends = slots[slots[:, 1] <= self.until].T
        due = levels_at(self.window, coverage, self.settings, tags, ends - 1)
        due = due.take(due.users >= self.settings.factor * due.usual)  # a daily routine is no rush
        due = due.take(self.own_marks.around(due.tag, due.second + 1)[0] > QUIET)
        # Any 30 minutes lie within one of these hours, so this rules out most hashtags without reading their uses.
        counts = self.window.at(due.tag, due.clock)
        hours = [counts.arrivals(2 * staged.RUSH, ago) for ago in range(0, _LATEST_VERDICT, staged.RUSH)]
        due = due.take(np.max(hours, axis=0) >= np.maximum(staged.FEWEST_USERS, staged.TIGHT * due.users))

        resumed = coverage.clock(coverage.gaps[np.diff(coverage.gaps)[:, 0] >= _LONG_GAP, 1])
        suspects = []
        convicted_at: dict[int, int] = {}
        for tag, second, clock, _, usual, _ in _rows(*due):
            if second <= convicted_at.get(tag, LONG_AGO) + QUIET:
                continue
            rush = staged.measure(self.window.rows(tag, clock - DAY, clock), earliest=clock - _LATEST_VERDICT)
            # Whatever began during a gap seems to begin at once when it ends.
            follows_gap = np.any((resumed <= clock) & (np.abs(rush.start - resumed) < staged.RUSH))
            if rush.signs.is_tight and not follows_gap:
                suspects.append(Suspect(tag, second + 1, usual, rush.start, rush.signs, Crew.of(second + 1, rush.crew)))
                if rush.signs.is_staged:
                    convicted_at[tag] = second
        return suspects

    def _rising(self, scan: Scan, schedule: Schedule) -> list[Row]:
        chances = probabilities(schedule, scan.candidates.second, scan.features)
        likely = np.flatnonzero(chances >= self.settings.min_probability)
        raised = likely[self.warnings.spaced(scan.candidates.tag[likely], scan.candidates.second[likely], DAY)]
        levels = scan.candidates.take(raised)
        self.warnings = self.warnings.plus(levels.tag, levels.second)
        last_hour = self.window.at(levels.tag, levels.clock).users(HOUR)
        anniversary = scan.features[raised, COLUMN["days_from_anniversary"]]
        return [
            self._alert(RISING, tag, clock, users, chance, reasons.rising(users, hour, usual, bar, days))
            for tag, _, clock, users, usual, bar, chance, hour, days in _rows(
                *levels, chances[raised], last_hour, anniversary
            )
        ]

    def _surging(self, levels: Levels) -> list[Row]:
        alerts = []
        last_hour = self.window.at(levels.tag, levels.clock).users(HOUR)
        for tag, _, clock, users, usual, bar, hour in _rows(*levels, last_hour):
            alerts.append(self._alert(SURGE, tag, clock, users, 1.0, reasons.surge(users, hour, usual)))
            self.episodes.append(Episode(tag, alerts[-1]["raised_at"], bar, usual))
        return alerts

    def _staged(self, scan: Scan, crews: Crews, coverage: Coverage) -> list[Row]:
        judged = (
            one._replace(signs=one.signs._replace(returning_users=crews.returning(one.crew, one.second - staged.RUSH)))
            for one in scan.suspects
        )
        marked, self.marks = _first_of([one for one in judged if one.signs.is_staged], self.marks)
        alerts = []
        for tag, second, usual, start, signs, _ in marked:
            evidence = reasons.evidence(signs)
            alert = self._alert(STAGED, tag, int(coverage.clock(second - 1)), signs.users, None, evidence, start)
            alerts.append(alert | {"raised_at": second * MICROS})
            self.episodes.append(Episode(tag, second * MICROS, signs.rush_users, usual, start, evidence))
        return alerts

    def _alert(
        self, kind: str, tag: int, clock: int, users: int, chance: float | None, reason: str, start: int | None = None
    ) -> Row:
        """Its examples are from `start` on, or else from the last hour."""
        uses = self.window.rows(tag, clock - HOUR if start is None else start - 1, clock)
        return {
            "hashtag": uses["hashtag"][0].as_py(),
            "raised_at": uses["micros"][-1].as_py(),
            "kind": kind,
            "probability": chance,
            "users": users,
            "reason": reason,
            "example_posts": example_posts(uses),
        }


def _rows(*columns: np.ndarray) -> list[tuple]:
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _first_of(suspects: list[Suspect], marks: Events) -> tuple[list[Suspect], Events]:
    """Choose the suspects whose hashtags have no recent mark, and mark them."""
    tags = np.array([one.tag for one in suspects], np.int64)
    seconds = np.array([one.second for one in suspects], np.int64)
    chosen = marks.spaced(tags, seconds, QUIET)
    return [suspects[place] for place in chosen], marks.plus(tags[chosen], seconds[chosen])
