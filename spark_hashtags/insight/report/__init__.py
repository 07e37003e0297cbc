"""The report: a bounded selection from the tables, as JSON inside one HTML file that draws it."""

from collections.abc import Callable, Sequence

from spark_hashtags.insight.report import hashtags, load, outlook, studies, trends, users
from spark_hashtags.insight.report.stored import Record, Stored
from spark_hashtags.version import __version__


def gather(stored: Stored, wanted: Sequence[str], progress: Callable[[str], None]) -> Record:
    """Everything that the page shows. `wanted` hashtags get the first pages."""
    content: Record = {"version": __version__, "as_of": stored.as_of.timestamp()}
    progress("the load")
    content["load"] = load.section(stored)
    progress("trends")
    content["trends"] = trends.section(stored)
    content["outlook"] = outlook.section(stored)
    progress("hashtags")
    content["hashtags"] = hashtags.section(stored, wanted, content["trends"])
    progress("users")
    content["users"] = users.section(stored, hashtags.users_named(content["hashtags"]))
    progress("studies")
    content["studies"] = studies.section(stored)
    content["cutoffs"] = load.cutoffs(stored)
    return content
