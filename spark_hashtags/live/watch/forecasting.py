"""Forecast the hashtags that are alive at every tick, from the counts that the alerts already keep."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from spark_hashtags.alerts.monitor import Monitor
from spark_hashtags.data.coverage import DAY, HOUR, Gap, second_of
from spark_hashtags.data.window import hashed
from spark_hashtags.errors import UserError
from spark_hashtags.forecast.reach.model import ReachModel, fit_reach
from spark_hashtags.forecast.tables import FORECAST_REACH
from spark_hashtags.pipeline.run import Run
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.store import sql_literal
from spark_hashtags.warehouse.tables.ingest import POSTS

MODEL = "live"  # in forecast_reach, so that these rows and those of `train-hcwmf` leave each other alone
_HASHTAGS = 200
_KEPT = timedelta(hours=48)  # for which each hour's last forecast stays, to be set beside what happened
_REFIT = timedelta(hours=12)
_FEWEST_DAYS, _MOST_DAYS, _LEARNED_POSTS = 3, 800, 20_000_000  # to learn from


class Forecasting:
    def __init__(self, run: Run, file: Path, background: Executor) -> None:
        self._run = run
        self._file = file
        self._background = background
        self._model = ReachModel()
        self._fitted_at: datetime | None = None
        self._fit: Future[ReachModel] | None = None
        self._followed: list[str] | None = None

    def load(self) -> None:
        self._followed = None
        with suppress(OSError, ValueError, TypeError, KeyError):  # then the built-in rule serves until the next fit
            stored = orjson.loads(self._file.read_bytes())
            self._model = ReachModel(**stored["model"])
            self._fitted_at = datetime.fromisoformat(stored["fitted_at"])

    def refit(self, monitor: Monitor, until: datetime, gaps: Sequence[Gap]) -> None:
        """Start a fit if one is due. It runs beside the ticks, and reads the posts without the engine."""
        is_due = self._fitted_at is None or until - self._fitted_at >= _REFIT
        is_old_enough = monitor.coverage.age(second_of(until)) >= _FEWEST_DAYS * DAY
        if is_due and is_old_enough and self._fit is None:
            self._fitted_at = until
            self._fit = self._background.submit(_fitted, self._run.warehouse.uri, until, gaps)

    def adopt(self, *, wait: bool = False) -> None:
        if self._fit is None or not (wait or self._fit.done()):
            return
        fit, self._fit = self._fit, None
        try:
            self._model = fit.result()
        except (OSError, UserError) as error:  # as when `erase` frees the files under it
            self._run.console.warn(f"the forecasts keep their model until the next fit. {error}")
            return
        draft = self._file.with_suffix(".draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(orjson.dumps({"model": asdict(self._model), "fitted_at": self._fitted_at}))
        draft.replace(self._file)

    def refresh(self, monitor: Monitor, until: datetime, posted: Collection[str], alerted: Collection[str]) -> pa.Table:
        """Store and return the forecasts, with each hashtag's `hour_users` and `day_users`.

        A hashtag can only climb by being posted, so the last tick's leaders and those just `posted` are all candidates.
        """
        self.adopt()
        now = int(monitor.coverage.clock(second_of(until)))
        known = monitor.window.alive(now - DAY).values() if self._followed is None else self._followed
        candidates = sorted({*known, *posted, *alerted})
        counts = monitor.window.at(hashed(candidates), np.full(len(candidates), now))
        day, hour = counts.users(DAY), counts.users(HOUR)
        order = np.lexsort((-hour, -day, np.array([tag not in alerted for tag in candidates], bool)))
        order = order[day[order] > 0]
        self._followed = [candidates[at] for at in order[: 5 * _HASHTAGS]]
        chosen = order[:_HASHTAGS]
        forecasts = self._model.predict(monitor.window, monitor.coverage, self._followed[:_HASHTAGS], until)
        self._store(forecasts, until)
        return forecasts.append_column("hour_users", [hour[chosen]]).append_column("day_users", [day[chosen]])

    def _store(self, forecasts: pa.Table, until: datetime) -> None:
        warehouse, horizon = self._run.warehouse, self._model.horizon
        same = {
            "model": MODEL,
            "as_of": until,
            "bin_seconds": horizon,
            "horizon_end": until + timedelta(seconds=horizon),
            "run_id": self._run.run_id,
        }
        rows = warehouse.rows(FORECAST_REACH, [row | same for row in forecasts.to_pylist()])
        this_hour = sql_literal(until.replace(minute=0, second=0, microsecond=0))
        outdated = f"as_of >= {this_hour} OR as_of < {sql_literal(until - _KEPT)}"
        warehouse.replace_where(FORECAST_REACH, rows, f"model = '{MODEL}' AND ({outdated})")


def _fitted(warehouse: str, until: datetime, gaps: Sequence[Gap]) -> ReachModel:
    """From the last days, as many as hold _LEARNED_POSTS."""
    reader = Reader(warehouse)
    days = sorted((day for day in reader.days if day * DAY < until.timestamp()), reverse=True)[:_MOST_DAYS]
    enough = int(np.searchsorted(np.cumsum([reader.days[day].posts for day in days]), _LEARNED_POSTS))
    first = datetime.fromtimestamp(DAY * min(days[: max(enough, _FEWEST_DAYS) + 1], default=0), UTC)
    is_wanted = (ds.field("created_at") >= first) & (pc.list_value_length(ds.field("hashtags")) > 0)
    posts = reader.read(POSTS, ["hashtags", "user_id", "created_at"], is_wanted)
    of_use = posts.drop_columns("hashtags").take(pc.list_parent_indices(posts["hashtags"]))
    seconds = pc.divide(of_use["created_at"].cast(pa.int64()), 10**6)
    uses = pa.table({"hashtag": pc.list_flatten(posts["hashtags"]), "user_id": of_use["user_id"], "second": seconds})
    return fit_reach(uses, until, gaps=gaps) if len(uses) else ReachModel()
