"""Read the word lists that users bring: LIWC dictionaries, and tables of word norms."""

import csv
import re
import statistics
import unicodedata
from collections.abc import Iterable

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.stores import failure, open_file

CATEGORIES = ("negative", "anxiety", "sadness", "power", "social")
MAX_BYTES = 64 * 2**20
_LIWC_NAMES = {  # as the editions from 2001 to 2022 spell them
    **dict.fromkeys(("negemo", "emo_neg"), "negative"),
    **dict.fromkeys(("anx", "emo_anx"), "anxiety"),
    **dict.fromkeys(("sad", "emo_sad"), "sadness"),
    **dict.fromkeys(("power", "certain", "certitude"), "power"),
    "social": "social",
}
_HEADERS = {  # in lower case, letters only
    "word": ("word", "words", "term", "description"),
    "valence": ("valence", "valencemean", "valmn", "valmean", "vmeansum"),
    "dominance": ("dominance", "dominancemean", "dommn", "dommean", "dmeansum"),
}
_SCALES = ((0, 1), (-1, 1), (1, 9))  # NRC-VAD 1; NRC-VAD 2; ANEW and Warriner
_SEPARATORS = "\t;,| "
_BLANK = ("", "na", "n/a", "nan", "null", ".", "-")

Notes = tuple[str, ...]


def _lines(path: str, flag: str) -> list[tuple[int, str]]:
    """Return the lines that hold anything, with their numbers."""
    try:
        with open_file(path) as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a word list. Check {flag}.")
        lines = content.decode("utf-8-sig").splitlines()
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {failure(path, error)}. Run `dimensions` with the right {flag}, or {flag} none."
        ) from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, or check {flag}.") from None
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip(_SEPARATORS + '"\xa0')]


def _spelling(word: str) -> str:
    return unicodedata.normalize("NFC", word).strip().lower().replace("’", "'")


def _phrase_note(path: str, entries: Iterable[str]) -> Notes:
    phrases = sum(" " in entry for entry in entries)
    return (f"{path}: only single words are matched, so {phrases:,} phrases are not used.",) if phrases else ()


def read_liwc(path: str) -> tuple[dict[str, frozenset[str]], Notes]:
    """Read each entry's categories. An entry in none of ours stays, since it overrides a shorter stem."""
    lines = _lines(path, "--liwc")
    marks = [index for index, (_, line) in enumerate(lines) if line.strip(_SEPARATORS + '"\xa0') == "%"]
    if len(marks) < 2:
        raise UserError(
            f"{path} is not a LIWC .dic file, which lists its categories between two % lines. Check --liwc."
        )
    ours: dict[int, str | None] = {}
    for _, line in lines[marks[0] + 1 : marks[1]]:
        if match := re.match(r"\W*(\d{1,9})\W+(\w+)", line):
            ours[int(match[1])] = _LIWC_NAMES.get(match[2].lower())

    entries: dict[str, frozenset[str]] = {}
    for number, line in lines[marks[1] + 1 :]:
        # LIWC 2007 writes `<of>131/125` and `(02 134)125/464` for "in this context, else"; the else is kept.
        plain = re.sub(r"(?:<[^<>]{1,50}>|\([\d ]{1,50}\))\d+/?", " ", line).replace('"', " ")
        cells = re.findall(r"[^\s,;|]+|[,;|]", plain)
        codes = []
        while len(cells) > 1 and (re.fullmatch(r"\d{1,9}", cells[-1]) or cells[-1] in _SEPARATORS):
            if (cell := cells.pop()).isdigit():
                codes.append(int(cell))
        if not codes and plain == line:
            raise UserError(f"Line {number} of {path} has no category numbers after its word. Correct or remove it.")
        word = _spelling(re.sub(r" ?([,;|]) ?", r"\1", " ".join(cells)))
        entries[word] = entries.get(word, frozenset()) | {name for code in codes if (name := ours.get(code))}

    found = set[str]().union(*entries.values())
    if not found:
        raise UserError(f"{path} has no word in a category named {', '.join(_LIWC_NAMES)}. Use LIWC's names.")
    notes = tuple(f"{path} has no {name} words, so {name}_rate is null." for name in CATEGORIES if name not in found)
    return entries, notes + _phrase_note(path, entries)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def _number(cell: str) -> float | None:
    plain = cell.replace(",", ".").replace("−", "-")
    return float(plain) if re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", plain) else None


