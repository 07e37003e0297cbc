"""Queries on the table `t` of conftest.py, for comparing the engines."""

# ruff: noqa: E501

from itertools import product

from spark_hashtags.query import functions

ARGUMENTS = {
    **{"int": ["i"], "bigint": ["l"], "double": ["d"], "number": ["i", "d"], "boolean": ["b"], "any": ["a", "*"]},
    **{"string": ["s"], "date": ["dt"], "timestamp": ["ts"], "time": ["dt", "ts"], "atom": ["s", "d", "ts"]},
    **{"strings": ["a"], "array": ["a", "fs"], "map": ["m"], "count": ["2"], "digits": ["0", "2"]},
    **{"separator": ["','"], "pattern": ["'yyyy-MM-dd HH:mm:ss'"]},
    "unit": [f"'{unit}'" for unit in ("year", "quarter", "month", "WEEK", "day", "hour", "minute", "second")],
}
# These fail on an empty array, give several rows, or depend on the order of rows, so they have queries of their own.
WRITTEN_OUT = {"element_at", "explode", "explode_outer", "mode", "collect_list", "collect_set"}


def _calls(signatures, over=""):
    for name, forms in signatures.items():
        for wanted, _ in forms if name not in WRITTEN_OUT else []:
            choices = [
                ["s", "'a'"] if kind == "string" and place else ARGUMENTS[kind] for place, kind in enumerate(wanted)
            ]
            for arguments in product(*choices):
                yield f"{name}({', '.join(arguments)}){over}" + " AS x" * (name in functions.ODDLY_NAMED or bool(over))


def _in_queries(calls, template, size=16):
    calls = list(calls)
    return [template.format(", ".join(calls[start : start + size])) for start in range(0, len(calls), size)]


def _each_row(lines):
    """One query a line, whose expressions are parted by semicolons."""
    items = (", ".join(f"{item} AS c{n}" for n, item in enumerate(line.split(";"))) for line in _lines(lines))
    return [f"SELECT {item} FROM t ORDER BY id" for item in items]


def _lines(text):
    return text.strip().splitlines()


# Every signature that the product trusts, so that none can be added without being compared.
SIGNATURES = [
    *_in_queries(_calls(functions.SCALARS), "SELECT {} FROM t ORDER BY id"),
    *_in_queries(_calls(functions.AGGREGATES), "SELECT {} FROM t WHERE id < 5"),
    *_in_queries(_calls(functions.AGGREGATES), "SELECT {} FROM t WHERE id > 9", 40),
    *_in_queries(_calls(functions.WINDOWS, " OVER (ORDER BY b, id)"), "SELECT {} FROM t ORDER BY id", 40),
]

FORMATS = _lines(r"""
SELECT * FROM t ORDER BY id
SELECT d * 1e10 AS big, d / 1e5 AS small, 2e23 AS x, -d AS x, 1.50, NULL, array(ts) AS ats, array(dt) AS ads FROM t ORDER BY id
""")

