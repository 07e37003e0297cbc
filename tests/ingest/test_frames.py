"""Frames go through the rules for files, and a Spark frame gives what an Arrow table does."""

import random

import pandas as pd
import pyarrow as pa
import pytest

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.frames import posts_frame, posts_table
from spark_hashtags.warehouse.tables.ingest import POSTS
from tests.ingest.test_load import at, snowflake


@pytest.mark.parametrize(
    "content", [{"text": ["#A #b", "none"]}, {"hashtags": [["#A", "b"], []]}, {"hashtags": ["A, b", None]}]
)
def test_the_least_that_will_do(content):
    frame = pd.DataFrame({"user_id": ["Ann", "12"], "created_at": [at(0), at(1)], **content})
    posts = posts_table(pa.Table.from_pandas(pd.concat([frame, frame])))
    assert posts.column_names == POSTS.column_names
    found = sorted(zip(*posts.select(["created_at", "user_id", "hashtags"]).to_pydict().values(), strict=True))
    assert found == [(at(0), "Ann", ["a", "b"]), (at(1), "12", [])]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"user_id": ["1"], "text": ["hi"]}, "time"),
        ({"user_id": ["1"], "created_at": ["never"], "text": ["hi"]}, "'never' is not a date"),
        ({"user_id": [], "created_at": [], "text": []}, "no rows"),
    ],
)
def test_an_unusable_frame_is_refused(columns, cause):
    with pytest.raises(UserError, match=cause):
        posts_table(pa.table(columns))


def test_spark_and_plain_python_keep_the_same_copies(either_engine):
    draw, rows = random.Random(0), []
    for _ in range(400):
        day = draw.randrange(12)
        user_id, name = draw.choice([("1", "ann"), ("2", "bob"), (None, "cy")])
        time = draw.choice(
            [at(day), at(day).replace(second=0), at(day + 1 / 24), at(day).replace(second=30), at(day + 9)]
        )
        text = draw.choice(["short #a", "a longer one https://t.co/x", "RT @ann: again"])
        post_id = draw.choice([snowflake(day), str(day), None])
        rows.append({"post_id": post_id, "user_id": user_id, "user_name": name, "created_at": time, "text": text})
    frame = pa.Table.from_pylist(rows)
    found = posts_frame(either_engine.createDataFrame(frame).repartition(2)).toArrow().sort_by("post_id")
    expected = posts_table(frame).sort_by("post_id")
    assert 100 < len(expected) < 300 and found.cast(expected.schema).to_pylist() == expected.to_pylist()
