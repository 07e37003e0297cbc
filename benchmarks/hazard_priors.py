"""Fit the hazard model's prior means, and print them for forecast/hazard/priors.py.

    python benchmarks/hazard_priors.py ARCHIVES.toml

Each table of the file is one kind of archive, and all kinds weigh about the same:

    [congress-daily]
    warehouse = "congress"
    bin = "1d"
    horizon = 14
    top = 10
    first = 2020-01-01T00:00:00Z    # the cutoffs run from first to last
    last = 2021-06-01T00:00:00Z
    cutoffs = 8

A cutoff gives the examples of its four earlier origins. It runs without Spark, so the archives must fit in memory.
"""

import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable

from spark_hashtags.forecast.blocking import make_shard
from spark_hashtags.forecast.forecaster import LocalShards, train
from spark_hashtags.forecast.hazard.logistic import regress
from spark_hashtags.forecast.hazard.model import LocalPanels, collect_examples
from spark_hashtags.forecast.hazard.priors import FROM_FACTORS, PRIORS
from spark_hashtags.forecast.hazard.stage import bin_factors, make_panel
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import ForecastSettings

EXAMPLES_A_KIND = 40


def read_uses(warehouse):
    posts = DeltaTable(f"{warehouse}/posts").to_pyarrow_table(
        columns=["user_id", "created_at", "hashtags", "interactions"]
    )
    edges, original = posts["interactions"].combine_chunks(), np.ones(len(posts), bool)
    original[pc.list_parent_indices(edges).filter(pc.equal(edges.flatten().field("kind"), "repost")).to_numpy()] = False
    table = posts.drop_columns("interactions").to_pandas().assign(original=original)
    return table.explode("hashtags").dropna().rename(columns={"hashtags": "hashtag"})


def panels_at(uses, as_of, settings):
    """What the job gives the hazard model: panels, their hashtags, and all uses in each bin."""
    age = (as_of - uses.created_at).dt.total_seconds() / settings.bin_seconds
    back = np.ceil(age).astype(int)
    uses = uses.assign(bin=settings.span - back, to_bin_end=age - back + 1)[back.between(1, settings.span)]
    active = uses.hashtag[uses.bin >= settings.span - settings.history].value_counts().index
    hashtags, panels = list(settings.hashtag or active[: settings.top]), []
    for tag in hashtags:
        shard, members = make_shard(tag, pa.table(uses[uses.hashtag == tag]), settings.span)
        shards = LocalShards([shard])
        fits = train(shards, settings.origins, settings.history, HcwmfSettings())
        panels.append(make_panel(shards.shards[0], members, bin_factors(fits)))
    return LocalPanels(panels), hashtags, np.bincount(uses.bin, minlength=settings.span) * 1.0


def examples_of(warehouse, first, last, cutoffs, **flags):
    uses, settings = read_uses(warehouse), ForecastSettings(**flags)
    moments = pd.date_range(first, last, cutoffs).floor(f"{settings.bin_seconds}s")
    surveys = (collect_examples(*panels_at(uses, as_of, settings), settings, seed=0)[1] for as_of in moments)
    return [example for examples in surveys for own in examples.values() for example in own]


def fit_means(kinds):
    means = {}
    for name, prior in PRIORS.items():
        parts = []
        for examples in kinds:
            weight = min(1, EXAMPLES_A_KIND / len(examples))
            parts += [example.cases(name, means).times(weight) for example in examples]
        means[name] = regress(parts, 0 * prior.mean, 0.5 * np.sign(prior.spreads(FROM_FACTORS)))
    return means


if __name__ == "__main__":
    archives = tomllib.loads(Path(sys.argv[1]).read_text())
    for name, mean in fit_means([examples_of(**archive) for archive in archives.values()]).items():
        print(name, dict(zip(PRIORS[name].means, mean.round(2).tolist(), strict=True)))
