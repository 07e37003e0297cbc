"""The contract that every model keeps, and each one's agreement with its plain reference."""

from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

from spark_hashtags.recommend.lists import SCOPES, ListBuilder
from spark_hashtags.recommend.models.als import factorise
from spark_hashtags.recommend.models.base import Request
from spark_hashtags.recommend.models.popularity import fit_popularity
from spark_hashtags.recommend.ranker.results import lists_and_audiences
from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.recommend.tables import NEIGHBOURS
from spark_hashtags.warehouse.store import Warehouse
from tests.recommend import archives
from tests.recommend.reference import cosines, nearest, pattern_similarity

N = 8


class Outcome(NamedTuple):
    knows: np.ndarray
    dense: list  # for each variant, the known users x hashtags
    rows: list  # of the lists, for the first variant


def variants_of(name, settings):
    return MODELS[name].variants(settings)[: 1 if name == "als" else None]


def outcome(past, name):
    model, variants, names = MODELS[name], variants_of(name, past.settings), past.names

    def of_block(users, state, everyone):
        scorer = model.score(users, state)
        known, builder = np.flatnonzero(scorer.knows), ListBuilder(scorer, everyone, model.needs_core)
        batches = builder.rows([(scope, variants[0]) for scope in SCOPES], N, names.value)
        rows = [row for batch in batches for row in batch.to_pylist()]
        return scorer.knows, [scorer.score(known, variant).dense() for variant in variants], rows

    stored = model.fit(past, variants).checkpoint()  # a state is plain data
    knows, dense, rows = zip(*past.users.map(of_block, stored, fit_popularity(past)).collect(), strict=True)
    rows = sorted((row for block in rows for row in block), key=lambda row: (row["scope"], row["user_id"], row["rank"]))
    return Outcome(np.concatenate(knows), [np.vstack(blocks) for blocks in zip(*dense, strict=True)], rows)


@pytest.fixture(scope="module")
def snapshots(past, other_future, request, tmp_path_factory):
    """A context with the two snapshots, on an engine that can fit the model."""

    @cache
    def on_spark(session):
        store = Warehouse(session, str(tmp_path_factory.mktemp("als")))
        sources = archives.sources(store, archives.PAST + archives.posts(2, 0, 28, 250))
        return Snapshot(sources, past.as_of, past.settings, past.models, blocks=2), with_other_future(past, store)

    @contextmanager
    def context(name):
        if MODELS[name].needs_spark:
            with request.getfixturevalue("on_spark")() as session:
                yield on_spark(session)
        else:
            yield past, other_future

    return context


@pytest.fixture(scope="module")
def outcomes(snapshots):
    @cache
    def of_model(name):
        with snapshots(name) as (past, _):
            return outcome(past, name)

    return of_model


@pytest.fixture(scope="module")
def other_future(past, store):
    return with_other_future(past, store)


def with_other_future(past, store):
    """The same past in one block, with other posts after the cutoff. One is at the cutoff itself."""
    later = archives.posts(3, 0, 40, 400)
    later[0] |= {"created_at": archives.AS_OF, "user_id": "newcomer", "hashtags": ["unheard"]}
    return Snapshot(
        archives.sources(store, later + archives.PAST[::-1]), past.as_of, past.settings, past.models, blocks=1
    )


@pytest.mark.parametrize("name", MODELS)
def test_lists_keep_the_contract(name, outcomes, reference):
    found = outcomes(name)
    scores = dict(zip(np.array(reference.users)[found.knows], found.dense[0], strict=True))
    assert 25 < len(scores) < len(reference.users)
    for scope in SCOPES:
        for user, ages in zip(reference.users, reference.ages, strict=True):
            rows = [row for row in found.rows if (row["scope"], row["user_id"]) == (scope, user)]
            allowed = [tag for tag, used in enumerate(ages) if scope == "any" or not used]
            tags, values = [reference.tags.index(row["hashtag"]) for row in rows], [row["score"] for row in rows]
            assert [row["rank"] for row in rows] == list(range(1, min(N, len(allowed)) + 1))
            assert len(set(tags)) == len(tags) and set(tags) <= set(allowed)
            assert np.isfinite(values).all() and values == sorted(values, reverse=True)
            assert all(row["reason"] and row["reason"].startswith("fallback") == row["fallback"] for row in rows)
            best = np.sort(scores[user][allowed])[::-1][:N] if user in scores else np.zeros(0)
            own = [row["score"] for row in rows if not row["fallback"]]
            assert own == pytest.approx(best[np.isfinite(best)], abs=1e-9)
            assert not own or own == pytest.approx(scores[user][tags[: len(own)]], abs=1e-9)


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("als", "ranker")])
def test_scores_match_the_reference(name, outcomes, past, reference):
    found = outcomes(name)
    for variant, dense in zip(variants_of(name, past.settings), found.dense, strict=True):
        np.testing.assert_allclose(dense, reference.scores(name, variant)[found.knows], atol=2e-6)


def test_als_matches_its_normal_equations(outcomes, snapshots, past, reference):
    found, half_life = outcomes("als"), variants_of("als", past.settings)[0]["half_life"]
    with snapshots("als") as (on_spark, _):
        expected = reference.als(half_life, factorise(on_spark, half_life)[1])
    np.testing.assert_allclose(found.dense[0], expected[found.knows], atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_neither_later_posts_nor_blocks_change_the_lists(name, outcomes, snapshots):
    expected = [row | {"score": pytest.approx(row["score"], abs=1e-9)} for row in outcomes(name).rows]
    with snapshots(name) as (_, other_future):
        assert outcome(other_future, name).rows == expected


def test_audiences_are_the_likeliest_newcomers_whatever_comes_later(outcomes, past, other_future, reference):
    def audiences(snapshot):
        rows = lists_and_audiences(snapshot, 3, [])[1].select("hashtag", "rank", "user_id", "probability", "reason")
        return sorted(map(tuple, rows.collect()))

    found, ranker = audiences(past), outcomes("ranker")
    assert found == audiences(other_future)
    chances = np.where((reference.summed(lambda _: 1) > 0)[ranker.knows], -np.inf, ranker.dense[0])
    assert len({row[0] for row in found}) > 30
    for hashtag, rank, _, probability, _ in found:
        assert probability == pytest.approx(np.sort(chances[:, reference.tags.index(hashtag)])[-rank])


@pytest.mark.parametrize("name", ["knn-user", "knn-hashtag", "knn-user-pca", "knn-hashtag-dwt"])
def test_stored_neighbours_are_the_nearest(name, past, reference):
    side, space = MODELS[name].side, MODELS[name].space
    names, ratings = reference.names(side), reference.ratings if side == "user" else reference.ratings.T
    similarity = cosines(ratings) if space == "usage" else pattern_similarity(names, space)
    expected = {
        (names[own], rank, names[other])
        for own, near in enumerate(nearest(similarity, 4))
        for rank, other in enumerate(near, 1)
    }
    column = "user_id" if side == "user" else "hashtag"
    assert (
        set(
            map(
                tuple,
                MODELS[name]
                .extra_rows(past, Request(N))[NEIGHBOURS]
                .select(column, "rank", f"neighbour_{column}")
                .collect(),
            )
        )
        == expected
    )
