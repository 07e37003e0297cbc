"""The stage `train-hcwmf`: who will post a hashtag again, and when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pyspark.sql import DataFrame

from spark_hashtags.common.frames import union
from spark_hashtags.common.notes import note
from spark_hashtags.data.gaps import gaps_before
from spark_hashtags.forecast.findings import ExpectedReach, ForecastFindings
from spark_hashtags.forecast.fitting import Forecasts, forecast
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import HAZARD, ForecasterSettings, ForecastSettings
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
            _train(run, pending.posts, as_of, sizes)
        pending.commit()
    return Runner(run, [STAGE]).result(STAGE)


def _train(run: Run, posts: DataFrame, as_of: datetime, sizes: dict[str, int]) -> Forecasts:
    settings = run.options[ForecastSettings]
    with run.console.step(f"Training {len(sizes):,} hashtag{'s' * (len(sizes) > 1)}"):
        gaps = gaps_before(run.warehouse.read(GAPS), as_of)
        return forecast(posts, sizes, as_of, settings, run.options[HcwmfSettings], run.console.detail, gaps=gaps)


def _build(task: Task) -> Result:
    run, settings, models = task.run, task.options[ForecastSettings], task.options[ForecasterSettings].model
    posts, warnings = run.warehouse.read(POSTS), list[str]()
    with run.console.step("Choosing hashtags"):
        sizes = choose_hashtags(posts, task.as_of, settings, warnings.append)
    forecasts = _train(run, posts, task.as_of, sizes)
    rows = {
        FORECASTS: union(map(forecasts.probabilities, models)),
        HCWMF_USER_FACTORS: forecasts.user_factors(),
        HCWMF_BIN_FACTORS: forecasts.bin_factors(),
        HCWMF_FITS: run.warehouse.rows(HCWMF_FITS, forecasts.fit_rows()),
    }
    if HAZARD in models:
        rows[FORECAST_TOTALS], rows[FORECAST_REACH] = forecasts.totals(), forecasts.reach()
        rows[FORECAST_USERS] = forecasts.chances_at_all()
    keys: dict[str, Sequence[KeyValue]] = {
        "model": models,
        "bin_seconds": [settings.bin_seconds],
        "hashtag": sorted(sizes),
    }
    return Result(rows, lambda: _findings(forecasts, warnings), keys)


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


def _findings(forecasts: Forecasts, left_out: list[str]) -> ForecastFindings:
    settings, hashtags, notes = forecasts.settings, forecasts.hashtags, []
    if count := sum(not one.fit.trainer.converged for one in hashtags):
        notes.append(note("unconverged", count=int(count), hashtags=len(hashtags)))
    if count := sum(one.origins == 0 for one in hashtags):
        notes.append(note("uncalibrated", count=int(count), hashtags=len(hashtags)))
    if forecasts.quiet_bins >= settings.horizon:
        notes.append(note("quiet", bins=int(forecasts.quiet_bins)))
    return ForecastFindings(
        as_of=forecasts.as_of,
        bin=settings.bin,
        horizon=settings.horizon,
        hashtags=len(hashtags),
        leaders=[_expected_reach(forecasts, one) for one in hashtags[:_SHOWN]],
        left_out=left_out,
        notes=tuple(notes),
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
