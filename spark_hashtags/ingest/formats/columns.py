"""The column names that exports use for each field of a post, the likeliest first.

Names are compared by their letters and digits alone, so `Created At` is `created_at`.
"""

from __future__ import annotations

import unicodedata

_USUAL = {
    "post_id": "post_id tweet_id_str tweet_id status_id id_str message_id id",
    "user_id": "user_id_str user_id author_id from_user_id_str from_user_id account_id userid_str",
    "user_name": "screen_name user_screen_name author_username user_username author_screen_name "
    "from_user handle user_handle author_handle twitter_handle user_name",
    # An id or a handle, told apart by the value.
    "user": "user author account",
    # Often a display name, so it stands for the author only where nothing else does.
    "name": "author_name poster name",
    "created_at": "created_at tweet_created_at tweet_created created_at_utc created_utc created "
    "datetime timestamp timestamp_utc timestamp_ms tweet_time tweet_timestamp posted_at "
    "posted_time post_time published_at published date_created creation_date tweet_date "
    "post_date date_utc date time_utc time",
    "zone": "timezone tz",
    "text": "extended_tweet_full_text full_text text tweet_text raw_content content tweet post_text body message "
    "tweet_content status_text tweets post",
    "hashtags": "hashtags",
    "followers": "followers followers_count user_followers_count user_followers follower_count "
    "author_public_metrics_followers_count",
    "followees": "followees friends_count user_friends_count user_friends following_count "
    "following author_public_metrics_following_count",
    "original_text": "retweet_text rt_text retweeted_status_full_text retweeted_status_text",
    "repost_post_id": "repost_post_id retweet_status_id retweeted_status_id retweet_tweet_id "
    "referenced_tweets_retweeted_id",
    "repost_user_id": "repost_user_id retweet_user_id retweeted_user_id retweeted_status_user_id",
    "repost_user_name": "repost_user_name retweet_screen_name retweeted_username retweeted_status_user_screen_name",
    "reply_post_id": "reply_post_id in_reply_to_status_id_str in_reply_to_status_id "
    "reply_to_status_id in_reply_to_tweet_id referenced_tweets_replied_to_id reply_to_sid",
    "reply_user_id": "reply_user_id in_reply_to_user_id_str in_reply_to_user_id reply_to_user_id reply_to_uid",
    "reply_user_name": "reply_user_name in_reply_to_screen_name reply_to_screen_name in_reply_to_username reply_to_sn",
    "quote_post_id": "quote_post_id quoted_status_id_str quoted_status_id quoted_tweet_id referenced_tweets_quoted_id",
    "quote_user_id": "quote_user_id quoted_user_id",
    "quote_user_name": "quote_user_name quoted_screen_name quoted_username",
}


def key(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name))).casefold()


def keys(names: str) -> list[str]:
    return [key(name) for name in names.split()]


USUAL_NAMES = {field: keys(names) for field, names in _USUAL.items()}
SETTABLE_FIELDS = tuple(field for field in _USUAL if field not in ("user", "name"))
