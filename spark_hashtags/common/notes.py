"""What a run has to tell its user, as data. Only a client puts it into words."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

Summary = list[str | list[list[str]]]  # lines, and tables whose first row is the header


class Note(BaseModel):
    """A caution about a result. A program goes by the `code`."""

    model_config = ConfigDict(frozen=True)

    code: str
    values: dict[str, Any] = {}

    def worded(self, wording: Mapping[str, str]) -> str:
        return wording[self.code].format(**self.values)


def note(code: str, **values: object) -> Note:
    return Note(code=code, values=values)


class Findings(BaseModel):
    """What a stage found, beside its rows. It is stored with the build, so a current stage need not run to say it.

    Only list fields may name hashtags or people, since `erase` empties those.
    """

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="null")

    wording: ClassVar[Mapping[str, str]] = {}  # a template for each code of the notes
    notes: tuple[Note, ...] = ()

    def lines(self) -> Summary:
        """The result for a terminal, without the warnings."""
        return []

    def warnings(self) -> list[str]:
        return [one.worded(self.wording) for one in self.notes]

    def describe(self) -> Summary:
        return [*self.lines(), *(f"Warning: {warning}" for warning in self.warnings())]
