"""The rules by which a day comes round again. Each maps days, counted from 1970, to those days a year later."""

from collections.abc import Callable

import numpy as np
from dateutil.easter import easter

_MOON = 29.530594  # days
_AROUND_EASTER = (-53, 65)  # Carnival to Corpus Christi


def _month(days: np.ndarray) -> np.ndarray:
    return days.astype("datetime64[D]").astype("datetime64[M]")


def _first_day(months: np.ndarray) -> np.ndarray:
    return months.astype("datetime64[D]").astype(int)


def same_date(days: np.ndarray) -> np.ndarray:
    return days + _first_day(_month(days) + 12) - _first_day(_month(days))


def nth_weekday(days: np.ndarray) -> np.ndarray:
    """Such as the second Sunday of May."""
    first = _first_day(_month(days) + 12)
    return first + (days - first) % 7 + (days - _first_day(_month(days))) // 7 * 7


def nth_last_weekday(days: np.ndarray) -> np.ndarray:
    """Such as the last Monday of May."""
    last = _first_day(_month(days) + 13) - 1
    return last - (last - days) % 7 - (_first_day(_month(days) + 1) - 1 - days) // 7 * 7


def with_easter(days: np.ndarray) -> np.ndarray:
    """Days near Western Easter keep their distance from it. Others keep their weekday."""
    years, year = np.unique(_month(days).astype(int) // 12 + 1970, return_inverse=True)
    this, following = (np.array([easter(y + n) for y in years.tolist()], "datetime64[D]").astype(int) for n in (0, 1))
    near = (days - this[year] >= _AROUND_EASTER[0]) & (days - this[year] <= _AROUND_EASTER[1])
    return days + np.where(near, (following - this)[year], 364)


def lunar(days: np.ndarray) -> np.ndarray:
    """Twelve months of the moon, as in the Islamic calendar."""
    return days + round(12 * _MOON)


def lunisolar(days: np.ndarray) -> np.ndarray:
    """A thirteenth month comes in 7 springs of 19, as in the Hebrew calendar. The Chinese and Hindu mostly agree."""
    spring = (_month(days - 54).astype(int) // 12) + 1971  # the next, counted from late February
    return days + np.where((7 * (spring + 3760) + 1) % 19 < 7, round(13 * _MOON), round(12 * _MOON))


Rule = Callable[[np.ndarray], np.ndarray]
# With the weight of each for a hashtag that has not yet come back.
RULES: dict[Rule, float] = {
    same_date: 10,
    nth_weekday: 6,
    nth_last_weekday: 2,
    with_easter: 1,
    lunar: 0.5,
    lunisolar: 1,
}
