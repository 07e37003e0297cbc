import threading
from contextlib import contextmanager

import pytest

from spark_hashtags.live.collect import bluesky, connections, mastodon
from spark_hashtags.live.collect.collector import Collector
from spark_hashtags.live.collect.settings import CollectSettings
from spark_hashtags.live.threads import beside
from tests.live.servers import FakeJetstream, FakeMastodon


@pytest.fixture(autouse=True)
def quick_and_local(monkeypatch):
    monkeypatch.setattr(bluesky, "DEFAULT_URL", None)  # a test that names no server fails, and calls none
    monkeypatch.delenv(mastodon.TOKEN_VARIABLE, raising=False)
    monkeypatch.setattr(connections, "_FIRST_PAUSE", 0.01)
    monkeypatch.setattr(mastodon, "_POLL_SECONDS", 0.05)
    for module in (bluesky, mastodon):
        monkeypatch.setattr(module, "TICK_SECONDS", 0.02)


@pytest.fixture
def jetstream():
    with FakeJetstream().running() as server:
        yield server


@pytest.fixture
def instance():
    with FakeMastodon().running() as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "collected"


@pytest.fixture
def collecting(folder):
    """A collector on a thread. Its `news` is what it has told."""

    @contextmanager
    def context(network, url, **flags):
        news, stop = [], threading.Event()
        settings = CollectSettings(**{"into": str(folder), "url": url, "back": "1w", "silence": "1s"} | flags)
        collector = Collector(network, settings, news.append)
        collector.news = news
        with collector.claiming(), collector.files() as (files, ledger):
            with beside(lambda: collector.run(stop), stop):
                yield collector
            files.remove_deleted(10, at_once=True)
            collector.gaps = ledger.gaps()

    return context
