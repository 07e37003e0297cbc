"""The outlook as a model."""

from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_hashtags.common.notes import Note, note
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame, to_pandas
from spark_hashtags.data.model import Estimator, Fitted
from spark_hashtags.errors import TooLittleDataError, UserError
from spark_hashtags.outlook.blocks import OutlookBlocks
from spark_hashtags.outlook.counts import weekly_counts
from spark_hashtags.outlook.features import USUAL_FAMILIES
from spark_hashtags.outlook.learning import OutlookModel
from spark_hashtags.outlook.settings import OutlookSettings
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.tables.ingest import POSTS

_ORDER = ("hashtag", "weeks_ahead")


class Outlook(Estimator[OutlookSettings]):
    """Forecasts each hashtag's distinct users in each of the coming weeks, with an interval and the chance of a rise.

    >>> import spark_hashtags as sh
    >>> weeks = sh.Outlook(weeks_ahead=2).fit(sh.Dataset(sh.synthetic_posts())).predict()
    >>> sorted(set(weeks.weeks_ahead)), bool((weeks.low <= weeks.high).all())
    ([1, 2], True)
    """

    Config = OutlookSettings

    def _fit(self, data: Dataset) -> Fitted:
        found = foresee(data, self.config)
        return Fitted({"trees": found.model.trees}, {"outlook": data.keep(found.rows)}, found.notes)

    def predict(self, data: Dataset | None = None) -> Frame:
        """The rows of the table `outlook`. With later `data`, it forecasts from there without learning again."""
        if data is None:
            rows = self.fitted.tables["outlook"]
            return (
                to_pandas(rows.sort_by([(key, "ascending") for key in _ORDER])) if isinstance(rows, pa.Table) else rows
            )
        model, data = OutlookModel.of(self.fitted.values["trees"], USUAL_FAMILIES), data.before(data.as_of)
        if data.as_of < self.as_of:
            raise UserError(
                f"This model has learned from posts up to {show_time(self.as_of)}, which a forecast from "
                f"{show_time(data.as_of)} must not know. Fit one to the earlier posts."
            )
        with data.working():
            return data.result(foresee(data, self.config, model).rows, _ORDER)


class Foreseen(NamedTuple):
    rows: DataFrame
    model: OutlookModel
    under_a_year: bool
    notes: tuple[Note, ...]


def foresee(data: Dataset, settings: OutlookSettings, model: OutlookModel | None = None) -> Foreseen:
    """Learn, unless a `model` is given, and forecast the weeks from the cutoff."""
    with data.console.step("Counting each hashtag's users by week"):
        blocks = OutlookBlocks(weekly_counts(data.read(POSTS), data.as_of), data.as_of, data.census().total("posts"))
    if not blocks.archive.users.any():
        raise TooLittleDataError(f"No post of the seven years before {show_time(data.as_of)} has a hashtag.")
    if model is None:
        with data.console.step("Learning from the earlier weeks"):
            model = blocks.fit(0, settings.weeks_ahead)
    notes = [] if model.forest else [note("untrained")]
    if not blocks.archive.users[-1]:
        notes.append(note("silent_week"))
    under_a_year = bool(model.forest and blocks.archive.first_week > -52)
    return Foreseen(blocks.rows(model, settings.weeks_ahead), model, under_a_year, tuple(notes))
