"""Turn a query into one for which Sail gives Spark's answer, and list what keeps that from being certain."""

import re
from collections.abc import Mapping
from dataclasses import replace

from pyspark.sql import types as T
from sqlglot import exp

from spark_hashtags.query.expressions import Expressions
from spark_hashtags.query.functions import AGGREGATES, ATOMS, BOOLEAN, DIFFERENT
from spark_hashtags.query.scope import Findings, Scope, Value
from spark_hashtags.query.syntax import Node, extras, quote, sql, verbatim

_ENDINGS = ("with_", "order", "limit", "offset")
_CLAUSES = ("expressions", "distinct", "from_", "joins", "laterals", "where", "group", "having", "qualify", *_ENDINGS)
_TAKES_PATTERN = re.compile(r"regexp\w*|rlike|split")
_UNLIKE_SYNTAX = re.compile(r"\\[wdsb]|\(\?i", re.I)
_OTHER_AGGREGATES = (
    *("any", "approx_", "array_agg", "bit_and", "bit_or", "bit_xor", "corr", "covar_", "every", "first", "kurtosis"),
    *("listagg", "percentile", "regr_", "skewness", "some", "std", "string_agg", "try_avg", "try_sum", "var_"),
)


def translate(tree: Node, tables: Mapping[str, T.StructType], parameters: Mapping[str, object]) -> tuple[str, Findings]:
    """`tables` has the schema of each table that the query names. The tree is used up."""
    translator, root = _Translator(parameters), exp.Paren(this=tree)
    calls = {call.name.lower() for call in tree.find_all(exp.Anonymous)}
    translator.findings.different += [f"the function {name}" for name in sorted(calls & DIFFERENT)]
    translator.findings.different += [f"this pattern of {call.name.lower()}" for call in _with_unlike_patterns(tree)]
    columns = {name: [Value(field.dataType, field.name) for field in schema] for name, schema in tables.items()}
    if any(column.name is None for column in translator.query(tree, Scope(columns))):
        translator.findings.doubt("the heading of a column that has no AS")
    return sql(root.this), translator.findings


def _with_unlike_patterns(tree: Node) -> list[Node]:
    """The calls whose regular expression has a class or a flag, which Java takes for ASCII and Rust for any script."""
    calls = (call for call in tree.find_all(exp.Anonymous) if _TAKES_PATTERN.fullmatch(call.name.lower()))
    return [call for call in calls if call.expressions[1:] and _UNLIKE_SYNTAX.search(call.expressions[1].name)]


def unknown_tables(tree: Node, names: list[str]) -> list[str]:
    """The bare names in FROM and JOIN that are neither among `names` nor defined by the query."""
    defined = {*names, *(common.alias.lower() for common in tree.find_all(exp.CTE))}
    bare = (table for table in tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier) and not table.db)
    return [table.name for table in bare if table.name.lower() not in defined and "@" not in table.name]


