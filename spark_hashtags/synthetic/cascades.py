"""Synthetic reposts and copied texts, in organic bursts and from planted groups, for testing `coordination`."""

import base64
import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_hashtags.synthetic.world import START

_LINK = pa.struct(dict.fromkeys(("kind", "user_id", "user_name", "post_id"), pa.string()))


def _message(item: int) -> str:
    """Fifteen invented words, so that no two items are near copies."""
    letters = base64.b32encode(hashlib.sha512(str(item).encode()).digest()).decode().lower()
    return " ".join(letters[first : first + 6] for first in range(0, 90, 6))


@dataclass(frozen=True)
class Cascades:
    """An organic burst draws on the busy users of one camp, and its typical delay is from a minute to hours."""

    users: int = 2_000
    posts: int = 30_000
    days: int = 30
    camps: int = 10
    groups: int = 0  # planted, each of `group_size` users who share `group_items` items within `group_seconds`
    group_size: int = 12
    group_items: int = 8
    group_seconds: int = 50
    seed: int = 0
    largest_burst: int | None = None  # by default, a quarter of the users

    def planted(self) -> list[set[str]]:
        return [{f"u{user}" for user in group} for group in self._members()]

    def _members(self) -> np.ndarray:
        chosen = np.random.default_rng([self.seed, 1]).choice(self.users, self.groups * self.group_size, replace=False)
        return chosen.reshape(self.groups, self.group_size)

    def actions(self) -> pd.DataFrame:
        """Rows (item, user, second). Even items are reposted, and odd ones are texts."""
        random = np.random.default_rng(self.seed)
        sizes = np.minimum(random.zipf(2.0, self.posts), self.largest_burst or self.users // 4)
        sizes = sizes[: np.searchsorted(np.cumsum(sizes), self.posts)]
        item, start = np.repeat(np.arange(len(sizes)), sizes), random.uniform(0, self.days * 86_400, len(sizes))
        delay = np.exp(random.uniform(np.log(60), np.log(14_400), len(sizes))[item] + random.normal(size=len(item)))
        camp = np.where(
            random.random(len(item)) < 0.8, item // 2 % self.camps, random.integers(self.camps, size=len(item))
        )
        activity = np.cumsum(random.lognormal(size=self.users // self.camps))
        user = camp + self.camps * np.searchsorted(activity, random.uniform(0, activity[-1], len(item)))
        parts = [pd.DataFrame({"item": item, "user": user, "second": start[item] + delay})]
        for number, members in enumerate(self._members()):
            # A group pushes items that others share too, and a member misses one in ten.
            for one in 2 * random.choice(len(sizes) // 2, self.group_items, replace=False) + number % 2:
                present = members[random.random(len(members)) < 0.9]
                second = start[one] + random.uniform(0, 600) + random.uniform(0, self.group_seconds, len(present))
                parts.append(pd.DataFrame({"item": one, "user": present, "second": second}))
        rows = pd.concat(parts).drop_duplicates(["item", "user"], keep="last", ignore_index=True)
        return rows.assign(second=(rows.second + START.timestamp()).astype(np.int64))

    def table(self) -> pa.Table:
        """The columns of `posts` that `coordination` reads."""
        rows = self.actions()
        is_repost, item = (rows["item"] % 2 == 0).to_numpy(), rows["item"].astype(str)
        nothing = pa.nulls(is_repost.sum(), pa.string())
        original = [pa.repeat("repost", len(nothing)), nothing, nothing, pa.array(item[is_repost])]
        empty = pa.ListArray.from_arrays(np.zeros(len(rows) + 1, np.int32), pa.array([], pa.string()))
        starts = np.append(0, np.cumsum(is_repost)).astype(np.int32)
        return pa.table(
            {
                "post_id": "p" + rows.index.astype(str).to_series(),
                "user_id": "u" + rows.user.astype(str),
                "created_at": pa.array(rows.second * 1_000_000, pa.timestamp("us", "UTC")),
                "text": rows["item"].map(_message),
                "is_repost": is_repost,
                "interactions": pa.ListArray.from_arrays(
                    starts, pa.StructArray.from_arrays(original, fields=list(_LINK))
                ),
                "hashtags": empty,
                "links": empty,
            }
        )
