import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from spark_hashtags.dimensions.lexicon import Lexicon, open_lexicon
from spark_hashtags.dimensions.text import TextScorer
from tests.dimensions import archives, reference

STEMS = {"frien*": frozenset({"social"}), "friendl*": frozenset({"power"}), "friendless": frozenset()}
WITH_STEMS = replace(open_lexicon(), categories=open_lexicon().categories | STEMS)
SCORER = TextScorer(WITH_STEMS)


def scores(text, scorer=SCORER):
    return {name: values[0] for name, values in scorer.score(pa.array([text], pa.string())).items()}


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("good", 2),
        ("(Good).", 2),
        ("#good", 2),
        ("not good", 2 * -0.74),
        ("isn’t all that good", 2 * -0.74),
        ("not at all that good", 2),
        ("very bad", -3.293),
        ("so very BAD", -3 - 0.733 - 0.293 - 0.293 * 0.95),
        ("BAD", -3),
        ("good but bad", 2 * 0.5 - 3 * 1.5),
        ("good!!!!!!", 2 + 4 * 0.292),
        ("good—bad", -1),
        ("good😀😀", 4),
        ("RT @good: https://good.example/ :(", -1.5),
        ("nothing rated!", 0),
    ],
)
def test_valence_worked_by_hand(text, total):
    scorer = TextScorer(Lexicon({"good": 2, "bad": -3, "😀": 1, ":(": -1.5}, {}, {}))
    assert scores(text, scorer)["valence"] == pytest.approx(total / math.sqrt(total**2 + 15), abs=1e-4)


def test_links_names_and_emoji_are_not_words():
    found = scores("RT .@friend: My friend, surely worried… 😢 :D #vote https://example.org/a")
    assert (found["words"], found["listed_words"]) == (5, 3)
    assert (found["social_words"], found["power_words"], found["anxiety_words"]) == (1, 1, 1)


def test_a_word_beats_a_stem_and_a_longer_stem_a_shorter():
    found = scores("friendship friendliness friendless frie")
    assert (found["social_words"], found["power_words"]) == (1, 1)


@pytest.mark.parametrize("text", [None, "", " \n"])
def test_no_text_has_no_valence(text):
    assert np.isnan(scores(text)["valence"])


def test_open_lists_rate_emoji():
    assert scores("❤️😀")["valence"] > 0 > scores("😭")["valence"]


PIECES = [*archives.WORDS, "can’t", "friendship", "@good", "RT", "—", "I", "Été", "日本語", "\xa0", "\n", ":D", '"sad"']


@given(st.lists(st.lists(st.sampled_from(PIECES + [" "] * 30), max_size=25).map("".join), min_size=1, max_size=8))
def test_a_batch_matches_the_plain_reference(texts):
    found = SCORER.score(pa.array(["not very", *texts])[1:])
    for index, text in enumerate(texts):
        for name, value in reference.score(text, WITH_STEMS).items():
            assert found[name][index] == pytest.approx(np.nan if value is None else value, abs=1e-4, nan_ok=True)


def test_valence_follows_vader_on_real_posts(shared_data):
    texts = pd.read_csv(shared_data / "bursts/gopdebate/Sentiment.csv.gz", nrows=3000)["text"].tolist()
    vader = SentimentIntensityAnalyzer()
    compound = [vader.polarity_scores(text)["compound"] for text in texts]
    assert np.corrcoef(SCORER.score(pa.array(texts))["valence"], compound)[0, 1] >= 0.95
