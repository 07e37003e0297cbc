"""The studies, by name. A new one is a `Study` in a file of its own, and a line here."""

from spark_hashtags.evaluate.studies import (
    ablation,
    alerts,
    audience,
    consistency,
    forecast,
    hidden_cells,
    hit_rate,
    horizon,
    outlook,
    outlook_ablation,
    overlap,
    ranking,
    reach,
)
from spark_hashtags.evaluate.study import Study

_ALL: list[Study] = [
    ranking.STUDY,
    hit_rate.STUDY,
    horizon.STUDY,
    overlap.STUDY,
    hidden_cells.STUDY,
    consistency.STUDY,
    forecast.STUDY,
    reach.STUDY,
    alerts.STUDY,
    ablation.STUDY,
    audience.STUDY,
    outlook.STUDY,
    outlook_ablation.STUDY,
]
STUDIES = {study.name: study for study in _ALL}
