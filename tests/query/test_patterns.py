"""A rewritten regular expression matches on the embedded engine where Java's does on Spark."""

import random

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from spark_hashtags.query.patterns import for_rust
from spark_hashtags.runtime.engines import EMBEDDED
from spark_hashtags.runtime.starting import running

PIECES = r"a B é ß # \w \W \d \s \S . [a-c] [^aé] [\w#-] (a|é\d) (?:B\.)? a+ \w{2,} \s* \n".split()
LETTERS = [*"aAbBéÉß#1_ .-\n\r٣\u0301\ufe0f\u2028", "❤", "ſ"]


def test_random_patterns_match_the_same_texts_on_both_engines(classic):
    draw = random.Random(0)

    def branch():
        body = "".join(draw.choices(PIECES, k=draw.randint(1, 3)))
        return draw.choice(["", "", "^", r"\b"]) + body + draw.choice(["", "", "$", r"\b"])

    drawn = (draw.choice(["", "(?i)"]) + "|".join(branch() for _ in range(draw.randint(1, 2))) for _ in range(300))
    patterns = {pattern: rewritten for pattern in drawn if (rewritten := for_rust(pattern))}
    texts = ["".join(draw.choices(LETTERS, k=draw.randrange(6))) for _ in range(300)]
    assert len(patterns) > 100

    def matches(spark, expressions):
        found = F.array(*(F.col("text").rlike(one) for one in expressions))
        rows = spark.createDataFrame(pa.table({"text": texts})).select("text", found).collect()
        return {(text, pattern) for text, hits in rows for pattern, hit in zip(patterns, hits, strict=True) if hit}

    expected = matches(classic, patterns)
    if int(classic._jvm.System.getProperty("java.specification.version")) > 18:
        pytest.skip(r"from Java 19 on, \b knows only ASCII")
    with running(EMBEDDED, "tests") as embedded:
        assert matches(embedded, patterns.values()) == expected


@pytest.mark.parametrize("pattern", [r"(a)\1", "a(?=b)", r"\p{L}", "a**", "(a", "[a", r"a\bb", "[a&&b]", "a++", "a)"])
def test_what_cannot_be_rewritten_is_left_to_spark(pattern):
    assert for_rust(pattern) is None
