"""Values as text, spelt as Spark spells them, so that the engine makes no difference to what is printed."""

import base64
import json
import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import numpy as np
from pyspark.sql import types as T

Cells = list[str | None]  # one row
NESTED = T.ArrayType | T.MapType | T.StructType
FLOATING = T.FloatType | T.DoubleType
_ESCAPE = re.compile(r"(\\\\)|\\u(....)")
_ATOMS = T.NumericType | T.StringType | T.BooleanType | T.DateType | T.TimestampType | T.NullType


def is_plain(kind: T.DataType) -> bool:
    """Whether this module spells every value of the type as Spark does."""
    if isinstance(kind, T.ArrayType):
        return is_plain(kind.elementType)
    if isinstance(kind, T.MapType):
        return isinstance(kind.keyType, T.StringType | T.IntegralType) and is_plain(kind.valueType)
    if isinstance(kind, T.StructType):
        return len(set(kind.names)) == len(kind) and all(is_plain(field.dataType) for field in kind)
    return isinstance(kind, _ATOMS)


def as_text(value: Any, kind: T.DataType) -> str | None:
    """A cell of a table or of CSV. Arrays, maps and structs are JSON, without a struct's null fields."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(kind, NESTED):
        return as_json(value, kind, null_fields=False)
    if isinstance(kind, FLOATING):
        return _floating(value, kind)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return _clock(value, kind).isoformat(" ", "microseconds").rstrip("0").rstrip(".")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def as_json(value: Any, kind: T.DataType, *, null_fields: bool = True) -> str:
    if value is None:
        return "null"
    if isinstance(kind, T.ArrayType):
        return f"[{','.join(as_json(item, kind.elementType, null_fields=null_fields) for item in value)}]"
    if isinstance(kind, T.MapType):
        pairs = value.items() if isinstance(value, dict) else value
        return _object([(as_text(key, kind.keyType) or "", item, kind.valueType) for key, item in pairs], null_fields)
    if isinstance(kind, T.StructType):
        items = zip(kind, value.values() if isinstance(value, dict) else value, strict=True)
        return _object(
            [(f.name, item, f.dataType) for f, item in items if null_fields or item is not None], null_fields
        )
    if isinstance(value, datetime):
        text = _clock(value, kind).isoformat("T", "microseconds").removesuffix("000")
        return quoted(f"{text}Z" if isinstance(kind, T.TimestampType) else text)
    if isinstance(value, bytes):
        return quoted(base64.b64encode(value).decode())
    if isinstance(value, Decimal):
        return str(value)
    text = as_text(value, kind) or ""
    bare = isinstance(value, int | float) and math.isfinite(value)
    return text if bare else quoted(text)


def quoted(text: str) -> str:
    """A JSON string. Spark writes the digits of an escape in capitals."""
    plain = json.dumps(text, ensure_ascii=False)
    return _ESCAPE.sub(lambda found: found[1] or f"\\u{found[2].upper()}", plain) if "\\u" in plain else plain


def _object(members: list[tuple[str, Any, T.DataType]], null_fields: bool) -> str:
    texts = (f"{quoted(key)}:{as_json(item, kind, null_fields=null_fields)}" for key, item, kind in members)
    return "{" + ",".join(texts) + "}"


def _clock(time: datetime, kind: T.DataType) -> datetime:
    """An instant's time in UTC. PySpark gives instants in this machine's zone."""
    return (time.astimezone(UTC) if isinstance(kind, T.TimestampType) else time).replace(tzinfo=None)


def _floating(value: float, kind: T.DataType) -> str:
    """Java's notation, with the fewest digits that give the value back. Java 17 itself sometimes prints more."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    number = np.float32(value) if isinstance(kind, T.FloatType) else value
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value) if number is value else np.format_float_positional(number, trim="0")
    digits, _, exponent = np.format_float_scientific(number, trim="0").partition("e")
    return f"{digits}E{int(exponent)}"
