"""The obvious job: VADER on each post, and one pandas group for each user and each hashtag.

It does less than `dimensions`: no graph, novelty, influence, passivity, coverage or kept scores.
"""

import re
import time
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pywt
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from rapidfuzz.distance import Levenshtein
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from spark_hashtags.dimensions.lexicon import open_lexicon
from spark_hashtags.dimensions.lexicon_files import CATEGORIES


def doubles(names: list[str]) -> str:
    return ", ".join(f"{name} double" for name in names)


def scaled(rows: DataFrame, counts: list[str], rates: list[str]) -> dict[str, Column]:
    parts = {name: F.log1p(name) for name in counts} | {name: F.col(name) for name in rates}
    tops = rows.agg(*map(F.max, parts.values())).collect()[0]
    return {name: part / (top or 1.0) for (name, part), top in zip(parts.items(), tops, strict=True)}


def obvious_job(posts: DataFrame, as_of: datetime, weeks: int, folder: str) -> None:
    lexicon, analyzer, started = open_lexicon(), SentimentIntensityAnalyzer(), time.perf_counter()
    categories, norms = lexicon.categories, lexicon.dominance
    mondays = pd.Index([(as_of - timedelta(weeks=back)).date() for back in range(weeks, 0, -1)], name="week")
    scores = ["valence", "words", "affect", *CATEGORIES]

    @F.pandas_udf(doubles(scores))
    def score(texts: pd.Series) -> pd.DataFrame:
        def one(text: str) -> list[float]:
            words = re.findall(r"[\w']+", text.lower())
            found = [name for word in words for name in categories.get(word, ())]
            rated = [norms[word] for word in words if word in norms]
            affect = sum(rated) / len(rated) if rated else np.nan
            return [analyzer.polarity_scores(text)["compound"], len(words), affect, *map(found.count, CATEGORIES)]

        return pd.DataFrame(map(one, texts), columns=scores, dtype=float)

    def user(rows: pd.DataFrame) -> pd.DataFrame:
        by_week = rows.groupby("week")
        sums = by_week[["words", *CATEGORIES]].sum()
        out = sums[list(CATEGORIES)].div(sums["words"], axis=0)
        out[["valence", "affect", "followers", "followees"]] = by_week[
            ["valence", "affect", "followers", "followees"]
        ].mean()
        out["posts"] = by_week.size()
        out["variety"] = rows.explode("hashtags").groupby("week")["hashtags"].nunique()
        out = out.reindex(mondays).fillna({"posts": 0, "variety": 0})
        return out.reset_index().assign(user_id=rows["user_id"].iloc[0])

    def hashtag(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.sort_values("created_at")
        previous = rows.groupby("week")[["valence", "text"]].shift()
        rows["change"] = (rows["valence"] - previous["valence"]).abs()
        rows["diversity"] = [
            Levenshtein.normalized_distance(a, b) if isinstance(a, str) else np.nan
            for a, b in zip(previous["text"], rows["text"], strict=True)
        ]
        by_week = rows.groupby("week")
        out = by_week[["valence", "change", "words", "diversity"]].mean()
        out["posts"], out["users"] = by_week.size(), by_week["user_id"].nunique()
        out = out.reindex(mondays).fillna({"posts": 0, "users": 0})
        out["momentum"] = np.log1p(out[["posts", "users"]]).mean(axis=1).diff().abs()
        return out.reset_index().assign(hashtag=rows["hashtag"].iloc[0])

    def finish(rows: DataFrame, key: str, dimensions: dict[str, Column]) -> None:
        def patterns(weekly: pd.DataFrame) -> pd.DataFrame:
            frame = weekly.sort_values("week")[names]
            series = frame.fillna(frame.mean()).fillna(0).to_numpy().T
            dft = np.abs(np.fft.rfft(series))[:, 1:5]
            dwt = np.hstack(pywt.wavedec(series, "haar"))[:, 1:8]
            pca = np.linalg.eigh(np.cov(series))[1]
            return pd.DataFrame([(weekly[key].iloc[0], series.mean(axis=1), dft.ravel(), dwt.ravel(), pca.ravel())])

        names, rows = list(dimensions), rows.withColumns(dimensions)
        rows.write.format("delta").save(f"{folder}/{key}_weeks")
        print(f"  obvious job: {key} weeks written at {time.perf_counter() - started:.0f} s", flush=True)
        schema = f"{key} string, mean array<float>, dft array<float>, dwt array<float>, pca array<float>"
        found = rows.select(key, "week", *names).groupBy(key).applyInPandas(patterns, schema)
        found.write.format("delta").save(f"{folder}/{key}_patterns")
        print(f"  obvious job: {key} patterns written at {time.perf_counter() - started:.0f} s", flush=True)

    columns = ("user_id", "created_at", "text", "hashtags", "followers", "followees")
    week = F.to_date(F.date_trunc("week", "created_at")).alias("week")
    scored = posts.select(*columns, week, score("text").alias("score")).select(*columns, "week", "score.*").cache()

    counts, rates = ["posts", "variety", "followers", "followees"], list(CATEGORIES)
    schema = f"user_id string, week date, {doubles([*counts, *rates, 'valence', 'affect'])}"
    users = scored.drop("text", "created_at").groupBy("user_id").applyInPandas(user, schema).cache()
    part = scaled(users, counts, rates)
    dimensions = {
        "activeness": part["posts"],
        "sentiment": (F.col("valence") + 1) / 2,
        "disturbance": (part["negative"] + part["anxiety"] + part["sadness"]) / 3,
        "dominance": (F.col("affect") + part["power"]) / 2,
        "openness": part["variety"],
        "textual_sociability": part["social"],
        "popularity": part["followers"],
        "gregariousness": part["followees"],
    }
    finish(users, "user_id", dimensions)

    counts, rates = ["posts", "users", "words"], ["change", "momentum"]
    schema = f"hashtag string, week date, {doubles([*counts, *rates, 'valence', 'diversity'])}"
    uses = scored.select(F.explode("hashtags").alias("hashtag"), "week", *columns[:3], "valence", "words")
    hashtags = uses.groupBy("hashtag").applyInPandas(hashtag, schema).cache()
    part = scaled(hashtags, counts, rates)
    dimensions = {
        "sentiment": (F.col("valence") + 1) / 2,
        "controversy": part["change"],
        "content_richness": (part["words"] + F.col("diversity")) / 2,
        "hotness": (part["posts"] + part["users"]) / 2,
        "trend_momentum": part["momentum"],
    }
    finish(hashtags, "hashtag", dimensions)