def _is_nrc_row(cells: list[str]) -> bool:
    return len(cells) == 4 and all(value is not None and 0 <= value <= 1 for value in map(_number, cells[1:]))


def _layout(path: str, lines: list[tuple[int, str]]) -> tuple[int, int, str, dict[str, int]]:
    """Find the line that sets the width, the first row, the separator, and the position of each wanted column."""
    for index, (_, line) in enumerate(lines[:50]):
        for separator in _SEPARATORS:
            cells = _cells(line, separator)
            names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
            columns = {key: names.index(name) for key, known in _HEADERS.items() for name in known if name in names}
            following = _cells(lines[index + 1][1], separator) if index + 1 < len(lines) else []
            if "word" in columns and len(columns) > 1 and any(_number(cell) is not None for cell in following):
                return index, index + 1, separator, columns
            # NRC-VAD 1 has no header. A line of as many cells above would be a header that we do not understand.
            if _is_nrc_row(cells) and all(len(_cells(above, separator)) < 4 for _, above in lines[:index]):
                return index, index, separator, {"word": 0, "valence": 1, "dominance": 3}
    raise UserError(
        f"{path} has no header that names a word column and a valence or dominance column, with ratings below it. "
        "Give --norms an ANEW, Warriner or NRC-VAD table, or name the columns word, valence and dominance."
    )


def read_norms(path: str) -> tuple[dict[str, float], dict[str, float], Notes]:
    """Read valence and dominance by word, scaled from 0 to 1. A word that is listed twice gets its mean."""
    lines = _lines(path, "--norms")
    first, start, separator, columns = _layout(path, lines)
    header = _cells(lines[first][1], separator)
    ratings: dict[str, dict[str, list[float]]] = {"valence": {}, "dominance": {}}
    for number, line in lines[start:]:
        cells = _cells(line, separator)
        if first < start and cells == header:
            continue
        if len(cells) <= max(columns.values()) or any(cells[len(header) :]):
            raise UserError(f"Line {number} of {path} has {len(cells)} cells, not {len(header)}. Correct or remove it.")
        for name in ratings.keys() & columns.keys():
            cell = cells[columns[name]]
            if (value := _number(cell)) is not None:
                ratings[name].setdefault(_spelling(cells[columns["word"]]), []).append(value)
            elif cell.lower() not in _BLANK:
                raise UserError(f"Line {number} of {path} has {cell[:40]!r} as its {name}. Write a number there.")

    values = [value for words in ratings.values() for repeats in words.values() for value in repeats]
    if not values:
        raise UserError(f"{path} has no valence or dominance ratings. Check --norms.")
    least, most = min(values), max(values)
    low, high = next(((low, high) for low, high in _SCALES if low <= least and most <= high), (0, 0))
    if low == high:
        raise UserError(f"The ratings in {path} run from {least:g} to {most:g}. Rescale them to 1..9, 0..1 or -1..1.")
    valence, dominance = (
        {word: (statistics.fmean(repeats) - low) / (high - low) for word, repeats in words.items() if word}
        for words in ratings.values()
    )
    if not (valence or dominance):
        raise UserError(f"The word column of {path} is empty. Check --norms.")
    notes = [f"{path}: {len(valence | dominance):,} words, read as rated from {low} to {high}."]
    notes += [
        f"{path} has no {name} ratings, so only the open English list gives any."
        for name in ratings
        if not ratings[name]
    ]
    return valence, dominance, (*notes, *_phrase_note(path, valence | dominance))
