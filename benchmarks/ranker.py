"""The ranker beside tuned peers, on any archive at any cutoffs, or on only its last months before each.

    python benchmarks/ranker.py WAREHOUSE 2015-10-05 2015-11-02 2015-11-30
    python benchmarks/ranker.py WAREHOUSE 2021-10-11 2022-03-28 --months 3

It prints nDCG@10 against the four weeks from each cutoff, and the listed chances over what happened.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd

import spark_hashtags as sh

PEERS = ("ease", "tifu-knn")  # a backtest adds bll and recent-popularity
SUMS = ["expected_hits", "hits"]


class AYearAgo:
    """The users of each hashtag in the same four weeks of last year, and then its recent ones."""

    def fit(self, train: sh.Dataset) -> None:
        posts = train.posts
        then = posts[(train.as_of - posts.created_at).dt.days.between(337, 364)].explode("hashtags")
        users = then.groupby("hashtags").user_id.nunique().reindex(train.hashtags, fill_value=0)
        self.scores = users.to_numpy() + 0.3 * train.matrix(half_life=7).tanh().sum(axis=0)

    def score(self, users: np.ndarray) -> np.ndarray:
        return np.tile(self.scores, (len(users), 1))


def measure(location: str, cutoff: pd.Timestamp) -> pd.DataFrame:
    """A row for each scope."""
    models = {"ranker": sh.Ranker(), "a-year-ago": AYearAgo()} | {name: sh.Recommender(name) for name in PEERS}
    result = sh.backtest(sh.open(location).dataset(), models, until=cutoff.to_pydatetime())
    ndcg = result.summary().pivot_table("value", "scope", "model")
    sums = result.metrics[result.metrics.metric.isin(SUMS)].pivot_table("value", "scope", "metric")
    others = ndcg.drop(columns="ranker")
    return sums.assign(ranker=ndcg.ranker, best_peer=others.max(axis=1), name=others.idxmax(axis=1), cutoff=cutoff)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("warehouse")
    parser.add_argument("cutoffs", nargs="+", type=pd.Timestamp)
    parser.add_argument("--months", type=int)
    arguments = parser.parse_args()
    parts = []
    for cutoff in arguments.cutoffs:
        with tempfile.TemporaryDirectory() as folder:
            location = f"{folder}/slice" if arguments.months else arguments.warehouse
            if arguments.months:
                since, until = cutoff - pd.DateOffset(months=arguments.months), cutoff + pd.Timedelta(weeks=4)
                where = f"created_at >= TIMESTAMP '{since}' AND created_at < TIMESTAMP '{until}'"
                sh.open(arguments.warehouse).run("subset", into=location, where=where)
            parts.append(measure(location, cutoff))
    rows = pd.concat(parts).reset_index()
    print(rows.assign(ratio=rows.ranker / rows.best_peer).to_string(index=False, float_format="%.3f"))
    means = rows.groupby("scope")[["ranker", "best_peer", *SUMS]].mean()
    means = means.assign(ratio=means.ranker / means.best_peer, chances=means.expected_hits / means.hits)
    print(f"\nOver all cutoffs:\n{means.drop(columns=SUMS).to_string(float_format='%.3f')}")


if __name__ == "__main__":
    main()
