"""Hashtags for a draft, from the model that the job `suggest` has stored."""

import threading

from pydantic import Field

from spark_hashtags.errors import UserError
from spark_hashtags.report.values import Record
from spark_hashtags.serve.filters import Parameters
from spark_hashtags.serve.snapshot import Snapshot
from spark_hashtags.suggest.model import Suggester
from spark_hashtags.suggest.tables import SUGGEST_HABITS, SUGGEST_INDEX, SUGGEST_MODELS


class Draft(Parameters):
    text: str = Field(description="the draft, of up to 2,000 characters")
    user: str | None = Field(None, description="its author's id or handle")
    n: int = Field(10, ge=1, le=100, description="hashtags to give")


class Drafts:
    """The model is loaded again only when its own tables change, as they do when a post in them is deleted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._versions: list[int | None] = []
        self._model: Suggester | None = None

    def model(self, snapshot: Snapshot) -> Suggester:
        reader = snapshot.reader
        versions = [reader.versions.get(table.name) for table in (SUGGEST_MODELS, SUGGEST_INDEX, SUGGEST_HABITS)]
        with self._lock:
            if self._model is None or versions != self._versions:
                self._model = None
                self._model, self._versions = Suggester.stored(reader), versions
            return self._model

    def suggest(self, snapshot: Snapshot, draft: Draft) -> Record:
        model = self.model(snapshot)
        if draft.user and not model.author(draft.user.removeprefix("@")):
            raise UserError("No user has that id or handle. Leave it out to get the hashtags that suit anyone.")
        rows = model.suggest(draft.text, draft.user, draft.n).to_dict("records")
        return {"as_of": model.as_of, "total": len(rows), "suggestions": rows}
