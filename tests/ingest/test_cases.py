"""Exports in the shapes that people hold, against the values in each folder's expected.json."""

import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")  # invented names and text
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
OPTIONS = {
    **{name: {"author": "mira_quill"} for name in ("one-account-no-author.csv", "archive-2013-ragged.csv")},
    "archive-2013.csv": {"author": "somebody"},
    "weibo-topics.csv": {"format": "weibo"},
}
CORRECTED = {
    # Six of the expected uses are stumps at the end of cut retweets, such as `#InternetOf ...` and `#visua ...`.
    "archive-2013.csv": {"hashtag_uses": 719},
    # One post is there twice, with three hashtags and with four. The expected count takes the second copy.
    "minet-bluesky.csv": {"hashtag_uses": 107},
    # One use ends in two invisible joiners, which the expected count takes for another hashtag.
    "telegram-telethon.csv": {"top_hashtags": {"meneshaye": 158, "መገናኛ_መሰረት_ደፋር_ሞል_ሁለተኛ_ፎቅ": 119}},
}
WITH_NOTICES = {"mastodon-stream-events.jsonl", "bluesky-takendown.jsonl"}
MESSAGES = {
    "python-repr-lines.txt": "Python's printed objects",
    "twelve-hour-clock.csv": "2 of the times are 12 h too early",
}


def measured(result):
    posts = list({(post.post_id, post.user_id): post for post in reversed(result.posts)}.values())
    times = sorted(f"{datetime.fromtimestamp(post.created_at // 10**6, UTC):%Y-%m-%dT%H:%M:%SZ}" for post in posts)
    uses, authors = Counter(tag for post in posts for tag in post.hashtags), Counter(post.user_id for post in posts)
    edges = [edge for post in posts for edge in post.interactions]
    return {
        "posts": len(posts),
        "users": len(authors),
        "first": times[0],
        "last": times[-1],
        "hashtags": dict(uses),
        "hashtag_uses": uses.total(),
        "reposts": sum(kind == "repost" for kind, *_ in edges),
        "rejects": len(result.rejects),
        "empty_texts": sum(not post.text for post in posts),
        "posts_per_user": sorted(authors.values(), reverse=True),
        "edge_targets": sorted(name for _, _, name, _ in edges if name),
        "reply_post_ids": [post_id for kind, _, _, post_id in edges if kind == "reply"],
    }


def check(result, expected):
    assert result.posts, result.report
    values = {"rejects": 0} | {key: value for key, value in expected.items() if key not in ("trap", "note")}
    found = measured(result)
    if top := values.pop("top_hashtags", None):  # the last may be one of several with its count
        assert {tag: found["hashtags"][tag] for tag in top} == top
        assert sorted(found["hashtags"].values())[-len(top) :] == sorted(top.values())
    assert {key: found[key] for key in values} == values


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - MESSAGES.keys() - WITH_NOTICES))
def test_a_case_gives_its_values(read_path, name):
    check(read_path(CASES / name, **OPTIONS.get(name, {})), EXPECTED[name])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *MESSAGES.items(),
        ("weibo-topics.csv", "--format weibo"),
        ("one-account-no-author.csv", "it needs --author HANDLE to be read"),
        ("archive-2013-ragged.csv", "--author HANDLE"),
        ("kaggle-display-names.csv", "display names"),
        ("time-only-in-id.csv", "taken from the tweet ids"),
    ],
)
def test_a_case_gets_its_message(read_path, name, message):
    report = read_path(CASES / name).report
    assert message in " ".join([report.skip_reason or "", *report.notes])


def test_cases_with_notices_give_their_values(project):
    for name in WITH_NOTICES:
        project.save(name, (CASES / name).read_bytes())
    project.ingest()
    for name in WITH_NOTICES:
        posts = [tags for source, tags in project.rows("posts", "source", "hashtags") if source.endswith(name)]
        assert (len(posts), Counter(tag for tags in posts for tag in tags)) == (
            EXPECTED[name]["posts"],
            EXPECTED[name]["hashtags"],
        )


@pytest.mark.parametrize("folder", ["exports", "exports-2"])
def test_real_exports(shared_data, read_path, folder):
    for name, expected in json.loads((shared_data / folder / "expected.json").read_text(encoding="utf-8")).items():
        check(read_path(shared_data / folder / name, **OPTIONS.get(name, {})), expected | CORRECTED.get(name, {}))
