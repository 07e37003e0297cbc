from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.ingest.normalise.times import HOUR, Clock, twitter_time
from spark_hashtags.ingest.records import BadRecordError, UnreadableError

INSTANT = int(datetime(2021, 3, 14, 15, 9, tzinfo=UTC).timestamp()) * 10**6


def read(value, zone=None, id_time=None):
    return Clock(zone, None, lambda note: None).read(value, id_time)


@pytest.mark.parametrize(
    "value",
    [
        *("Sun Mar 14 15:09:00 +0000 2021", "Sun Mar 14 08:09:00 PDT 2021", "Sun, 14 Mar 2021 16:09:00 +0100"),
        *("2021-03-14T15:09:00.000Z", "2021-03-14 20:39+05:30", "2021-03-14 08:09:00 -0700", "2021-03-14 16:09 CET"),
        *("2021/03/14 15:09", "14.03.2021 15:09", "3/14/21 3:09 PM", "14-Mar-2021 15:09", "15:09 March 14th, 2021"),
        *("3:09 PM - 14 Mar 2021", "Mar 14, 2021 · 3:09 PM UTC", "Sun Mar 14 2021 11:09:00 GMT-0400 (Eastern Time)"),
        *(1615734540, "1615734540000", 1615734540.0, 1615734540 * 10**9, "44269.63125", "20210314150900"),
    ],
)
def test_spellings(value):
    assert read(value) == INSTANT


@pytest.mark.parametrize("value", ["soon", "2021-02-30", "25:00 2021-03-14", 0, "0000-10-14", "1.6157E+12", [], True])
def test_what_is_no_time(value):
    with pytest.raises(BadRecordError):
        read(value)


def test_a_zone_with_several_meanings_is_never_guessed():
    with pytest.raises(UnreadableError, match="--timezone"):
        read("2021-03-14 23:09 CST")
    assert read("2021-03-14 23:09 CST", "Asia/Shanghai") == read("2021-03-14 23:09 CST", id_time=INSTANT) == INSTANT


def test_the_id_settles_the_repeated_hour_and_the_order_of_day_and_month():
    first = read("2021-11-07 01:30", "America/New_York")
    assert read("2021-11-07 01:30", "America/New_York", first + HOUR) == first + HOUR
    assert read("07/11/2021 05:30", id_time=first) == read("11/07/2021 05:30", id_time=first) == first


@given(st.integers(10**9, 4 * 10**9))
def test_the_fast_path_agrees_with_the_general_one(seconds):
    text = f"{datetime.fromtimestamp(seconds, UTC):%a %b %d %H:%M:%S +0000 %Y}"
    assert twitter_time(text) == read(text.replace("+0000", "UTC")) == seconds * 10**6
