"""The interface of a study: it is given an `Archive`, and returns `Metric`s."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta

from pyspark.sql import DataFrame

from spark_hashtags.data.dataset import Dataset
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.recommend.accuracy import WINDOW
from spark_hashtags.recommend.sources import Sources
from spark_hashtags.settings import Options, Settings, show_time

FEWEST_CASES = 5  # to resample them for an interval


@dataclass(frozen=True)
class Metric:
    """One measured number with its interval, as a row of the table `metrics`."""

    model: str
    metric: str
    value: float
    low: float | None = None
    high: float | None = None
    scope: str | None = None
    hashtag: str | None = None
    setting: Mapping[str, object] = field(default_factory=dict)
    cases: int | None = None  # that it rests on; None if it is itself a count

    def __post_init__(self) -> None:
        if self.cases is not None and self.cases < FEWEST_CASES:
            for end in ("low", "high"):
                object.__setattr__(self, end, None)

    def plain(self) -> "Metric":
        """With Python's numbers in place of NumPy's, and the settings as text."""
        low, high = (None if end is None or math.isnan(end) else float(end) for end in (self.low, self.high))
        setting = {name: str(value) for name, value in self.setting.items()}
        cases = None if self.cases is None else int(self.cases)
        return replace(self, value=float(self.value), low=low, high=high, setting=setting, cases=cases)

    def as_row(self, study: str) -> dict[str, object]:
        plain = self.plain()
        return asdict(plain) | {"study": study, "setting": list(plain.setting.items())}


@dataclass(frozen=True)
class Archive:
    """A study's data and settings. Models may see the posts before `as_of`; later ones are only ground truth."""

    sources: Sources
    as_of: datetime
    start: datetime  # of the first post
    end: datetime  # of the last post's hour
    options: Options
    progress: Callable[[str], None] = lambda _: None
    warn: Callable[[str], None] = lambda _: None

    @classmethod
    def of(cls, data: Dataset, as_of: datetime, options: Options, warn: Callable[[str], None]) -> "Archive":
        return cls(Sources(data, options), as_of, data.span.first, data.span.end, options, data.console.detail, warn)

    @property
    def posts(self) -> DataFrame:
        return self.sources.posts

    def require_future(self, study: str, span: timedelta, words: str, slack: timedelta = timedelta(0)) -> None:
        """Refuse a test window that has no posts before it, or ends more than `slack` after the data."""
        if self.start < self.as_of <= self.end + slack - span:
            return
        latest = self.end - span
        latest = latest.replace(hour=0) if span >= timedelta(weeks=1) else latest
        remedy = f"Use --until {show_time(latest)} or earlier." if latest > self.start else "It needs a longer archive."
        raise TooLittleDataError(
            f"The study {study} tests on the {words} from --until {show_time(self.as_of)}, "
            f"but the posts run from {show_time(self.start)} to {show_time(self.end)}. {remedy}"
        )


@dataclass(frozen=True)
class Study:
    """One experiment that `evaluate` can run."""

    name: str
    title: str  # of its printed table
    run: Callable[[Archive], list[Metric]]
    check: Callable[[Archive], None] = lambda _: None  # raises UserError; all checks come before any study's work
    headline: Callable[[Metric], bool] = lambda _: True  # the figures to print
    settings: tuple[type[Settings], ...] = ()  # those that it reads; each becomes flags of `evaluate`
    test_window: Callable[[Options], timedelta] = lambda _: WINDOW  # how far past its cutoff it reads the truth
    cases: str = "users"  # what its figures' `cases` count
    across: str | None = None  # a key of `setting` whose values are printed side by side
