"""One invented conversation, written in every format. Ann posts, Bob reposts it, and Cy answers her."""

import csv
import io
import json
from datetime import UTC, datetime

LONG = 'Tea & cake at #Café with @Cy,\nthen a "long" walk to the #harbour'
ESCAPED = LONG.replace("&", "&amp;")
CUT = "RT @Ann: Tea &amp; cake at #Café wi…"
ANSWER = "@Ann see you there #soon"
TIMES = [datetime(2021, 3, 14, 15, minute, 26, tzinfo=UTC) for minute in (9, 10, 11)]
MICROS = [int(time.timestamp()) * 10**6 for time in TIMES]
IDS = [str((micros // 1000 - 1_288_834_974_657) << 22 | 12_347) for micros in MICROS]
USERS = {"Ann": "11", "Bob": "22", "Cy": "33"}
CLASSIC = [f"{time:%a %b %d %H:%M:%S +0000 %Y}" for time in TIMES]
ISO = [f"{time:%Y-%m-%dT%H:%M:%S}.000Z" for time in TIMES]
PLAIN = [f"{time:%Y-%m-%d %H:%M:%S}" for time in TIMES]


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def entities(tags=(), names=()):
    mentions = [{"id_str": USERS[name], "screen_name": name} for name in names]
    return {"hashtags": [{"text": tag} for tag in tags], "user_mentions": mentions}


def v1(number, name, text, **more):
    user = {"id_str": USERS[name], "screen_name": name, "followers_count": 5, "friends_count": 7}
    return {"created_at": CLASSIC[number], "id_str": IDS[number], "text": text, "user": user, **more}


WHOLE = entities(["Café", "harbour"], ["Cy"])
REPLY = {"in_reply_to_status_id_str": IDS[0], "in_reply_to_user_id_str": "11", "in_reply_to_screen_name": "Ann"}
ORIGINAL = v1(0, "Ann", "Tea…", entities=entities(), extended_tweet={"full_text": ESCAPED, "entities": WHOLE})
V1 = [
    ORIGINAL,
    v1(1, "Bob", CUT, entities=entities(["Café"], ["Ann"]), retweeted_status=ORIGINAL),
    v1(2, "Cy", ANSWER, entities=entities(["soon"], ["Ann"]), **REPLY),
]


def v2(number, name, text, **more):
    return {"id": IDS[number], "author_id": USERS[name], "created_at": ISO[number], "text": text, **more}


V2 = [
    v2(0, "Ann", ESCAPED),
    v2(1, "Bob", CUT, referenced_tweets=[{"type": "retweeted", "id": IDS[0]}]),
    v2(2, "Cy", ANSWER, referenced_tweets=[{"type": "replied_to", "id": IDS[0]}], in_reply_to_user_id="11"),
]
INCLUDES = {"users": [{"id": id_, "username": name} for name, id_ in USERS.items()], "tweets": V2[:1]}


def gnip(number, name, body, verb="post", **more):
    actor = {"id": f"id:twitter.com:{USERS[name]}", "preferredUsername": name}
    tag = f"tag:search.twitter.com,2005:{IDS[number]}"
    return {"id": tag, "verb": verb, "actor": actor, "postedTime": ISO[number], "body": body, **more}


ACTIVITY = gnip(0, "Ann", "Tea…", long_object={"body": ESCAPED, "twitter_entities": WHOLE})


def scraped(number, name, text, **more):
    user = {"id": int(USERS[name]), "username": name}
    return {"id": int(IDS[number]), "user": user, "date": ISO[number], "rawContent": text, **more}


def toot(number, name, content, tags=(), **more):
    account = {"id": USERS[name], "acct": name, "url": f"https://example.org/@{name}"}
    fields = {"uri": f"https://example.org/{number}", "created_at": ISO[number], "content": content}
    return {"account": account, "tags": [{"name": tag} for tag in tags], **fields, **more}


TOOT = toot(0, "Ann", "<p>" + ESCAPED.replace("\n", "<br>").replace("#Café", "#<b>Café</b>"), ["café", "harbour"])


def skeet(number, name, collection="post", tags=(), **record):
    facets = [{"features": [{"tag": tag}]} for tag in tags]
    record |= {"createdAt": ISO[number], "facets": facets}
    commit = {"operation": "create", "collection": f"app.bsky.feed.{collection}", "rkey": str(number), "record": record}
    return {"did": f"did:plc:{name}", "time_us": MICROS[number], "commit": commit}


SKEET = {"uri": "at://did:plc:Ann/app.bsky.feed.post/0"}
TEXTS = [ESCAPED, f"RT @Ann: {ESCAPED}", ANSWER]
HEADER = ["tweet_id", "user_id", "screen_name", "created_at", "text"]
ROWS = [list(row) for row in zip(IDS, USERS.values(), USERS, ISO, TEXTS, strict=True)]

# name: the format that ingest should report, and the file's content
FILES = {
    "v1 lines": ("twitter-v1", lines(*V1)),
    "v1 array": ("twitter-v1", json.dumps(V1)),
    "v1 indented": ("twitter-v1", json.dumps(V1, indent=2)),
    "v1 search page": ("twitter-v1", json.dumps({"statuses": V1, "search_metadata": {}})),
    "v2 page": ("twitter-v2", lines({"data": V2, "includes": INCLUDES})),
    "v2 stream": ("twitter-v2", lines(*({"data": tweet, "includes": INCLUDES} for tweet in V2))),
    "gnip": (
        "gnip",
        lines(
            ACTIVITY,
            gnip(1, "Bob", CUT, "share", object=ACTIVITY),
            gnip(2, "Cy", ANSWER, inReplyTo={"link": f"http://twitter.com/Ann/statuses/{IDS[0]}"}),
        ),
    ),
    "personal archive": (
        "personal-archive",
        "window.YTD.tweets.part0 = " + json.dumps([{"tweet": t | {"user": None}} for t in V1], indent=2),
    ),
    "snscrape": (
        "snscrape",
        lines(
            scraped(0, "Ann", ESCAPED),
            scraped(1, "Bob", CUT, retweetedTweet=scraped(0, "Ann", ESCAPED)),
            scraped(2, "Cy", ANSWER),
        ),
    ),
    "mastodon": (
        "mastodon",
        json.dumps(
            [
                TOOT,
                toot(1, "Bob", "", reblog=TOOT),
                toot(2, "Cy", ANSWER, ["soon"], in_reply_to_account_id="11", mentions=[TOOT["account"]]),
            ]
        ),
    ),
    "bluesky": (
        "bluesky",
        lines(
            skeet(0, "Ann", tags=["Café", "harbour"], text=LONG),
            skeet(1, "Bob", "repost", subject=SKEET),
            skeet(2, "Cy", tags=["soon"], text=ANSWER, reply={"parent": SKEET}),
        ),
    ),
    "json rows": ("table", lines(*(dict(zip(HEADER, row, strict=True)) for row in ROWS))),
    "csv": ("table", table(HEADER, *ROWS)),
    "tags": (
        "tags",
        table(
            ["id_str", "from_user_id_str", "from_user", "created_at", "text", "entities_str"],
            *([*row, json.dumps(found)] for row, found in zip(ROWS, [WHOLE, WHOLE, V1[2]["entities"]], strict=True)),
        ),
    ),
    "twarc": (
        "twarc",
        table(
            [*HEADER, "tweet_type", "retweet_or_quote_id", "retweet_or_quote_screen_name", "rt_text"],
            [*ROWS[0], "original", "", "", ""],
            [*ROWS[1][:4], CUT, "retweet", IDS[0], "Ann", ESCAPED],
            [*ROWS[2], "reply", "", "", ""],
        ),
    ),
    "twarc-csv": (
        "twarc-csv",
        table(
            ["id", "author_id", "author.username", "created_at", "text"],
            *([*row[:4], row[4].replace("\n", "\\n")] for row in ROWS),
        ),
    ),
    "rtweet": (
        "rtweet",
        table(
            ["status_id", *HEADER[1:], "name", "is_retweet", "retweet_screen_name", "reply_to_screen_name"],
            [f"x{IDS[0]}", "x11", "Ann", PLAIN[0], ESCAPED, "Ann A.", "FALSE", "NA", "NA"],
            [f"x{IDS[1]}", "x22", "Bob", PLAIN[1], ESCAPED, "Bob B.", "TRUE", "Ann", "NA"],
            [f"x{IDS[2]}", "x33", "Cy", PLAIN[2], ANSWER, "2020", "FALSE", "NA", "Ann"],
        ),
    ),
    "twint": (
        "twint",
        table(
            ["id", "user_id", "username", "date", "time", "timezone", "tweet", "conversation_id", "cashtags"],
            *([*row[:3], row[3][:10], "10" + row[3][13:19], "CDT", row[4], "", "[]"] for row in ROWS),
        ),
    ),
    "twitteR": (
        "twitteR",
        table(
            ["", "text", "replyToSN", "created", "id", "screenName"],
            *zip("123", TEXTS, ["NA", "NA", "Ann"], PLAIN, IDS, USERS, strict=True),
        ),
    ),
    "sentiment140": (
        "sentiment140",
        table(*zip("040", IDS, (t.replace("+0000", "UTC") for t in CLASSIC), "qqq", USERS, TEXTS, strict=True)),
    ),
    "cheng-caverlee-lee": (
        "cheng-caverlee-lee",
        "".join("\t".join(row) + "\r\n" for row in zip(USERS.values(), IDS, TEXTS, PLAIN, strict=True)),
    ),
    "snap": (
        "snap",
        "total number:3\n"
        + "".join(
            "T\t{}\nU\thttp://twitter.com/{}\nW\t{}\n\n".format(*row) for row in zip(PLAIN, USERS, TEXTS, strict=True)
        ),
    ),
}
