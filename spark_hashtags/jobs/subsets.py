"""A subset: a warehouse of those of another's posts that meet a condition. It follows its parent."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.digest import digest
from spark_hashtags.errors import UserError
from spark_hashtags.ingest.load import people
from spark_hashtags.jobs.erasing import erase_buried
from spark_hashtags.pipeline.run import Run, locked
from spark_hashtags.query.condition import matching_posts, named_tables
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.runtime.sql import ENGINE_ERRORS
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.settings import WarehouseSettings
from spark_hashtags.warehouse import transaction
from spark_hashtags.warehouse.erased import Erased
from spark_hashtags.warehouse.erased_names import sealed
from spark_hashtags.warehouse.origin import Origin, marks_of
from spark_hashtags.warehouse.privacy import as_private_as, keep_as_private_as
from spark_hashtags.warehouse.schema import row_hash
from spark_hashtags.warehouse.store import MARKER, Warehouse
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, TOMBSTONES, USERS
from spark_hashtags.warehouse.tombstones import bury, erasures_in

_CHILD = "subset-"  # the start of a parent's note of a subset
_UNFINISHED = "inherited_erasure"  # a note that outlasts a kill
_COPIED = (POSTS, USERS, FOLLOWS, TOMBSTONES)


def make_subset(reader: Run, where: str | None, into: str) -> int:
    """Make or renew a subset of the reader's warehouse, and return its posts. A refusal leaves nothing behind."""
    if (path := local_path(into)) and path.is_file():
        raise UserError(f"{into} is a file. Give --into a new or empty folder.")
    parent, child = reader.warehouse, Warehouse(reader.spark, into)
    origin = Origin.of(child)
    if origin and not where:  # only renew it, whatever its parent
        parent = origin.open_parent(child)
    else:
        if not where:
            raise UserError("""Give --where a condition, such as "language = 'de' AND NOT is_repost".""")
        if not parent.exists(POSTS):
            raise UserError(f"{parent.uri} has no posts. Give --warehouse the one to take them from.")
        _require_room(parent, child, origin, where)
        origin = origin or Origin(parent.uri, where)
        parent = origin.open_parent(child)
    with reader.console.step("Checking the condition"):
        is_empty = matching_posts(parent, origin.where, _engine(reader), lambda _: None, limit=1).isEmpty()
    if is_empty and not child.exists(POSTS):
        raise UserError(
            f"No post of {parent.uri} meets the condition, so no subset was made. Text is compared exactly, and "
            "hashtags are in lower case without #. To see a column's values, try `sql` with "
            '"SELECT language, count(*) FROM posts GROUP BY ALL".'
        )
    run = Run("subset", child, reader.options, reader.console)
    with as_private_as(into), locked(run):
        origin.save(child)
        _register(run, parent)
        _renew(run, origin, parent)
        return child.read(POSTS).count()


def _engine(run: Run) -> str:
    return run.options[WarehouseSettings].engine


def _require_room(parent: Warehouse, child: Warehouse, origin: Origin | None, where: str) -> None:
    if f"{child.uri}/".startswith(f"{parent.uri}/"):
        raise UserError(f"--into must lie outside the warehouse {parent.uri}. Give it a new folder.")
    if origin and (origin.parent, origin.where.split()) != (parent.uri, where.split()):
        raise UserError(
            f"{child.uri} holds another subset: {origin.where}, of {origin.parent}. "
            "Give --into a new folder, or delete that one."
        )
    ours = {MARKER, "_builds", "_writers", "_scratch"}  # a killed start leaves these
    if not origin and set(child.folder.names("")) - ours:
        raise UserError(f"{child.uri} already holds other data. Give --into a new or empty folder.")


def _register(run: Run, parent: Warehouse) -> None:
    """Each subset has a note of its own, so this needs no hold on the parent."""
    name, writable = f"{_CHILD}{digest(run.warehouse.uri) % 2**64:x}", Warehouse(run.spark, parent.uri)
    try:
        if not writable.note(name):
            writable.write_note(name, run.warehouse.uri)
    except (OSError, UserError):
        run.console.warn(
            f"{parent.uri} cannot be written to, so an erasure there reaches this subset only at its next job."
        )


def follow_parent(run: Run) -> bool:
    """If the held warehouse is a subset, bring it up to date. Return whether it is one."""
    if not (origin := Origin.of(run.warehouse)):
        return False
    try:
        parent = origin.open_parent(run.warehouse)
    except (UserError, OSError) as error:
        run.console.warn(f"this subset stays as it was, since its parent cannot be read. {error}")
    else:
        _register(run, parent)  # again, in case the subset has moved
        _renew(run, origin, parent)
    return True


