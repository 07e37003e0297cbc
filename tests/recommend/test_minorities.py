"""A small community or language in a larger archive gets hashtags of its own."""

from datetime import timedelta

import numpy as np
import pytest

from spark_hashtags.recommend.ranker import panel
from spark_hashtags.recommend.ranker.results import lists_and_audiences
from spark_hashtags.recommend.ranker.training import RankerTraining
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.warehouse.store import Warehouse
from tests.recommend import archives


def post(user, days, hashtags, language="ru"):
    when = archives.AS_OF - timedelta(days=days)
    fields = {"user_id": user, "created_at": when, "hashtags": hashtags, "language": language, "interactions": []}
    return archives.PAST[0] | fields | {"post_id": f"{user}-{days}", "text": "вот так"}


@pytest.fixture(scope="module")
def snapshot(spark, past, tmp_path_factory):
    minority = [post(f"r{n}", 20 + n, ["рыбалка"]) for n in range(5)] + [post(f"r{n}", 2, ["клёв"]) for n in range(4)]
    silent = [post("reader", 1, []), post("reader", 2, []), post("reader", 3, [], "en")]
    late = [post("latecomer", day / 50, ["topic1"], "en") for day in range(1, 300)]
    posts = [one | {"language": "en"} for one in archives.PAST] + minority + silent + late
    sources = archives.sources(Warehouse(spark, str(tmp_path_factory.mktemp("minorities"))), posts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(panel, "GROUP_USERS", 25)
        yield Snapshot(sources, past.as_of, past.settings, ["ranker"], blocks=2)


def test_lists_follow_the_community_and_the_language(snapshot):
    rows = lists_and_audiences(snapshot, 100, [])[0].where("scope = 'new'").collect()
    assert [row.hashtag for row in rows if row.user_id == "reader" and row.rank <= 2] == ["клёв", "рыбалка"]
    context, tags = RankerTraining.of(snapshot).context, snapshot.vocabulary.names.to_pylist()
    assert len(context.reference_keys) < 35 and context.reference_posted[7][:, [tags.index("клёв")]].sum() == 4


def test_the_examples_panel_is_chosen_without_the_label_windows(snapshot):
    _, now, then, _ = RankerTraining.of(snapshot)._users
    latecomer = snapshot.authors.where("user_id = 'latecomer'").first().key
    assert np.isin(latecomer, now.keys) and not np.isin(latecomer, then.keys)
