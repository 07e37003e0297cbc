"""Work out which hashtags are due in the coming weeks, by the calendar rule that each one follows.

Easter, Ramadan and Passover move by weeks from year to year, so last year's dates would mislead.
"""

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.anniversaries import RULES
from spark_hashtags.common.arrays import find, ratio
from spark_hashtags.recommend.ranker.plan import WINDOW_DAYS

_DAYS = 1_500  # of history
_THREE_YEARS, _CAME_ROUND = 1_124, 300  # ages in days; an older day may have come round again by now
_YEAR_WEIGHTS = np.array([0.55, 0.3, 0.15])
_SMOOTHING_DAYS = 91
_FEWEST_USER_DAYS = 3
_STRIDE = 4_096  # more than the days of history and a year


def due_features(daily: sp.csr_array, today: int) -> dict[str, np.ndarray]:
    """Return features of shape (hashtags,). `today` counts from 1970.

    `daily` has each hashtag's users on yesterday, the day before and so on. Shape (days, hashtags).
    """
    size, cells = daily.shape[1], sp.csr_array(daily[:_DAYS][::-1].T).tocoo()  # by hashtag, and then oldest day first
    item, day = cells.row.astype(np.int64), cells.col
    # A level is the users of a day per 1,000 of all hashtags' around then, so that the archive's growth cancels.
    box = np.ones(_SMOOTHING_DAYS)
    usual = np.convolve(np.bincount(day, cells.data, _DAYS), box, "same") / np.convolve(np.ones(_DAYS), box, "same")
    kept = np.bincount(item, cells.data)[item] >= _FEWEST_USER_DAYS
    item, day, level = item[kept], day[kept], (1_000 * cells.data / (usual[day] + 1))[kept]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(item, values, size)

    keys, old = item * _STRIDE + day, day < _DAYS - _CAME_ROUND
    # Each level again on the days before and after, at half its weight, since feasts straddle midnight.
    near, place = np.unique(np.concatenate([keys - 1, keys, keys + 1]), return_inverse=True)
    blurred = np.append(np.bincount(place, np.concatenate([level / 2, level, level / 2]), len(near)), 0)
    agreement, due = np.zeros((len(RULES), size)), np.zeros((len(RULES), len(_YEAR_WEIGHTS), size))
    for number, rule in enumerate(RULES):
        dates = np.arange(today - _DAYS, today)
        for year in range(len(_YEAR_WEIGHTS)):
            dates = rule(dates)
            due[number, year] = total(level * ((dates >= today) & (dates < today + WINDOW_DAYS))[day])
            if year == 0:
                again = blurred[find(near, item * _STRIDE + (dates - today + _DAYS)[day])]
                agreement[number] = total(np.minimum(2 * level, again) * old)
    weights = (agreement + 3) ** 4 * np.array(list(RULES.values()))[:, None]
    by_year = (due * (weights / weights.sum(0))[:, None]).sum(0)
    return {
        "season/due": _YEAR_WEIGHTS @ by_year,
        "season/due_year_1": by_year[0],
        "season/due_year_2": by_year[1],
        "season/due_least": by_year[:2].min(0),
        "season/due_part": ratio(by_year.sum(0), total(level * (day >= _DAYS - _THREE_YEARS))),
        "season/due_over_dates": (_YEAR_WEIGHTS @ by_year + 1) / (_YEAR_WEIGHTS @ due[0] + 1),
        "season/agreement": agreement.max(0),
        "season/regularity": ratio(agreement.max(0), total(level * old)),
    }
