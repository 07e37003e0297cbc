"""`train_hcwmf`, the main job: from an archive or stored posts to forecasts."""

import shlex
from datetime import timedelta
from functools import partial

from spark_hashtags.commands.ingest import Listing, estimated_posts, find_files, prepare
from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.workload import workload_of
from spark_hashtags.common.frames import union
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import HAZARD, HCWMF, ForecasterSettings, ForecastSettings
from spark_hashtags.forecast.stage import Forecasts, forecast
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, WarehouseSettings, show_time
from spark_hashtags.warehouse.store import KeyValue
from spark_hashtags.warehouse.tables.forecast import (
    FORECAST_TOTALS,
    FORECASTS,
    HCWMF_BIN_FACTORS,
    HCWMF_FITS,
    HCWMF_USER_FACTORS,
)
from spark_hashtags.warehouse.tables.ingest import POSTS

_SHOWN = 10
_PEAK = ("busiest bin", "posters then", "80% interval", "newcomers")
_QUERY = (
    "SELECT hashtag, user_id, round(sum(probability), 2) AS expected_bins FROM forecasts WHERE run_id = '{run_id}' "
    "AND model = '{model}' GROUP BY hashtag, user_id ORDER BY 3 DESC LIMIT 10"
)


def main(options: Options, console: Console) -> None:
    listing = find_files(options[IngestSettings], options[WarehouseSettings].warehouse)
    workload = workload_of(options[WarehouseSettings], estimated_posts(listing))
    with writing("train_hcwmf", options, console, workload) as run:
        forecasts = train(run, listing)
    summarise(run, forecasts)


def train(run: Run, listing: Listing) -> Forecasts:
    settings, hcwmf = run.options[ForecastSettings], run.options[HcwmfSettings]
    pending = prepare(run, run.options[IngestSettings], listing)
    with run.console.step("Choosing hashtags"):
        as_of = run.cutoff(pending.posts)
        sizes = choose_hashtags(pending.posts, as_of, settings)
    # Only a fixed step can still be refused. Otherwise store the posts now, so that a kill does not lose them.
    if hcwmf.step is None:
        pending.commit()
    with run.console.step(f"Training {len(sizes):,} hashtag{'s' * (len(sizes) > 1)}"):
        uses = binned_uses(pending.posts, as_of, settings.bin_seconds, settings.span)
        hazard = HAZARD in run.options[ForecasterSettings].model
        forecasts = forecast(uses, sizes, as_of, settings, hcwmf, run.console.detail, hazard=hazard)
    if hcwmf.step is not None:
        pending.commit()
    run.uses(POSTS)
    with run.console.step("Writing the forecasts"):
        _store(run, forecasts)
    return forecasts


def _store(run: Run, forecasts: Forecasts) -> None:
    warehouse, models = run.warehouse, list(run.options[ForecasterSettings].model)
    keys: dict[str, KeyValue | list[str]] = {
        "as_of": forecasts.as_of,
        "bin_seconds": forecasts.settings.bin_seconds,
        "hashtag": [one.hashtag for one in forecasts.hashtags],
    }
    details = {
        HCWMF_USER_FACTORS: forecasts.user_factors(),
        HCWMF_BIN_FACTORS: forecasts.bin_factors(),
        HCWMF_FITS: warehouse.rows(HCWMF_FITS, forecasts.fit_rows()),
    }
    if forecasts.hazard:
        details[FORECAST_TOTALS] = forecasts.totals()
    probabilities = union(map(forecasts.probabilities, models))
    warehouse.together(
        partial(warehouse.replace, FORECASTS, run.stamp(probabilities), model=models, **keys),
        *(partial(warehouse.replace, table, run.stamp(rows), **keys) for table, rows in details.items()),
    )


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


def summarise(run: Run, forecasts: Forecasts) -> None:
    console, settings, hashtags = run.console, forecasts.settings, forecasts.hashtags

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    console.say(
        f"\nForecast {settings.horizon} bins of {settings.bin} from {show_time(forecasts.as_of)} UTC, "
        f"in {console.elapsed:.0f} s.\n"
    )
    console.table(
        ("hashtag", "users", "sweeps", "precision", "baseline", *(_PEAK if forecasts.hazard else ())),
        (
            (
                f"#{one.hashtag}",
                f"{one.fit.users:,}",
                len(one.fit.trainer.losses),
                *map(figure, (one.precision, one.baseline_precision)),
                *_peak(forecasts, one.hashtag),
            )
            for one in hashtags[:_SHOWN]
        ),
    )
    if len(hashtags) > _SHOWN:
        console.say(f"... and {len(hashtags) - _SHOWN:,} more, in the table hcwmf_fits.")
    console.say(
        "\nPrecision is hcwmf's average precision at earlier origins; the baseline is recent posts times rhythm."
    )
    if forecasts.hazard:
        console.say("The posters are the hazard model's; the table forecast_totals has every bin.")
    if count := sum(not one.fit.trainer.converged for one in hashtags):
        console.warn(f"{count:,} of {len(hashtags):,} fits stopped at --max-sweeps before converging.")
    if count := sum(one.origins == 0 for one in hashtags):
        console.warn(f"{count:,} of {len(hashtags):,} hashtags are too new to calibrate; trust only their ranking.")
    if (quiet := forecasts.quiet_bins) >= settings.horizon:
        console.warn(
            f"Nobody posted these hashtags in the last {quiet:,} bins. Is --until past the end of the archive?"
        )
    location = shlex.quote(run.options[WarehouseSettings].warehouse)
    query = _QUERY.format(run_id=run.run_id, model=HAZARD if forecasts.hazard else HCWMF)
    console.say(f'Who will post most? Try:\n\n  spark-hashtags sql --warehouse {location} "{query}"')


COMMAND = Command(
    "forecast who will post a hashtag, and when",
    (WarehouseSettings, CutoffSettings, ForecastSettings, ForecasterSettings, HcwmfSettings, IngestSettings),
    main,
)
