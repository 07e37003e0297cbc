"""The stage `train-hcwmf`: who will post a hashtag again, and when."""

from collections.abc import Sequence
from datetime import timedelta

from spark_hashtags.data.dataset import Dataset
from spark_hashtags.forecast.findings import ExpectedReach, ForecastFindings
from spark_hashtags.forecast.fitting import Forecasts, forecast
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.model import ForecasterConfig, LookedAhead, look_ahead
from spark_hashtags.forecast.reach.model import ReachModel
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import ForecasterSettings, ForecastSettings
from spark_hashtags.forecast.tables import (
    FORECAST_REACH,
    FORECAST_TOTALS,
    FORECAST_USERS,
    FORECASTS,
    HCWMF_BIN_FACTORS,
    HCWMF_FITS,
    HCWMF_USER_FACTORS,
)
from spark_hashtags.forecast.training import HashtagForecast
from spark_hashtags.ingest import stage as ingest
from spark_hashtags.ingest.load.plan import Listing
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.runner import Runner, StageResult, cutoff
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.warehouse.post_days import count_days
from spark_hashtags.warehouse.store import KeyValue
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 3  # raise it when the same posts would give other forecasts
_SHOWN = 10


def ingest_and_forecast(run: Run, listing: Listing) -> StageResult:
    """A request that will be refused is refused before the new posts are stored."""
    if pending := ingest.prepare(run, listing):
        with run.console.step("Checking the request against the new posts"):
            as_of = cutoff(run, count_days(pending.posts, times_only=True))
            sizes = choose_hashtags(pending.posts, as_of, run.options[ForecastSettings])
        if run.options[HcwmfSettings].step is not None:  # only training shows whether a fixed step diverges
            forecast(
                pending.posts,
                sizes,
                as_of,
                run.options[ForecastSettings],
                run.options[HcwmfSettings],
                reach_model=ReachModel(),
            )
        pending.commit()
    return Runner(run, [STAGE]).result(STAGE)


def _build(task: Task) -> Result:
    given = (task.options[kind].model_dump() for kind in STAGE.settings)
    config = ForecasterConfig(**{name: value for values in given for name, value in values.items()})
    found = look_ahead(Dataset.of_task(task), config)
    keys: dict[str, Sequence[KeyValue]] = {
        "model": config.model,
        "bin_seconds": [config.bin_seconds],
        "hashtag": sorted(one.hashtag for one in found.forecasts.hashtags),
    }
    return Result(found.rows, lambda: _findings(found), keys)


def _expected_reach(forecasts: Forecasts, one: HashtagForecast) -> ExpectedReach:
    reach, peak = forecasts.hazard.reach[one.hashtag], int(forecasts.hazard.hashtags[one.hashtag].posters.argmax())
    return ExpectedReach(
        hashtag=one.hashtag,
        past_users=one.fit.users,
        posters=reach.posters,
        median_posters=reach.median_posters,
        low=reach.low,
        high=reach.high,
        newcomers=reach.newcomers,
        busiest_bin=forecasts.as_of + timedelta(seconds=peak * forecasts.settings.bin_seconds),
        precision=one.precision,
        baseline_precision=one.baseline_precision,
    )


def _findings(found: LookedAhead) -> ForecastFindings:
    forecasts = found.forecasts
    settings = forecasts.settings
    hashtags = forecasts.hashtags
    return ForecastFindings(
        as_of=forecasts.as_of,
        bin=settings.bin,
        horizon=settings.horizon,
        hashtags=len(hashtags),
        leaders=[_expected_reach(forecasts, one) for one in hashtags[:_SHOWN]],
        left_out=found.left_out,
        notes=found.notes,
    )


STAGE = Stage(
    "train-hcwmf",
    inputs=(POSTS, GAPS),
    settings=(ForecastSettings, ForecasterSettings, HcwmfSettings),
    outputs=(
        FORECASTS,
        FORECAST_TOTALS,
        FORECAST_REACH,
        FORECAST_USERS,
        HCWMF_USER_FACTORS,
        HCWMF_BIN_FACTORS,
        HCWMF_FITS,
    ),
    build=_build,
    method=lambda _: METHOD,
    help="forecast who will post a hashtag, and when",
    findings=ForecastFindings,
)
