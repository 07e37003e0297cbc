"""docs/dimensions.md as plain loops, one post and one user at a time."""

import math
import re
import string
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import pairwise
from statistics import fmean

import regex
from vaderSentiment.vaderSentiment import BOOSTER_DICT, NEGATE

PUNCTUATION = string.punctuation + "“”‘«»„¿¡"
CATEGORIES = ("negative", "anxiety", "sadness", "power", "social")


def sign(value):
    return (value > 0) - (value < 0)


def categories_of(word, lexicon):
    for entry in (word, *(word[:length] + "*" for length in range(len(word), 0, -1))):
        if entry in lexicon.categories:
            return lexicon.categories[entry]
    return None


def score(text, lexicon):
    spaced = re.sub("[—–…\ufe0f]", " ", (text or "").replace("’", "'"))
    tokens = regex.sub(r"([\p{So}\U0001F000-\U0001FAFF])", r" \1 ", spaced).split()
    entries, words = [], []
    for token in tokens:
        bare = token.lower().strip(PUNCTUATION)
        if token.lower() != bare and token.lower() in lexicon.valence:
            entries.append(token.lower())
        elif token == "RT" or token.lower().lstrip(PUNCTUATION.replace("@", "")).startswith(("@", "http:", "https:")):
            entries.append("")
        else:
            entries.append(bare)
            words += [bare] * bare[:1].isalnum()

    rated = [0 if entry in BOOSTER_DICT else lexicon.valence.get(entry, 0) for entry in entries]
    total = 0
    for at, value in enumerate(rated):
        if entries[at] == "no" and any(rated[at + 1 : at + 2]):
            continue
        if tokens[at].isupper() and not all(token.isupper() for token in tokens):
            value += sign(value) * 0.733
        for distance, earlier in enumerate(entries[max(at - 3, 0) : at][::-1]):
            value += sign(value) * BOOSTER_DICT.get(earlier, 0) * (1 - 0.05 * distance)
            if earlier in NEGATE or (earlier == "no" and distance < 2):
                value *= -0.74
        total += value * (1 if "but" not in entries else 0.5 if at < entries.index("but") else 1.5)
    total += sign(round(total, 9)) * 0.292 * min(spaced.count("!"), 4)
    found = [categories_of(word, lexicon) for word in words]
    dominance = [lexicon.dominance[word] for word in words if word in lexicon.dominance]
    return {
        "valence": round(total / math.sqrt(total**2 + 15), 4) if tokens else None,
        "words": len(words),
        **{f"{name}_words": sum(name in (names or ()) for names in found) for name in CATEGORIES},
        "dominance_words": len(dominance),
        "dominance_sum": sum(dominance),
    }


def levenshtein(left, right):
    row = list(range(len(right) + 1))
    for i, a in enumerate(left, 1):
        above, row = row, [i]
        for j, b in enumerate(right):
            row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
    return row[-1] / max(len(left), len(right))


def influence_passivity(shares, rounds=100):
    """From {(i, j): the share of i's posts that j passed on}."""

    def divide(top, bottom):
        return top / bottom if bottom else 0

    def normalised(values):
        return {node: divide(value, sum(values.values())) for node, value in values.items()}

    nodes = {node for arc in shares for node in arc}
    accept = {(i, j): divide(w, sum(v for (_, k), v in shares.items() if k == j)) for (i, j), w in shares.items()}
    reject = {
        (i, j): divide(1 - w, sum(1 - v for (k, _), v in shares.items() if k == i)) for (i, j), w in shares.items()
    }
    influence = dict.fromkeys(nodes, 1)
    for _ in range(rounds):
        passivity = normalised({n: sum(r * influence[i] for (i, j), r in reject.items() if j == n) for n in nodes})
        influence = normalised({n: sum(a * passivity[j] for (i, j), a in accept.items() if i == n) for n in nodes})
    return influence, passivity


def mean(values):
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def monday(post):
    return post["created_at"].date() - timedelta(days=post["created_at"].weekday())


