"""Times in the spellings that exports use, as microseconds since 1970 in UTC."""

# A wall-clock time stays naive until its zone is settled.
# ruff: noqa: DTZ001, DTZ007

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from tzlocal.windows_tz import win_tz

from spark_hashtags.ingest.records import BadRecordError, UnreadableError, shown

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
MONTH = 30 * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST, LATEST = 3652 * DAY, 47_482 * DAY  # 1980 and 2100
_HOURS = {f"{hour:02}:": hour * HOUR for hour in range(24)}
_WITHIN_HOUR = {f"{m:02}:{s:02}": m * MINUTE + s * SECOND for m in range(60) for s in range(60)}

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {n[:k]: i for i, n in enumerate(_MONTH_NAMES.split(), 1) for k in (3, 4, None)}
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\bat\b|\bof\b")
_CLOCK = re.compile(
    r"t?(?<![\d:+])(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<f>\d+))?)?"
    r"(?:\s*(?P<half>[ap])\.?m\b\.?)?"
    r"(?:\s*(?P<zone>(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?\b|[a-z]{1,5}\b))?(?:\s*(?:\(.*\)|utc))?"
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d)?", re.ASCII)

# Hours east of UTC. A name with several meanings is never guessed.
_ZONE_NAMES: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), (0,)),
    **{"EST": (-5,), "EDT": (-4,), "CDT": (-5,), "MST": (-7,), "MDT": (-6,)},
    **{"PST": (-8,), "PDT": (-7,), "AKST": (-9,), "AKDT": (-8,), "HST": (-10,), "ADT": (-3,)},
    **{"WEST": (1,), "CET": (1,), "CEST": (2,), "EET": (2,), "EEST": (3,), "MSK": (3,)},
    **{"WAT": (1,), "CAT": (2,), "SAST": (2,), "EAT": (3,), "PKT": (5,), "WIB": (7,)},
    **{"HKT": (8,), "SGT": (8,), "AWST": (8,), "JST": (9,), "KST": (9,), "BRT": (-3,)},
    **{"AEST": (10,), "AEDT": (11,), "NZST": (12,), "NZDT": (13,)},
    **{"CST": (-6, 8), "IST": (5.5, 1, 2), "BST": (1, 6), "AST": (-4, 3)},
}


# Windows' names, which twint prints. In summer it writes Daylight or Summer for Standard.
_WINDOWS_ZONES = {name.upper(): zone for name, zone in win_tz.items() if "Standard Time" in name}
_WINDOWS_ZONES |= {
    name.replace("STANDARD", word): zone for name, zone in _WINDOWS_ZONES.items() for word in ("DAYLIGHT", "SUMMER")
}
_WINDOWS_ZONES["COORDINATED UNIVERSAL TIME"] = "UTC"
_LONG_ZONE = re.compile(r"(.*\d:\d\d) +([^\W\d][^\d:]* [^\d:]{4,})")


class UndecidedDateError(Exception):
    """A date such as 03/04/2021, met before anything has told day from month."""


def twitter_time(text: str) -> int | None:
    """The fast path, for `Wed Apr 27 17:41:47 +0000 2022`; None for anything else."""
    hour, within = _twitter_hour(text[:14] + text[19:]), _WITHIN_HOUR.get(text[14:19])
    return None if hour is None or within is None else hour + within


@lru_cache(maxsize=1 << 17)
def _twitter_hour(text: str) -> int | None:
    day, hour = _twitter_day(text[3:11] + text[14:]), _HOURS.get(text[11:14])
    return None if day is None or hour is None else day + hour


@lru_cache(maxsize=1 << 13)
def _twitter_day(text: str) -> int | None:
    try:
        day = _microseconds(datetime.strptime(text, " %b %d  +0000 %Y").replace(tzinfo=UTC))
    except ValueError:
        return None
    return day if EARLIEST <= day < LATEST else None


def has_clock(text: str) -> bool:
    return bool(_CLOCK.search(text[:100].lower()))


def is_zone(text: str) -> bool:
    return text.upper() in _ZONE_NAMES or text.upper() in _WINDOWS_ZONES or bool(_OFFSET.fullmatch(text.upper()))


