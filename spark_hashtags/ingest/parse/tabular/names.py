"""The column names that exports use for each field of a post, the likeliest first.

Names are compared by their letters and digits alone, so `Created At` is `created_at`.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

_USUAL = {
    "post_id": "post_id tweet_id_str tweet_id status_id id_str message_id twitter_id imported_id id",
    "user_id": "user_id_str user_id author_id from_user_id_str from_user_id account_id userid_str "
    "user_did author_did did",
    "user_name": "screen_name user_screen_name author_username user_username author_screen_name "
    "from_user handle user_handle author_handle twitter_handle user_name "
    "user_posted author_user_name vertex_1",
    # An id or a handle, told apart by the value.
    "user": "user author account",
    # Often a display name, so it stands for the author only where nothing else does.
    "name": "author_name poster name",
    # When the account was opened, which tells apart those who share a display name.
    "user_created": "user_created user_created_at",
    # It names the author where no column does.
    "permalink": "uri post_uri permalink tweet_permalink twitter_page_for_tweet tweet_url status_url post_url url link",
    "seen_at": "indexed_at indexed_at_utc",
    "created_at": "created_at tweet_created_at tweet_created created_at_utc created_utc created "
    "date_unixtime datetime timestamp timestamp_utc timestamp_ms tweet_time tweet_timestamp posted_at "
    "posted_time post_time published_at published date_created creation_date tweet_date "
    "publish_date published_date publication_date date_posted date_published posted_date posted_on created_date "
    "created_time create_time creation_time tweet_date_utc tweet_datetime post_created_at record_created_at "
    "post_date date_utc date time_utc time",
    "zone": "timezone tz",
    "text": "extended_tweet_full_text full_text text tweet_text raw_content content tweet post_text body message "
    "tweet_content status_text tweet_full_text post_content record_text tweets post",
    "hashtags": "hashtags hashtag_names entities_hashtags text_extra hashtag tags",
    "links": "links expanded_urls urls_expanded_url urls outlinks",
    "language": "lang language tweet_language tweet_lang post_language text_language langs",
    "visibility": "visibility",
    "protected": "protected user_protected author_protected is_protected local_only",
    "opted_out": "opted_out noindex account_noindex",
    "indexable": "indexable account_indexable",
    "quotable": "quotable",
    "is_bot": "is_bot account_bot",
    "is_advert": "is_advert is_ad is_promoted promoted is_sponsored",
    "is_repost": "is_repost is_retweet is_rt is_reblog retweet repost",
    "is_reply": "is_reply reply",
    "is_quote": "is_quote is_quote_status",
    "kind": "post_type tweet_type referenced_tweets_type sourcetweet_type type relationship",
    # The post that `kind` says it reposts, answers or quotes.
    "target_post_id": "sourcetweet_id referenced_tweets_id referenced_tweet_id referenced_id",
    "target_user_id": "sourcetweet_author_id referenced_tweets_author_id referenced_user_id",
    "target_text": "sourcetweet_text referenced_tweets_text",
    # Where these have a value, the row's other columns are those of the original.
    "reposter_id": "retweeter_user_id retweeter_id reposter_id reposted_by_id retweeted_by_id",
    "reposter_name": "retweeter_username retweeter_screen_name retweeter reposter reposted_by retweeted_by",
    "reposted_at": "retweet_date retweeted_at reposted_at",
    "followers": "followers followers_count user_followers_count user_followers follower_count "
    "author_public_metrics_followers_count author_followers",
    "followees": "followees friends_count user_friends_count user_friends following_count "
    "following author_public_metrics_following_count author_following",
    "original_text": "retweet_text rt_text retweeted_status_full_text retweeted_status_text",
    "repost_post_id": "repost_post_id retweet_status_id retweeted_status_id retweet_tweet_id "
    "referenced_tweets_retweeted_id",
    "repost_user_id": "repost_user_id retweet_user_id retweeted_user_id retweeted_status_user_id retweet_userid",
    "repost_user_name": "repost_user_name retweet_screen_name retweeted_username retweeted_status_user_screen_name",
    "reply_post_id": "reply_post_id in_reply_to_status_id_str in_reply_to_status_id "
    "reply_to_status_id in_reply_to_tweet_id referenced_tweets_replied_to_id reply_to_sid "
    "in_reply_to_id reply_parent_uri parent_uri to_post_uri",
    "reply_user_id": "reply_user_id in_reply_to_user_id_str in_reply_to_user_id reply_to_user_id reply_to_uid "
    "parent_did to_user_did",
    "reply_user_name": "reply_user_name in_reply_to_screen_name reply_to_screen_name in_reply_to_username reply_to_sn "
    "parent_handle",
    "quote_post_id": "quote_post_id quoted_status_id_str quoted_status_id quoted_tweet_id referenced_tweets_quoted_id "
    "quoted_uri",
    "quote_user_id": "quote_user_id quoted_user_id quoted_user_did quoted_did",
    "quote_user_name": "quote_user_name quoted_screen_name quoted_username quoted_user_handle quoted_handle",
}


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name))).casefold()


def keys(names: str) -> list[str]:
    return [key(name) for name in names.split()]


# What Twitter's API and the common tools call the day on which an account was opened.
OPENING_DATES = keys(
    "account_created_at account_creation_date account_created user_created_at user_created author_created_at"
)
USUAL_NAMES = {field: keys(names) for field, names in _USUAL.items()}
SETTABLE_FIELDS = tuple(field for field in _USUAL if field not in ("user", "name"))
_TEXTS = {*USUAL_NAMES["text"], "caption", "desc", "description"} - {"tweets"}
_KNOWN = frozenset(name for names in USUAL_NAMES.values() for name in names)


def count_known(cells: Sequence[str]) -> int:
    """How many of a row's cells are usual names, which shows how likely it is to be a header."""
    return sum(len(cell) < 100 and key(cell) in _KNOWN for cell in cells)


def names_a_post(names: Iterable[str]) -> bool:
    """Whether they include a time and a text, as a post's do and a page's do not."""
    present = set(map(key, names))
    return not present.isdisjoint(USUAL_NAMES["created_at"]) and not present.isdisjoint(_TEXTS)
