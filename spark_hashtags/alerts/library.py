"""The alerts of a Dataset."""

from pyspark.sql import DataFrame

from spark_hashtags.alerts.replay import Replay, replay, with_opening_dates
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.tables import ALERTS, SURGE_USERS, SURGES
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame
from spark_hashtags.data.gaps import gaps_before
from spark_hashtags.errors import UserError
from spark_hashtags.settings import configure, show_time
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS


def find_alerts(data: Dataset, **settings: object) -> dict[str, Frame]:
    """Replay the posts, and say what was rising, what surged and what looks staged.

    The keywords are the flags of the job `alerts`. Returns its tables by name: `alerts`, `surges` and `surge_users`.

    >>> import pandas as pd, spark_hashtags as sh
    >>> times = pd.date_range("2024-03-01", periods=30, freq="3min")
    >>> posts = pd.DataFrame({"user_id": range(30), "created_at": times, "text": "What a #storm"})
    >>> sh.find_alerts(sh.Dataset(posts))["surges"][["hashtag", "users", "staged"]].values.tolist()
    [['storm', 30, False]]
    """
    config = configure(AlertSettings, settings)
    data = data.before(data.as_of)
    with data.working():
        return data.results(alert_rows(data, config))


def alert_rows(data: Dataset, settings: AlertSettings) -> dict[Table, DataFrame]:
    if settings.since and settings.since >= data.as_of:
        raise UserError(
            f"--since {show_time(settings.since)} is not before the cutoff, {show_time(data.as_of)}. "
            "Choose an earlier --since, or a later --until."
        )
    with data.console.step("Replaying the posts"):
        return dict(zip((ALERTS, SURGES, SURGE_USERS), replay_of(data, settings).frames(), strict=True))


def replay_of(data: Dataset, settings: AlertSettings) -> Replay:
    posts = with_opening_dates(data.read(POSTS), data.read(USERS))
    gaps = gaps_before(data.read(GAPS), data.as_of)
    return replay(posts, data.census().total("posts"), data.as_of, settings, gaps, data.console.detail)