EMBEDDED = _each_row(r"""
i + 1; i - l; i * d; -i; -d; l * 2; 3000000000 + i
i / 2; l / 3; d / 3; d / 3.0; l / nullif(i, 0)
i % 3; l % 4; d % 2; i div 2; -i % 3 * 2
i * 1.5; i + 0.5; d * 100.0; 0.25 - i
i > 0.5; d = 1.005; -d = 0; i < l; i <> 7; l = 9007199254740992D
i <=> NULL; i IS DISTINCT FROM 7; b IS NOT TRUE; a IS NULL; NOT b IS NULL
i IN (7, NULL); i NOT IN (7, NULL); i NOT IN (7, 0); s IN ('', 'x'); i NOT BETWEEN 0 AND 7
b AND NULL; b OR i > 0; NOT b; NOT (b AND i = 0) OR s > 'a'
dt > '2021-01-03'; ts > '2021-01-03'; ts >= '2021-01-03T23:59:59Z'; ts > dt; dt IN ('2021-01-03')
dt + 7; dt - i; DATE '2021-03-01' - 1; TIMESTAMP '2021-01-03 01:02:03'
ts + INTERVAL 1 DAY; ts - INTERVAL 2 HOURS; ts + INTERVAL 1 MONTH; dt + INTERVAL 1 YEAR; dt - INTERVAL '7' DAY
extract(year FROM ts); extract(month FROM dt); extract(hour FROM ts); datediff(dt, ts) * 2
s LIKE '%b%'; s LIKE '____'; s ILIKE '%ab%'; s NOT LIKE ''; s || 'x'
'it''s'
"x"; 'a\nb\\\'\u00e9\%\w'; '${x}'; '-- no comment;'
CASE WHEN i > 0 THEN 0 ELSE l END; CASE WHEN i > 0 THEN 1 ELSE d END; CASE i WHEN 7 THEN 'x' END
CASE WHEN i <> 0 THEN 1 / i END; if(b, i, l); if(i = 0, NULL, l / i)
coalesce(i, 0); coalesce(d, 0.5); nvl(l, 0); ifnull(s, '-'); nullif(s, '')
greatest(i, l); least(d, 1); greatest(s, 'a'); least(ts, NULL)
CAST(d AS int); CAST(d AS bigint); CAST(l AS double); CAST(f AS double); i::double; CAST(b AS int); CAST(i AS boolean)
CAST(l AS string); string(ts); CAST(dt AS string); CAST(b AS string); CAST(NULL AS int)
CAST(ts AS date); date(ts); CAST(dt AS timestamp); CAST(' 1 ' AS int); bigint('-12')
round(d); round(d, 2); round(-d / 1000, 1); round(i * 29 / 200, 2); round(d * 1e20, 3); round(l, 1)
round(CAST(id AS double) * 0.285, 2); round(id / 8, 2); round(id / 3, 9); round(id + 0.49999999999999994D)
m['k']; element_at(m, 'a'); st.x; t.st IS NULL; size(a) + 1
array(i, l); array(d, 1); array('é', s); array_contains(a, 'z')
sum(i) OVER (ORDER BY b); sum(l) OVER (PARTITION BY b); count(*) OVER ()
avg(i) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW); max(s) OVER (ORDER BY id)
min(i) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING); i - lag(i) OVER (ORDER BY id)
rank() OVER (ORDER BY b DESC); row_number() OVER (ORDER BY i NULLS LAST); dense_rank() OVER (ORDER BY b)
""") + _lines(r"""
SELECT i + 1, i / 2, -i, i > -1, i div 2, 'x', coalesce(i, 0), m['k'], CAST(i + 1 AS double) FROM t ORDER BY id
SELECT ID, T.i, (l), CAST(d AS int), string(i), st.x, abs(st.x), 1, 1 FROM t ORDER BY id
SELECT i FROM t ORDER BY i
SELECT i FROM t ORDER BY i DESC
SELECT s FROM t ORDER BY 1 NULLS LAST LIMIT 3 OFFSET 1
SELECT ts FROM t ORDER BY d DESC NULLS FIRST
SELECT -i AS i FROM t ORDER BY i
SELECT -i AS j FROM t ORDER BY abs(j), j
SELECT DISTINCT b FROM t ORDER BY b
SELECT a[0], element_at(a, 1) FROM t WHERE size(a) > 0 ORDER BY id
SELECT count(DISTINCT b), sum(DISTINCT i), count(*), count(i) FROM t
SELECT sum(i) FILTER (WHERE b) AS x, count(*) FILTER (WHERE b) AS y, max(s) FILTER (WHERE i > 99) AS z FROM t
SELECT sort_array(collect_list(s)) AS x, sort_array(collect_set(m['k'])) AS y, mode(if(b, 'y', s)) AS z FROM t
SELECT b, count(*), round(avg(d), 2), sum(i) FROM t GROUP BY b ORDER BY round(avg(d), 2) DESC
SELECT b, year(dt), count(*) + 1 AS n FROM t GROUP BY ALL ORDER BY 1, 2
SELECT max(i), 'all' AS x FROM t GROUP BY ALL
SELECT count(*) FROM t WHERE id > 9 GROUP BY ALL
SELECT round(d) + 1 AS x, count(*) AS n FROM t GROUP BY round(d) + 1 ORDER BY x
SELECT i % 2 AS i, count(*) AS n FROM t GROUP BY i ORDER BY 1, 2
SELECT b AS k, count(*) AS n FROM t GROUP BY k HAVING n > 1 ORDER BY k
SELECT b, sum(i) AS i FROM t GROUP BY b HAVING sum(i) > 10
SELECT b, sum(sum(i)) OVER (ORDER BY b) AS x FROM t GROUP BY 1 ORDER BY 1
SELECT id, b FROM t QUALIFY row_number() OVER (PARTITION BY b ORDER BY i DESC) = 1 ORDER BY d LIMIT 2
SELECT *, rank() OVER (ORDER BY i DESC) AS r FROM t QUALIFY r <= 2 ORDER BY r
SELECT id FROM t WHERE i NOT IN (SELECT i FROM t WHERE id > 3)
SELECT id FROM t WHERE id > 1 AND l IN (SELECT l FROM t WHERE b) ORDER BY id
SELECT id, i / (SELECT max(i) FROM t) AS share FROM t WHERE dt > (SELECT min(dt) + 7 FROM t) ORDER BY id
SELECT * FROM (SELECT id, i FROM t) x FULL JOIN (SELECT i, l FROM t) y USING (i) ORDER BY 1, 2
SELECT x.id, y.id FROM t x LEFT JOIN t y ON x.b = y.b AND x.id < y.id ORDER BY x.id
SELECT x.*, y.s FROM (SELECT id FROM t) x, t y WHERE x.id = y.id + 1 ORDER BY 1
SELECT * FROM t LEFT ANTI JOIN (SELECT i FROM t) y USING (i)
SELECT id FROM t x LEFT SEMI JOIN t y ON x.i = y.l
SELECT i FROM t UNION SELECT id FROM t ORDER BY 1
SELECT s FROM t UNION ALL SELECT 'x' ORDER BY s DESC LIMIT 3
SELECT i FROM t INTERSECT SELECT i FROM t WHERE id > 2 ORDER BY 1
SELECT b FROM t EXCEPT SELECT true ORDER BY 1
SELECT h, count(*) FROM t LATERAL VIEW explode(a) x AS h GROUP BY h ORDER BY h
SELECT id, explode_outer(a) AS h FROM t ORDER BY id, h
WITH top (n) AS (SELECT i FROM t ORDER BY i DESC LIMIT 3), u AS (SELECT n + 1 AS j FROM top) SELECT * FROM u ORDER BY j
/* first /* nested */ */ SELECT id FROM t WHERE id = 1 ; -- last
DESCRIBE t
SELECT b FROM t GROUP BY b ORDER BY count(*) DESC, max(id) LIMIT 2
SELECT b, sum(i) AS total FROM t GROUP BY b ORDER BY count(*) DESC, total
SELECT id, s RLIKE '\\w$' AS x, s RLIKE '(?i)\\bab\\b|é' AS y, s NOT RLIKE '^\\W.' AS z FROM t ORDER BY id
SELECT string(max(ts)), CAST(max(ts) AS string), abs(double(min(i))), max(CAST(i AS bigint)) FROM t
SELECT date_trunc('month', ts) AS month, count(*) FROM t GROUP BY date_trunc('month', ts) ORDER BY month
SELECT CASE WHEN i > 0 THEN 'up' ELSE 'down' END AS way, sum(l) FROM t GROUP BY way ORDER BY sum(l)
SELECT b, round(100 * count_if(i > 0) / count(*), 1) AS share FROM t GROUP BY ALL HAVING count(*) > 1 ORDER BY b
SELECT b, count(*) AS n FROM t GROUP BY b QUALIFY rank() OVER (ORDER BY n DESC) = 1 ORDER BY b
SELECT DISTINCT b FROM t QUALIFY count(*) OVER (PARTITION BY b) > 1 ORDER BY b
SELECT id, x.s, y.s AS next FROM t x JOIN (SELECT id - 1 AS id, s FROM t) y USING (id) ORDER BY id
SELECT max(dt), min(ts), max(b) FROM t WHERE ts BETWEEN '2020-01-01' AND '2021-01-31 00:00:00'
SELECT id FROM t WHERE i IS NOT NULL AND NOT s LIKE '%b%' OR d < 0 ORDER BY id DESC
""")

