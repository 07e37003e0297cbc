"""A small synthetic archive, as plain rows and as the recommenders' sources."""

import zlib
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from spark_hashtags.common.weeks import window_start
from spark_hashtags.data.backing import FrameBacking
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.dimensions.patterns import PATTERNS, summarise
from spark_hashtags.recommend.ranker.context import HASHTAG_DIMENSIONS
from spark_hashtags.recommend.ranker.families import USER_DIMENSIONS
from spark_hashtags.recommend.sources import Sources
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.tables.ingest import POSTS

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


class InventedSources(Sources):
    def _profile(self, table, cutoff, compute):
        column, names = ("user_id", USER_IDS) if "user_id" in table.column_names else ("hashtag", TAGS)
        if "week" in table.column_names:
            dimensions = USER_DIMENSIONS if column == "user_id" else HASHTAG_DIMENSIONS
            draw, mondays = np.random.default_rng(0), [window_start(cutoff, back).date() for back in range(1, 17)]
            cells = [{column: name, "week": monday, "posts": 1} for name in names for monday in mondays]
            rows = [cell | {name: draw.random() for name in dimensions} for cell in cells]
        else:
            extra = {"eros_weights": EROS_WEIGHTS, "dimensions": ["a", "b", "c"]}
            rows = [{column: name} | patterns(name) | extra for name in names]
        return self.posts.sparkSession.createDataFrame(pa.Table.from_pylist(rows))


def sources(warehouse, rows):
    backing = FrameBacking(warehouse.spark, len(rows), None)
    backing.spark = warehouse.spark
    backing.tables[POSTS] = checkpoint(warehouse.rows(POSTS, rows).repartition(2))
    return InventedSources(Dataset.backed_by(backing), Options(CoreSettings(weeks=WEEKS, k=K)))
