"""Small invented archives, and their rows as plain dictionaries."""

import random
from datetime import UTC, datetime, timedelta

MONDAY = datetime(2021, 3, 1, tzinfo=UTC)  # New York's clocks change 13 days later
WORDS = "good BAD not very but no sad worried friend power strong weak hate love the a vote 😀 :) ! always".split()


def post(number, user, day, text="", hashtags=(), links=(), **more):
    """`links` are (kind, user id or @handle) or (kind, user id, post id)."""
    interactions = [
        {"kind": kind, "post_id": rest[0] if rest else None}
        | ({"user_id": None, "user_name": who[1:]} if who[0] == "@" else {"user_id": who, "user_name": None})
        for kind, who, *rest in links
    ]
    row = {"post_id": str(number), "user_id": user, "created_at": MONDAY + timedelta(seconds=round(day * 86_400))}
    return row | {"text": text, "hashtags": list(hashtags), "interactions": interactions} | more


def random_posts(seed, count=400, days=42, first=0):
    """In time order, with ties. Users join one after another, and some posts lack text or carry follower counts."""
    draw = random.Random(seed)
    posts = []
    for number, day in enumerate(sorted(first + draw.randrange(days * 8) / 8 for _ in range(count))):
        user = draw.randrange(min(14, 4 + int(day) // 3))
        links = [
            (
                draw.choice(["repost", "quote", "reply", "mention"]),
                f"u{draw.randrange(16)}",
                draw.choice([None, *"abc"]),
            )
            for _ in range(draw.choice([0, 1, 1, 2]))
        ]
        text = " ".join(draw.choices(WORDS, k=draw.randrange(7))) or None
        tags = {f"t{int(draw.random() ** 2 * (6 + day // 2))}" for _ in range(draw.randrange(3))}
        counts = {"followers": draw.randrange(500), "followees": draw.randrange(50)} if draw.random() < 0.1 else {}
        posts.append(
            post(f"{seed}-{number:04}", f"u{user}", day, text, sorted(tags), links, **counts if user % 2 else {})
        )
    return posts


def keyed(rows, *keys):
    """A DataFrame's rows by key, without the columns that differ between runs."""
    found = rows.drop("run_id", "as_of", "fingerprint").toArrow().to_pylist()
    by_key = {tuple(row[name] for name in keys): row for row in found}
    assert len(by_key) == len(found)
    return by_key
