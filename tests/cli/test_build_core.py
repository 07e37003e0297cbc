from spark_hashtags.data.tables import CORE
from spark_hashtags.warehouse.tables.ingest import POSTS
from tests.dimensions.archives import post


def test_the_job_and_what_makes_the_core_stale(cli, warehouse):
    def core():
        return sorted(row.user_id + row.hashtag for row in warehouse.read(CORE).collect())

    def add(*posts):
        warehouse.append(POSTS, warehouse.rows(POSTS, posts))

    def build():
        assert cli("build-core", "--warehouse", warehouse.uri, "--until", "2021-03-08")[0] == 0

    add(post(1, "1", 0, hashtags="ab"), post(2, "2", 1, hashtags="ab"), post(3, "3", 2, hashtags="a"))
    status, printed = cli("build-core", "--warehouse", warehouse.uri, "--until", "2021-03-08")
    assert status == 0 and "the core is empty. Try a smaller --k" in printed
    status, printed = cli("build-core", "--warehouse", warehouse.uri, "--until", "2021-03-08", "--k", 2)
    assert status == 0 and "users 2 3 66.7%" in " ".join(printed.split())
    assert core() == ["1a", "1b", "2a", "2b"]

    add(post(4, "3", 7, hashtags="b"))
    built = warehouse.version(CORE)
    build()
    assert warehouse.version(CORE) == built

    add(post(5, "3", 3, hashtags="b"))
    build()
    assert core() == ["1a", "1b", "2a", "2b", "3a", "3b"]

    warehouse.folder.delete(CORE.name)
    build()
    assert len(core()) == 6
