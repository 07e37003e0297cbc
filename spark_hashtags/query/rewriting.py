"""What the checks of operators and of calls share: casts, replacing a node, and naming an expression."""

from pyspark.sql import types as T
from sqlglot import exp

from spark_hashtags.query.functions import ATOMS, BIGINT, DECIMAL, DOUBLE, INTEGERS, NULL, NUMBERS
from spark_hashtags.query.scope import Value
from spark_hashtags.query.syntax import Node, sql, verbatim

EXACT = "DECIMAL(19, 0)"  # holds any BIGINT. Sail's integers wrap around in silence, but its casts fail


def common_type(values: list[Value]) -> T.DataType | None:
    """The type that both engines would give to all of the values, or None if they may differ."""
    types = {value.type for value in values} - {NULL}
    if len(types) == 1 and types <= set(ATOMS):
        return types.pop()
    if DOUBLE in types and types <= {*NUMBERS, DECIMAL}:
        return DOUBLE
    return BIGINT if types == set(INTEGERS) else None


def convert(nodes: list[Node], values: list[Value], kind: T.DataType) -> None:
    """Cast each node whose value has another type."""
    for node, value in zip(nodes, values, strict=True):
        if value.type != kind:
            rewrite(node, f"CAST({sql(node)} AS {kind.simpleString()})")


def hold(node: Node) -> Node:
    """Parentheses in the node's place, which stay there when the node is replaced."""
    holder = node.replace(exp.Paren())
    holder.set("this", node)
    return holder


def rewrite(node: Node, text: str) -> None:
    node.replace(verbatim(text))


def column_name(template: str, *values: Value) -> str | None:
    """The header that Spark gives an expression of these values, or None if one of theirs is unknown."""
    names = [value.name for value in values]
    return None if None in names else template.format(*names)


def quoted(node: Node) -> str:
    """The expression as the user wrote it, shortened for a message."""
    text = " ".join((node.meta.get("written") or sql(node)).split())
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"
