from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.data.coverage import DAY, HOUR, Coverage
from spark_hashtags.data.window import Window, hashed

USES = st.lists(st.tuples(st.integers(0, 80), st.sampled_from("ab"), st.sampled_from("uvw")), max_size=40)


@given(USES, st.integers(1, 40), st.integers(0, 90))
def test_counts_equal_a_plain_count_however_the_uses_arrive(uses, step, now):
    uses = sorted((3 * HOUR * time, tag, user) for time, tag, user in uses)
    now *= 3 * HOUR
    window = Window()
    for first in range(0, len(uses), step):
        clock, tags, users = zip(*uses[first : first + step], strict=True)
        window.add(pa.table({"hashtag": tags, "user_id": users}), np.array(clock))
        window.compact(now - 5 * DAY)
    counts = window.at(hashed(["a", "b", "unknown"]), np.full(3, now))
    for place, tag in enumerate(["a", "b", "unknown"]):
        own = [(time, user) for time, name, user in uses if name == tag and time <= now]
        arrivals = [t for n, (t, user) in enumerate(own) if all(u != user or s <= t - DAY for s, u in own[:n])]
        for span, ago in ((DAY, 0), (6 * HOUR, DAY), (2 * DAY, 2 * DAY)):
            inside = [user for time, user in own if now - ago - span < time <= now - ago]
            assert counts.uses(span, ago)[place] == len(inside)
            assert counts.users(span, ago)[place] == len(set(inside))
            assert counts.arrivals(span, ago)[place] == sum(now - ago - span < time <= now - ago for time in arrivals)
        assert counts.waits(2)[place].tolist() == sorted([DAY, DAY, *(now - time for time in arrivals)])[:2]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=4))
def test_the_clock_stands_still_in_gaps(gaps):
    coverage = Coverage().with_gaps((datetime.fromtimestamp(a, UTC), datetime.fromtimestamp(b, UTC)) for a, b in gaps)
    collected = [not any(start <= second < end for start, end in gaps) for second in range(40)]
    assert coverage.clock(np.arange(41)).tolist() == [0, *np.cumsum(collected)]
    assert (~coverage.in_gap(np.arange(40))).tolist() == collected
