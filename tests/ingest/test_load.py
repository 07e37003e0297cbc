"""What the tables hold after files that repeat, contradict, delete and restore each other.

An ingest costs a second, and many on Spark, so each carries many independent cases.
"""

import os
import shutil
from datetime import UTC, datetime, timedelta

from deltalake import DeltaTable

from spark_hashtags.runtime import embedded_delta, time_files
from tests import tables
from tests.ingest.samples import lines, table

START = datetime(2021, 3, 1, 10, 0, 7, tzinfo=UTC)
HEADER = ["tweet_id", "user_id", "screen_name", "created_at", "text"]


def at(days):
    return START + timedelta(days=days)


def snowflake(days):
    return str((int(at(days).timestamp()) * 1000 - 1_288_834_974_657) << 22 | 12_347)


def tweet(user, days, text, **more):
    created_at = f"{at(days):%a %b %d %H:%M:%S +0000 %Y}"
    author = {"id_str": str(user), "screen_name": f"user{user}"}
    return {"id_str": snowflake(days), "user": author, "created_at": created_at, "text": text} | more


def of_account(event, user, days):
    return {"data": {event: {"user": {"id": str(user)}, "event_at": at(days).isoformat()}}}


def of_post(event, post_id, days):
    return {"data": {event: {"tweet": {"id": post_id}, "event_at": at(days).isoformat()}}}


def jetstream(name, days, **event):
    return {"did": f"did:plc:{name}", "time_us": int(at(days).timestamp()) * 10**6} | event


def skeet(name, days, collection="post", **record):
    record["createdAt"] = at(days).isoformat()
    commit = {"operation": "create", "collection": f"app.bsky.feed.{collection}", "rkey": str(days), "record": record}
    return jetstream(name, days, commit=commit)


def bare_repost(name, days, of, of_days):
    return skeet(name, days, "repost", subject={"uri": f"at://did:plc:{of}/app.bsky.feed.post/{of_days}"})


def texts(project, name="posts"):
    return sorted(text for (text,) in project.rows(name, "text"))


def authors(project):
    return dict(project.rows("posts", "text", "user_id"))


NUMBERED = {name: [[n, f"{name}{n}", at(n), f"{name} {n}"] for n in range(1, 4)] for name in "ab"}
EXACT = [[snowflake(n), 10**17 + n * 7, f"Exact{n}", at(n), f"exact {n}"] for n in range(10, 14)]
COMMENTS = [[77, 5, "five", at(days), f"comment {days}"] for days in (0, 1)]


def save_people(project):
    rounded = [[f"{int(a):.5E}", f"{b:.5E}", name, f"{time:%Y-%m-%d %H:%M}", text] for a, b, name, time, text in EXACT]
    project.save("a.csv", table(["tweet_id", "screen_name", "created_at", "text"], *NUMBERED["a"]))
    project.save("exact.csv", table(HEADER, *EXACT[:2]))
    project.save("excel.csv", table(HEADER, *rounded))
    renamed = [[100, 11, "Ann", at(0), "ann early"], [101, 11, "Anna", at(50), "now anna"]]
    project.save("ids.csv", table(HEADER, *COMMENTS, *renamed))
    handles = [["ANN", at(days), f"ann on {days}"] for days in (1, 60, 200)]
    project.save("handles.csv", table(["author_id", "date", "text"], *handles, ["Loner", at(0), "loner"]))


def save_more_people(project):
    project.save("b.csv", table(["tweet_id", "screen_name", "created_at", "text"], *NUMBERED["b"], NUMBERED["a"][0]))
    project.save("again.csv", table(HEADER, *EXACT[2:], *COMMENTS, [102, 99, "ann", at(190), "another ann"]))


def save_posts(project):
    edited = tweet(5, 5.01, "edited", edit_history={"initial_tweet_id": snowflake(5)})
    old = tweet(6, 0, "of 2009") | {"id_str": "123456", "created_at": "Mon Mar 02 10:00:00 +0000 2009"}
    posts = [tweet(user, user, f"by {user}") for user in (1, 2, 3, 4, 7, 8)] + [tweet(123456, 9, "namesake"), old]
    posts += [edited, tweet(9, 10, "RT @user4: by 4", retweeted_status=posts[3])]
    posts += [tweet(9, 11, "RT @user2: by 2", retweeted_status=posts[1])]
    posts += [skeet("down", 1, text="taken down"), skeet("gone", 1, text="gone"), bare_repost("fan", 3, "star", 2)]
    project.save("1.jsonl", lines(*posts, of_account("user_suspend", 8, 20), skeet("star", 1, text="first #one")))


