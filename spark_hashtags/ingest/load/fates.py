"""What becomes of each row of a contested id: it goes to `posts`, to `post_copies`, or nowhere."""

from __future__ import annotations

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.ingest.load import deduplicate
from spark_hashtags.ingest.load.notices import severity
from spark_hashtags.ingest.records import HIDE, REMOVE, WITHHOLD
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS

_OF_NEW = {"split": "int", "position": "long", "erased": "boolean"}
_OF_STORED = {"table": "string", "renamed": "boolean"} | {
    f"was_{name}": "string" for name in ("post_id", "user_id", "state")
}


def _state() -> Column:
    """All of a stored row that an ingest can change."""
    flags = (F.col(name).cast("string") for name in ("quotable", "indexable", "is_bot"))
    lengths = (F.length("text").cast("string"), F.size("links").cast("string"))
    return F.concat_ws(" ", "post_id", "user_id", *lengths, *flags, F.array_join("hashtags", " "))


def remembered(stored: DataFrame) -> DataFrame:
    """Stored rows with a note of how they were, by which `decide` tells whether they must be written again."""
    return stored.withColumns({"was_post_id": F.col("post_id"), "was_user_id": F.col("user_id"), "was_state": _state()})


def together(new: DataFrame, stored: DataFrame | None = None) -> DataFrame:
    """New rows and `remembered` ones in one frame."""

    def padded(rows: DataFrame, lacking: dict[str, str]) -> DataFrame:
        rows = rows.withColumns({name: F.lit(None).cast(kind) for name, kind in lacking.items()})
        return rows.select(*POSTS.column_names, *_OF_NEW, *_OF_STORED)

    rows = padded(new, _OF_STORED)
    return rows if stored is None else rows.unionByName(padded(stored, _OF_NEW))


def decide(rows: DataFrame) -> DataFrame:
    """Give each row its `fate`, a table's name or null, and mark whether it `moves`: is new, changed or displaced.

    The rows are `together`, with the verdicts of `Notices.judged`.
    """
    rows = deduplicate.with_distinct_ids(deduplicate.with_twins_ids(rows))
    post = Window.partitionBy("post_id")
    rows = rows.withColumns(
        {
            "verdict": F.max(F.when(F.col("erased"), severity(REMOVE)).otherwise(F.col("verdict"))).over(post),
            "original_verdict": F.max("original_verdict").over(post),
            "known": F.max(F.col("table").isNotNull()).over(post),
            "place": F.row_number().over(post.orderBy(*deduplicate.best_first())),
            # Each of a post's aliases stays, so that a notice can name any.
            "place_in_file": F.row_number().over(
                Window.partitionBy("post_id", "source", "alias_id").orderBy(*deduplicate.best_first())
            ),
            # A copy that is silent on its author's wishes does not overrule one that states them.
            **{name: F.min(name).over(post) for name in ("quotable", "indexable")},
            "is_bot": F.max("is_bot").over(post),
        }
    )
    own, of_original = F.col("verdict"), F.col("original_verdict")
    is_emptied = of_original == severity(REMOVE)
    is_withheld = (own == severity(WITHHOLD)) | (of_original == severity(WITHHOLD))
    rows = rows.withColumns(
        {
            "text": F.when(is_emptied, "").otherwise(F.col("text")),
            **{name: F.when(is_emptied, F.slice(name, 1, 0)).otherwise(F.col(name)) for name in ("hashtags", "links")},
            "extra": F.when(~is_emptied, F.col("extra")),
            **{name: F.col(name) & ~is_withheld for name in ("quotable", "indexable")},
            "dead": own == severity(REMOVE),
            "hidden": (own == severity(HIDE)) | (of_original == severity(HIDE)),
        }
    )
    fate = (
        F.when(F.col("dead"), F.lit(None).cast("string"))
        .when((F.col("place") == 1) & ~F.col("hidden"), POSTS.name)
        .when(F.col("place_in_file") == 1, POST_COPIES.name)
    )
    stays = (fate == F.col("table")) & ~F.col("renamed") & (_state() == F.col("was_state"))
    return rows.withColumns({"fate": fate, "moves": ~F.coalesce(stays, F.lit(False))})


def tally(rows: DataFrame) -> DataFrame:
    """Counts of what `decide` gave, by split. The row without a split counts stored posts."""
    is_new, moves = F.col("table").isNull(), F.col("moves")
    is_duplicate = is_new & (F.col("known") | (F.col("place") > 1))
    was_shown = F.when(is_new, ~is_duplicate).otherwise(F.col("table") == POSTS.name)
    counts = {
        "new": is_new,
        "duplicates": is_duplicate,
        "deleted": was_shown & F.col("dead"),
        "hidden": was_shown & F.col("hidden") & ~F.col("dead"),
        "clashes": F.col("clashes") & (F.col("place") == 1),
        "reassigned": was_shown & (F.col("user_id") != F.col("was_user_id")),
        "from_posts": moves & (F.col("table") == POSTS.name),
        "from_copies": moves & (F.col("table") == POST_COPIES.name),
        "to_posts": moves & (F.col("fate") == POSTS.name),
        "to_copies": moves & (F.col("fate") == POST_COPIES.name),
    }
    return rows.groupBy("split").agg(*(F.count_if(test).alias(name) for name, test in counts.items()))
