"""The words of the columns `reason` and `evidence`."""

import math

from spark_hashtags.alerts.staged import RUSH, Signs

CAVEAT = "That is evidence of acting together, not of intent."
_NEAR_ANNIVERSARY = 7  # days


def _level(users: int, last_hour: int, usual: float) -> str:
    if usual == 0:
        habit = "No use is on record for the week before."
    elif usual < 1:
        habit = "It usually has less than one a day."
    else:
        habit = f"It usually has {usual:,.0f} a day."
    return f"{users:,} accounts posted it in 24 hours, {last_hour:,} of them in the last hour. {habit}"


def rising(users: int, last_hour: int, usual: float, bar: float, days_from_anniversary: float) -> str:
    reason = f"{_level(users, last_hour, usual)} A surge takes {math.ceil(bar):,}."
    if days_from_anniversary <= _NEAR_ANNIVERSARY:
        return f"{reason} It surged at this time last year."
    return reason


def surge(users: int, last_hour: int, usual: float) -> str:
    return _level(users, last_hour, usual)


def evidence(signs: Signs) -> str:
    facts = {
        "median_posts": f"The median account posted {signs.median_posts:,g} times.",
        "copying_users": f"{signs.copying_users:,} of them wrote the same text as others.",
        "same_week_users": f"{signs.same_week_users:,} of them were opened within one week.",
        "bot_users": f"{signs.bot_users:,} of them declare themselves bots.",
        "returning_users": f"{signs.returning_users:,} of them were in one earlier staged rush.",
    }
    shown = sorted(signs.shown(), key="median_posts".__eq__)  # "of them" must follow the rush
    rush = f"{signs.rush_users:,} of its {signs.users:,} accounts began within {RUSH // 60} minutes."
    return " ".join([rush, *(facts[name] for name in shown), CAVEAT])


def lasting_evidence(signs: Signs, when_marked: str) -> str:
    """Of a whole surge. Others may have joined in since the mark, and diluted its signs."""
    return evidence(signs) if signs.is_staged else f"When it was marked, {when_marked}"
