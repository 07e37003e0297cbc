"""The alerts of a Dataset."""

from spark_hashtags.alerts.replay import Replay, replay, with_opening_dates
from spark_hashtags.alerts.resuming import Resumption
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.tables import ALERTS, SURGE_USERS, SURGES
from spark_hashtags.common.weeks import WEEK
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame
from spark_hashtags.data.gaps import gaps_before
from spark_hashtags.data.window import MEMORY
from spark_hashtags.errors import UserError
from spark_hashtags.settings import configure, show_time
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

RESULTS = (ALERTS, SURGES, SURGE_USERS)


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
        return data.results(dict(zip(RESULTS, replay_of(data, config).frames(), strict=True)))


def replay_of(data: Dataset, settings: AlertSettings, earlier: Resumption | None = None) -> Replay:
    if settings.since and settings.since >= data.as_of:
        raise UserError(
            f"--since {show_time(settings.since)} is not before the cutoff, {show_time(data.as_of)}. "
            "Choose an earlier --since, or a later --until."
        )
    posts = with_opening_dates(data.read(POSTS), data.read(USERS))
    gaps = gaps_before(data.read(GAPS), data.as_of)
    first_week = (earlier.scanned_from - MEMORY) // WEEK if earlier else None
    count = data.census().total("posts", first_week)
    return replay(posts, count, data.as_of, settings, gaps, data.console.detail, earlier)
