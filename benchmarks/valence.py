"""Our valence against VADER's compound score, and both against labelled tweets.

python benchmarks/valence.py --warehouse DIR --sentiment140 testdata.manual.2009.06.14.csv --gop Sentiment.csv.gz
"""

import argparse
import time

import numpy as np
import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer, negated

from spark_hashtags.dimensions.lexicon import open_lexicon
from spark_hashtags.dimensions.text import TextScorer

NEUTRAL = 0.05  # the band that VADER's authors suggest
BATCH = 10_000


def compare(name: str, texts: list[str], labels: pd.Series | None = None) -> None:
    scorer, vader, column = TextScorer(open_lexicon()), SentimentIntensityAnalyzer(), pa.array(texts)
    started = time.process_time()
    scores = pd.concat(pd.DataFrame(scorer.score(column[at : at + BATCH])) for at in range(0, len(texts), BATCH))
    between = time.process_time()
    theirs = np.array([vader.polarity_scores(text)["compound"] for text in texts])
    rates = len(texts) / (between - started), len(texts) / (time.process_time() - between)
    ours = scores["valence"].fillna(0).to_numpy()
    negation = np.array([negated(text.replace("’", "'").split()) for text in texts])
    print(f"{name}: {len(texts):,} posts, {scores['listed_words'].sum() / scores['words'].sum():.1%} of words listed")
    print(f"  posts per CPU second: ours {rates[0]:,.0f}, VADER {rates[1]:,.0f}")
    print(f"  r with VADER {np.corrcoef(ours, theirs)[0, 1]:.3f}", end="")
    print(f", and {np.corrcoef(ours[negation], theirs[negation])[0, 1]:.3f} on the {negation.mean():.0%} with negation")
    for who, valence in (("ours", ours), ("VADER", theirs)) if labels is not None else ():
        right = np.mean(np.sign(valence) * (np.abs(valence) >= NEUTRAL) == labels)
        print(f"  {who}: r with the label {np.corrcoef(valence, labels)[0, 1]:.3f}, right class of three {right:.1%}")
    if labels is not None:
        print(f"  always the commonest class: {labels.value_counts(normalize=True).max():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--warehouse")
    parser.add_argument("--sample", type=int, default=100_000)
    parser.add_argument("--sentiment140")
    parser.add_argument("--gop")
    arguments = parser.parse_args()
    if arguments.warehouse:
        posts = DeltaTable(f"{arguments.warehouse}/posts").to_pandas(columns=["post_id", "text"]).dropna()
        sample = posts.sort_values("post_id").sample(min(arguments.sample, len(posts)), random_state=0)
        compare("warehouse", sample["text"].tolist())
    if arguments.sentiment140:
        rows = pd.read_csv(arguments.sentiment140, header=None)
        compare("Sentiment140", rows[5].tolist(), rows[0] / 2 - 1)
    if arguments.gop:
        rows = pd.read_csv(arguments.gop)
        labels = rows["sentiment"].map({"Negative": -1, "Neutral": 0, "Positive": 1})
        compare("GOP debate", rows["text"].tolist(), labels)


if __name__ == "__main__":
    main()
