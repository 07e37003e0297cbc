"""Raise alerts on a stream of posts, in this process."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from spark_hashtags.alerts import storage
from spark_hashtags.alerts.detector import LONG_AGO, Detector
from spark_hashtags.alerts.learning import GRACE, Learned, Lesson, resolved_before
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.staged import CREW_MEMORY, Crews
from spark_hashtags.alerts.storage import State
from spark_hashtags.alerts.surges import Surges, as_table, describe
from spark_hashtags.alerts.tables import ALERTS
from spark_hashtags.alerts.uses import MICROS, flag, seconds_of, uses_of
from spark_hashtags.data.coverage import DAY, Coverage, Gap, second_of
from spark_hashtags.data.window import MEMORY, Window, hashed

SETTLED = 5 * DAY  # after it is raised, a surge's rows no longer change
_CREWS_KEPT = CREW_MEMORY + MEMORY


class Monitor:
    """Alerts for posts that keep coming. However they are divided into steps, the alerts are those of one run.

    >>> from datetime import timedelta
    >>> start = datetime(2024, 3, 1, tzinfo=UTC)
    >>> ids = [str(n) for n in range(30)]
    >>> times = [start + timedelta(minutes=3 * n) for n in range(30)]
    >>> posts = pa.table({"post_id": ids, "user_id": ids, "created_at": times, "hashtags": [["storm"]] * 30})
    >>> monitor = Monitor()
    >>> monitor.advance(posts, start + timedelta(minutes=55))["kind"].to_pylist()
    ['rising']
    >>> monitor.advance(posts.slice(0, 0), start + timedelta(hours=2)).select(["kind", "users"]).to_pylist()
    [{'kind': 'surge', 'users': 20}]
    """

    def __init__(self, settings: AlertSettings | None = None) -> None:
        self._state = State(Detector(settings or AlertSettings()))

    @property
    def settings(self) -> AlertSettings:
        return self._state.detector.settings

    @property
    def until(self) -> datetime | None:
        """All alerts before this time have been raised."""
        until = self._state.detector.until
        return None if until == LONG_AGO else datetime.fromtimestamp(until, UTC)

    @property
    def window(self) -> Window:
        """The uses of the last eight days, for reading only."""
        return self._state.detector.window

    @property
    def coverage(self) -> Coverage:
        return self._state.coverage

    def advance(self, posts: pa.Table, until: datetime, gaps: Iterable[Gap] = ()) -> pa.Table:
        """Take in new posts, each once, and return the rows of `alerts` from the last `until` to this one.

        `posts` has post_id, user_id, created_at and hashtags, and may have text, is_repost, quotable, is_bot and
        account_created_at. One from `until` or later is held back for a later step. One from before the last `until`
        is late: it counts from now on. Give a gap no later than the first posts after it; it may be given again.
        """
        state, detector = self._state, self._state.detector
        second = max(second_of(until), detector.until)
        uses = pa.concat_tables([state.held, uses_of(posts)])
        self._forget_old()
        is_due = seconds_of(uses) < second
        state.held = uses.filter(~is_due)
        state.coverage = state.coverage.with_gaps(gaps, not_before=state.newest + 1)
        uses = uses.filter(is_due & ~state.coverage.in_gap(seconds_of(uses)))
        state.coverage = state.coverage.with_posts(seconds_of(uses)[flag(uses, "leads")])
        state.newest = int(np.max(seconds_of(uses), initial=state.newest))

        scan = detector.scan(uses, second, state.coverage)
        if (lesson := self.lesson()) and state.learned_until < resolved_before(second - 1 - GRACE):
            self.adopt(lesson.learn())
        if scan.crews:
            state.crews = Crews([*state.crews.crews, *scan.crews])
        alerts = detector.conclude(scan, state.schedule, state.crews, state.coverage)
        since = self._since() * MICROS
        return as_table(ALERTS, (alert for alert in alerts if alert["raised_at"] >= since))

    def surges(self, since: datetime | None = None, hashtags: Collection[str] | None = None) -> Surges:
        """The rows of `surges` and `surge_users` whose `raised_at` is `since` or later, of some hashtags or all.

        They replace the stored rows with such a `raised_at`: a surge grows, and a marked rush may become a surge.
        `since` may be as early as five days before the start of the last step, and that is its default. The cost
        follows the posts of those surges.
        """
        state = self._state
        first = max(self._since(), state.complete_since, LONG_AGO if since is None else second_of(since))
        tags = None if hashtags is None else set(hashed(list(hashtags)).tolist())
        return describe(state.detector, state.crews, state.coverage, first, tags)

    def lesson(self) -> Lesson | None:
        """The fit that fell due at midnight (UTC), if it is not done. From 01:00 `advance` would do it itself."""
        state = self._state
        before = resolved_before(state.detector.until)
        examples = state.detector.resolved(before)
        return Lesson.of(state.learner, examples, before, state.coverage) if len(examples.tag) else None

    def adopt(self, learned: Learned) -> None:
        """Use the result of `lesson().learn()` from its due time on. It is ignored if `advance` could not wait."""
        state = self._state
        if learned.until > state.learned_until:
            state.learner = learned.learner
            state.schedule = [*state.schedule, *learned.schedule]
            state.learned_until = learned.until
            state.detector.unresolved = state.detector.unresolved.take(
                state.detector.unresolved.second >= learned.until
            )

    def save(self, folder: str | Path) -> None:
        """Store the state in a local folder of its own, atomically. It holds ids of users and posts, and no text."""
        storage.save(self._state, Path(folder))

    @classmethod
    def load(cls, folder: str | Path) -> "Monitor":
        """Raises UserError if the folder holds no state of this release. Feed a new monitor the stored posts then."""
        monitor = cls()
        monitor._state = storage.load(Path(folder))
        return monitor

    def _since(self) -> int:
        return second_of(self.settings.since) if self.settings.since else LONG_AGO

    def _forget_old(self) -> None:
        """It runs before a step and not after it, so that `surges` can describe all of a long step."""
        state = self._state
        until = state.detector.until
        state.detector.forget_old(state.coverage)
        state.complete_since = until - SETTLED
        state.coverage = state.coverage.trimmed(int(state.coverage.clock(until)) - MEMORY - DAY)
        crews = [one for one in state.crews.crews if one.second >= until - _CREWS_KEPT]
        if len(crews) < len(state.crews.crews):
            state.crews = Crews(crews)
        while len(state.schedule) > 1 and state.schedule[1][0] <= until:
            state.schedule.pop(0)
