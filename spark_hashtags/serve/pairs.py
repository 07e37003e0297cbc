"""The posts behind a finding that two accounts act together."""

from pydantic import Field

from spark_hashtags.report.values import Record
from spark_hashtags.serve import posts
from spark_hashtags.serve.answering import Context
from spark_hashtags.serve.filters import Parameters
from spark_hashtags.serve.segment import Criteria

_ROWS = 50
_OF_PAIR = "WHERE user_id = $user AND other_id = $other AND kind = $kind"
_MEETINGS = f"SELECT post_id, other_post_id FROM latest_coordination_posts {_OF_PAIR} ORDER BY met_at DESC, post_id"
_FINDING = f"SELECT post_id, other_post_id, events FROM latest_coordination {_OF_PAIR}"


class Pair(Parameters):
    user: str
    other: str
    kind: str
    offset: int = Field(0, ge=0, lt=2**40)


def meetings(context: Context, pair: Pair) -> Record:
    """A post that has been deleted since is None."""
    keys = pair.model_dump(exclude={"offset"})
    finding = context.stored.rows(_FINDING, **keys)
    every = context.stored.rows(_MEETINGS, **keys) or finding  # an earlier release stored only that example
    shown = every[pair.offset : pair.offset + _ROWS]
    ids = [post for row in shown for post in (row["post_id"], row["other_post_id"])]
    hits = context.snapshot.index.search(Criteria(users=([pair.user, pair.other],), post_ids=ids))
    by_id = {post["post_id"]: post for post in posts.records(context.stored, hits.posts(columns=posts.COLUMNS))}
    return {
        "accounts": [pair.user, pair.other],
        "events": finding[0]["events"] if finding else 0,
        "total": len(every),
        "meetings": [{"one": by_id.get(row["post_id"]), "other": by_id.get(row["other_post_id"])} for row in shown],
    }