# Sail answers each of these otherwise than Spark, fails on it, or has not been compared on it.
HANDED_OVER = _each_row(r"""
1.0 / 3; 100.0 * i / 7; ln(d); pow(d, 1.7)
weekday(ts); initcap(s); isnan(d)
dt - dt; dt + INTERVAL 2 HOURS
CAST(d * 1e10 AS string); CAST(a AS string)
f * 2; f = 0.1; CAST(d AS decimal(10, 2)); CAST(ts AS bigint)
s RLIKE '(a)\\1'; regexp_extract(s, '\\w+', 0); split(s, ''); left(s, -1); substring(s, -9, 6)
""") + _lines("""
SELECT count_if(b) FILTER (WHERE i > 0), percentile_approx(i, 0.5) FROM t
SELECT i AS x, x + 1 AS y FROM t ORDER BY id
SELECT i IN (7, 0) FROM t ORDER BY id
SELECT col, datediff(DAY, dt, ts) AS x FROM (SELECT explode(a), dt, ts FROM t) ORDER BY 1, 2
""")

# Spark refuses these, so the embedded engine must not print a number.
FAILING = _lines("""
SELECT 2147483647 + 1
SELECT i * 1000000000 FROM t
SELECT l * l FROM t
SELECT sum(l * 1000) FROM (SELECT l FROM t UNION ALL SELECT l FROM t)
SELECT 1 / i FROM t
SELECT CAST(l AS int) FROM t
SELECT a[5] FROM t
""")
