import pytest

import spark_hashtags as sh


@pytest.fixture(scope="package")
def posts():
    return sh.synthetic_posts()


@pytest.fixture(scope="package")
def data(spark, posts):
    return sh.Dataset(posts)
