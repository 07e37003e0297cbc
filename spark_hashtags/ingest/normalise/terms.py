"""What counts as a hashtag though it has no #: cashtags, and the phrases of --track."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from spark_hashtags.common.text_rules import find_cashtags, find_hashtags, normalise_hashtag
from spark_hashtags.ingest.normalise.arrays import patched

CASHTAG = "$"
# These scripts put no spaces between words, so a phrase in them may touch other letters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[\w--[{_UNSPACED}]]"
_NOT_PROSE = regex.compile(r"https?://\S+|@[\w.-]+")


@dataclass(frozen=True)
class Terms:
    """The phrases are in the stored form of a hashtag.

    >>> Terms(cashtags=True, phrases=("sea wall",)).find("The Sea  Wall lifts $FERY")
    ['$fery', 'sea wall']
    """

    cashtags: bool = False
    phrases: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.cashtags or bool(self.phrases)

    def find(self, text: str) -> list[str]:
        found = [tag.lower() for tag in find_cashtags(text)] if self.cashtags else []
        if self.phrases:
            folded = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").split())
            if present := [phrase for phrase in self.phrases if phrase in folded]:
                prose = _NOT_PROSE.sub("\n", folded)
                found += [phrase for phrase in present if self._patterns[phrase].search(prose)]
        return found

    def added_to(self, batch: pa.RecordBatch, before: Terms | None = None) -> pa.RecordBatch:
        """The posts with these terms among their hashtags, in place of those that were added `before`."""
        if not self and not before:
            return batch
        hashtags, texts = batch["hashtags"], batch["text"]
        has_phrases = self.phrases or (before and before.phrases)
        rows = np.arange(len(texts)) if has_phrases else np.flatnonzero(pc.match_substring(texts, CASHTAG))
        changed = []
        for tags, text in zip(hashtags.take(rows).to_pylist(), texts.take(rows).to_pylist(), strict=True):
            stale = set(before.find(text)) if before else set()
            stale -= set(map(normalise_hashtag, find_hashtags(text))) if stale else set()
            changed.append(list(dict.fromkeys([*(tag for tag in tags if tag not in stale), *self.find(text)])))
        column = patched(hashtags, rows, changed)
        return batch.set_column(batch.schema.get_field_index("hashtags"), batch.schema.field("hashtags"), column)

    @cached_property
    def _patterns(self) -> dict[str, regex.Pattern[str]]:
        def whole(phrase: str) -> str:
            before = f"(?<!{_WORD})" if regex.match(_WORD, phrase[0], regex.V1) else ""
            after = f"(?!{_WORD})" if regex.match(_WORD, phrase[-1], regex.V1) else ""
            return before + regex.escape(phrase) + after

        return {phrase: regex.compile(whole(phrase), regex.V1) for phrase in self.phrases}
