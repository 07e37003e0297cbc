"""The error that means "the user can fix this"."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake of the user's. The message names the cause and the remedy, and is shown without a traceback."""


class TooLittleDataError(UserError):
    """The archive is too short or too small for a stage. It is the only reason for which `pipeline` leaves one out."""


def suggest(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest known word, or nothing when none is near."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""


def user_error_within(error: BaseException) -> UserError | None:
    """The UserError behind an exception. One raised on an executor reaches the driver only as traceback text."""
    if isinstance(error, UserError):
        return error
    _, marker, rest = str(error).partition(f"{__name__}.{UserError.__name__}: ")
    return UserError(rest.split("\n\n")[0].split("\n\tat ")[0].strip()) if marker else None
