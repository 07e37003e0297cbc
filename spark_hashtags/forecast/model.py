"""The forecasters as one model."""

from dataclasses import asdict
from typing import NamedTuple

import pyarrow as pa
from pydantic import field_validator
from pyspark.sql import DataFrame

from spark_hashtags.common.frames import union
from spark_hashtags.common.notes import Note, note
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame, to_pandas
from spark_hashtags.data.gaps import gaps_before
from spark_hashtags.data.model import Estimator, Fitted
from spark_hashtags.errors import UserError, suggest
from spark_hashtags.forecast import tables
from spark_hashtags.forecast.fitting import Forecasts, forecast
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.reach.model import ReachModel
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import HAZARD, ForecasterSettings, ForecastSettings
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables import tables_in
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS

_TABLES = {table.name: table for table in tables_in(tables)}


class ForecasterConfig(ForecastSettings, ForecasterSettings, HcwmfSettings):
    """The flags of `train-hcwmf`."""

    @field_validator("hashtag", "model", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value


class Forecaster(Estimator[ForecasterConfig]):
    """Forecasts how many people will post each hashtag in the hours ahead, who, and when, by hCWMF and a hazard model.

    The keywords are the flags of `train-hcwmf`, such as `hashtag`, `top`, `bin` and `horizon`.

    >>> import spark_hashtags as sh
    >>> model = sh.Forecaster(top=2, bin="1d", history=28, horizon=7).fit(sh.Dataset(sh.synthetic_posts()))
    >>> list(model.predict())
    ['model', 'hashtag', 'bin_seconds', 'user_id', 'bin_start', 'probability']
    >>> reach = model.predict(table="forecast_reach")
    >>> len(reach), bool((reach.median_posters <= reach.high).all())
    (2, True)
    """

    Config = ForecasterConfig

    def _fit(self, data: Dataset) -> Fitted:
        found = look_ahead(data, self.config)
        kept = {table.name: data.keep(table.unstamped(rows)) for table, rows in found.rows.items()}
        return Fitted({"reach": asdict(found.forecasts.reach_model)}, kept, found.notes)

    @property
    def reach_model(self) -> ReachModel:
        """The part that says how many will post. It needs no engine; see `spark_hashtags.forecast.reach`."""
        return ReachModel(**self.fitted.values["reach"])

    def predict(self, data: Dataset | None = None, *, table: str = tables.FORECASTS.name) -> Frame:
        """The rows of one of the job's tables: by default each past poster's chance in each coming bin.

        `forecast_reach` says how many will post at all, `forecast_totals` how many in each bin, and `forecast_users`
        who will at all. With later `data` it forecasts from there. How many will post is then not learned again, but
        the users' factors are, since they describe the last bins.
        """
        if table not in self.fitted.tables:
            known = list(self.fitted.tables)
            raise UserError(f"This model has no table `{table}`.{suggest(table, known)} It has {', '.join(known)}.")
        order = _TABLES[table].sort_keys
        if data is None:
            rows = self.fitted.tables[table]
            if isinstance(rows, pa.Table):
                return to_pandas(rows.sort_by([(key, "ascending") for key in order]))
            return rows
        data = data.before(data.as_of)
        if data.as_of < self.as_of:
            raise UserError(
                f"This model has learned from posts up to {show_time(self.as_of)}, which a forecast from "
                f"{show_time(data.as_of)} must not know. Fit one to the earlier posts."
            )
        with data.working():
            found = look_ahead(data, self.config, self.reach_model)
            return data.result(_TABLES[table].unstamped(found.rows[_TABLES[table]]), order)


class LookedAhead(NamedTuple):
    rows: dict[Table, DataFrame]
    forecasts: Forecasts
    notes: tuple[Note, ...]
    left_out: list[str]  # why, for each named hashtag that has no forecast


def look_ahead(data: Dataset, config: ForecasterConfig, reach_model: ReachModel | None = None) -> LookedAhead:
    """Choose the hashtags, fit the models, and forecast from the cutoff. A `reach_model` is not fitted again."""
    posts = data.read(POSTS)
    left_out: list[str] = []
    with data.console.step("Choosing hashtags"):
        sizes = choose_hashtags(posts, data.as_of, config, left_out.append)
    with data.console.step("Training 1 hashtag" if len(sizes) == 1 else f"Training {len(sizes):,} hashtags"):
        gaps = gaps_before(data.read(GAPS), data.as_of)
        found = forecast(
            posts, sizes, data.as_of, config, config, data.console.detail, gaps=gaps, reach_model=reach_model
        )
    rows = {
        tables.FORECASTS: union(map(found.probabilities, config.model)),
        tables.HCWMF_USER_FACTORS: found.user_factors(),
        tables.HCWMF_BIN_FACTORS: found.bin_factors(),
        tables.HCWMF_FITS: tables.HCWMF_FITS.rows(posts.sparkSession, found.fit_rows()),
    }
    if HAZARD in config.model:
        rows[tables.FORECAST_TOTALS] = found.totals()
        rows[tables.FORECAST_REACH] = found.reach()
        rows[tables.FORECAST_USERS] = found.chances_at_all()
    return LookedAhead(rows, found, _notes(found), left_out)


def _notes(forecasts: Forecasts) -> tuple[Note, ...]:
    hashtags = forecasts.hashtags
    notes = []
    if count := sum(not one.fit.trainer.converged for one in hashtags):
        notes.append(note("unconverged", count=int(count), hashtags=len(hashtags)))
    if count := sum(one.origins == 0 for one in hashtags):
        notes.append(note("uncalibrated", count=int(count), hashtags=len(hashtags)))
    if forecasts.quiet_bins >= forecasts.settings.horizon:
        notes.append(note("quiet", bins=int(forecasts.quiet_bins)))
    return tuple(notes)
