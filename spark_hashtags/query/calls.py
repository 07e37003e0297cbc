"""Check a function call against the signatures of `functions`, and rewrite it where Sail needs that."""

import re
from typing import Protocol

from pyspark.sql import types as T
from sqlglot import exp

from spark_hashtags.query import functions as known
from spark_hashtags.query.functions import ATOMS, BIGINT, BOOLEAN, DOUBLE, INT, INTEGERS
from spark_hashtags.query.rewriting import EXACT, column_name, quoted, rewrite
from spark_hashtags.query.scope import Findings, Value
from spark_hashtags.query.syntax import Node, extras, sql, verbatim


class ArgumentChecker(Protocol):
    """Checks a call's arguments, which may be any expressions. `Expressions` is one."""

    findings: Findings

    def check(self, node: Node) -> Value: ...

    def doubt(self, node: Node) -> Value: ...

    def alternatives(self, node: Node, operands: list[Node]) -> tuple[T.DataType | None, list[Value]]: ...


def check_call(checker: ArgumentChecker, whole: Node) -> Value:
    """A function, with its FILTER or OVER if it has one."""
    call = whole if isinstance(whole, exp.Anonymous) else whole.this
    if not isinstance(call, exp.Anonymous):
        return checker.doubt(whole)
    name, shown = call.name.lower(), quoted(whole)
    if call is whole and (special := _special_call(checker, call, name)):
        return special
    distinct = bool(call.expressions) and isinstance(call.expressions[0], exp.Distinct)
    holder = call.expressions[0] if distinct else call
    if name == "count" and [type(argument) for argument in holder.expressions] == [exp.Star]:
        holder.set("expressions", [exp.Literal.number(1)])
    written = [sql(argument) for argument in holder.expressions]
    signatures = known.SCALARS.get(name) or known.AGGREGATES.get(name) or known.WINDOWS.get(name)
    if not signatures:
        checker.findings.doubt(f"the function {name}")
    values = [checker.check(argument) for argument in list(holder.expressions)]
    if not signatures:
        return Value()
    result = next((result for wanted, result in signatures if _fits(wanted, written, values)), None)
    agreed = name in known.BASIC_AGGREGATES or (call is whole and not distinct)
    if isinstance(whole, exp.Filter):
        agreed &= checker.check(whole.expression.this).type == BOOLEAN
        if name == "count_if":
            checker.findings.different.append("count_if with FILTER")
    elif isinstance(whole, exp.Window):
        agreed = _window(checker, whole, values) and (agreed or name in known.WINDOWS) and not distinct
    if not result or not agreed:
        return checker.findings.doubt(shown)
    kind = _result_type(result, values)
    _mend_call(whole, holder.expressions, name, kind)
    if call is not whole or name in known.ODDLY_NAMED:
        return Value(kind)
    values += [Value(INT, "0")] if name == "round" and len(values) == 1 else []
    values += [Value(INT, str(2**31 - 1))] if name in ("substr", "substring") and len(values) == 2 else []
    name = name.upper() if name in known.NAMED_IN_CAPITALS else name
    return Value(kind, column_name(f"{name}({'DISTINCT ' * distinct}{', '.join(['{}'] * len(values))})", *values))


def _special_call(checker: ArgumentChecker, call: Node, name: str) -> Value | None:
    """The functions whose types no signature can state."""
    arguments = list(call.expressions)
    if name in known.NAMED_TYPES and len(arguments) == 1:  # Sail's string(time) is not its CAST
        cast = checker.check(call.replace(exp.Cast(this=arguments[0], to=exp.DataType.build(name, "spark"))))
        return Value(cast.type, cast.name and cast.name.removeprefix("CAST(").rpartition(" AS ")[0])
    if name in ("coalesce", "nvl", "ifnull", "greatest", "least", "array") and arguments:
        kind, values = checker.alternatives(call, arguments)
        header = column_name(f"{name}({', '.join(['{}'] * len(values))})", *values)
        return Value(T.ArrayType(kind) if kind and name == "array" else kind, header)
    if name == "nullif" and len(arguments) == 2:
        kind, values = checker.alternatives(call, arguments)
        return Value(kind, column_name("nullif({}, {})", *values)) if kind == values[0].type else checker.doubt(call)
    return None


def _window(checker: ArgumentChecker, window: Node, arguments: list[Value]) -> bool:
    keys = [*window.args.get("partition_by", []), *(key.this for key in window.args.get("order") or [])]
    agreed = {checker.check(key).type for key in keys} <= set(ATOMS)
    if frame := window.args.get("spec"):
        # Sail slides a sum by subtracting, which leaves rounding errors in it.
        exact = all(value.type != DOUBLE for value in arguments) or frame.args["start"] == "UNBOUNDED"
        agreed &= exact and frame.args["kind"].upper() == "ROWS" and not frame.args.get("exclude")
    return agreed and not extras(window, "this", "partition_by", "order", "spec", "over")


def _mend_call(whole: Node, arguments: list[Node], name: str, kind: T.DataType | None) -> None:
    if name == "sum" and kind == BIGINT:
        arguments[0].replace(verbatim(f"CAST({sql(arguments[0])} AS {EXACT})"))
        rewrite(whole, f"CAST({sql(whole)} AS BIGINT)")
    elif name == "round" and kind == DOUBLE:
        rewrite(whole, _round_half_up(f"({sql(arguments[0])})", int(arguments[1].name) if arguments[1:] else 0))
    elif name == "array_contains":  # without a match, a null element makes the answer null
        array = sql(arguments[0])
        unknown = f"size(array_compact({array})) < size({array})"
        rewrite(whole, f"CASE WHEN NOT {sql(whole)} AND {unknown} THEN CAST(NULL AS BOOLEAN) ELSE {sql(whole)} END")
    elif kind in INTEGERS and name not in known.AGGREGATES and not name.startswith("explode"):
        rewrite(whole, f"CAST({sql(whole)} AS {kind.simpleString()})")


def _round_half_up(value: str, digits: int) -> str:
    """Spark rounds a double as it prints, so 1.005 goes up, though it is stored a little below the half."""
    scale = f"1e{digits}"
    below = f"CAST(floor(abs({value}) * {scale}) AS DOUBLE)"
    size = f"({below} + CAST(CAST(abs({value}) >= ({below} + 5e-1) / {scale} AS INT) AS DOUBLE)) / {scale}"
    signed = f"CASE WHEN {value} < 0e0 THEN 0e0 - {size} ELSE {size} END"
    large = f"WHEN abs({value}) * {scale} < 1e17 THEN round({value}, {digits}) ELSE {value}"  # few digits are left
    return f"CASE WHEN abs({value}) * {scale} < 1e15 THEN {signed} {large} END"


def _fits(wanted: list[str], written: list[str], values: list[Value]) -> bool:
    def fits(argument: str, text: str, kind: T.DataType | None) -> bool:
        if argument in known.LITERALS:
            return bool(re.fullmatch(known.LITERALS[argument], text))
        if argument in ("array", "map"):
            return isinstance(kind, T.ArrayType if argument == "array" else T.MapType)
        return argument == "any" or kind in known.ARGUMENT_TYPES[argument]

    return len(wanted) == len(values) and all(map(fits, wanted, written, (value.type for value in values)))


def _result_type(result: str, arguments: list[Value]) -> T.DataType | None:
    if result not in ("=", "element"):
        return known.ARGUMENT_TYPES[result][0]
    first = arguments[0].type
    return first if result == "=" else getattr(first, "elementType", None) or getattr(first, "valueType", None)
