"""Which posts to keep. Neither network filters by word or language, so it is done here."""

import unicodedata
from collections.abc import Sequence

import regex

from spark_hashtags.common.languages import identify, language_code
from spark_hashtags.common.text_rules import find_hashtags, normalise_hashtag
from spark_hashtags.live.collect.events import Event

# A letter of a script that puts spaces between words. A phrase may not begin or end between two of them.
_SPACED = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_EDGE = rf"(?:(?<!{_SPACED})|(?!{_SPACED}))"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class Selection:
    """A post is wanted if it is in one of the languages, and has one of the hashtags or phrases."""

    def __init__(
        self, hashtags: Sequence[str] = (), phrases: Sequence[str] = (), languages: Sequence[str] = ()
    ) -> None:
        self.is_everything = not (hashtags or phrases or languages)
        self._hashtags = frozenset(hashtags)
        self._languages = frozenset(languages)
        choices = "|".join(r"\s+".join(map(regex.escape, _folded(phrase).split())) for phrase in phrases)
        self._phrases = regex.compile(f"{_EDGE}(?:{choices}){_EDGE}", regex.V1) if phrases else None

    def wants(self, post: Event) -> bool:
        return self._is_on_topic(post) and self._is_in_language(post)

    def _is_on_topic(self, post: Event) -> bool:
        if not self._hashtags and not self._phrases:
            return True
        if not self._hashtags.isdisjoint(map(normalise_hashtag, (*post.hashtags, *find_hashtags(post.text)))):
            return True
        return bool(self._phrases and self._phrases.search(_folded(post.text)))

    def _is_in_language(self, post: Event) -> bool:
        if not self._languages:
            return True
        return not self._languages.isdisjoint([*map(language_code, post.languages)] or [identify(post.text)])