class Clock:
    """Reads one file's times, remembering what it has learnt and what it had to assume."""

    def __init__(self, zone: str | None, date_order: str | None, note: Callable[[str], None]):
        self._zone_name = zone or "UTC"
        self._zone = ZoneInfo(self._zone_name)
        self._note = note
        self.day_first = None if date_order is None else date_order == "day-first"
        self.used_zone = self.used_date_order = False
        self._compared = 0
        self._drifts: dict[int, int] = {}  # quarter hours from the id's time -> posts

    def read(self, value: object, id_time: int | None = None, zone: str | None = None) -> int:
        """`id_time`, the time in the post's id, settles what the spelling leaves open."""
        try:
            moment = self._parse(value, id_time)
            instant = moment if isinstance(moment, int) else self._localise(moment[0], moment[1] or zone, id_time)
        except (ValueError, OverflowError):
            raise BadRecordError(f"{shown(value)} is not a date and time") from None
        if not EARLIEST <= instant < LATEST:
            raise BadRecordError(f"the time {shown(value)} is outside the years 1980 to 2099")
        return instant

    def localise_all(self, walls: np.ndarray, id_times: np.ndarray) -> np.ndarray:
        """The instants of times without a zone; 0 for those near a change of the clocks. An unknown id time is 0."""
        days, day = np.unique(walls // DAY, return_inverse=True)
        before, after = (np.array([self._offset(one + step) for one in days.tolist()], np.int64) for step in (-1, 2))
        instants = np.where((before == after)[day], walls - before[day], 0)
        self.used_zone |= bool(instants.any())
        compared = (instants != 0) & (id_times != 0)
        self._compared += int(compared.sum())
        drifts = np.round((instants - id_times) / (15 * MINUTE)).astype(np.int64)
        for drift in drifts[compared & (drifts != 0) & (abs(drifts) <= 96) & (walls % DAY >= MINUTE)].tolist():
            self._drifts[drift] = self._drifts.get(drift, 0) + 1
        return instants

    def _offset(self, day: int) -> int:
        return (self._zone.utcoffset(datetime(1970, 1, 1) + timedelta(days=day)) or timedelta()) // timedelta(
            microseconds=1
        )

    def finish(self) -> None:
        """Report the assumed zone, and any steady disagreement with the times in the ids."""
        if self.used_zone:
            self._note(f"times without a zone were read as {self._zone_name} (--timezone)")
        drifted, half_a_day = sum(self._drifts.values()), self._drifts.get(-12 * 4, 0)
        twelve_hour_clock = half_a_day == drifted < self._compared
        if self._compared >= 3 and 2 * drifted > self._compared and not twelve_hour_clock:
            hours = max(self._drifts, key=self._drifts.__getitem__) / 4
            self._note(
                f"the tweet ids show that the times as read are {abs(hours):g} h too "
                f"{'late' if hours > 0 else 'early'}; run again with the right --timezone"
            )
        elif half_a_day:
            self._note(
                f"the tweet ids show that {half_a_day:,} of the times are 12 h too early, as a 12-hour clock "
                "without PM makes them; export it again, or remove its column of times so that the ids give them"
            )

    def _parse(self, value: object, id_time: int | None) -> int | tuple[datetime, str | None]:
        """An instant, or a wall-clock time with the name of its zone, if it has one."""
        if isinstance(value, datetime):
            return _microseconds(value) if value.tzinfo else (value, None)
        if isinstance(value, bool) or not isinstance(value, (str, int, float, date)):
            raise ValueError
        text = str(value).strip().strip('"')
        if len(text) == 30 and (instant := twitter_time(text)):
            return instant
        if len(text) > 100:
            raise ValueError
        if _NUMBER.fullmatch(text):
            return self._from_number(text)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            if (named := _LONG_ZONE.fullmatch(text)) and named[2].upper() in _WINDOWS_ZONES:
                return self._from_words(named[1].lower(), id_time)[0], named[2]
            return self._from_words(text.lower().replace("\u2212", "-"), id_time)
        if len(text) <= 10:
            self._note("dates without a time of day were read as midnight")
        return _microseconds(moment) if moment.tzinfo else (moment, None)

    def _from_number(self, text: str) -> int | tuple[datetime, None]:
        if text.isdigit() and len(text) in (8, 14):
            return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S"), None
        mantissa, exponent, _ = text.lower().partition("e")
        if exponent and len(mantissa) < 11:
            raise BadRecordError(f"the time {shown(text)} has been rounded")
        number = int(text) if text.isdigit() else float(text.replace(",", "."))
        if 29_000 < number < 74_000:
            self._note("times were read as spreadsheet day numbers, counted from 1900")
            return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400)), None
        # Within the accepted years, seconds to nanoseconds do not overlap.
        for per_second in (1, 10**3, 10**6, 10**9):
            if EARLIEST <= (instant := number * SECOND // per_second) < LATEST:
                return int(instant)
        raise ValueError

    def _from_words(self, text: str, id_time: int | None) -> tuple[datetime, str | None]:
        clock = _CLOCK.search(text)
        if clock is None:
            day = self._day(text, id_time)
            self._note("dates without a time of day were read as midnight")
            return day, None
        zone, rest = clock["zone"], f"{text[: clock.start()]} {text[clock.end() :]}"
        if zone in _MONTHS or _WEEKDAY.match(zone or ""):
            zone, rest = None, f"{text[: clock.start()]} {text[clock.start('zone') :]}"
        hour = int(clock["h"])
        if clock["half"]:
            hour = hour % 12 + 12 * (clock["half"] == "p")
        fraction = int((clock["f"] or "")[:6].ljust(6, "0"))
        day = self._day(rest, id_time)
        return day.replace(hour=hour, minute=int(clock["m"]), second=int(clock["s"] or 0), microsecond=fraction), zone

    def _day(self, text: str, id_time: int | None) -> datetime:
        parts = re.findall(r"[^\W\d]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
        parts = [p for p in parts if not _WEEKDAY.fullmatch(p) and p not in "年月日"]
        first, second, third = parts
        if len(first) == 4 and first.isdigit():
            return datetime(int(first), _MONTHS.get(second) or int(second), int(third))
        if len(third) not in (2, 4):
            raise ValueError
        year = int(third) + 2000 * (len(third) == 2)
        if first in _MONTHS:
            return datetime(year, _MONTHS[first], int(second))
        if second in _MONTHS:
            return datetime(year, _MONTHS[second], int(first))
        a, b = int(first), int(second)
        self.used_date_order |= a != b
        if self.day_first is None and a != b:
            self.day_first = _is_day_first(year, a, b, "." in text, id_time)
            order = "day" if self.day_first else "month"
            self._note(f"dates were read with the {order} first (--date-order)")
        return datetime(year, b, a) if self.day_first else datetime(year, a, b)

    def _localise(self, wall: datetime, name: str | None, id_time: int | None) -> int:
        zones = self._named_zones(name.upper(), wall, id_time) if name else [self._zone]
        self.used_zone |= not name
        if id_time is None:
            return _microseconds(wall.replace(tzinfo=zones[0]))
        # The id picks the zone's meaning, and the side of the hour that autumn repeats.
        instants = (_microseconds(wall.replace(tzinfo=z, fold=f)) for z in zones for f in (0, 1))
        instant = min(instants, key=lambda option: abs(option - id_time))
        drift = round((instant - id_time) / (15 * MINUTE))
        self._compared += 1
        if 0 < abs(drift) <= 96 and (wall.hour or wall.minute):
            self._drifts[drift] = self._drifts.get(drift, 0) + 1
        return instant

    def _named_zones(self, name: str, wall: datetime, id_time: int | None) -> list[tzinfo]:
        if match := _OFFSET.fullmatch(name):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return [timezone(-offset if match[1] == "-" else offset)]
        if name in _WINDOWS_ZONES:
            return [ZoneInfo(_WINDOWS_ZONES[name])]
        for fold in (0, 1):
            local = wall.replace(tzinfo=self._zone, fold=fold)
            if local.tzname() == name:
                return [timezone(local.utcoffset() or timedelta())]
        meanings = _ZONE_NAMES.get(name, ())
        if len(meanings) == 1 or (meanings and id_time):
            return [timezone(timedelta(hours=hours)) for hours in meanings]
        remedy = "name the zone that uses it with --timezone, such as America/Chicago"
        if meanings:
            raise UnreadableError(f"the zone {name} has several meanings; {remedy}")
        raise BadRecordError(f"the zone {name} is unknown; {remedy}")


def instant_or_none(value: object, date_order: str = "day-first") -> int | None:
    """A time that a platform wrote, and that a record can do without."""
    try:
        return Clock(None, date_order, lambda _: None).read(value) if value else None
    except (BadRecordError, UnreadableError):
        return None


def opening_time(value: object) -> int | None:
    """When an account was opened. A date that could be read two ways is unknown, since a post can do without it."""
    return _unambiguous_time(str(value)) if value else None


@lru_cache(maxsize=1 << 16)
def _unambiguous_time(text: str) -> int | None:
    found = twitter_time(text) or instant_or_none(text)
    return found if text[:1].isalpha() or found == instant_or_none(text, "month-first") else None


def is_time(text: str) -> bool:
    return len(text) <= 100 and any(instant_or_none(text, order) for order in ("day-first", "month-first"))


def _is_day_first(year: int, a: int, b: int, dotted: bool, id_time: int | None) -> bool:
    if max(a, b) > 12 or not min(a, b):
        datetime(year, min(a, b), max(a, b))  # an impossible date is no evidence
        return a > b
    if id_time is not None:
        for day_first, day in ((True, (year, b, a)), (False, (year, a, b))):
            if abs(_microseconds(datetime(*day, tzinfo=UTC)) - id_time) < 2 * DAY:
                return day_first
    if dotted:  # no locale writes month.day.year
        return True
    raise UndecidedDateError


def _microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)
