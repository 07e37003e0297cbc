"""What the studies of the hours ahead share: the period that they judge, and intervals that resample its days."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import ClassVar

import numpy as np
from pydantic import Field

from spark_hashtags.evaluate.intervals import ratio_interval
from spark_hashtags.evaluate.study import FEWEST_CASES, Archive, Metric
from spark_hashtags.settings import Settings


class JudgedSettings(Settings):
    section: ClassVar[str] = "evaluate"

    judged_weeks: int = Field(
        26, ge=1, le=1_000, description="weeks before --until that the studies reach and alerts judge"
    )


def judged_since(archive: Archive) -> datetime:
    """The first half of a short archive is left to learn from."""
    weeks = timedelta(weeks=archive.options[JudgedSettings].judged_weeks)
    return archive.as_of - min(weeks, (archive.as_of - archive.start) / 2)


def ratio(
    model: str, metric: str, top: np.ndarray, bottom: np.ndarray, cases: int, setting: Mapping[str, object] = {}
) -> list[Metric]:
    """The ratio of two sums over days, or nothing if the second is 0. Hashtags of one day share their errors."""
    if not bottom.sum():
        return []
    value, low, high = ratio_interval(top[:, None] * 1.0, bottom[:, None] * 1.0)[0].tolist()
    if np.count_nonzero(bottom) < FEWEST_CASES:
        low = high = None
    return [Metric(model, metric, value, low, high, setting=setting, cases=cases)]