class _Translator:
    def __init__(self, parameters: Mapping[str, object]) -> None:
        self.parameters, self.findings = parameters, Findings()

    def query(self, node: Node, around: Scope) -> list[Value]:
        """The columns that a query gives."""
        scope = Scope(around.tables, around)
        if common := node.args.get("with_"):
            self._expect(common, "expressions")
            for table in common.expressions:
                columns = self._renamed(self.query(table.this, scope), table)
                scope = replace(scope, tables={**scope.tables, table.alias.lower(): columns})
        for part in filter(None, (node.args.get("limit"), node.args.get("offset"))):
            if extras(part, "expression") or not (part.expression and part.expression.is_int):
                self.findings.doubt(f"`{sql(part).strip()}`")
        if node.args.get("order") and not node.args.get("limit") and node.find_ancestor(exp.Query):
            self.findings.doubt("ORDER BY in a subquery")
        match node:
            case exp.Subquery():
                self._expect(node, "this", "alias")
                return self.query(node.this, scope)
            case exp.Select():
                return self._select(node, scope)
            case exp.SetOperation():
                return self._set_operation(node, scope)
        return [self.findings.doubt(node.key.upper())]

    def _expect(self, node: Node, *parts: str) -> None:
        for part in extras(node, *parts):
            self.findings.doubt(f"{part.strip('_').upper()} in {node.key.upper()}")

    def _expressions(self, scope: Scope) -> Expressions:
        return Expressions(scope, self.findings, self.parameters, lambda inner: self.query(inner, scope))

    def _require_atoms(self, values: list[Value], clause: str) -> None:
        if any(value.type not in ATOMS for value in values):
            self.findings.doubt(f"{clause} on values of this type")

    def _set_operation(self, node: Node, scope: Scope) -> list[Value]:
        self._expect(node, "this", "expression", "distinct", *_ENDINGS)
        left, right = self.query(node.this, scope), self.query(node.expression, scope)
        if [column.type for column in left] != [column.type for column in right]:
            self.findings.doubt(f"{node.key.upper()} of columns whose types differ")
        if node.args.get("distinct"):
            self._require_atoms(left, node.key.upper())
        elif not isinstance(node, exp.Union):
            self.findings.doubt(f"{node.key.upper()} ALL")
        expressions = self._expressions(replace(scope, columns=left))
        self._require_atoms([expressions.check(key.this) for key in node.args.get("order") or []], "ORDER BY")
        return left

    def _renamed(self, columns: list[Value], node: Node) -> list[Value]:
        if names := node.alias_column_names:
            columns = [Value(column.type, name) for column, name in zip(columns, names, strict=False)]
        return [column._replace(source=node.alias_or_name.lower()) for column in columns]

    def _source(self, node: Node, scope: Scope) -> list[Value]:
        if isinstance(node, exp.Subquery):
            return self._renamed(self.query(node, Scope(scope.tables, scope.outer)), node)
        if isinstance(node, exp.Table) and not extras(node, "this", "alias") and node.name.lower() in scope.tables:
            return self._renamed(scope.tables[node.name.lower()], node)
        return [self.findings.doubt(f"`{sql(node)[:60]}` as a table")]

    def _join(self, join: Node, scope: Scope) -> None:
        self._expect(join, "this", "on", "using", "side", "kind")
        left, right = scope.columns, self._source(join.this, scope)
        scope.columns = left + right
        if condition := join.args.get("on"):
            self._expressions(scope).check(condition)
        keys = []
        for key in join.args.get("using") or []:
            sides = scope.find(key.name)
            if len(sides) != 2 or sides[0].type != sides[1].type or sides[0].type not in ATOMS:
                self.findings.doubt(f"USING ({key.name})")
            keys += [side._replace(source="") for side in sides[:1]]
            scope.columns = [column for column in scope.columns if column not in sides]
            scope.hidden += sides
            if join.side:  # Sail keeps only the merged column, which is not each side's own in an outer join
                for column in join.parent.find_all(exp.Column):
                    if column.table and column.name.lower() == key.name.lower():
                        self.findings.doubt(f"`{sql(column)}` after an outer join with USING")
        scope.columns = keys + scope.columns
        if join.kind in ("SEMI", "ANTI"):
            scope.columns = keys + [column for column in scope.columns if column in left and column not in keys]

    def _from(self, select: Node, scope: Scope) -> None:
        if source := select.args.get("from_"):
            scope.columns = self._source(source.this, scope)
        for join in select.args.get("joins") or []:
            self._join(join, scope)
        for view in select.args.get("laterals") or []:
            self._expect(view, "this", "view", "outer", "alias")
            if select.args.get("joins") or view.this.name.lower() != "explode" or len(view.alias_column_names) != 1:
                self.findings.doubt("this LATERAL VIEW")
            scope.columns = scope.columns + self._renamed([self._expressions(scope).check(view.this)], view)

    def _select(self, select: Node, scope: Scope) -> list[Value]:
        self._expect(select, *_CLAUSES)
        self._from(select, scope)
        expressions, written = self._expressions(scope), [item.unalias().copy() for item in select.expressions]
        names = [item.alias_or_name.lower() if _is_named(item) else "" for item in select.expressions]
        outputs = [column for item in list(select.expressions) for column in self._output(item, expressions)]
        if select.args.get("distinct"):
            self._expect(select.args["distinct"])
            self._require_atoms(outputs, "DISTINCT")
        self._group(select, expressions, written, names, outputs)
        for clause in filter(None, map(select.args.get, ("where", "having", "qualify"))):
            if not isinstance(clause, exp.Where):
                self._expand_aliases(clause, scope, dict(zip(names, written, strict=True)))
            if expressions.check(clause.this).type != BOOLEAN:
                self.findings.doubt(f"this {clause.key.upper()}")
        for key in select.args.get("order") or []:
            self._require_atoms([self._sort_key(key, expressions, written, names, outputs)], "ORDER BY")
        # Sail cannot sort by an aggregate that is not also selected.
        sorts_by_aggregate = any(_aggregates(key.this) for key in select.args.get("order") or [])
        if select.args.get("qualify") or (sorts_by_aggregate and not select.args.get("distinct")):
            self._compute_in_subquery(select, outputs)
        return outputs

    def _output(self, item: Node, expressions: Expressions) -> list[Value]:
        """The columns of one item of a SELECT. A computed one gets Spark's heading as its alias."""
        scope = expressions.scope
        if isinstance(item, exp.Star):
            self._expect(item)
            return [Value(column.type, column.name) for column in scope.columns]
        if isinstance(item, exp.Column) and item.is_star:
            self._expect(item.this)
            found = [Value(c.type, c.name) for c in scope.columns if c.source == item.table.lower()]
            return found if found and not scope.hidden else [self.findings.doubt(f"`{sql(item)}`")]
        if isinstance(item, exp.Alias):
            scope.aliases[item.alias.lower()] = value = Value(expressions.check(item.this).type, item.alias)
            return [value]
        if isinstance(item, exp.Column) and scope.find(item.name, item.table):
            return [Value(expressions.check(item).type, item.name)]
        alias, heading = item.replace(exp.Alias()), _heading(item)
        alias.set("this", item)
        value = expressions.check(item)
        if heading := heading or value.name:
            alias.set("alias", exp.to_identifier(heading, quoted=True))
        else:
            alias.replace(alias.this)
        return [Value(value.type, heading)]

    def _group(
        self, select: Node, expressions: Expressions, written: list[Node], names: list[str], outputs: list[Value]
    ) -> None:
        if not (group := select.args.get("group")):
            return
        self._expect(group, "expressions", "all")
        if len(written) != len(outputs) or any(item.is_star for item in written):
            self.findings.doubt("GROUP BY with *")
            return
        if group.args.get("all"):
            keys = [place for place, item in enumerate(written, 1) if not _aggregates(item)]
            if any(written[place - 1].find(exp.Window) for place in keys):
                self.findings.doubt("GROUP BY ALL with a window")
            group = exp.Group(expressions=[exp.Literal.number(place) for place in keys])
            select.set("group", group if keys else None)
        for key in list(group.expressions):
            is_input = isinstance(key, exp.Column) and expressions.scope.find(key.name, key.table)
            place = _place(key, written, [] if is_input else names)
            if place is None and is_input and key.name.lower() in expressions.scope.aliases:
                _qualify(key, expressions.scope)
            value = expressions.check(key) if place is None else outputs[place]
            if place is not None:
                key.replace(exp.Literal.number(place + 1))
            self._require_atoms([value], "GROUP BY")

    def _expand_aliases(self, clause: Node, scope: Scope, aliased: Mapping[str, Node]) -> None:
        """Put each alias's expression in its place, since the engines resolve aliases by different rules."""
        select = clause.find_ancestor(exp.Select)
        for column in list(clause.find_all(exp.Column)):
            name = column.name.lower()
            if column.table or name not in scope.aliases or column.find_ancestor(exp.Select) is not select:
                continue
            if not scope.find(name):
                column.replace(exp.Paren(this=aliased[name].copy()))
            elif _within_aggregate(column, clause) and not isinstance(clause, exp.Ordered):
                _qualify(column, scope)
            elif sql(aliased[name]) != sql(column):
                self.findings.doubt(f"`{name}` as both a column and an alias")

    def _sort_key(
        self, key: Node, expressions: Expressions, written: list[Node], names: list[str], outputs: list[Value]
    ) -> Value:
        starred = any(item.is_star and not isinstance(item, exp.Subquery) for item in written)
        if starred:  # then only the outputs themselves give the places
            written, names = [exp.Null()] * len(outputs), [(output.name or "").lower() for output in outputs]
        if (place := _place(key.this, written, names)) is not None:
            key.set("this", exp.Literal.number(place + 1))
            return outputs[place]
        if not starred:
            self._expand_aliases(key, expressions.scope, dict(zip(names, written, strict=True)))
        return expressions.check(key.this)

    def _compute_in_subquery(self, select: Node, outputs: list[Value]) -> None:
        """Compute the sort keys and any QUALIFY in a subquery, and sort and filter outside it."""
        outer = exp.Select(**{part: select.args.pop(part, None) for part in ("distinct", *_ENDINGS)})
        qualify = select.args.pop("qualify", None)
        added = [qualify.this] if qualify else []
        for key in outer.args["order"] or []:
            if not key.this.is_int:
                added.append(key.this)
                key.set("this", exp.column(f"_c{len(outputs) + len(added) - 1}"))
        for place, expression in enumerate(added, len(outputs)):
            select.append("expressions", exp.alias_(expression, f"_c{place}"))
        inner = ", ".join(f"_c{place}" for place in range(len(outputs) + len(added)))
        shown = (f"_c{place} AS {quote(output.name or f'_c{place}')}" for place, output in enumerate(outputs))
        outer.set("expressions", [verbatim(text) for text in shown])
        outer.set("from_", exp.From(this=verbatim(f"({sql(select)}) AS _qualified({inner})")))
        if qualify:
            outer.set("where", exp.Where(this=exp.column(f"_c{len(outputs)}")))
        select.replace(outer)


