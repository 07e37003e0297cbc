"""The functions that the tests have shown to agree on both engines, and those known to differ.

A signature is the arguments, then `>` and the result. `=` is the first argument's type, and `element` its element's.
"""

from pyspark.sql import types as T

INT, BIGINT, DOUBLE, DECIMAL = T.IntegerType(), T.LongType(), T.DoubleType(), T.DecimalType()
STRING, BOOLEAN, DATE, TIMESTAMP, NULL = T.StringType(), T.BooleanType(), T.DateType(), T.TimestampType(), T.NullType()
INTEGERS = (INT, BIGINT)
NUMBERS = (*INTEGERS, DOUBLE)
ATOMS = (*NUMBERS, STRING, BOOLEAN, DATE, TIMESTAMP)
NAMED_TYPES = {kind.simpleString(): kind for kind in ATOMS}

ARGUMENT_TYPES: dict[str, tuple[T.DataType, ...]] = {name: (kind,) for name, kind in NAMED_TYPES.items()} | {
    "number": NUMBERS,
    "time": (DATE, TIMESTAMP),
    "atom": ATOMS,
    "strings": (T.ArrayType(STRING),),
}
# Arguments that must be literals, and the patterns that they must match.
LITERALS = {
    "count": r"[1-9]\d{0,5}",
    "digits": r"\d",
    "separator": r"'[\w ,;:/#@=-]+'",
    "unit": r"(?i)'(year|quarter|month|week|day|hour|minute|second)'",
    "pattern": r"'((yyyy|MM|dd|HH|mm|ss)([ :/-]|(?=')))+'",
}


def _signatures(table: dict[str, str]) -> dict[str, list[tuple[list[str], str]]]:
    found: dict[str, list[tuple[list[str], str]]] = {}
    for signature, names in table.items():
        arguments, _, result = signature.partition(">")
        for name in names.split():
            found.setdefault(name, []).append((arguments.split(), result.strip()))
    return found


SCALARS = _signatures(
    {
        "number > =": "abs round",
        "number digits > =": "round",
        "number > bigint": "floor ceil",
        "number > double": "sqrt sign",  # logarithms, exp and pow can differ in the last digit
        "string > string": "upper lower trim ltrim rtrim reverse md5",
        "string > int": "length",
        "string count > string": "substr substring left right repeat",
        "string count count > string": "substr substring",
        "string count separator > string": "lpad rpad",
        "string separator count > string": "split_part",
        "string separator > strings": "split",
        "string string > boolean": "contains startswith endswith",
        "string string > int": "instr",
        "string string > string": "concat",
        "string string string > string": "concat concat_ws replace",
        "time > int": "year quarter month day dayofmonth dayofweek dayofyear weekofyear",
        "timestamp > int": "hour minute second",
        "timestamp > bigint": "unix_micros",
        "time > date": "to_date",
        "date > date": "last_day",
        "date int > date": "date_add date_sub add_months",
        "time time > int": "datediff",
        "unit timestamp > timestamp": "date_trunc",
        "time pattern > string": "date_format",
        "array > int": "size cardinality",
        "map > int": "size cardinality",
        "strings > =": "sort_array array_distinct",
        "strings > element": "array_min array_max",
        "strings string > boolean": "array_contains",
        "strings separator > string": "array_join",
        "array digits > element": "get",
        "array count > element": "element_at try_element_at",
        "map string > element": "element_at",
        "map > strings": "map_keys",
        "array > element": "explode explode_outer",
    }
)
AGGREGATES = _signatures(
    {
        "any > bigint": "count",
        "int > bigint": "sum",
        "bigint > bigint": "sum",
        "double > double": "sum",
        "number > double": "avg mean median stddev variance",
        "atom > =": "min max",
        "string > =": "mode",
        "atom atom > =": "min_by max_by",
        "boolean > bigint": "count_if",
        "boolean > boolean": "bool_and bool_or",
        "string > strings": "collect_list collect_set",
    }
)
WINDOWS = _signatures(
    {
        "> int": "row_number rank dense_rank",
        "> double": "percent_rank cume_dist",
        "atom > =": "lag lead first_value last_value",
        "atom count > =": "lag lead",
    }
)
# Only these aggregates agree with DISTINCT, FILTER or OVER.
BASIC_AGGREGATES = {"count", "sum", "avg", "min", "max"}
# Spark names a column after these calls with arguments that the query does not show.
ODDLY_NAMED = {"split", "sort_array", "explode", "explode_outer", "mode", *WINDOWS}
NAMED_IN_CAPITALS = {"floor", "ceil", "sqrt"}

DIFFERENT = {
    *("weekday", "initcap", "isnan", "percentile_approx", "approx_percentile"),
    *("current_user", "user", "session_user"),
}
