"""Why a hashtag is suggested, in words."""

from datetime import UTC, datetime

from spark_hashtags.common.weeks import DAY
from spark_hashtags.suggest.features import DraftCandidates
from spark_hashtags.suggest.index import PostIndex

_LONG_SHOT, _SIMILAR, _QUOTED_CHARS = 0.02, 0.2, 100
_USED = (
    "spelt_out",
    "is_a_phrase",
    "own_uses",
    "same_week",
    "same_week_share",
    "similarity",
    "uses_in_week",
    "profile",
)
_TIMES = {1: "once", 2: "twice"}


def reason(index: PostIndex, found: DraftCandidates, row: int, probability: float) -> str:
    value, facts = {name: found.features[name][row] for name in _USED}, []
    if value["spelt_out"] and value["is_a_phrase"]:
        facts.append("the text spells it out")
    if uses := int(value["own_uses"]):
        facts.append(f"the author has used it {_TIMES.get(uses, f'{uses:,} times')}")
    if value["same_week"] >= 3 and value["same_week_share"] > 0.3:
        facts.append("it is used at this time of year")
    if not facts and value["similarity"] < _SIMILAR:
        crowd = "it is in use now" if value["uses_in_week"] else "it is among the most used"
        facts.append("its posts share a few words with the text" if value["profile"] else crowd)
    if value["similarity"] >= _SIMILAR:
        post = int(found.nearest_post[row])
        day, text = datetime.fromtimestamp(index.days[post] * DAY, UTC), index.texts[post].as_py()
        quoted = "" if text is None else f": “{_shortened(' '.join(text.split()))}”"
        facts.append(f"a similar post of {day:%Y-%m-%d} has it{quoted}")
    said = "; ".join(facts)
    return f"A long shot: {said}" if probability < _LONG_SHOT else said[0].upper() + said[1:]


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARS else f"{text[:_QUOTED_CHARS]}…"
