"""The commonest spellings of times for a whole column. `Clock.read` takes the rest, and is the reference."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from spark_hashtags.ingest.normalise.arrays import as_text, bytes_of, matches
from spark_hashtags.ingest.normalise.times import DAY, EARLIEST, LATEST, SECOND, Clock

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_TWITTER = rf"^[A-Za-z]{{3}} (?:{'|'.join(_MONTHS)}) [0-3][0-9] {_CLOCK} \+0000 [0-9]{{4}}$"
_ISO = rf"^[0-9]{{4}}-(?:0[1-9]|1[0-2])-[0-3][0-9][T ]{_CLOCK}(?:\.[0-9]{{3}}|\.[0-9]{{6}})?(?:Z|\+00:00)?$"
# The second and third letters of each month's name add up to a number of its own.
_MONTH_OF_SUM = np.zeros(512, np.int64)
_MONTH_OF_SUM[[ord(name[1]) + ord(name[2]) for name in _MONTHS]] = np.arange(1, 13)


def read_times(column: pa.Array, wanted: np.ndarray, id_times: np.ndarray, clock: Clock) -> np.ndarray:
    """Microseconds since 1970, and 0 in the rows that are not `wanted` or not read. An unknown id time is 0."""
    instants, is_naive = np.zeros(len(column), np.int64), np.zeros(len(column), bool)
    if pa.types.is_timestamp(column.type):
        instants = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64()).fill_null(0).to_numpy()
        is_naive[:] = column.type.tz is None
    elif (texts := as_text(column)) is not None:
        content, offsets = bytes_of(texts)
        rows = np.flatnonzero(matches(texts, _TWITTER))
        instants[rows] = _twitter(content[offsets[rows, None] + np.arange(30)].astype(np.int32))
        if len(rows) < len(texts):
            rows = np.flatnonzero(matches(texts, _ISO))
            signs = content.take(offsets[rows, None] + np.arange(26), mode="clip").astype(np.int32)
            ends = offsets[rows + 1]
            zone_length = np.where(content[ends - 1] == ord("Z"), 1, np.where(content[ends - 6] == ord("+"), 6, 0))
            instants[rows] = _iso(signs, ends - offsets[rows] - zone_length)
            is_naive[rows] = zone_length == 0
    # A day's margin leaves the ends of the range, where the zone decides, to the reference.
    instants = np.where(wanted & (instants >= EARLIEST + DAY) & (instants < LATEST - DAY), instants, 0)
    rows = np.flatnonzero(is_naive & (instants != 0))
    instants[rows] = clock.localise_all(instants[rows], id_times[rows])
    return instants


def _number(signs: np.ndarray, start: int, stop: int) -> np.ndarray:
    return (signs[:, start:stop] - ord("0")) @ 10 ** np.arange(stop - start - 1, -1, -1)


def _instants(year: np.ndarray, month: np.ndarray, day: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Both spellings have the clock at the same place. A day that its month lacks gives 0."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = ((months + step).astype("datetime64[D]").astype(np.int64) for step in (0, 1))
    seconds = (_number(signs, 11, 13) * 60 + _number(signs, 14, 16)) * 60 + _number(signs, 17, 19)
    return np.where((day >= 1) & (day <= following - first), (first + day - 1) * DAY + seconds * SECOND, 0)


def _twitter(signs: np.ndarray) -> np.ndarray:
    return _instants(_number(signs, 26, 30), _MONTH_OF_SUM[signs[:, 5] + signs[:, 6]], _number(signs, 8, 10), signs)


def _iso(signs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`lengths` are without the zone, and so tell how many decimals there are."""
    fraction = np.select([lengths == 23, lengths == 26], [_number(signs, 20, 23) * 1000, _number(signs, 20, 26)])
    return _instants(_number(signs, 0, 4), _number(signs, 5, 7), _number(signs, 8, 10), signs) + fraction
