"""Hashtags and users from what someone has typed, misspelt or not."""

import pyarrow.compute as pc
from rapidfuzz import fuzz, process

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.report.users import OTHER_NAMES
from spark_hashtags.serve.answering import Context
from spark_hashtags.serve.segment import Criteria

_MATCHES = 10
_POOL = 200_000  # the most posted hashtags, among which a misspelling is sought
_LEAST_LIKENESS = 70
_USERS = f"""
    SELECT user_id FROM (
        SELECT user_id, lower(coalesce(user_name, listed_name, user_id)) AS name,
            name || ' ' || lower({OTHER_NAMES}) AS names,
            [part FOR part IN string_split($parts, ' ') IF contains(names, part)] AS found,
            CASE
                WHEN $typed IN (name, lower(user_id)) THEN 3
                WHEN len(found) = len(string_split($parts, ' ')) OR list_max([length(one) FOR one IN found]) > 2
                    THEN 1 + length(array_to_string(found, '')) / length($typed)
                ELSE jaro_winkler_similarity(name, replace($parts, ' ', ''))
            END AS score
        FROM users WHERE is_author IS NOT FALSE
    ) WHERE score >= 0.85 ORDER BY score DESC, length(name), user_id LIMIT {_MATCHES}"""


def hashtags_like(context: Context, typed: str) -> list[str]:
    """Itself, then those that contain it, the most posted first, and then near spellings."""
    sought = normalise_hashtag(typed).replace(" ", "")
    names = context.snapshot.index.hashtag_counts["value"]
    containing = names.filter(pc.match_substring(names, sought))
    found = containing.filter(pc.equal(containing, sought)).to_pylist() + containing[:_MATCHES].to_pylist()
    if len(found) < _MATCHES:
        pool = context.snapshot.once("hashtag names", lambda: names[:_POOL].to_pylist())
        near = process.extract(sought, pool, scorer=fuzz.ratio, limit=_MATCHES, score_cutoff=_LEAST_LIKENESS)
        found += [name for name, _, _ in near]
    return list(dict.fromkeys(found))[:_MATCHES]


def users_like(context: Context, typed: str) -> list[str]:
    """By id, by words of the handle or of the users file's names, and then by near spelling."""
    snapshot, sought = context.snapshot, typed.strip().removeprefix("@").lower()
    parts = " ".join(sought.translate(str.maketrans(",._-", "    ")).split())
    if not parts:
        return snapshot.once("busiest", lambda: snapshot.index.search(Criteria()).users()[0][:_MATCHES].to_pylist())
    return context.stored.column(_USERS, typed=sought, parts=parts)
