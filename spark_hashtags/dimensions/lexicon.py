"""Load the word lists: open ones from the vaderSentiment and empath packages, or the user's own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path
from typing import Any

from spark_hashtags.common.languages import ENGLISH, identify
from spark_hashtags.dimensions.lexicon_files import CATEGORIES, Notes, read_liwc, read_norms
from spark_hashtags.dimensions.settings import split_language
from spark_hashtags.errors import UserError

MAX_VALENCE = 4  # VADER's scale, to which other ratings are stretched
_FEWEST_WORDS, _SAMPLED_WORDS = 100, 2_000  # to tell a list's language
_EMPATH_CATEGORIES = {
    "negative": ("negative_emotion",),
    "anxiety": ("nervousness",),
    "sadness": ("sadness",),
    "power": ("power",),
    "social": ("friends", "family", "communication"),
}
_CERTAINTY = (  # Empath has no such category
    *("absolutely", "always", "certain", "certainly", "clearly", "completely", "definitely", "inevitable", "must"),
    *("never", "obvious", "obviously", "sure", "surely", "totally", "undeniable", "undoubtedly", "unquestionably"),
)
_DOMINANT, _SUBMISSIVE = ("dominant_personality", "strength"), ("weakness", "timidity")


@dataclass(frozen=True)
class Lexicon:
    """Ratings and categories by lower-case word. In `categories`, a key that ends in `*` is a prefix."""

    valence: dict[str, float]  # -4 to 4
    dominance: dict[str, float]  # 0 to 1
    categories: dict[str, frozenset[str]]
    measured: frozenset[str] = frozenset(CATEGORIES)  # the categories that the lists have
    notes: tuple[str, ...] = ()  # what the user should know about their files

    def content(self) -> object:
        """Return everything that decides a score, in a fixed order."""
        categories = sorted((word, sorted(names)) for word, names in self.categories.items())
        return sorted(self.valence.items()), sorted(self.dominance.items()), categories


Lexicons = Mapping[str, Lexicon]  # by language


def load_lexicons(liwc: Sequence[str] = (), norms: Sequence[str] = ()) -> Lexicons:
    """The open English lists, with the parts replaced or added for which the user gave files, as [LANGUAGE=]FILE."""
    english = open_lexicon()
    symbols = {sign: value for sign, value in english.valence.items() if not sign[0].isalnum()}
    lexicons, empty = {ENGLISH: english}, Lexicon({}, {}, {}, frozenset())
    for language, categories, notes in _by_language(liwc, "--liwc", read_liwc):
        base, measured = lexicons.get(language, empty), frozenset[str]().union(*categories.values())
        lexicons[language] = replace(base, categories=categories, measured=measured, notes=base.notes + notes)
    for language, (valence, dominance), notes in _by_language(norms, "--norms", _read_ratings):
        base, words = lexicons.get(language, empty), {w: MAX_VALENCE * (2 * value - 1) for w, value in valence.items()}
        lexicons[language] = replace(
            base,
            valence=symbols | words if words else base.valence,
            dominance=dominance or base.dominance,
            notes=base.notes + notes,
        )
    return lexicons


def _read_ratings(path: str) -> tuple[list[dict[str, float]], Notes]:
    valence, dominance, notes = read_norms(path)
    return [valence, dominance], notes


def _by_language(
    files: Sequence[str], flag: str, read: Callable[[str], tuple[Any, Notes]]
) -> list[tuple[str, Any, Notes]]:
    """Each file's language, content and notes. A file that is given without a language shows it by its words."""
    found: dict[str, tuple[str, Any, Notes]] = {}
    for language, path in map(split_language, files):
        content, notes = read(path)
        if language is None:
            words = [word.rstrip("*") for word in (chain(*content) if isinstance(content, list) else content)]
            sample = " ".join(words[:: len(words) // _SAMPLED_WORDS + 1])
            language = (identify(sample) if len(words) >= _FEWEST_WORDS else None) or ENGLISH
            notes += (f"{path} scores the posts in `{language}`. To name another language, give {flag} LANGUAGE=FILE.",)
        if language in found:
            raise UserError(f"{flag} has two files for the language `{language}`. Give one for each, as LANGUAGE=FILE.")
        found[language] = language, content, notes
    return list(found.values())


def _rows(package: str, name: str) -> list[list[str]]:
    """Read a package's tab-separated data file without importing the package."""
    text = Path(str(distribution(package).locate_file(f"{package}/{name}"))).read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines() if line]


@cache
def open_lexicon() -> Lexicon:
    rated = _rows("vaderSentiment", "vader_lexicon.txt")
    # Where two entries differ only in case, the one already in lower case wins.
    valence = {row[0].lower(): float(row[1]) for row in rated} | {r[0]: float(r[1]) for r in rated if r[0].islower()}
    for emoji, name in _rows("vaderSentiment", "emoji_utf8_lexicon.txt"):
        words = [word for word in name.lower().split() if not (word == "heart" and "broken" in name)]
        if len(emoji) == 1 and (value := sum(valence.get(word, 0.0) for word in words)):
            valence[emoji] = value

    empath = {name: {word.lower() for word in words if word} for name, *words in _rows("empath", "data/categories.tsv")}

    def words_of(names: tuple[str, ...]) -> set[str]:
        return set[str]().union(*(empath[name] for name in names))

    members = {category: words_of(names) for category, names in _EMPATH_CATEGORIES.items()}
    members["power"] |= set(_CERTAINTY)
    categories = {
        word: frozenset(category for category, words in members.items() if word in words)
        for word in set[str]().union(*members.values())
    }
    dominant, submissive = words_of(_DOMINANT), words_of(_SUBMISSIVE)
    return Lexicon(valence, {word: float(word in dominant) for word in dominant ^ submissive}, categories)
