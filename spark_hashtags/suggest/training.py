"""Make examples from the last weeks' tagged posts. Each sees only what was posted before its week began."""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from spark_hashtags.common.weeks import DAY
from spark_hashtags.runtime.scratch import as_frame
from spark_hashtags.suggest.features import Features
from spark_hashtags.suggest.frames import DRAFTS, with_habits
from spark_hashtags.suggest.index import PostIndex, days_of
from spark_hashtags.suggest.scoring import batches, in_drafts

WINDOWS, DRAFTS_A_WINDOW = 6, 1_500
_WINDOW_DAYS = 7
_ANONYMOUS_SHARE = 0.15  # of the examples lose their author, so that a bare text is calibrated too


def drafts_with_habits(drafts: pa.Table, posts: DataFrame, as_of: datetime) -> pa.Table:
    """Run `with_habits` on a table of the driver's, and keep its order."""
    numbered = drafts.select(DRAFTS.names).cast(DRAFTS).append_column("number", pa.array(np.arange(len(drafts))))
    return with_habits(as_frame(posts.sparkSession, numbered), posts, as_of).toArrow().sort_by("number")


def examples(indexed: pa.Table, posts: DataFrame) -> Iterator[tuple[Features, np.ndarray]]:
    """`indexed` is from `with_words`. Windows are weeks, or less so that half of the posts come before them."""
    days = days_of(indexed["created_at"])
    width = min(_WINDOW_DAYS, (days[-1] - np.median(days)) / WINDOWS)
    edges = days[-1] - width * np.arange(WINDOWS, 0, -1)
    places = [*np.searchsorted(days, edges), len(days)]
    # A repost's hashtags are another's choice, and its original is in the index.
    written = ~pc.starts_with(indexed["text"].fill_null(""), "RT @").to_numpy()
    for edge, first, stop in zip(edges, places, places[1:], strict=False):
        rows = first + np.flatnonzero(written[first:stop])
        if not first or not len(rows):
            continue
        draws = pd.util.hash_array(indexed["post_id"].take(rows).to_numpy(), categorize=False)
        drafts = indexed.take(rows[np.argsort(draws)[:DRAFTS_A_WINDOW]])
        anonymous = np.arange(len(drafts)) < _ANONYMOUS_SHARE * len(drafts)
        authors = pc.if_else(anonymous, pa.scalar(None, pa.string()), drafts["user_id"].combine_chunks())
        drafts = drafts.drop_columns("user_id").append_column("user_id", authors)
        drafts = drafts_with_habits(drafts, posts, datetime.fromtimestamp(edge * DAY - 1e-3, UTC))
        for batch, found in batches(PostIndex(indexed.slice(0, first), edge), drafts):
            yield found.features, in_drafts(batch, found)