def _is_named(item: Node) -> bool:
    return isinstance(item, exp.Alias | exp.Column)


def _heading(item: Node) -> str | None:
    """A column keeps its name through casts and parentheses, and a field of a struct has its own."""
    while isinstance(item, exp.Cast | exp.Paren) or (
        isinstance(item, exp.Anonymous) and item.expressions and item.name.lower() in {t.simpleString() for t in ATOMS}
    ):
        item = item.expressions[0] if isinstance(item, exp.Anonymous) else item.this
    return item.name if isinstance(item, exp.Column | exp.Dot) else None


def _place(key: Node, written: list[Node], names: list[str]) -> int | None:
    """Which item of the SELECT a key of GROUP BY or ORDER BY means, from 0."""
    if isinstance(key, exp.Literal) and key.is_int:
        return int(key.name) - 1 if 0 < int(key.name) <= len(written) else None
    if isinstance(key, exp.Column) and not key.table and names.count(key.name.lower()) == 1:
        return names.index(key.name.lower())
    shadowed = {name for name, item in zip(names, written, strict=False) if sql(item).lower() != name}
    if any(column.name.lower() in shadowed and not column.table for column in key.find_all(exp.Column)):
        return None
    return next((place for place, item in enumerate(written) if sql(item) == sql(key)), None)


def _qualify(column: Node, scope: Scope) -> None:
    """Name the column's table, so that Sail does not take it for the alias of the same name."""
    if source := scope.find(column.name)[0].source:
        column.set("table", exp.to_identifier(source, quoted=True))


def _is_aggregate(node: Node) -> bool:
    if not isinstance(node, exp.Anonymous):
        return False
    call = node.parent if isinstance(node.parent, exp.Filter) else node
    windowed = isinstance(call.parent, exp.Window) and call.arg_key == "this"
    name = node.name.lower()
    return not windowed and (name in (*AGGREGATES, "last", "last_value") or name.startswith(_OTHER_AGGREGATES))


def _aggregates(item: Node) -> bool:
    return any(map(_is_aggregate, item.walk(prune=lambda node: isinstance(node, exp.Query))))


def _within_aggregate(node: Node, clause: Node) -> bool:
    while (node := node.parent) is not clause:
        if _is_aggregate(node):
            return True
    return False
