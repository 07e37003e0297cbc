"""The stage `train-hcwmf`: who will post a hashtag again, and when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pyspark.sql import DataFrame

from spark_hashtags.common.frames import union
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import HAZARD, ForecasterSettings, ForecastSettings
from spark_hashtags.forecast.stage import Forecasts, forecast
from spark_hashtags.ingest.plan import Listing
from spark_hashtags.runtime.console import Summary
from spark_hashtags.settings import show_time
from spark_hashtags.stages import ingest
from spark_hashtags.stages.builds import Build
from spark_hashtags.stages.run import Run
from spark_hashtags.stages.runner import Runner, cutoff
from spark_hashtags.stages.stage import Result, Stage, Task
from spark_hashtags.warehouse.post_days import count_days
from spark_hashtags.warehouse.store import KeyValue
from spark_hashtags.warehouse.tables.forecast import (
    FORECAST_TOTALS,
    FORECASTS,
    HCWMF_BIN_FACTORS,
    HCWMF_FITS,
    HCWMF_USER_FACTORS,
)
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 1  # raise it when the same posts would give other forecasts
_SHOWN = 10
_PEAK = ("busiest bin", "posters then", "80% interval", "newcomers")


def ingest_and_forecast(run: Run, listing: Listing) -> Build:
    """A request that will be refused is refused before the new posts are stored."""
    if pending := ingest.prepare(run, listing):
        with run.console.step("Checking the request against the new posts"):
            as_of = cutoff(run, count_days(pending.posts, times_only=True))
            sizes = choose_hashtags(pending.posts, as_of, run.options[ForecastSettings])
        if run.options[HcwmfSettings].step is not None:  # only training shows whether a fixed step diverges
            _train(run, pending.posts, as_of, sizes, hazard=False)
        pending.commit()
    return Runner(run, [STAGE]).ensure(STAGE)


def _train(run: Run, posts: DataFrame, as_of: datetime, sizes: dict[str, int], *, hazard: bool) -> Forecasts:
    settings = run.options[ForecastSettings]
    with run.console.step(f"Training {len(sizes):,} hashtag{'s' * (len(sizes) > 1)}"):
        uses = binned_uses(posts, as_of, settings.bin_seconds, settings.span)
        return forecast(uses, sizes, as_of, settings, run.options[HcwmfSettings], run.console.detail, hazard=hazard)


def _build(task: Task) -> Result:
    run, settings, models = task.run, task.options[ForecastSettings], task.options[ForecasterSettings].model
    posts = run.warehouse.read(POSTS)
    with run.console.step("Choosing hashtags"):
        sizes = choose_hashtags(posts, task.as_of, settings)
    forecasts = _train(run, posts, task.as_of, sizes, hazard=HAZARD in models)
    rows = {
        FORECASTS: union(map(forecasts.probabilities, models)),
        HCWMF_USER_FACTORS: forecasts.user_factors(),
        HCWMF_BIN_FACTORS: forecasts.bin_factors(),
        HCWMF_FITS: run.warehouse.rows(HCWMF_FITS, forecasts.fit_rows()),
    }
    if forecasts.hazard:
        rows[FORECAST_TOTALS] = forecasts.totals()
    keys: dict[str, Sequence[KeyValue]] = {
        "model": models,
        "bin_seconds": [settings.bin_seconds],
        "hashtag": sorted(sizes),
    }
    return Result(rows, lambda: _summary(forecasts), keys)


def _peak(forecasts: Forecasts, hashtag: str) -> tuple[str, ...]:
    if not forecasts.hazard:
        return ()
    one = forecasts.hazard.hashtags[hashtag]
    peak = int(one.posters.argmax())
    return (
        show_time(forecasts.as_of + timedelta(seconds=peak * forecasts.settings.bin_seconds)),
        f"{one.posters[peak]:,.1f}",
        f"{one.quantile(0.1)[peak]:,.0f} to {one.quantile(0.9)[peak]:,.0f}",
        f"{one.newcomers[peak] / one.posters[peak]:.0%}",
    )


def _summary(forecasts: Forecasts) -> Summary:
    settings, hashtags = forecasts.settings, forecasts.hashtags

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    header = ["hashtag", "users", "sweeps", "precision", "baseline", *(_PEAK if forecasts.hazard else ())]
    rows = [
        [
            f"#{one.hashtag}",
            f"{one.fit.users:,}",
            str(len(one.fit.trainer.losses)),
            *map(figure, (one.precision, one.baseline_precision)),
            *_peak(forecasts, one.hashtag),
        ]
        for one in hashtags[:_SHOWN]
    ]
    summary: Summary = [
        f"\nForecast {settings.horizon} bins of {settings.bin} from {show_time(forecasts.as_of)} UTC.\n",
        [header, *rows],
    ]
    if len(hashtags) > _SHOWN:
        summary.append(f"... and {len(hashtags) - _SHOWN:,} more, in the table hcwmf_fits.")
    summary.append(
        "\nPrecision is hcwmf's average precision at earlier origins; the baseline is recent posts times rhythm."
    )
    if forecasts.hazard:
        summary.append("The posters are the hazard model's; the table forecast_totals has every bin.")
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
    outputs=(FORECASTS, FORECAST_TOTALS, HCWMF_USER_FACTORS, HCWMF_BIN_FACTORS, HCWMF_FITS),
    build=_build,
    method=lambda _: METHOD,
)