def save_notices(project):
    batch = [
        {"id": "123456", "action": "delete", "reason": "deleted"},
        {"id": "7", "action": "delete", "reason": "deactivated"},
    ]
    notices = [of_account("user_delete", 1, 20), of_account("user_protect", 2, 20), of_post("drop", snowflake(3), 20)]
    notices += [of_post("delete", snowflake(4), 20), of_post("delete", snowflake(5.01), 20), *batch]
    notices += [jetstream("down", 20, account={"active": False, "status": "takendown"})]
    notices += [jetstream("gone", 20, account={"active": False, "status": "deleted"})]
    notices += [jetstream("star", 20, identity={"handle": "star.test"})]
    project.save("2.jsonl", lines(*notices, skeet("star", 2, text="second #two"), bare_repost("fan", 4, "star", 1)))


def test_posts_and_people_are_neither_merged_nor_doubled(project):
    save_people(project)
    users = project.save("../users.csv", "user_name,party\nloner,Green\n")
    project.ingest("--users", users)
    assert [authors(project)[f"ann on {days}"] for days in (1, 60, 200)] == ["11", "ANN", "ANN"]

    save_more_people(project)
    project.ingest()
    found = authors(project)
    assert len(project.rows("posts", "post_id")) == len(set(project.rows("posts", "post_id"))) == len(found) == 19
    assert [found[f"ann on {days}"] for days in (1, 60, 200)] == ["11", "99", "99"]
    assert set(project.rows("posts", "post_id", "user_id", "created_at")) >= {
        (a, str(b), time) for a, b, _, time, _ in EXACT
    }
    assert project.accounts()["b.csv"] == (4, 3, 1, 0, 0)
    people = project.rows("users", "user_id", "user_name", "attributes")
    assert {row[0] for row in people} == set(found.values()) and ("Loner", "Loner", [("party", "Green")]) in people


def test_notices_hide_restore_and_delete(project):
    save_posts(project)
    project.ingest()
    assert texts(project, "post_copies") == ["by 8"]

    save_notices(project)
    project.ingest()
    assert texts(project) == ["", "", "", "first #one", "namesake", "second #two"]
    assert texts(project, "post_copies") == ["RT @user2: by 2", "by 1", "by 2", "by 3", "by 7", "by 8", "taken down"]
    assert sorted(tags for text, tags in project.rows("posts", "text", "hashtags") if not text) == [
        [],
        ["one"],
        ["two"],
    ]
    names = dict(project.rows("users", "user_id", "user_name"))
    assert names == {
        "9": "user9",
        "123456": "user123456",
        "bluesky:did:plc:star": "star.test",
        "bluesky:did:plc:fan": None,
    }

    undone = [
        of_account("user_undelete", 1, 21),
        of_account("user_unprotect", 2, 21),
        of_post("undrop", snowflake(3), 21),
    ]
    undone += [jetstream("down", 21, account={"active": True}), tweet(7, 30, "back again")]
    in_vain = [of_account("user_unsuspend", 8, 19), of_account("user_unprotect", 8, 22), tweet(5, 5, "first version")]
    project.save("3.jsonl", lines(*undone, *in_vain))
    project.ingest()
    assert texts(project, "post_copies") == ["by 8"]
    assert set(texts(project)) >= {"RT @user2: by 2", "by 1", "by 2", "by 3", "by 7", "back again", "taken down"}
    assert len(texts(project)) == 13 and len(project.rows("users", "user_id")) == 9


def test_spark_changes_the_tables_alike(project, cli, on_spark, tmp_path):
    for save in (save_people, save_posts):
        save(project)
    project.ingest()
    shutil.copytree(project.warehouse, tmp_path / "by Spark")
    for save in (save_more_people, save_notices):
        save(project)
    project.save("undone.jsonl", lines(of_account("user_unsuspend", 8, 21)))
    project.ingest()
    with on_spark():
        status, printed = cli("ingest", "--input", project.archive, "--warehouse", tmp_path / "by Spark")
    assert status == 0 and "embedded" not in printed, printed
    names = ["posts", "post_copies", "users", "user_names", "notices", "tombstones"]
    tables.assert_same_tables(tmp_path / "by Spark", project.warehouse, names)


