"""Run the outlook on blocks of hashtags. The driver receives weekly totals and a bounded sample of questions."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_hashtags.outlook.distribution import rise_threshold
from spark_hashtags.outlook.features import USUAL_FAMILIES, ArchiveActivity
from spark_hashtags.outlook.history import HashtagHistory, family_of
from spark_hashtags.outlook.learning import Examples, OutlookModel, draw_questions, learn
from spark_hashtags.outlook.reasons import reasons
from spark_hashtags.runtime.blocks import scatter
from spark_hashtags.runtime.pool import python_parallelism
from spark_hashtags.runtime.scratch import Shared

_POSTS_A_BLOCK = 3_000_000
_COLUMNS = (
    "hashtag string, weeks_ahead int, expected_users double, median_users double, low double, high double, "
    "rise_probability double, reason string"
)


def _hash_of_family(counts: pa.Table) -> np.ndarray:
    tag, names = pd.factorize(counts["hashtag"].to_numpy())
    return pd.util.hash_array(np.array([family_of(name) for name in names], object), categorize=False)[tag]


class OutlookBlocks:
    """The rows of `weekly_counts` before `end`, in blocks. `posts` is about how many they came from."""

    def __init__(self, counts: DataFrame, end: datetime, posts: int) -> None:
        count = max(-(-posts // _POSTS_A_BLOCK), min(python_parallelism(counts.sparkSession), 1 + posts // 500_000))
        tables = scatter(counts, count, lambda table: (_hash_of_family(table) % count).astype(np.intp))

        def index(table: pa.Table) -> tuple[HashtagHistory, np.ndarray]:
            history = HashtagHistory(table, end)
            return history, history.activity()

        self.blocks, activity = tables.advance(index)
        self.archive = ArchiveActivity(end, np.sum(list(activity), axis=0))

    def fit(self, cutoff: int, weeks_ahead: int, families: Sequence[str] = USUAL_FAMILIES) -> OutlookModel:
        """Learn from the weeks before the week `cutoff`."""
        archive = self.archive
        samples = self.blocks.map(lambda history: draw_questions(history, archive, cutoff, weeks_ahead, families))
        return learn(samples.reduce(Examples.plus), tuple(families))

    def rows(self, model: OutlookModel, weeks_ahead: int) -> DataFrame:
        """Return the rows of `outlook` for the weeks from `end` on."""
        archive, shared = self.archive, Shared(model)

        def batches(history: HashtagHistory) -> Iterator[pa.RecordBatch]:
            for evidence, survival in shared.value.forecast(history, archive, history.cases(0, weeks_ahead)):
                low, high = survival.interval()
                yield pa.record_batch(
                    {
                        "hashtag": pa.array(history.hashtags[evidence.cases.row], pa.string()),
                        "weeks_ahead": (evidence.cases.target + 1).astype(np.int32),
                        "expected_users": survival.mean(),
                        "median_users": survival.exceeded(0.5),
                        "low": low,
                        "high": high,
                        "rise_probability": survival.at(rise_threshold(evidence.usual)),
                        "reason": pa.array(reasons(evidence), pa.string()),
                    }
                )

        return self.blocks.to_frame(batches, _COLUMNS)
