"""Everything that the report shows, gathered from the tables."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from spark_hashtags.report import groups, hashtags, load, networks, outlook, short_pages, studies, trends, users
from spark_hashtags.report.stored import Record, Stored, plain
from spark_hashtags.version import __version__


def gather(
    stored: Stored, wanted: Sequence[str], networks_cutoff: datetime | None, progress: Callable[[str], None]
) -> Record:
    """Everything that the page shows. `wanted` hashtags get the first pages."""
    content: Record = {"version": __version__, "as_of": stored.as_of.timestamp()}
    progress("the load")
    content["load"] = load.section(stored)
    progress("trends and groups")
    content["trends"] = trends.section(stored)
    content["outlook"] = outlook.section(stored)
    content["group_sizes"] = groups.sizes(stored)
    content["groups"] = groups.section(stored, content["group_sizes"])
    progress("networks")
    content["networks"] = networks.section(stored, networks_cutoff)
    progress("hashtags")
    popular = hashtags.most_used(stored, wanted)
    content["hashtags"] = hashtags.section(stored, wanted, popular, content["trends"], content["group_sizes"])
    progress("users")
    content["users"] = users.section(
        stored, hashtags.users_named(content["hashtags"]) | networks.users_named(content["networks"])
    )
    progress("short pages")
    named = {*_hashtags_in(content), *popular[: short_pages.MOST_USED]}
    content["users"] = users.within_budget(content["users"], named, short_pages.USUAL_MOST)
    content["short"] = short_pages.section(stored, named | users.hashtags_named(content["users"]["people"]))
    content["studies"] = studies.section(stored)
    content["cutoffs"] = load.cutoffs(stored) | {"networks": plain(networks_cutoff)}
    return content


def _hashtags_in(value: object) -> Iterator[str]:
    if isinstance(value, dict) and "hashtag" in value:
        yield value["hashtag"]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _hashtags_in(item)
