"""Turn posts into actions: each use of an item that two accounts could have in common."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.frames import union
from spark_hashtags.common.near_copies import NO_TEXT, sketches
from spark_hashtags.data.graph import reposted
from spark_hashtags.networks.coactions import KINDS, NO_ITEM
from spark_hashtags.runtime.engines import shuffled_first

# These patterns mean the same in Java and in Rust.
_RARE_SPACE = r"\t-\r\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
_IGNORED = f"@[^ {_RARE_SPACE}]*|[{_RARE_SPACE}]+"  # plain spaces are too many for a pattern, and go afterwards
_TRACKERS = (
    "utm_[a-z_]*|[a-z]{1,4}clid|[gw]braid|mc_[ce]id|igsh(?:id)?|si|ref|ref_src|ref_url|_ga|_gl|_hs[a-z]+|mkt_tok"
    "|mibextid|smid|smtyp|cmpid|ocid|ncid|xtor|at_[a-z_]+|feature|share_id|__twitter_impression"
)
_LINK_RULES = (
    (r"(?i)^https?://(?:www\.|m\.|mobile\.)?|#[^!/]*$", ""),  # a fragment with ! or / may name the page
    (r"^(?:twitter|x)\.com/([^?]*/status/[0-9]+).*", "x.com/$1"),
    (rf"(?i)[?&](?:{_TRACKERS})=[^&]*", ""),
    (r"/?[?&]", "&"),  # the first parameter may be gone
    (r"[/&]+$", ""),
)


def actions_of(posts: DataFrame, kinds: Collection[str] = KINDS) -> DataFrame:
    """(kind, item, second, user, post) as numbers. A text is compared without its case, spaces and @names."""

    def rows(source: DataFrame, kind: str, item: Column) -> DataFrame:
        code = F.lit(KINDS.index(kind))
        named = source.select(item.alias("item"), "second", "user", "post")
        # Sail cannot filter by the result of a lambda, so `Actions` drops the empty ones.
        hashed = F.when(F.col("item") != "", F.xxhash64(code, "item")).otherwise(F.lit(NO_ITEM).cast("long"))
        return named.select(code.cast("tinyint").alias("kind"), hashed.alias("item"), "second", "user", "post")

    posts = posts.withColumns({"second": F.unix_seconds("created_at"), "user": key("user_id"), "post": key("post_id")})
    is_repost = F.coalesce("is_repost", F.lit(False))
    own = posts.where(~is_repost)
    uses = own.select(F.explode("hashtags").alias("hashtag"), "user", "second", "post")
    place = F.row_number().over(Window.partitionBy("hashtag", "user").orderBy("second", "post"))
    first_uses = shuffled_first(uses, "hashtag", "user").withColumn("place", place).where("place = 1")
    sources = {
        "repost": (posts.where(is_repost), F.coalesce(reposted()["post_id"], F.col("text"))),
        "text": (own, F.replace(F.regexp_replace(F.lower("text"), _IGNORED, ""), F.lit(" "), F.lit(""))),
        "link": (own.withColumn("link", F.explode("links")), plain_link(F.col("link"))),
        "hashtag": (first_uses, F.col("hashtag")),
    }
    return union(
        rows(sources[kind][0], kind, sources[kind][1]) if kind in sources else _captions(own) for kind in kinds
    )


def plain_link(link: Column) -> Column:
    """An address without what differs between copies of one link: its scheme, www, fragment and tracking parameters."""
    for pattern, replacement in _LINK_RULES:
        link = F.regexp_replace(link, pattern, replacement)
    return link


def _captions(posts: DataFrame) -> DataFrame:
    """Near copies. Pasted texts differ in their short links, and a campaign varies its words to escape notice."""

    def sketch(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            items = sketches(batch["text"])
            kind = np.full(len(items), KINDS.index("caption"), np.int8)
            columns = {"kind": kind, "item": items, **{name: batch[name] for name in ("second", "user", "post")}}
            yield pa.record_batch(columns).filter(pa.array(items != NO_TEXT))

    rows = posts.select("text", "second", "user", "post")
    return rows.mapInArrow(sketch, "kind tinyint, item long, second long, user long, post long")
