"""The stage `train-hcwmf`: who will post a hashtag again, and when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pyspark.sql import DataFrame

from spark_hashtags.common.frames import union
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.forecast.fitting import Forecasts, forecast
from spark_hashtags.forecast.forecaster import HashtagForecast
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
from spark_hashtags.ingest import stage as ingest
from spark_hashtags.ingest.load.plan import Listing
from spark_hashtags.pipeline.builds import Build
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.runner import Runner, cutoff
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.console import Summary
from spark_hashtags.settings import show_time
from spark_hashtags.warehouse.post_days import count_days
from spark_hashtags.warehouse.store import KeyValue
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 2  # raise it when the same posts would give other forecasts
_SHOWN = 10
_HEADER = [
    "hashtag",
    "past users",
    "expected posters",
    "80% interval",
    "newcomers",
    "busiest bin",
    "precision",
    "baseline",
]


def ingest_and_forecast(run: Run, listing: Listing) -> Build:
    """A request that will be refused is refused before the new posts are stored."""
    if pending := ingest.prepare(run, listing):
        with run.console.step("Checking the request against the new posts"):
            as_of = cutoff(run, count_days(pending.posts, times_only=True))
            sizes = choose_hashtags(pending.posts, as_of, run.options[ForecastSettings])
        if run.options[HcwmfSettings].step is not None:  # only training shows whether a fixed step diverges
            _train(run, pending.posts, as_of, sizes)
        pending.commit()
    return Runner(run, [STAGE]).ensure(STAGE)


def _train(run: Run, posts: DataFrame, as_of: datetime, sizes: dict[str, int]) -> Forecasts:
    settings = run.options[ForecastSettings]
    with run.console.step(f"Training {len(sizes):,} hashtag{'s' * (len(sizes) > 1)}"):
        uses = binned_uses(posts, as_of, settings.bin_seconds, settings.span)
        return forecast(uses, sizes, as_of, settings, run.options[HcwmfSettings], run.console.detail)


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
    return Result(rows, lambda: [*_summary(forecasts), *(f"Warning: {warning}" for warning in warnings)], keys)


def _summary_row(forecasts: Forecasts, one: HashtagForecast) -> list[str]:
    reach, peak = forecasts.hazard.reach[one.hashtag], int(forecasts.hazard.hashtags[one.hashtag].posters.argmax())
    return [
        f"#{one.hashtag}",
        f"{one.fit.users:,}",
        f"{reach.posters:,.1f}",
        f"{reach.low:,.0f} to {reach.high:,.0f}",
        f"{reach.newcomers / reach.posters:.0%}",
        show_time(forecasts.as_of + timedelta(seconds=peak * forecasts.settings.bin_seconds)),
        *("-" if value is None else f"{value:.3f}" for value in (one.precision, one.baseline_precision)),
    ]


def _summary(forecasts: Forecasts) -> Summary:
    settings, hashtags = forecasts.settings, forecasts.hashtags
    summary: Summary = [
        f"\nForecast {settings.horizon} bins of {settings.bin} from {show_time(forecasts.as_of)} UTC.\n",
        [_HEADER, *(_summary_row(forecasts, one) for one in hashtags[:_SHOWN])],
    ]
    if len(hashtags) > _SHOWN:
        summary.append(f"... and {len(hashtags) - _SHOWN:,} more.")
    summary += [
        "\nThe expected posters are distinct people over the whole horizon. News cannot be foreseen.",
        "Precision is hcwmf's average precision at earlier origins; the baseline is recent posts times rhythm.",
    ]
    if count := sum(not one.fit.trainer.converged for one in hashtags):
        summary.append(f"Warning: {count:,} of {len(hashtags):,} fits stopped at --max-sweeps before converging.")
    if count := sum(one.origins == 0 for one in hashtags):
        summary.append(
            f"Warning: {count:,} of {len(hashtags):,} hashtags are too new to calibrate; trust only their ranking."
        )
    if (quiet := forecasts.quiet_bins) >= settings.horizon:
        summary.append(
            f"Warning: Nobody posted these hashtags in the last {quiet:,} bins. Is --until past the end of the archive?"
        )
    return summary


STAGE = Stage(
    "train-hcwmf",
    inputs=(POSTS,),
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
)
