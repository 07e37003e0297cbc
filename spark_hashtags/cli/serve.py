"""`serve`: the report's pages on the whole warehouse, a search of its posts, and an API."""

from collections.abc import Iterator
from contextlib import contextmanager

from spark_hashtags.errors import UserError
from spark_hashtags.jobs.job import Job
from spark_hashtags.live.threads import stopping
from spark_hashtags.runtime.console import Console
from spark_hashtags.serve.settings import ServeSettings
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.tables.ingest import POSTS


@contextmanager
def announced(options: Options, console: Console, page: str = "") -> Iterator[None]:
    """Serve, and print the link once the posts can be searched."""
    from spark_hashtags.serve.server import serving  # FastAPI takes a while to load, and other commands need none of it

    with serving(options[WarehouseSettings].warehouse, options[ServeSettings]) as server:
        with console.step("Indexing the posts"):
            server.warm_up()
        if not server.is_private:
            console.warn("other machines can reach it, and plain HTTP shows them the token. Put a TLS proxy before it.")
        console.say(f"Open {server.link}{page}")
        console.say(f"The API is at {server.origin}/api. Whoever has the token can read the posts. Ctrl-C stops it.")
        yield


def main(options: Options, console: Console) -> None:
    reader = Reader(options[WarehouseSettings].warehouse)
    if POSTS not in reader.tables():
        raise UserError(f"{reader.uri} has no posts. Check --warehouse, or run `ingest` or `watch` first.")
    with announced(options, console), stopping(None) as stop:
        while not stop.wait(1):
            pass


JOB = Job("browse, search and query the warehouse", (WarehouseSettings, ServeSettings), main)
