"""Load the word lists: open ones from the vaderSentiment and empath packages, or the user's own."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from spark_hashtags.dimensions.lexicon_files import CATEGORIES, read_liwc, read_norms

MAX_VALENCE = 4  # VADER's scale, to which other ratings are stretched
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


def load_lexicon(liwc: str | None = None, norms: str | None = None) -> Lexicon:
    """Load the open lists, and replace the parts for which the user gave a LIWC dictionary or word norms."""
    lexicon = _open_lexicon()
    if liwc:
        categories, notes = read_liwc(liwc)
        measured = frozenset[str]().union(*categories.values())
        lexicon = replace(lexicon, categories=categories, measured=measured, notes=notes)
    if norms:
        valence, dominance, notes = read_norms(norms)
        symbols = {sign: value for sign, value in lexicon.valence.items() if not sign[0].isalnum()}
        words = {word: MAX_VALENCE * (2 * value - 1) for word, value in valence.items()}
        lexicon = replace(
            lexicon,
            valence=symbols | words if words else lexicon.valence,
            dominance=dominance or lexicon.dominance,
            notes=lexicon.notes + notes,
        )
    return lexicon


def _rows(package: str, name: str) -> list[list[str]]:
    """Read a package's tab-separated data file without importing the package."""
    text = Path(str(distribution(package).locate_file(f"{package}/{name}"))).read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines() if line]


@cache
def _open_lexicon() -> Lexicon:
    rated = _rows("vaderSentiment", "vader_lexicon.txt")
    # Where two entries differ only in case, the one already in lower case wins.
    valence = {row[0].lower(): float(row[1]) for row in rated} | {r[0]: float(r[1]) for r in rated if r[0].islower()}
    for emoji, name in _rows("vaderSentiment", "emoji_utf8_lexicon.txt"):
        if len(emoji) == 1 and (value := sum(valence.get(word, 0.0) for word in name.lower().split())):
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
