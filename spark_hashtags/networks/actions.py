"""Turn posts into actions: each use of an item that two accounts could have in common."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.near_copies import NO_TEXT, sketches
from spark_hashtags.data.graph import reposted
from spark_hashtags.data.window import hashed
from spark_hashtags.networks.coactions import KINDS, NO_ITEM
from spark_hashtags.runtime.engines import shuffled_first
from spark_hashtags.runtime.python_rows import map_batches

_RARE_SPACE = r"\t-\r\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
_IGNORED = f"@[^ {_RARE_SPACE}]*|[{_RARE_SPACE}]+"  # plain spaces are too many for a pattern, and go afterwards
_ACTIONS = "kind tinyint, item long, second long, user long, post long"
# These patterns mean the same in Java and in Rust.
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


def actions_of(posts: DataFrame, kinds: Collection[str] = KINDS) -> list[DataFrame]:
    """Rows (kind, item, second, user, post) of numbers, in several frames."""

    def rows(source: DataFrame, kind: str, item: Column) -> DataFrame:
        code = F.lit(KINDS.index(kind))
        named = source.select(item.alias("item"), "second", "user", "post")
        # Sail cannot filter by the result of a lambda, so `Actions` drops the empty ones.
        number = F.when(F.col("item") != "", F.xxhash64(code, "item")).otherwise(F.lit(NO_ITEM).cast("long"))
        return named.select(code.cast("tinyint").alias("kind"), number.alias("item"), "second", "user", "post")

    posts = posts.withColumns({"second": F.unix_seconds("created_at"), "user": key("user_id"), "post": key("post_id")})
    is_repost = F.coalesce("is_repost", F.lit(False))
    own = posts.where(~is_repost)
    frames = {
        "repost": rows(posts.where(is_repost), "repost", F.coalesce(reposted()["post_id"], F.col("text"))),
        "link": rows(own.withColumn("link", F.explode("links")), "link", plain_link(F.col("link"))),
        "hashtag": _first_uses(rows(own.withColumn("hashtag", F.explode("hashtags")), "hashtag", F.col("hashtag"))),
    }
    of_text = [kind for kind in kinds if kind not in frames]
    return [frames[kind] for kind in kinds if kind in frames] + ([_of_text(own, of_text)] if of_text else [])


def _first_uses(uses: DataFrame) -> DataFrame:
    """Each user's earliest action on each item. Spark sorts by one number far sooner than by two."""
    place = F.row_number().over(Window.partitionBy("pair").orderBy("second", "post"))
    paired = shuffled_first(uses.withColumn("pair", F.xxhash64("item", "user")), "pair")
    return paired.withColumn("place", place).where("place = 1").drop("pair", "place")


def plain_link(link: Column) -> Column:
    """An address without what differs between copies of one link: its scheme, www, fragment and tracking parameters."""
    for pattern, replacement in _LINK_RULES:
        link = F.regexp_replace(link, pattern, replacement)
    return link


def _exact_copies(texts: pa.Array) -> np.ndarray:
    """Hash each text without its case, spaces and @names. Shape (texts,); it is NO_ITEM if nothing is left."""
    # Arrow gives a capital sigma one lower case, and Greek has another for the end of a word.
    lower = pc.replace_substring(pc.utf8_lower(texts.fill_null("")), "ς", "σ")
    plain = pc.replace_substring(pc.replace_substring_regex(lower, _IGNORED, ""), " ", "")
    return np.where(pc.binary_length(plain).to_numpy() > 0, hashed(plain), NO_ITEM)


def _of_text(posts: DataFrame, kinds: Collection[str]) -> DataFrame:
    """Exact copies, and near ones. Pasted texts differ in their short links, and a campaign varies its words."""

    def hash_texts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for kind in kinds:
                items = (_exact_copies if kind == "text" else sketches)(batch["text"].cast(pa.string()))
                columns = {"kind": np.full(len(items), KINDS.index(kind), np.int8), "item": items}
                rows = pa.record_batch(columns | {name: batch[name] for name in ("second", "user", "post")})
                yield rows if kind == "text" else rows.filter(pa.array(items != NO_TEXT))

    return map_batches(posts.select("text", "second", "user", "post"), hash_texts, _ACTIONS)
