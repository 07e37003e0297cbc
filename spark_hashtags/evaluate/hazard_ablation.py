"""Do hCWMF's factors help the hazard model, once it knows each user's recent posts?"""

from pyspark.sql import DataFrame

from spark_hashtags.errors import UserError
from spark_hashtags.evaluate import forward
from spark_hashtags.evaluate.cell_scores import CellPredictions, figure, mean_of
from spark_hashtags.evaluate.study import Archive, Metric
from spark_hashtags.forecast.fitting import Forecasts
from spark_hashtags.forecast.hazard.priors import FROM_FACTORS
from spark_hashtags.forecast.settings import HAZARD

SETTINGS = forward.SETTINGS


def _variants(forecasts: Forecasts) -> dict[str, DataFrame]:
    return {"with": forecasts.hazard.cells, "without": forecasts.refit_hazard(without=FROM_FACTORS).cells}


def figures(archive: Archive) -> list[Metric]:
    """Return each score with the factors, without them, and the difference; nothing if there is no test window."""
    try:
        forward.require_future(archive)
        trials = list(forward.trials(archive, _variants))
    except UserError as error:
        archive.warn(f"hCWMF's share in the hazard model is left out. {error}")
        return []
    found, events = [], sum(trial.events for trial in trials)
    for metric, score in {
        "average_precision": CellPredictions.average_precision,
        "log_loss": CellPredictions.log_loss,
    }.items():
        full, less = (mean_of([score(t.cells(t.probabilities[name])) for t in trials]) for name in ("with", "without"))
        for name, values in {metric: full, f"{metric} without": less, f"{metric} added": full - less}.items():
            found.append(figure(HAZARD, name, values, events, setting={"family": "hcwmf"}))
    return found