def test_files_with_the_same_size_and_ends_are_two(project):
    def content(middle):
        rows = [["ann", at(n), middle if n == 1000 else f"post {n}"] for n in range(2000)]
        return table(["user", "date", "text"], *rows)

    first = project.save("a.csv", content("one"))
    project.ingest()
    second = project.save("b.csv", content("two"))
    os.utime(second, ns=(first.stat().st_atime_ns, first.stat().st_mtime_ns))
    first.unlink()
    project.ingest()
    assert {"one", "two"} <= set(texts(project)) and len(texts(project)) == 2001


def test_an_overwritten_file_that_numbers_its_rows_anew_loses_nothing(project):
    for days in (0, 1):
        project.save("latest.csv", table(HEADER, [1, 11, "ann", at(days), f"on {days}"]))
        project.ingest()
    assert texts(project) == ["on 0", "on 1"]


def test_a_tweet_with_another_zone_or_handle_is_one_post(project):
    project.save("a.jsonl", lines(tweet(1, 0, "hello")))
    project.save("b.csv", table(HEADER, [snowflake(0), "", "older_name", at(-5 / 24), "hello"]))
    project.ingest()
    assert project.rows("posts", "user_id", "created_at") == [("1", at(0))]


def test_the_order_of_files_makes_no_difference(project, cli, tmp_path):
    files = [
        lines(
            tweet(1, 1, "one"),
            tweet(2, 2, "two"),
            tweet(3, 3, "RT @user2: two", retweeted_status=tweet(2, 2, "two")),
        ),
        lines(of_post("delete", snowflake(2), 5), of_account("user_protect", 1, 5), bare_repost("b", 2, "a", 1)),
        lines(of_account("user_unprotect", 1, 6), skeet("a", 1, text="#tag")),
        table(["user", "date", "text"], ["USER1", at(4), "by handle"]),
    ]
    whole = type(project)(cli, tmp_path / "whole")
    for number, content in reversed(list(enumerate(files))):
        whole.save(f"{number}.txt", content)
        project.save(f"{number}.txt", content)
        project.ingest()
    whole.ingest()
    tables.assert_same_tables(project.warehouse, whole.warehouse, ["posts", "users", "tombstones", "notices"])


def test_the_warehouse_remembers_what_else_counts_as_a_hashtag(project):
    def tags():
        return [tags for _, tags in project.rows("posts", "created_at", "hashtags")]

    project.save("a.jsonl", lines(tweet(1, 1, "The Sea  Wall lifts $FERY #port"), tweet(1, 2, "sea walls, port")))
    project.ingest()
    (project.archive / "a.jsonl").unlink()
    project.run("ingest", "--cashtags", "--track", "sea wall", "Port")
    project.save("b.jsonl", lines(tweet(1, 3, "$5 for $ABC at @port or the port")))
    project.ingest()
    assert tags() == [["port", "$fery", "sea wall"], ["port"], ["$abc", "port"]]
    project.ingest("--track", "")
    assert tags() == [["port", "$fery"], [], ["$abc"]]


def test_a_change_rewrites_only_the_files_concerned(project, monkeypatch):
    def files():
        return set(DeltaTable(project.warehouse / "posts").file_uris())

    for module in (time_files, embedded_delta):
        monkeypatch.setattr(module, "ROWS_A_FILE", 20)
    by_author = sorted(range(200), key=lambda day: day % 3)
    project.save("a.jsonl", lines(*(tweet(day % 3 if day else 7, day, f"on {day}") for day in by_author)))
    project.ingest()
    before = files()
    assert len(before) == 10
    project.save("b.jsonl", lines(of_post("delete", snowflake(100), 300), tweet(1, 300, "new")))
    project.ingest()
    assert len(before - files()) == 1
    project.run("erase", "--user", "7")
    assert len(before - files()) == 2
    project.run("maintain")
    assert len(before - files()) == 2 and len(texts(project)) == 199
