import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.common.text_rules import find_hashtags, find_mentions, normalise_hashtag, replied_handle


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#one,#two_2 #3 x#no &#39; #a#b", ["one", "two_2"]),
        ("#தமிழ் #サッカー", ["தமிழ்", "サッカー"]),
        ("#Peace\ufe0f ❤\ufe0f#love #\ufe0f\u20e3", ["Peace", "love"]),
        ("https://example.org/#part example.org/a/#b and/#or https://t.co/x1.#tag", ["or", "tag"]),
    ],
)
def test_hashtags(text, tags):
    assert find_hashtags(text) == tags


def test_mentions():
    assert find_mentions("RT@ann: hi @bob_1, me@example.org https://example.org/@cy") == ["ann", "bob_1"]


def test_spellings_of_one_hashtag_are_stored_alike():
    assert set(map(normalise_hashtag, ["#Straße", "STRASSE", "＃ｓｔｒａｓｓｅ", " strasse\ufe0f"])) == {"strasse"}


@given(st.text())
def test_a_stored_hashtag_can_be_looked_up_as_it_is_stored(text):
    for tag in map(normalise_hashtag, find_hashtags(f"#{text}")):
        assert normalise_hashtag(tag) == tag


def test_twitters_conformance_suite(shared_data):
    suite = yaml.safe_load((shared_data / "formats/twitter-text/extract.yml").read_text(encoding="utf-8"))["tests"]
    for section, find in [
        ("hashtags", find_hashtags),
        ("hashtags_from_astral", find_hashtags),
        ("mentions", find_mentions),
        ("replies", replied_handle),
    ]:
        assert [find(case["text"]) for case in suite[section]] == [case["expected"] for case in suite[section]]
    for section, find, key in [
        ("hashtags_with_indices", find_hashtags, "hashtag"),
        ("mentions_with_indices", find_mentions, "screen_name"),
    ]:
        for case in suite[section]:
            assert find(case["text"]) == [found[key] for found in case["expected"]]
