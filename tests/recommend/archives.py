"""A small synthetic archive, as plain rows and as the recommenders' sources."""

import zlib
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pyarrow as pa

from spark_hashtags.common.weeks import window_start
from spark_hashtags.data.adoptions import adoptions, ratings, time_split
from spark_hashtags.data.core import k_core
from spark_hashtags.data.graph import graph_at
from spark_hashtags.dimensions.patterns import PATTERNS, summarise
from spark_hashtags.recommend.ranker.context import HASHTAG_DIMENSIONS
from spark_hashtags.recommend.ranker.families import USER_DIMENSIONS
from spark_hashtags.recommend.snapshot import Sources
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

AS_OF = datetime(2021, 6, 7, tzinfo=UTC)
WEEKS, K = 10, 3
EROS_WEIGHTS = [0.6, 0.3, 0.1]
USER_IDS, TAGS = [f"u{n}" for n in range(40)], [f"topic{n}" for n in range(45)]


def posts(seed, first_day, last_day, count):
    """Users of one group favour that group's hashtags. The last users post little, and the very last no hashtags."""
    draw, rows = np.random.default_rng(seed), []
    for number in range(count):
        user = int(len(USER_IDS) * draw.random() ** 1.5) if number > 3 else len(USER_IDS) - 1 - number
        if user > 35 and number > 3:
            continue
        picks = (3 * int(15 * draw.random() ** 2) + (user if draw.random() < 0.8 else number) % 3 for _ in range(2))
        tags = sorted({TAGS[pick] for pick in picks})[: draw.integers(1, 3) if user < 39 else 0]
        other = {"kind": "mention", "user_id": USER_IDS[(user + 3 * draw.integers(1, 5)) % 36]}
        row = {"post_id": f"{seed}-{number}", "user_id": USER_IDS[user], "hashtags": tags}
        row["created_at"] = AS_OF + timedelta(seconds=int(draw.uniform(first_day, last_day) * 86_400))
        row["text"] = f"about {TAGS[draw.integers(15) * 3 + user % 3]} and word{user % 7} " + " #".join(["", *tags])
        rows.append(row | {"interactions": [other] * (draw.random() < 0.3)})
    return rows


PAST = posts(1, -112, 0, 900)


def patterns(name):
    """Invented, so that these tests do not pay for the dimensions."""
    series = np.random.default_rng(zlib.crc32(name.encode())).random((1, 3, 8))
    return {space: values[0].astype(np.float32) for space, values in summarise(series).items() if space in PATTERNS}


def sources(warehouse, rows, weeks=WEEKS):
    spark, frame = warehouse.spark, checkpoint(warehouse.rows(POSTS, rows).repartition(2))

    def pattern_rows(column, names):
        extra = {"eros_weights": EROS_WEIGHTS, "dimensions": ["a", "b", "c"]}
        found = spark.createDataFrame(pa.Table.from_pylist([{column: name} | patterns(name) | extra for name in names]))
        return lambda cutoff: found

    def weekly_rows(column, names, dimensions):
        def at(cutoff):
            draw, mondays = np.random.default_rng(0), [window_start(cutoff, back).date() for back in range(1, 17)]
            cells = [{column: name, "week": monday, "posts": 1} for name in names for monday in mondays]
            return spark.createDataFrame(
                pa.Table.from_pylist([c | {d: draw.random() for d in dimensions} for c in cells])
            )

        return at

    return Sources(
        posts=frame,
        weeks=weeks,
        k=K,
        core=cache(lambda cutoff: k_core(ratings(time_split(adoptions(frame), cutoff, weeks).train), K)),
        user_weeks=weekly_rows("user_id", USER_IDS, USER_DIMENSIONS),
        hashtag_weeks=weekly_rows("hashtag", TAGS, HASHTAG_DIMENSIONS),
        user_patterns=pattern_rows("user_id", USER_IDS),
        hashtag_patterns=pattern_rows("hashtag", TAGS),
        graph=lambda cutoff: graph_at(frame, warehouse.empty(FOLLOWS), warehouse.empty(USERS), cutoff),
        stored=warehouse.read,
        over_weeks=lambda length: sources(warehouse, rows, length),
    )
