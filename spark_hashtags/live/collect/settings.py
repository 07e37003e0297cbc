"""The flags of `collect`, which `watch` shares."""

import re
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from spark_hashtags.common.languages import language_code
from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.settings import Settings, duration_seconds


def _checked_duration(text: str) -> str:
    duration_seconds(text)
    return text


Duration = Annotated[str, AfterValidator(_checked_duration)]


def _words(given: tuple[str, ...]) -> list[str]:
    return [word for words in given for word in re.split(r"[,\s]+", words) if word]


class CollectSettings(Settings):
    """Which stream to read, which posts to keep, and where."""

    section: ClassVar[str] = "collect"

    into: str | None = Field(
        None, min_length=1, description="local folder for the collected files (default: collected/NETWORK)"
    )
    url: str | None = Field(
        None, description="a Jetstream server (default: Bluesky's in the eastern US), or the Mastodon server"
    )
    stream_url: str | None = Field(
        None, description="Mastodon's streaming server, where it is neither --url's host nor a subdomain of it"
    )
    hashtag: tuple[str, ...] = Field((), description="keep only posts with one of these hashtags, or a --track phrase")
    track: tuple[str, ...] = Field((), description="keep only posts with one of these phrases, or a --hashtag")
    language: tuple[str, ...] = Field((), description="keep only posts in these languages, such as en or pt")
    duration: Duration | None = Field(None, alias="for", description="stop after this long, such as 1h")
    back: Duration | None = Field(
        None, description="in a new folder, start this far in the past (default: now; for watch, 24h)"
    )
    rotate: Duration = Field("1m", description="close a file this often")
    silence: Duration = Field("10s", description="connect again after this long without a sign of life")

    @field_validator("hashtag")
    @classmethod
    def _as_stored(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        hashtags = tuple(dict.fromkeys(filter(None, map(normalise_hashtag, _words(given)))))
        if given and not hashtags:
            raise ValueError("name a hashtag")
        return hashtags

    @field_validator("track")
    @classmethod
    def _not_blank(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if not all(phrase.strip() for phrase in given):
            raise ValueError("a phrase needs a word")
        return given

    @field_validator("language")
    @classmethod
    def _as_codes(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        codes = [language_code(word) for word in _words(given)]
        if None in codes:
            raise ValueError("name languages by their ISO 639 codes, such as en or pt")
        return tuple(dict.fromkeys(filter(None, codes)))

    @field_validator("url", "stream_url")
    @classmethod
    def _an_address(cls, given: str | None) -> str | None:
        if given is None:
            return None
        address = given.strip() if "://" in given else f"https://{given.strip()}"
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https", "ws", "wss") or not parts.hostname or parts.port == 0:
            raise ValueError("name a server, such as https://mastodon.social or wss://jetstream.us-west.bsky.network")
        return address
