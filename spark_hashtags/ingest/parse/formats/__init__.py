"""The formats that ingest knows. A new one is a module here and a line in a registry below."""

from spark_hashtags.ingest.parse.formats import (
    activitypub,
    bluesky,
    gaps,
    gnip,
    graphql,
    mastodon,
    personal_archive,
    snscrape,
    twitter_v1,
    twitter_v2,
)
from spark_hashtags.ingest.parse.formats.headerless import TEXT_FORMATS
from spark_hashtags.ingest.parse.tabular.tools import TABLE_FORMATS

# Tried in this order on each record.
JSON_FORMATS = (
    twitter_v1.FORMAT,
    graphql.FORMAT,
    twitter_v2.FORMAT,
    gnip.FORMAT,
    personal_archive.FORMAT,
    snscrape.FORMAT,
    mastodon.FORMAT,
    activitypub.FORMAT,
    bluesky.FORMAT,
    gaps.FORMAT,
)

FORMAT_NAMES = (
    *(known.name for known in JSON_FORMATS),
    *(known.name for known in TEXT_FORMATS),
    *(known.name for known in TABLE_FORMATS),
)
