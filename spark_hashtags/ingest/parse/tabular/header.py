"""Finding a table's header, which may lie below a title or a band of headings."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from spark_hashtags.ingest.normalise.times import is_time
from spark_hashtags.ingest.parse.tabular.names import count_known
from spark_hashtags.ingest.records import NoTweetsError

HEADER_ROWS = 30
_LONGEST_NAME = 200
Check = Callable[[Sequence[str]], object]  # it refuses a header by `NoTweetsError`
T = TypeVar("T")


def first_accepted(
    candidates: Iterable[tuple[T, Sequence[str]]], check: Check, may_guess: bool = False
) -> tuple[T, Sequence[str]]:
    """The first (place, names) that passes the check. Otherwise the likeliest header's refusal is raised.

    With `may_guess` that header is returned instead, since the values below it may show what its columns are.
    """
    refusal, best = NoTweetsError("it is neither JSON nor a table with a header"), (0, 1)
    likeliest = None
    for place, names in candidates:
        try:
            check(names)
        except NoTweetsError as error:
            width = sum(map(bool, names))
            if width > 1 and (likelihood := (count_known(names), min(width, 3))) > best:
                refusal, best = error, likelihood
                likeliest = place, [name.strip() for name in names]
        else:
            return place, [name.strip() for name in names]
    if may_guess and likeliest and all(len(name) < _LONGEST_NAME and not is_time(name) for name in likeliest[1]):
        return likeliest
    raise refusal
