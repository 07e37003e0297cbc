"""What ingest stores and says of the exports that people hold."""

import shutil
from pathlib import Path

import pytest

from tests.ingest.samples import IDS, lines, v2

CASES = Path(__file__).parents[1] / "ingest" / "cases"
POSTS = """author,date,content,is_retweet,likes
ANN,2021-03-01 10:00,"What a wonderful day, we love it #sun https://example.org/a",0,3
Bob,2021-03-02 10:00,"Die Feier war wunderbar, und die Musik war so schön #sun",1,
Cy,2021-03-03 10:00,Сегодня отличная погода #sun,0,5
"""


def test_the_columns_of_posts_and_the_summary(project, tmp_path):
    project.save("posts.csv", POSTS)
    (users := tmp_path / "users.csv").write_text("user_id,side\nAnn,left\n@BOB,right\nDee,left\n")
    (follows := tmp_path / "follows.csv").write_text("follower,followee\nann,BOB\nann,dee\n")
    printed = project.ingest("--keep", "likes", "shares", "--users", users, "--follows", follows)
    assert project.rows("posts", "user_id", "language", "is_repost", "links", "extra") == [
        ("ann", "en", False, ["https://example.org/a"], [("likes", "3")]),
        ("bob", "de", True, [], None),
        ("cy", "ru", False, [], [("likes", "5")]),
    ]
    assert "text = 'content', is_repost = 'is_retweet', extra[likes] = 'likes'" in printed
    assert "2 of the 3 accounts in --users matched an author; 1 authors are not listed" in printed
    assert "2 of the 3 accounts in --follows matched" in printed and "in the column 'shares' of --keep" in printed


def test_word_lists_score_only_their_own_language(project, tmp_path):
    def scored():
        return {
            user: (valence, words) for user, valence, words in project.rows("user_weeks", "user_id", "valence", "words")
        }

    project.save("posts.csv", POSTS)
    project.ingest()
    printed = project.run("dimensions")
    assert "2 of 3 posts are in languages without word lists (de 1, ru 1)" in printed
    assert scored()["ann"][0] > 0.5 and (scored()["bob"], scored()["cy"]) == ((None, 11), (None, 4))

    (norms := tmp_path / "de.csv").write_text("word,valence\nwunderbar,9\nschön,8\nkrieg,1\n")
    assert "18.2% of 11 words in `de`" in project.run("dimensions", "--norms", f"German={norms}")
    assert scored()["bob"][0] > 0.5 and scored()["ann"][0] > 0.5 and scored()["cy"][0] is None
    assert "in `de`" in project.run("dimensions", "--weeks", 5)  # the list is remembered


@pytest.mark.parametrize("order", [1, -1])
def test_an_edited_post_is_one_post_with_its_last_text(project, order):
    versions = [v2(0, "Ann", "a much longer first draft #old"), v2(1, "Ann", "#new", edit_history_tweet_ids=IDS[:2])]
    for number, version in enumerate(versions[::order]):
        project.save(f"{number}.jsonl", lines(version))
        project.ingest()
    assert project.rows("posts", "post_id", "hashtags") == [(IDS[0], ["new"])]


def test_times_far_from_the_rest_or_after_today_are_flagged(project):
    days = ["1999-01-01", *(f"2021-03-{day:02}" for day in range(1, 20)), "2098-01-01"]
    project.save("posts.csv", "user,date,text\n" + "".join(f"ann,{day},hello\n" for day in days))
    printed = project.ingest()
    assert "1 post dated after today" in printed and "2 posts dated over a year from all the rest" in printed


def test_a_dry_run_shows_the_reading_and_writes_nothing(project):
    shutil.copy(CASES / "one-account-no-author.csv", project.archive)
    assert "--author HANDLE" in project.ingest("--dry-run", status=2)
    printed = project.ingest("--dry-run", "--author", "@Mira")
    assert "text = 'text'" in printed and "Mira 2024-03-14 09:00" in printed
    assert not project.warehouse.exists()


def test_another_author_replaces_the_posts_of_the_first(project):
    shutil.copy(CASES / "one-account-no-author.csv", project.archive)
    for author in ("mira", "otto"):
        project.ingest("--author", author)
    assert project.rows("posts", "user_id") == [("otto",)] * 3
