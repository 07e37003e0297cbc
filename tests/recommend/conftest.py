import pytest

from spark_hashtags.recommend.registry import MODELS
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.snapshot import Snapshot
from spark_hashtags.warehouse.store import Warehouse
from tests.recommend import archives
from tests.recommend.reference import Reference

SETTINGS = ModelSettings(neighbours=4, epochs=3, factors=3, ranker_dimensions=True)


@pytest.fixture(scope="package")
def store(spark, tmp_path_factory):
    return Warehouse(spark, str(tmp_path_factory.mktemp("recommend")))


@pytest.fixture(scope="package")
def past(store):
    """In two blocks, with posts after the cutoff."""
    sources = archives.sources(store, archives.PAST + archives.posts(2, 0, 28, 250))
    return Snapshot(sources, archives.AS_OF, SETTINGS, list(MODELS), blocks=2)


@pytest.fixture(scope="package")
def reference(past):
    users = [user for ids in past.users.map(lambda block: block.ids.to_pylist()).collect() for user in ids]
    return Reference(archives.PAST, users, past.vocabulary.names.to_pylist(), SETTINGS)
