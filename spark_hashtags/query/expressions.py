"""Check an expression against what is known to agree with Spark, and rewrite it where Sail needs that."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime

from pyspark.sql import types as T
from sqlglot import exp

from spark_hashtags.errors import suggest
from spark_hashtags.query import functions as known
from spark_hashtags.query.functions import (
    ATOMS,
    BIGINT,
    BOOLEAN,
    DATE,
    DECIMAL,
    DOUBLE,
    INT,
    INTEGERS,
    NULL,
    NUMBERS,
    STRING,
    TIMESTAMP,
)
from spark_hashtags.query.scope import Findings, Scope, Value
from spark_hashtags.query.syntax import Node, extras, sql, verbatim

_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.IntDiv: "div"}
_COMPARISONS = {exp.EQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.NullSafeEQ: "<=>"}
_PARAMETER_TYPES = {str: STRING, bool: BOOLEAN, float: DOUBLE, date: DATE, datetime: TIMESTAMP, type(None): NULL}
_CASTS = {
    STRING: (*INTEGERS, BOOLEAN, DATE, TIMESTAMP),
    INT: (*NUMBERS, BOOLEAN, STRING),
    BIGINT: (*NUMBERS, BOOLEAN, STRING),
    DOUBLE: (*NUMBERS, DECIMAL, T.FloatType()),
    BOOLEAN: INTEGERS,
    DATE: (TIMESTAMP,),
    TIMESTAMP: (DATE,),
}
_DAY = r"\d{4}-\d\d-\d\d"
_INTERVAL_UNITS: dict[object, str] = {DATE: "DAY|MONTH|YEAR", TIMESTAMP: "SECOND|MINUTE|HOUR|DAY|MONTH|YEAR"}
_TEXT_FORMS: dict[object, str] = {DATE: _DAY, TIMESTAMP: rf"{_DAY}([ T]\d\d:\d\d:\d\d(\.\d{{1,6}})?Z?)?"}
_NOT_COLUMNS = re.compile(r".*\W.*|current_\w+|(session_)?user|grouping__id|_metadata|all|default", re.I)
_EXACT = "DECIMAL(19, 0)"  # holds any BIGINT. Sail's integers wrap around in silence, but its casts fail


class Expressions:
    """The expressions of one SELECT. `check` replaces nodes in the tree, so read a node again after checking it."""

    def __init__(
        self,
        scope: Scope,
        findings: Findings,
        parameters: Mapping[str, object],
        subquery: Callable[[Node], list[Value]],
    ) -> None:
        self.scope, self.findings, self.parameters, self.subquery = scope, findings, parameters, subquery

    def check(self, node: Node) -> Value:
        if not isinstance(node, exp.Connector):  # messages quote it as it was before any rewriting
            node.meta["written"] = sql(node)
        match node:
            case exp.Paren():
                return self.check(node.this)
            case exp.Column():
                return self._column(node)
            case exp.Literal() | exp.Null() | exp.Boolean() | exp.Placeholder():
                return self._constant(node)
            case exp.Neg():
                inner = self.check(node.this)
                name = f"-{inner.name}" if isinstance(node.this, exp.Literal) else _name("(- {})", inner)
                return Value(inner.type, name) if inner.type in (*NUMBERS, DECIMAL) else self._doubt(node)
            case _ if type(node) in _ARITHMETIC:
                return self._arithmetic(node)
            case _ if type(node) in (*_COMPARISONS, exp.NEQ, exp.NullSafeNEQ):
                values = self._comparable(node, [node.this, node.expression])
                sign = _COMPARISONS.get(type(node))
                return Value(BOOLEAN, _name(f"({{}} {sign} {{}})", *values) if sign else None)
            case exp.Between() if not extras(node, "this", "low", "high"):
                self._comparable(node, [node.this, node.args["low"], node.args["high"]])
                return Value(BOOLEAN)
            case exp.In():
                return self._in(node)
            case exp.And() | exp.Or() | exp.Not():
                return self._all_of(BOOLEAN, node, BOOLEAN)
            case exp.Is() if isinstance(node.expression, exp.Null):
                self.check(node.this)
                return Value(BOOLEAN)
            case exp.Is():
                return self._all_of(BOOLEAN, node, BOOLEAN)
            case exp.Like() | exp.ILike() if node.expression.is_string and _is_simple_pattern(node):
                return self._all_of(STRING, node, BOOLEAN)
            case exp.DPipe():
                return self._all_of(STRING, node, STRING)
            case exp.Case() | exp.If():
                return self._conditional(node)
            case exp.Cast() if not extras(node, "this", "to", "safe"):
                return self._cast(node)
            case exp.Bracket() | exp.Dot():
                return self._part(node)
            case exp.Extract() if node.name.lower() in ("year", "quarter", "month", "day", "hour", "minute"):
                call = node.replace(exp.Anonymous(this=node.name, expressions=[node.expression]))
                return Value(self.check(call).type)
            case exp.Anonymous() | exp.Filter() | exp.Window():
                return self._call(node)
            case exp.Subquery():
                columns = self.subquery(node)
                return Value(columns[0].type) if len(columns) == 1 else self._doubt(node)
        self._doubt(node)
        for child in list(node.iter_expressions()):  # it may still run, where there is no Java
            if isinstance(child, exp.Condition) and not isinstance(node, exp.Lambda | exp.Query):
                self.check(child)
        return Value()

    def _doubt(self, node: Node) -> Value:
        return self.findings.doubt(_shown(node))

    def _column(self, node: Node) -> Value:
        if extras(node, "this", "table") or node.is_star:
            return self._doubt(node)
        if len(found := self.scope.find(node.name, node.table)) == 1:
            return Value(found[0].type, node.name if node.name == found[0].name else None)
        if node.table and len(holders := self.scope.find(node.table)) == 1:
            return self._field(node, Value(holders[0].type, node.table))
        elsewhere, scope = node.name.lower() in self.scope.aliases, self.scope.outer
        while scope:
            elsewhere |= bool(scope.find(node.table or node.name) or scope.find(node.name, node.table))
            scope = scope.outer
        # An untested construct may bring columns of its own, and a computed column has a name of Spark's making.
        unsure = self.findings.untested or any(column.name is None for column in self.scope.columns)
        is_unit = isinstance(node.parent, exp.Anonymous) and node.parent.name.lower() in ("datediff", "date_add")
        if found or elsewhere or unsure or is_unit or _NOT_COLUMNS.fullmatch(node.name):
            return self._doubt(node)
        names = list(dict.fromkeys(column.name for column in self.scope.columns if column.name))
        self.findings.mistakes.append(
            f"[UNRESOLVED_COLUMN] There is no column `{'.'.join(part.name for part in node.parts)}`."
            f"{suggest(node.name, set(names) - {node.name})} The columns are: {', '.join(names) or 'none'}."
        )
        return Value()

    def _field(self, node: Node, holder: Value) -> Value:
        if isinstance(holder.type, T.StructType) and node.name in holder.type.names:
            return Value(holder.type[node.name].dataType, holder.name and f"{holder.name}.{node.name}")
        return self._doubt(node)

    def _part(self, node: Node) -> Value:
        holder = self.check(node.this)
        if isinstance(node, exp.Dot):
            return self._field(node, holder)
        key = node.expressions[0]
        if isinstance(holder.type, T.ArrayType) and isinstance(key, exp.Literal) and key.is_int:
            return Value(holder.type.elementType, holder.name and f"{holder.name}[{key.name}]")
        if isinstance(holder.type, T.MapType) and holder.type.keyType == STRING and key.is_string:
            return Value(holder.type.valueType, holder.name and f"{holder.name}[{key.name}]")
        return self._doubt(node)

    def _constant(self, node: Node) -> Value:
        if isinstance(node, exp.Placeholder):
            if node.name not in self.parameters:
                return self._doubt(node)
            value = self.parameters[node.name]
            kind = _integer_type(value) if type(value) is int else _PARAMETER_TYPES.get(type(value))
            return Value(kind) if kind else self._doubt(node)
        if isinstance(node, exp.Null | exp.Boolean):
            return Value(NULL, "NULL") if isinstance(node, exp.Null) else Value(BOOLEAN, sql(node).lower())
        if node.is_string:
            return Value(STRING, node.name)
        if node.name.isdigit() and (kind := _integer_type(int(node.name))):
            return Value(kind, str(int(node.name)))
        if "e" in node.name.lower():
            return Value(DOUBLE)
        plain = re.fullmatch(r"(0|[1-9]\d{0,8})\.\d{1,6}", node.name)
        return Value(DECIMAL, node.name if plain else None) if len(node.name) < 17 else self._doubt(node)

    def _all_of(self, wanted: T.DataType, node: Node, result: T.DataType) -> Value:
        types = [self.check(child).type for child in list(node.iter_expressions())]
        return Value(result) if all(kind in (wanted, NULL) for kind in types) else self._doubt(node)

    def _arithmetic(self, node: Node) -> Value:
        sign, left = _ARITHMETIC[type(node)], self.check(node.this)
        if isinstance(node.expression, exp.Interval) and sign in "+-":
            units = _INTERVAL_UNITS.get(left.type)
            if left.type == DATE and re.search("HOUR|MINUTE|SECOND", sql(node.expression)):
                self.findings.different.append(f"a date with hours, minutes or seconds added, {_shown(node)}")
            agreed = units and re.fullmatch(rf"INTERVAL '\d+' ({units})S?", sql(node.expression))
            return Value(left.type) if agreed else self._doubt(node)
        right = self.check(node.expression)
        name, types = _name(f"({{}} {sign} {{}})", left, right), (left.type, right.type)
        if types == (DATE, INT) and sign in "+-":
            return Value(DATE)
        if types == (DATE, DATE) and sign == "-":
            self.findings.different.append("one date minus another, for which there is datediff()")
        if not all(kind in (*NUMBERS, DECIMAL) for kind in types):
            return self._doubt(node)
        if DOUBLE in types and sign != "div":
            _convert([node.this, node.expression], [left, right], DOUBLE)
            return Value(DOUBLE, name)
        if DECIMAL in types and sign == "/":
            self.findings.different.append("the division of decimals, which a double such as 100D for 100.0 avoids")
        if not all(kind in INTEGERS for kind in types):
            return Value(DECIMAL, name) if DECIMAL in types and sign in "+-*" and INT in types else self._doubt(node)
        if sign in ("/", "div"):
            return Value(DOUBLE if sign == "/" else BIGINT, name)
        kind, wide = (BIGINT, _EXACT) if BIGINT in types else (INT, "BIGINT")
        if sign == "%":
            _convert([node.this, node.expression], [left, right], kind)
        else:
            exact = f"CAST({sql(node.this)} AS {wide}) {sign} CAST({sql(node.expression)} AS {wide})"
            _rewrite(node, f"CAST({exact} AS {kind.simpleString()})")
        return Value(kind, name)

    def _comparable(self, node: Node, operands: list[Node]) -> list[Value]:
        shown, holders = _shown(node), [_hold(operand) for operand in operands]
        values = [self.check(holder.this) for holder in holders]
        types = {value.type for value in values} - {NULL}
        if times := types & {DATE, TIMESTAMP}:
            time = TIMESTAMP if TIMESTAMP in times else DATE
            pairs = zip(holders, values, strict=True)
            if all(v.type in (*times, NULL) or _spells(h.this, time) for h, v in pairs):
                _convert(holders, values, time)
                return values
        if types <= {*INTEGERS, DECIMAL}:
            return values
        if kind := _common_type(values):
            _convert(holders, values, kind)
        else:
            self.findings.doubt(shown)
        return values

    def _in(self, node: Node) -> Value:
        if not extras(node, "this", "expressions"):
            self._comparable(node, [node.this, *node.expressions])
            return Value(BOOLEAN)
        if extras(node, "this", "query"):
            return self._doubt(node)
        types = [self.check(node.this).type, *(column.type for column in self.subquery(node.args["query"]))]
        above = node.parent.parent if isinstance(node.parent, exp.Not) else node.parent
        while isinstance(above, exp.And | exp.Paren):
            above = above.parent
        agreed = isinstance(above, exp.Where) and types == [types[0]] * 2 and types[0] in ATOMS
        return Value(BOOLEAN) if agreed else self._doubt(node)

    def _alternatives(self, node: Node, operands: list[Node]) -> tuple[T.DataType | None, list[Value]]:
        """Sail takes the type of the first alternative for that of all, so each is cast."""
        shown, holders = _shown(node), [_hold(operand) for operand in operands]
        values = [self.check(holder.this) for holder in holders]
        if kind := _common_type(values):
            _convert(holders, values, kind)
        else:
            self.findings.doubt(shown)
        return kind, values

    def _conditional(self, node: Node) -> Value:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        conditions = [branch.this for branch in branches]
        if isinstance(node, exp.Case) and node.this:
            self._comparable(node, [node.this, *conditions])
        elif {self.check(condition).type for condition in conditions} != {BOOLEAN}:
            self._doubt(node)
        results = [*(branch.args["true"] for branch in branches), node.args.get("default") or node.args.get("false")]
        return Value(self._alternatives(node, [result for result in results if result])[0])

    def _cast(self, node: Node) -> Value:
        target = known.NAMED_TYPES.get(sql(node.to).lower())
        if target and _spells(node.this, target):
            return Value(target)
        if target == DOUBLE and node.this.is_number:  # how sqlglot reads 1.5D
            _rewrite(node, f"({sql(node.this)}{'' if 'e' in sql(node.this).lower() else 'e0'})")
            return Value(DOUBLE)
        is_constant, inner = isinstance(node.this, exp.Literal), self.check(node.this)
        if target == STRING and isinstance(inner.type, T.DoubleType | T.FloatType | T.ArrayType):
            self.findings.different.append(f"the cast of {inner.type.simpleString()} to string")
        if not target or node.args.get("safe") or inner.type not in (target, NULL, *_CASTS[target]):
            return self._doubt(node)
        return Value(target, None if is_constant else _name(f"CAST({{}} AS {sql(node.to)})", inner))

    def _call(self, whole: Node) -> Value:
        """A function, with its FILTER or OVER if it has one."""
        call = whole if isinstance(whole, exp.Anonymous) else whole.this
        if not isinstance(call, exp.Anonymous):
            return self._doubt(whole)
        name, shown = call.name.lower(), _shown(whole)
        if call is whole and (special := self._special_call(call, name)):
            return special
        distinct = bool(call.expressions) and isinstance(call.expressions[0], exp.Distinct)
        holder = call.expressions[0] if distinct else call
        if name == "count" and [type(argument) for argument in holder.expressions] == [exp.Star]:
            holder.set("expressions", [exp.Literal.number(1)])
        written = [sql(argument) for argument in holder.expressions]
        signatures = known.SCALARS.get(name) or known.AGGREGATES.get(name) or known.WINDOWS.get(name)
        if not signatures:
            self.findings.doubt(f"the function {name}")
        values = [self.check(argument) for argument in list(holder.expressions)]
        if not signatures:
            return Value()
        result = next((result for wanted, result in signatures if _fits(wanted, written, values)), None)
        agreed = name in known.BASIC_AGGREGATES or (call is whole and not distinct)
        if isinstance(whole, exp.Filter):
            agreed &= self.check(whole.expression.this).type == BOOLEAN
            if name == "count_if":
                self.findings.different.append("count_if with FILTER")
        elif isinstance(whole, exp.Window):
            agreed = self._window(whole, values) and (agreed or name in known.WINDOWS) and not distinct
        if not result or not agreed:
            return self.findings.doubt(shown)
        kind = _result_type(result, values)
        _mend_call(whole, holder.expressions, name, kind)
        if call is not whole or name in known.ODDLY_NAMED:
            return Value(kind)
        values += [Value(INT, "0")] if name == "round" and len(values) == 1 else []
        values += [Value(INT, str(2**31 - 1))] if name in ("substr", "substring") and len(values) == 2 else []
        name = name.upper() if name in known.NAMED_IN_CAPITALS else name
        return Value(kind, _name(f"{name}({'DISTINCT ' * distinct}{', '.join(['{}'] * len(values))})", *values))

    def _special_call(self, call: Node, name: str) -> Value | None:
        """The functions whose types no signature can state."""
        arguments = list(call.expressions)
        if name in known.NAMED_TYPES and len(arguments) == 1:  # Sail's string(time) is not its CAST
            cast = self.check(call.replace(exp.Cast(this=arguments[0], to=exp.DataType.build(name, "spark"))))
            return Value(cast.type, cast.name and cast.name.removeprefix("CAST(").rpartition(" AS ")[0])
        if name in ("coalesce", "nvl", "ifnull", "greatest", "least", "array") and arguments:
            kind, values = self._alternatives(call, arguments)
            header = _name(f"{name}({', '.join(['{}'] * len(values))})", *values)
            return Value(T.ArrayType(kind) if kind and name == "array" else kind, header)
        if name == "nullif" and len(arguments) == 2:
            kind, values = self._alternatives(call, arguments)
            return Value(kind, _name("nullif({}, {})", *values)) if kind == values[0].type else self._doubt(call)
        return None

    def _window(self, window: Node, arguments: list[Value]) -> bool:
        keys = [*window.args.get("partition_by", []), *(key.this for key in window.args.get("order") or [])]
        agreed = {self.check(key).type for key in keys} <= set(ATOMS)
        if frame := window.args.get("spec"):
            # Sail slides a sum by subtracting, which leaves rounding errors in it.
            exact = all(value.type != DOUBLE for value in arguments) or frame.args["start"] == "UNBOUNDED"
            agreed &= exact and frame.args["kind"].upper() == "ROWS" and not frame.args.get("exclude")
        return agreed and not extras(window, "this", "partition_by", "order", "spec", "over")


def _mend_call(whole: Node, arguments: list[Node], name: str, kind: T.DataType | None) -> None:
    if name == "sum" and kind == BIGINT:
        arguments[0].replace(verbatim(f"CAST({sql(arguments[0])} AS {_EXACT})"))
        _rewrite(whole, f"CAST({sql(whole)} AS BIGINT)")
    elif name == "round" and kind == DOUBLE:
        _rewrite(whole, _round_half_up(f"({sql(arguments[0])})", int(arguments[1].name) if arguments[1:] else 0))
    elif name == "array_contains":  # without a match, a null element makes the answer null
        array = sql(arguments[0])
        unknown = f"size(array_compact({array})) < size({array})"
        _rewrite(whole, f"CASE WHEN NOT {sql(whole)} AND {unknown} THEN CAST(NULL AS BOOLEAN) ELSE {sql(whole)} END")
    elif kind in INTEGERS and name not in known.AGGREGATES and not name.startswith("explode"):
        _rewrite(whole, f"CAST({sql(whole)} AS {kind.simpleString()})")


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


def _common_type(values: list[Value]) -> T.DataType | None:
    types = {value.type for value in values} - {NULL}
    if len(types) == 1 and types <= set(ATOMS):
        return types.pop()
    if DOUBLE in types and types <= {*NUMBERS, DECIMAL}:
        return DOUBLE
    return BIGINT if types == set(INTEGERS) else None


def _integer_type(value: int) -> T.DataType | None:
    return INT if abs(value) < 2**31 else BIGINT if abs(value) < 2**63 else None


def _convert(nodes: list[Node], values: list[Value], kind: T.DataType) -> None:
    for node, value in zip(nodes, values, strict=True):
        if value.type != kind:
            _rewrite(node, f"CAST({sql(node)} AS {kind.simpleString()})")


def _spells(node: Node, kind: T.DataType) -> bool:
    """Whether the node is a literal that both engines read as the same date or time."""
    return kind in _TEXT_FORMS and node.is_string and bool(re.fullmatch(_TEXT_FORMS[kind], node.name))


def _is_simple_pattern(like: Node) -> bool:
    pattern = like.expression.name
    return "\\" not in pattern and (isinstance(like, exp.Like) or pattern.isascii())


def _hold(node: Node) -> Node:
    """Parentheses in the node's place, which stay there when the node is replaced."""
    holder = node.replace(exp.Paren())
    holder.set("this", node)
    return holder


def _rewrite(node: Node, text: str) -> None:
    node.replace(verbatim(text))


def _name(template: str, *values: Value) -> str | None:
    names = [value.name for value in values]
    return None if None in names else template.format(*names)


def _shown(node: Node) -> str:
    text = " ".join((node.meta.get("written") or sql(node)).split())
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"
