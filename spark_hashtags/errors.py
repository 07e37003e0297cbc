"""The error that means "the user can fix this"."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake of the user's. The message names the cause and the remedy, and is shown without a traceback.

    >>> import spark_hashtags as sh
    >>> try:
    ...     sh.Ranker(seeed=1)
    ... except sh.UserError as error:
    ...     print(str(error).partition(" Valid")[0])
    There is no setting `seeed`. Did you mean seed?
    """


class TooLittleDataError(UserError):
    """The archive is too short or too small for a stage. It is the only reason for which `pipeline` leaves one out."""


class NotFittedError(UserError):
    """A model was asked for results before it was fitted or loaded.

    >>> import spark_hashtags as sh
    >>> sh.Ranker().recommend(["12"])
    Traceback (most recent call last):
    spark_hashtags.errors.NotFittedError: This Ranker has not been fitted. Call fit(data) first.
    """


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
