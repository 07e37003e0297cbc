"""The text of one statement: its tokens, its parameters, and whether it only reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from spark_hashtags.errors import UserError

ONLY_READS = "`sql` only reads. Give it a SELECT, SHOW, DESCRIBE or EXPLAIN statement."
_QUERY_STARTS = {"select", "with", "from", "values", "table", "map", "reduce", "("}
_INSPECTIONS = {"show", "desc", "describe", "explain"}
_WRITES = {"insert into", "insert overwrite", "merge into", "merge with", "delete from"}
_TOKEN = re.compile(
    r"""--(?:\\\n|[^\r\n])*|/\*|[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|`(?:[^`]|``)*`"""
    r"|::|\w+|\S",
    re.S,
)
_ESCAPE = r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)"
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


@dataclass(frozen=True)
class Statement:
    text: str  # without a leading comment or a closing semicolon
    tokens: tuple[str, ...]  # in lower case

    @property
    def inspects(self) -> bool:
        """Whether it is a SHOW, DESCRIBE or EXPLAIN."""
        return self.tokens[0] in _INSPECTIONS

    @property
    def words(self) -> set[str]:
        """Every word, even in a literal, since IDENTIFIER('posts') names a table too."""
        return set(re.findall(r"\w+", self.text.lower()))


def read_statement(query: str) -> Statement:
    """Refuses what is plainly a write, which would bypass the writer's hold and the record of runs."""
    found = list(_tokens(query))
    while found and found[-1][0] == ";":
        found.pop()
    tokens = tuple(token[0].lower() for token in found)
    if not tokens:
        raise UserError("The query is empty. Give one, such as SHOW TABLES.")
    if tokens[0] not in _QUERY_STARTS | _INSPECTIONS:
        raise UserError(f"{ONLY_READS} This one starts with `{found[0][0]}`.")
    if ";" in tokens:
        raise UserError("`sql` only reads, one statement at a time. Remove what follows the first semicolon.")
    if tokens[0] in ("with", "from") and _WRITES & {" ".join(pair) for pair in pairwise(tokens)}:
        raise UserError(ONLY_READS)
    return Statement(query[found[0].start() : found[-1].end()], tokens)


def has_parameter(query: str, name: str) -> bool:
    return (":", name) in pairwise(token[0] for token in _tokens(query))


def literal_value(literal: str) -> str:
    """The text that Spark reads from a literal in quotes."""
    quote = literal[0]

    def unescape(match: re.Match[str]) -> str:
        if not (code := match[1]):
            return quote
        if len(code) == 1:
            return _ESCAPED.get(code, code)
        return chr(min(int(code[1:], 16), 0x10FFFF) if code[0] in "uU" else int(code, 8))

    text = re.sub(f"{_ESCAPE}|{quote * 2}", unescape, literal[1:-1], flags=re.S)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins escaped surrogate pairs


def _tokens(query: str) -> Iterator[re.Match[str]]:
    position = 0
    while token := _TOKEN.search(query, position):
        position = token.end()
        if token[0] == "/*":
            position = _comment_end(query, position)
        elif not token[0].startswith("--"):
            yield token


def _comment_end(query: str, position: int) -> int:
    """Spark's comments nest."""
    depth = 1
    for mark in re.finditer(r"/\*|\*/", query[position:]):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return position + mark.end()
    raise UserError("The query failed: [UNCLOSED_BRACKETED_COMMENT] A comment has no end. Close it with */.")
