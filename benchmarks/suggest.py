"""`Suggester` beside simple peers, on the tagged posts of the week after a cutoff, with their hashtags deleted.

    python benchmarks/suggest.py WAREHOUSE --until 2022-03-28 [--model FOLDER]

It prints MRR@10. The peers' mix is tuned on the week before, and a hashtag that nobody had used counts as a miss.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
import scipy.sparse as sp

import spark_hashtags as sh

WEEK, INDEXED_POSTS, NEIGHBOURS = pd.Timedelta(weeks=1), 200_000, 50
PEERS = ("Recently popular", "The author's own, by recency", "TF-IDF neighbours")


def counts(lists: pd.Series, vocabulary: pd.Index) -> sp.csr_array:
    """Shape (lists, vocabulary)."""
    items = lists.reset_index(drop=True).explode()
    columns = vocabulary.get_indexer(items)
    cells = items.index[columns >= 0], columns[columns >= 0]
    return sp.csr_array((np.ones(len(cells[0]), np.float32), cells), shape=(len(lists), len(vocabulary)))


def unit(rows: sp.csr_array) -> sp.csr_array:
    return sp.diags_array(1 / np.sqrt(rows.power(2).sum(axis=1)).clip(1e-9)) @ rows


def neighbour_weights(similarities: sp.csr_array) -> sp.csr_array:
    for start, stop in zip(similarities.indptr, similarities.indptr[1:], strict=False):
        own = similarities.data[start:stop]
        own[np.argsort(own)[:-NEIGHBOURS]] = 0
    similarities.eliminate_zeros()
    return similarities.power(4)


def peers(posts: pd.DataFrame, cutoff: pd.Timestamp) -> tuple[pd.DataFrame, pd.Index, list[np.ndarray]]:
    """The week's posts, the known hashtags, and each peer's scores in the shape (posts, hashtags)."""
    past = posts[posts.created_at < cutoff].tail(INDEXED_POSTS)
    week = posts[posts.created_at.between(cutoff, cutoff + WEEK, inclusive="left")]
    hashtags, authors = pd.Index(past.hashtags.explode().unique()), pd.Index(past.user_id.unique())
    tags, days = counts(past.hashtags, hashtags), (cutoff - past.created_at).dt.days.to_numpy(np.float32)
    popular = np.tile(0.5 ** (days / 7) @ tags, (len(week), 1))
    habits = counts(past.user_id, authors).T @ sp.diags_array(0.5 ** (days / 60)) @ tags
    old, new = (one.text.str.lower().str.findall(r"\w{2,}") for one in (past, week))
    used = old.explode().value_counts()
    used = used[used.between(2, len(past) / 10)]
    rarity = sp.diags_array(np.log(len(past) / used.to_numpy(np.float32)))
    old, new = (unit(counts(words, used.index).log1p() @ rarity) for words in (old, new))
    recency = sp.diags_array(0.6 + 0.4 * 0.5 ** (days / 60))
    votes = neighbour_weights((new @ (recency @ old).T).tocsr()) @ tags
    scores = popular, np.sqrt((counts(week.user_id, authors) @ habits).toarray()), np.sqrt(votes.toarray())
    return week, hashtags, [one / one.max(axis=1, keepdims=True).clip(1e-9) for one in scores]


def mrr(lists: list, truths: pd.Series) -> float:
    hits = ([rank for rank, tag in enumerate(own, 1) if tag in truth] for own, truth in zip(lists, truths, strict=True))
    return np.mean([1 / ranks[0] if ranks else 0 for ranks in hits])


def mrr_of_mix(week: pd.DataFrame, hashtags: pd.Index, scores: list[np.ndarray], weights: tuple) -> float:
    total = sum(weight * one for weight, one in zip(weights, scores, strict=True))
    best = np.argpartition(-total, 9)[:, :10]
    order = np.argsort(-np.take_along_axis(total, best, 1))
    return mrr(hashtags.to_numpy()[np.take_along_axis(best, order, 1)], week.hashtags.map(set))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("warehouse")
    parser.add_argument("--until", required=True)
    parser.add_argument("--model", help="a Suggester that was fitted at that cutoff and saved")
    arguments = parser.parse_args()
    warehouse, cutoff = sh.open(arguments.warehouse), pd.Timestamp(arguments.until, tz="UTC")
    posts = warehouse.arrow("posts", ["user_id", "created_at", "text", "hashtags"]).to_pandas()
    posts = posts[posts.hashtags.map(len) > 0].sort_values("created_at")
    posts["text"] = posts.text.fillna("").str.replace(r"[#＃]\w+|https?://\S+", " ", regex=True)
    before = peers(posts, cutoff - WEEK)
    tuned = max(product((0, 0.15), (0.3, 0.5, 0.8), (1,)), key=lambda weights: mrr_of_mix(*before, weights))
    week, hashtags, scores = peers(posts, cutoff)
    for name, weights in zip((*PEERS, "A tuned mix of those"), (*np.eye(3, dtype=int).tolist(), tuned), strict=True):
        print(f"{name:30} {mrr_of_mix(week, hashtags, scores, weights):.3f}")
    model = sh.load(arguments.model) if arguments.model else sh.Suggester().fit(warehouse.dataset().before(cutoff))
    found = model.suggest_many(week.text, week.user_id, n=10).groupby("draft").hashtag.agg(list)
    lists = [found.get(draft, []) for draft in range(len(week))]
    print(f"{'Suggester':30} {mrr(lists, week.hashtags.map(set)):.3f}, on {len(week):,} posts")


if __name__ == "__main__":
    main()
