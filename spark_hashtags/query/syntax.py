"""A query as a sqlglot tree, and back. Every function stays a plain call, so that sqlglot changes no meaning."""

import logging
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.generators.spark import SparkGenerator
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokens import Token, TokenType

from spark_hashtags.query.statement import literal_value

Node = Any  # a sqlglot expression, whose children have no static types
_DIALECT = Spark()
_KEYWORD_CALLS = ("CAST", "TRY_CAST", "EXTRACT")
logging.getLogger("sqlglot").addHandler(logging.NullHandler())  # its warnings are not for the user


class _Parser(SparkParser):
    FUNCTIONS: ClassVar = {}
    FUNCTION_PARSERS: ClassVar = {name: SparkParser.FUNCTION_PARSERS[name] for name in _KEYWORD_CALLS}
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {name: SparkParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("CASE", "IF")}


class _Generator(SparkGenerator):
    def literal_sql(self, expression: exp.Literal) -> str:
        """Only these two escapes, since sqlglot knows some that Spark does not."""
        if not expression.is_string:
            return expression.name
        return "'" + expression.name.replace("\\", "\\\\").replace("'", "\\'") + "'"


def parse(text: str) -> Node | None:
    """The tree of a query. None for a command, and for what sqlglot cannot read."""
    try:
        tree = _Parser(dialect=_DIALECT).parse(_with_spark_literals(_DIALECT.tokenize(text), text), text)[0]
    except (SqlglotError, RecursionError):
        return None
    reads = isinstance(tree, exp.Query | exp.Values) and not tree.find(exp.DML, exp.DDL, exp.Into, exp.Command)
    return tree if reads else None


def sql(node: Node) -> str:
    return _Generator(dialect=_DIALECT, comments=False, unsupported_level=ErrorLevel.IGNORE).generate(node)


def verbatim(text: str) -> Node:
    return exp.Var(this=text)


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def extras(node: Node, *expected: str) -> list[str]:
    """The parts that the node has besides the expected ones."""
    return [part for part, value in node.args.items() if value and part not in expected]


def _with_spark_literals(tokens: list[Token], text: str) -> list[Token]:
    """sqlglot reads `'a''b'` as two literals, and some escapes not as Spark does."""
    merged: list[Token] = []
    for token in tokens:
        if token.token_type == TokenType.STRING and text[token.start] in "'\"":
            last = merged[-1] if merged else None
            if last and last.token_type == TokenType.STRING and text[last.end : token.start + 1] in ("''", '""'):
                merged.pop()
                token.start = last.start
            token.text = literal_value(text[token.start : token.end + 1])
        merged.append(token)
    return merged