def user_parts(posts, follows, weeks, lexicon):
    """{(user, week): raw parts}, for posts in time order whose interactions have ids."""
    since, first_use = {}, {}
    for post in posts:
        user = post["user_id"]
        for link in post["interactions"]:
            if link["user_id"] != user and not any(follower == user for follower, _ in follows):
                since.setdefault((user, link["user_id"]), post)
        for tag in post["hashtags"]:
            first_use.setdefault((user, tag), post)

    def novelty(user, tag, time):
        followees = {b for a, b in follows if a == user}
        followees |= {b for (a, b), post in since.items() if a == user and post["created_at"] <= time}
        exposure = min((first_use[b, tag]["created_at"] for b in followees if (b, tag) in first_use), default=time)
        return 1 / (1 + (time - exposure) / timedelta(days=1)) if exposure < time else None

    rows = {}
    for week in weeks:
        edges = set(follows) | {edge for edge, post in since.items() if monday(post) <= week}
        written = Counter(post["user_id"] for post in posts if monday(post) == week)
        passed, seen = Counter(), defaultdict(set)
        for post in posts:
            for link in post["interactions"]:
                if monday(post) == week and link["kind"] in ("repost", "quote") and link["user_id"] != post["user_id"]:
                    passed[link["user_id"], post["user_id"]] += 1
                    seen[link["user_id"]] |= {link["post_id"]} - {None}
        most = {i: max(written[i], len(seen[i]), *(n for (k, _), n in passed.items() if k == i)) for i in seen}
        influence, passivity = influence_passivity({(i, j): n / most[i] for (i, j), n in passed.items()})

        for user in {post["user_id"] for post in posts if monday(post) in weeks}:
            past = [post for post in posts if post["user_id"] == user and monday(post) <= week]
            if not past:
                continue
            own = [post for post in past if monday(post) == week]
            scores = [score(post["text"], lexicon) for post in own]
            total = Counter({name: sum(one[name] or 0 for one in scores) for name in score("", lexicon)})
            followees = {b for a, b in edges if a == user}
            followers = {a for a, b in edges if b == user}
            row = rows[user, week] = {
                "posts": len(own),
                "words": total["words"],
                "valence": mean(one["valence"] for one in scores),
                **{f"{n}_rate": total[f"{n}_words"] / total["words"] if total["words"] else None for n in CATEGORIES},
                "affect_dominance": total["dominance_sum"] / rated if (rated := total["dominance_words"]) else None,
                "hashtags": len({tag for post in own for tag in post["hashtags"]}),
                "novelty": mean(
                    novelty(user, tag, post["created_at"])
                    for post in own
                    for tag in post["hashtags"]
                    if first_use[user, tag] is post
                ),
                "influence_score": influence.get(user, 0) * len(influence),
                "passivity_score": passivity.get(user, 0) * len(influence),
                "mutuals": len(followees & followers),
                "reciprocity": len(followees & followers) / len(followees) if followees else None,
            }
            for name, accounts in (("followers", followers), ("followees", followees)):
                reported = [(monday(post), post[name]) for post in past if post.get(name) is not None]
                row[name] = max(reported)[1] if reported else len(accounts)
    return rows


def hashtag_parts(posts, weeks, lexicon):
    rows = {}
    for tag in {tag for post in posts if monday(post) in weeks for tag in post["hashtags"]}:
        for week in weeks:
            own = [post for post in posts if tag in post["hashtags"] and monday(post) == week]
            scored = [post | score(post["text"], lexicon) for post in own]
            pairs = [(a, b) for a, b in pairwise(scored) if a["text"] and b["text"]]
            rows[tag, week] = {
                "posts": len(own),
                "users": len({post["user_id"] for post in own}),
                "valence": mean(post["valence"] for post in scored),
                "valence_change": mean(abs(a["valence"] - b["valence"]) for a, b in pairs),
                "words_per_post": mean(post["words"] for post in scored if post["text"]),
                "diversity": mean(levenshtein(a["text"], b["text"]) for a, b in pairs),
            }
    return rows
