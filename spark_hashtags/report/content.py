"""Everything that the pages show, gathered from the tables."""

from collections.abc import Callable, Iterator, Sequence

from spark_hashtags.report import (
    groups,
    hashtags,
    load,
    networks,
    outlook,
    provenance,
    short_pages,
    studies,
    surges,
    trends,
    users,
)
from spark_hashtags.report.stored import Stored
from spark_hashtags.report.values import Record
from spark_hashtags.version import __version__
from spark_hashtags.warehouse.store import Warehouse


def common(stored: Stored, warehouse: Warehouse) -> Record:
    """All but the load, and the pages of single hashtags and users."""
    made = provenance.section(stored, warehouse)
    sizes = groups.sizes(stored)
    network_facts = made.pop("networks")
    return made | {
        "version": __version__,
        "as_of": stored.as_of.timestamp(),
        "trends": trends.section(stored),
        "outlook": outlook.section(stored) | made["outlook"],
        "surges": surges.section(stored),
        "group_sizes": sizes,
        "groups": groups.section(stored, sizes),
        "networks": network_facts and networks.section(stored) | network_facts,
        "users": users.overview(stored),
        "studies": studies.section(stored),
    }


def gather(stored: Stored, warehouse: Warehouse, wanted: Sequence[str], progress: Callable[[str], None]) -> Record:
    """The content of the file. `wanted` hashtags get the first pages."""
    progress("trends, groups and networks")
    content = common(stored, warehouse)
    progress("the load")
    content["load"] = load.section(stored)
    content["last_day"] = surges.last_day(stored)
    progress("hashtags")
    popular = hashtags.most_used(stored, wanted)
    leading = hashtags.leading(stored, wanted, popular, content["trends"])
    content["hashtags"] = hashtags.pages(stored, leading, content["group_sizes"])
    progress("users")
    people = users.pages(stored, hashtags.users_named(content["hashtags"]) | networks.users_named(content["networks"]))
    named = {*_hashtags_in(content), *popular[: short_pages.MOST_USED]}
    content["users"] = users.within_budget(content["users"] | {"people": people}, named, short_pages.USUAL_MOST)
    progress("short pages")
    content["short"] = short_pages.section(stored, named | users.hashtags_named(content["users"]["people"]), leading)
    content["names"] = names_in(stored, content)
    return content


def names_in(stored: Stored, content: Record) -> list[list[str]]:
    """[id, handle] of everyone whom the content names."""
    found = {*_values_of(content, ("user_id", "other_id", "accounts", "members"))}
    found |= short_pages.users_named(content.get("short", {}).get("pages", []))
    return [list(pair) for pair in stored.names(found).items()]


def _hashtags_in(content: Record) -> Iterator[str]:
    return _values_of(content, ("hashtag",))


def _values_of(value: object, keys: Sequence[str], is_wanted: bool = False) -> Iterator[str]:
    """The strings that stand under these keys, at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _values_of(item, keys, key in keys)
    elif isinstance(value, list) and value and not isinstance(value[0], int | float):
        for item in value:
            yield from _values_of(item, keys, is_wanted)
    elif is_wanted and isinstance(value, str):
        yield value
