"""Check an expression against what is known to agree with Spark, and rewrite it where Sail needs that."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime

from pyspark.sql import types as T
from sqlglot import exp

from spark_hashtags.errors import suggest
from spark_hashtags.query import functions as known
from spark_hashtags.query.calls import check_call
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
from spark_hashtags.query.patterns import for_rust
from spark_hashtags.query.rewriting import EXACT, column_name, common_type, convert, hold, quoted, rewrite
from spark_hashtags.query.scope import Findings, Scope, Value
from spark_hashtags.query.syntax import Node, extras, sql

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
                name = f"-{inner.name}" if isinstance(node.this, exp.Literal) else column_name("(- {})", inner)
                return Value(inner.type, name) if inner.type in (*NUMBERS, DECIMAL) else self.doubt(node)
            case _ if type(node) in _ARITHMETIC:
                return self._arithmetic(node)
            case _ if type(node) in (*_COMPARISONS, exp.NEQ, exp.NullSafeNEQ):
                values = self._comparable(node, [node.this, node.expression])
                sign = _COMPARISONS.get(type(node))
                return Value(BOOLEAN, column_name(f"({{}} {sign} {{}})", *values) if sign else None)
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
            case exp.RegexpLike():
                return self._regular_expression(node)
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
                return check_call(self, node)
            case exp.Subquery():
                columns = self.subquery(node)
                return Value(columns[0].type) if len(columns) == 1 else self.doubt(node)
        self.doubt(node)
        for child in list(node.iter_expressions()):  # it may still run, where there is no Java
            if isinstance(child, exp.Condition) and not isinstance(node, exp.Lambda | exp.Query):
                self.check(child)
        return Value()

    def doubt(self, node: Node) -> Value:
        return self.findings.doubt(quoted(node))

    def _regular_expression(self, node: Node) -> Value:
        pattern = node.expression
        written = self.parameters.get(pattern.name) if isinstance(pattern, exp.Placeholder) else pattern.name
        is_text = isinstance(written, str) and (pattern.is_string or isinstance(pattern, exp.Placeholder))
        if rewritten := is_text and for_rust(str(written)):
            pattern.replace(exp.Literal.string(rewritten))
        else:
            self.findings.different.append("this regular expression")
        return self._all_of(STRING, node, BOOLEAN)

    def _column(self, node: Node) -> Value:
        if extras(node, "this", "table") or node.is_star:
            return self.doubt(node)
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
            return self.doubt(node)
        names = list(dict.fromkeys(column.name for column in self.scope.columns if column.name))
        self.findings.mistakes.append(
            f"[UNRESOLVED_COLUMN] There is no column `{'.'.join(part.name for part in node.parts)}`."
            f"{suggest(node.name, set(names) - {node.name})} The columns are: {', '.join(names) or 'none'}."
        )
        return Value()

    def _field(self, node: Node, holder: Value) -> Value:
        if isinstance(holder.type, T.StructType) and node.name in holder.type.names:
            return Value(holder.type[node.name].dataType, holder.name and f"{holder.name}.{node.name}")
        return self.doubt(node)

    def _part(self, node: Node) -> Value:
        holder = self.check(node.this)
        if isinstance(node, exp.Dot):
            return self._field(node, holder)
        key = node.expressions[0]
        if isinstance(holder.type, T.ArrayType) and isinstance(key, exp.Literal) and key.is_int:
            return Value(holder.type.elementType, holder.name and f"{holder.name}[{key.name}]")
        if isinstance(holder.type, T.MapType) and holder.type.keyType == STRING and key.is_string:
            return Value(holder.type.valueType, holder.name and f"{holder.name}[{key.name}]")
        return self.doubt(node)

    def _constant(self, node: Node) -> Value:
        if isinstance(node, exp.Placeholder):
            if node.name not in self.parameters:
                return self.doubt(node)
            value = self.parameters[node.name]
            kind = _integer_type(value) if type(value) is int else _PARAMETER_TYPES.get(type(value))
            return Value(kind) if kind else self.doubt(node)
        if isinstance(node, exp.Null | exp.Boolean):
            return Value(NULL, "NULL") if isinstance(node, exp.Null) else Value(BOOLEAN, sql(node).lower())
        if node.is_string:
            return Value(STRING, node.name)
        if node.name.isdigit() and (kind := _integer_type(int(node.name))):
            return Value(kind, str(int(node.name)))
        if "e" in node.name.lower():
            return Value(DOUBLE)
        plain = re.fullmatch(r"(0|[1-9]\d{0,8})\.\d{1,6}", node.name)
        return Value(DECIMAL, node.name if plain else None) if len(node.name) < 17 else self.doubt(node)

    def _all_of(self, wanted: T.DataType, node: Node, result: T.DataType) -> Value:
        types = [self.check(child).type for child in list(node.iter_expressions())]
        return Value(result) if all(kind in (wanted, NULL) for kind in types) else self.doubt(node)

    def _arithmetic(self, node: Node) -> Value:
        sign, left = _ARITHMETIC[type(node)], self.check(node.this)
        if isinstance(node.expression, exp.Interval) and sign in "+-":
            units = _INTERVAL_UNITS.get(left.type)
            if left.type == DATE and re.search("HOUR|MINUTE|SECOND", sql(node.expression)):
                self.findings.different.append(f"a date with hours, minutes or seconds added, {quoted(node)}")
            agreed = units and re.fullmatch(rf"INTERVAL '\d+' ({units})S?", sql(node.expression))
            return Value(left.type) if agreed else self.doubt(node)
        right = self.check(node.expression)
        name, types = column_name(f"({{}} {sign} {{}})", left, right), (left.type, right.type)
        if types == (DATE, INT) and sign in "+-":
            return Value(DATE)
        if types == (DATE, DATE) and sign == "-":
            self.findings.different.append("one date minus another, for which there is datediff()")
        if not all(kind in (*NUMBERS, DECIMAL) for kind in types):
            return self.doubt(node)
        if DOUBLE in types and sign != "div":
            convert([node.this, node.expression], [left, right], DOUBLE)
            return Value(DOUBLE, name)
        if DECIMAL in types and sign == "/":
            self.findings.different.append("the division of decimals, which a double such as 100D for 100.0 avoids")
        if not all(kind in INTEGERS for kind in types):
            return Value(DECIMAL, name) if DECIMAL in types and sign in "+-*" and INT in types else self.doubt(node)
        if sign in ("/", "div"):
            return Value(DOUBLE if sign == "/" else BIGINT, name)
        kind, wide = (BIGINT, EXACT) if BIGINT in types else (INT, "BIGINT")
        if sign == "%":
            convert([node.this, node.expression], [left, right], kind)
        else:
            exact = f"CAST({sql(node.this)} AS {wide}) {sign} CAST({sql(node.expression)} AS {wide})"
            rewrite(node, f"CAST({exact} AS {kind.simpleString()})")
        return Value(kind, name)

    def _comparable(self, node: Node, operands: list[Node]) -> list[Value]:
        shown, holders = quoted(node), [hold(operand) for operand in operands]
        values = [self.check(holder.this) for holder in holders]
        types = {value.type for value in values} - {NULL}
        if times := types & {DATE, TIMESTAMP}:
            time = TIMESTAMP if TIMESTAMP in times else DATE
            pairs = zip(holders, values, strict=True)
            if all(v.type in (*times, NULL) or _spells(h.this, time) for h, v in pairs):
                convert(holders, values, time)
                return values
        if types <= {*INTEGERS, DECIMAL}:
            return values
        if kind := common_type(values):
            convert(holders, values, kind)
        else:
            self.findings.doubt(shown)
        return values

    def _in(self, node: Node) -> Value:
        if not extras(node, "this", "expressions"):
            self._comparable(node, [node.this, *node.expressions])
            return Value(BOOLEAN)
        if extras(node, "this", "query"):
            return self.doubt(node)
        types = [self.check(node.this).type, *(column.type for column in self.subquery(node.args["query"]))]
        above = node.parent.parent if isinstance(node.parent, exp.Not) else node.parent
        while isinstance(above, exp.And | exp.Paren):
            above = above.parent
        agreed = isinstance(above, exp.Where) and types == [types[0]] * 2 and types[0] in ATOMS
        return Value(BOOLEAN) if agreed else self.doubt(node)

    def alternatives(self, node: Node, operands: list[Node]) -> tuple[T.DataType | None, list[Value]]:
        """Sail takes the type of the first alternative for that of all, so each is cast."""
        shown, holders = quoted(node), [hold(operand) for operand in operands]
        values = [self.check(holder.this) for holder in holders]
        if kind := common_type(values):
            convert(holders, values, kind)
        else:
            self.findings.doubt(shown)
        return kind, values

    def _conditional(self, node: Node) -> Value:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        conditions = [branch.this for branch in branches]
        if isinstance(node, exp.Case) and node.this:
            self._comparable(node, [node.this, *conditions])
        elif {self.check(condition).type for condition in conditions} != {BOOLEAN}:
            self.doubt(node)
        results = [*(branch.args["true"] for branch in branches), node.args.get("default") or node.args.get("false")]
        return Value(self.alternatives(node, [result for result in results if result])[0])

    def _cast(self, node: Node) -> Value:
        target = known.NAMED_TYPES.get(sql(node.to).lower())
        if target and _spells(node.this, target):
            return Value(target)
        if target == DOUBLE and node.this.is_number:  # how sqlglot reads 1.5D
            rewrite(node, f"({sql(node.this)}{'' if 'e' in sql(node.this).lower() else 'e0'})")
            return Value(DOUBLE)
        is_constant, inner = isinstance(node.this, exp.Literal), self.check(node.this)
        if target == STRING and isinstance(inner.type, T.DoubleType | T.FloatType | T.ArrayType):
            self.findings.different.append(f"the cast of {inner.type.simpleString()} to string")
        if not target or node.args.get("safe") or inner.type not in (target, NULL, *_CASTS[target]):
            return self.doubt(node)
        return Value(target, None if is_constant else column_name(f"CAST({{}} AS {sql(node.to)})", inner))


def _integer_type(value: int) -> T.DataType | None:
    return INT if abs(value) < 2**31 else BIGINT if abs(value) < 2**63 else None


def _spells(node: Node, kind: T.DataType) -> bool:
    """Whether the node is a literal that both engines read as the same date or time."""
    return kind in _TEXT_FORMS and node.is_string and bool(re.fullmatch(_TEXT_FORMS[kind], node.name))


def _is_simple_pattern(like: Node) -> bool:
    pattern = like.expression.name
    return "\\" not in pattern and (isinstance(like, exp.Like) or pattern.isascii())