def _renew(run: Run, origin: Origin, parent: Warehouse) -> None:
    child = run.warehouse
    marks = marks_of(parent, (*_COPIED, *named_tables(parent, origin.where)))
    if marks == origin.marks:
        return
    if parent.folder.local:
        keep_as_private_as(child, [parent.folder.local / MARKER])
    with run.console.step(f"Taking the posts of {parent.uri} that meet the subset's condition"):
        _inherit_erasures(run, parent)
        if _is_another_archive(parent, child):
            run.console.warn(
                f"this subset stays as it was, since {parent.uri} now has none of its posts. "
                "Put its parent back there, or make a new subset."
            )
            return
        ids = matching_posts(parent, origin.where, _engine(run), run.console.warn)
        erased = Erased.of(child.read(TOMBSTONES))  # the subset may have erasures of its own

        def kept(rows: DataFrame) -> DataFrame:
            return erased.drop(rows) if erased else rows

        posts = kept(parent.read(POSTS).join(ids, "post_id", "semi"))
        listed = parent.read(USERS).where("attributes IS NOT NULL").select("listed_id", "listed_name", "attributes")
        with transaction.transaction(child, (POSTS, USERS, FOLLOWS)):
            lost = _write_posts(child, POSTS.conform(posts.withColumns(erased.redactions()) if erased else posts))
            child.overwrite(USERS, kept(people.users(people.authors(child.read(POSTS)), listed)))
            if not origin.marks or origin.marks[FOLLOWS.name] != marks[FOLLOWS.name]:
                child.overwrite(FOLLOWS, kept(parent.read(FOLLOWS)))
    origin.marks = marks
    origin.save(child)
    if lost:
        run.console.warn(
            f"{lost:,} of its posts have left this subset: they no longer meet its condition, or have left the parent."
        )


def _is_another_archive(parent: Warehouse, child: Warehouse) -> bool:
    """Whether the parent has no trace of the subset's posts, as when another warehouse has taken its path."""
    posts, deleted = child.read(POSTS), parent.read(TOMBSTONES).select("id")
    posts = posts.withColumn("sealed_id", sealed(F.col("user_id")))
    traces = (("post_id", parent.read(POSTS).select("post_id")), ("post_id", deleted), ("sealed_id", deleted))
    return not posts.isEmpty() and all(posts.join(ids.toDF(name), name, "semi").isEmpty() for name, ids in traces)


def _write_posts(child: Warehouse, posts: DataFrame) -> int:
    """Write only what differs, so that a new week is an append and earlier results stay current. Count those lost."""

    def with_hash(rows: DataFrame) -> DataFrame:
        return rows.withColumn("content", row_hash(POSTS.columns))

    if not child.exists(POSTS):
        child.append(POSTS, posts)
        return 0
    new, old = with_hash(posts), checkpoint(with_hash(child.read(POSTS)).select("post_id", "content"))
    added = checkpoint(POSTS.conform(new.join(old, ["post_id", "content"], "anti")))
    removed = checkpoint(old.join(new, ["post_id", "content"], "anti").select("post_id"))
    if not removed.isEmpty():
        child.changing(POSTS).upsert(added, removed, "post_id")
        return removed.join(added, "post_id", "anti").count()
    if not added.isEmpty():
        child.append(POSTS, added)
    return 0


def _inherit_erasures(run: Run, parent: Warehouse) -> None:
    child = run.warehouse
    if new := erasures_in(parent) - erasures_in(child):
        child.write_note(_UNFINISHED, True)
        bury(child, new)
    if child.note(_UNFINISHED):
        if child.exists(POSTS):
            erase_buried(run)
        child.write_note(_UNFINISHED, None)


def erase_in_subsets(run: Run) -> dict[str, str | None]:
    """Pass the erasures on to the subsets and theirs. Return why each could not be erased, or None if it was."""
    outcomes: dict[str, str | None] = {}
    for name in (name for name in run.warehouse.note_names() if name.startswith(_CHILD)):
        uri = run.warehouse.note(name)
        try:
            with _held_subset(run, uri) as inner:
                _inherit_erasures(inner, run.warehouse)
                outcomes |= {uri: None} | erase_in_subsets(inner)
        except (UserError, OSError, *ENGINE_ERRORS) as error:
            outcomes[uri] = str(error).partition("\n")[0] or type(error).__name__
    return outcomes


@contextmanager
def _held_subset(run: Run, uri: str) -> Iterator[Run]:
    child = Warehouse(run.spark, uri)
    origin = Origin.of(child)
    if not origin or origin.parent != run.warehouse.uri:
        raise UserError("It is no longer there.")
    inner = Run("erase", child, run.options.replacing(WarehouseSettings(warehouse=uri)), run.console)
    with as_private_as(uri), locked(inner):
        yield inner
