"""The archives of hazard_archives.toml, as the job would give them to the forecasters. They must fit in memory."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable

from spark_hashtags.forecast.blocking import make_shard
from spark_hashtags.forecast.hazard.fitting import bin_factors, make_panel
from spark_hashtags.forecast.hazard.model import LocalPanels
from spark_hashtags.forecast.settings import DEFAULT_TOP, ForecastSettings
from spark_hashtags.forecast.training import LocalShards, extend, train


@cache
def read_uses(warehouse):
    columns = ["user_id", "created_at", "hashtags", "interactions"]
    posts = DeltaTable(f"{warehouse}/posts").to_pyarrow_table(columns=columns)
    edges, original = posts["interactions"].combine_chunks(), np.ones(len(posts), bool)
    original[pc.list_parent_indices(edges).filter(pc.equal(edges.flatten().field("kind"), "repost")).to_numpy()] = False
    table = posts.drop_columns("interactions").to_pandas().assign(original=original)
    return table.explode("hashtags").dropna().rename(columns={"hashtags": "hashtag"})


def by_second(uses):
    """As the reach model takes them."""
    seconds = uses.created_at.to_numpy("datetime64[s]").astype(np.int64)
    return pa.table({"hashtag": uses.hashtag, "user_id": uses.user_id, "second": seconds})


def binned(uses, end, bins, bin_seconds):
    age = (end - uses.created_at).dt.total_seconds() / bin_seconds
    kept = (age > 0) & (age <= bins)
    back = np.ceil(age[kept]).astype(int)
    return uses[kept].assign(bin=bins - back, to_bin_end=age[kept] - back + 1)


def fit_factors(uses, as_of, hashtags, settings, hcwmf):
    """Return the hashtags' panels, hCWMF's habits, and all uses in each bin."""
    uses, panels, habits = binned(uses, as_of, settings.span, settings.bin_seconds), [], {}
    for tag, own in uses[uses.hashtag.isin(hashtags)].groupby("hashtag"):
        shard, members = make_shard(tag, pa.table(own), settings.span)
        shards = LocalShards([shard])
        fits = train(shards, settings.origins, settings.history, hcwmf)
        habits |= {one.hashtag: one.habit for one in extend(shards, fits, settings)}
        panels.append(make_panel(shards.shards[0], members, bin_factors(fits)))
    return LocalPanels(panels), habits, np.bincount(uses.bin, minlength=settings.span) * 1.0


@dataclass(frozen=True)
class Archive:
    """One with no `origins` is a burst of its most used hashtag."""

    name: str
    warehouse: Path
    conference: bool = False
    origins: dict | None = None
    settings: dict = field(default_factory=dict)
    weight: float = 12

    @property
    def uses(self):
        return read_uses(self.warehouse)

    @property
    def grid(self):
        return ForecastSettings(**self.settings)

    def hashtags(self, as_of):
        """As `--top` chooses them."""
        if not self.origins:
            return [self.uses.hashtag.mode()[0]]
        last = (
            binned(self.uses, as_of, self.grid.history, self.grid.bin_seconds).groupby(["hashtag", "user_id"]).bin.max()
        )
        weights = 0.5 ** ((self.grid.history - 1 - last) / (self.grid.horizon / 2))
        return weights.groupby("hashtag").sum().nlargest(DEFAULT_TOP).index.tolist()

    def hours_at(self, shares):
        """The hours in which a burst reached these shares of its posts."""
        return [
            self.uses.created_at[self.uses.hashtag == self.hashtags(None)[0]].quantile(s).floor("h") for s in shares
        ]

    def training_origins(self):
        if self.origins:
            return pd.date_range(**self.origins).floor(f"{self.grid.bin_seconds}s")
        first, last, end = self.hours_at([0.1, 0.99, 1])
        end -= self.grid.horizon_length
        by_time = pd.date_range(first.ceil("h") + pd.Timedelta(hours=1), min(last, end), 8).floor("h")
        return [*by_time, *(hour for hour in self.hours_at(np.linspace(0.15, 0.97, 12)) if hour < end)]


def read_archives(folder):
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return [Archive(name, Path(folder, table.pop("warehouse", name)), **table) for name, table in tables.items()]
