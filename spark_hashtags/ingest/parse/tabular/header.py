"""Finding a table's header, which may lie below a title or a band of headings."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from spark_hashtags.ingest.parse.tabular.names import count_known
from spark_hashtags.ingest.records import NoTweetsError

HEADER_ROWS = 30
Check = Callable[[Sequence[str]], object]  # it refuses a header by `NoTweetsError`
T = TypeVar("T")


def first_accepted(candidates: Iterable[tuple[T, Sequence[str]]], check: Check) -> tuple[T, Sequence[str]]:
    """The first (place, names) that passes the check. Otherwise the likeliest header's refusal is raised."""
    refusal, best = NoTweetsError("it is neither JSON nor a table with a header"), (0, 1)
    for place, names in candidates:
        try:
            check(names)
        except NoTweetsError as error:
            width = sum(map(bool, names))
            if width > 1 and (likelihood := (count_known(names), min(width, 3))) > best:
                refusal, best = error, likelihood
        else:
            return place, [name.strip() for name in names]
    raise refusal
