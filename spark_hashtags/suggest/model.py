"""The suggester as a model."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark.sql import DataFrame

from spark_hashtags.common.arrays import ranges
from spark_hashtags.common.notes import note
from spark_hashtags.common.weeks import DAY
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.model import Estimator, Fitted
from spark_hashtags.errors import TooLittleDataError, UserError
from spark_hashtags.ingest.drafts import NOBODY, typed_draft
from spark_hashtags.ingest.records import Post
from spark_hashtags.settings import configure, show_time
from spark_hashtags.suggest import scoring
from spark_hashtags.suggest.frames import DRAFTS, HABIT_FIELDS, habits, indexed_posts
from spark_hashtags.suggest.index import ORDER, PostIndex, with_words
from spark_hashtags.suggest.settings import SuggestSettings
from spark_hashtags.suggest.tables import SUGGEST_HABITS, SUGGEST_INDEX, SUGGEST_MODELS
from spark_hashtags.suggest.training import examples
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

INDEX_COLUMNS = ["post_id", "user_id", "created_at", "text", "hashtags", "words"]
_SHOWN = ["rank", "hashtag", "probability", "reason"]


class Learned(NamedTuple):
    trees: str | None
    examples: int
    sample: pa.Table  # the rows of `suggest_index`
    habits: DataFrame


def learn(data: Dataset) -> Learned:
    posts = data.read(POSTS)
    with data.console.step("Indexing the tagged posts"):
        sample = indexed_posts(posts, data.as_of).toArrow()
        if not len(sample):
            raise TooLittleDataError(
                f"No post of the three years before {show_time(data.as_of)} has a hashtag, so none can be suggested."
            )
        indexed = with_words(sample)
    with data.console.step("Learning from the last weeks' posts"):
        found = list(examples(indexed, posts))
        trees = scoring.learn(found)
    shown = pc.if_else(indexed["quotable"].fill_null(False), indexed["text"], None)
    kept = indexed.drop_columns("text").append_column("text", shown).select(INDEX_COLUMNS)
    return Learned(trees, sum(len(hit) for _, hit in found), kept, habits(posts, data.as_of))


class Suggester(Estimator[SuggestSettings]):
    """Suggests hashtags for a text, from similar posts, the author's habits and what is in use now.

    It answers in this process, so it holds a sample of up to 200,000 posts, with their text, and each author's leading
    hashtags. A saved one holds them too.

    >>> import spark_hashtags as sh
    >>> posts = sh.synthetic_posts()
    >>> model = sh.Suggester().fit(sh.Dataset(posts))
    >>> found = model.suggest("a few words about the garden", user=posts.user_id[0], n=3)
    >>> list(found), len(found)
    (['rank', 'hashtag', 'probability', 'reason'], 3)
    """

    Config = SuggestSettings

    def _fit(self, data: Dataset) -> Fitted:
        learned, names = learn(data), data.read(USERS).select("user_id", "user_name").toArrow()
        return _fitted(learned.trees, learned.sample, learned.habits.toArrow(), names)

    @classmethod
    def stored(cls, reader: Reader, as_of: datetime | None = None) -> Self:
        """The model that the job `suggest` has stored in a warehouse, by default the latest. It needs no engine."""
        as_of = as_of or reader.latest_cutoffs(SUGGEST_MODELS).get(())
        at_cutoff = ds.field("as_of") == as_of
        models = reader.read(SUGGEST_MODELS, ["trees"], at_cutoff if as_of else ds.scalar(False))
        if not as_of or not len(models):
            raise UserError(f"{reader.uri} has no model for suggestions. Run `suggest` with any text once, to make it.")
        sample = reader.read(SUGGEST_INDEX, INDEX_COLUMNS, at_cutoff)
        own = reader.read(SUGGEST_HABITS, ["user_id", *HABIT_FIELDS], at_cutoff)
        fitted = _fitted(models["trees"][0].as_py(), sample, own, reader.read(USERS, ["user_id", "user_name"]))
        return cls().restore(as_of, fitted)

    def restore(self, as_of: datetime, fitted: Fitted) -> Self:
        sample, own, names = (fitted.tables[name] for name in ("index", "habits", "names"))
        assert isinstance(sample, pa.Table) and isinstance(own, pa.Table) and isinstance(names, pa.Table)
        self._scorer = scorer_of(sample, fitted.values["trees"], as_of)
        own = own.sort_by([("user_id", "ascending"), ("hashtag", "ascending")])
        author, authors = pd.factorize(own["user_id"].to_numpy())
        self._authors, self._habits = pd.Index(authors, dtype=object), own.select(HABIT_FIELDS).to_struct_array()
        self._habits = self._habits.combine_chunks()
        self._counts = np.append(np.bincount(author, minlength=len(authors)), 0)  # the last is a stranger's
        people = sorted(zip(names["user_id"].to_pylist(), names["user_name"].to_pylist(), strict=True), reverse=True)
        self._ids = {name.lower(): user for user, name in people if name} | {user: user for user, _ in people}
        return super().restore(as_of, fitted)

    def suggest(self, text: str, user: object = None, n: int | None = None) -> pd.DataFrame:
        """The likeliest hashtags that the text does not have yet. `user` is the author's id or handle."""
        return self.suggest_posts([self._draft(text, user)], n)[_SHOWN]

    def suggest_many(
        self, texts: Iterable[str], users: Iterable[object] | None = None, n: int | None = None
    ) -> pd.DataFrame:
        """The same for many texts, far more quickly. The column `draft` is each text's position."""
        texts = list(texts)
        authors = [None] * len(texts) if users is None else list(users)
        if len(authors) != len(texts):
            raise UserError(f"There are {len(texts):,} texts and {len(authors):,} users. Give one user for each text.")
        drafts = [
            self._draft(*pair)._replace(post_id=str(place))
            for place, pair in enumerate(zip(texts, authors, strict=True))
        ]
        found = self.suggest_posts(drafts, n)
        return found.assign(draft=found.post_id.astype(int))[["draft", *_SHOWN]]

    def suggest_posts(self, drafts: Sequence[Post], n: int | None = None) -> pd.DataFrame:
        """For drafts as `ingest` reads them, which may have times of their own."""
        n = configure(SuggestSettings, {"n": n}).n if n is not None else self.config.n
        ids = [self.author(draft.user_id) or NOBODY for draft in drafts]
        columns = {name: [getattr(draft, name) for draft in drafts] for name in DRAFTS.names} | {"user_id": ids}
        place = self._authors.get_indexer(pd.Index(ids, dtype=object))
        counts, starts = self._counts[place], (np.cumsum(self._counts) - self._counts)[place]
        lists = pa.ListArray.from_arrays(
            np.append(0, np.cumsum(counts)).astype(np.int32), self._habits.take(ranges(starts, counts))
        )
        found = list(self._scorer.suggest(pa.table(columns, DRAFTS).append_column("habits", lists), n))
        return (
            pa.Table.from_batches(found).to_pandas() if found else pd.DataFrame(columns=["post_id", "user_id", *_SHOWN])
        )

    def author(self, name: str) -> str | None:
        """The id of a user who is named by id or by handle, or None if the data has no such user."""
        return self._ids.get(name) or self._ids.get(name.lower())

    def _draft(self, text: str, user: object) -> Post:
        assert self.fitted
        if not isinstance(text, str):
            raise UserError(f"A draft is a text, and not {type(text).__name__}. For several, use suggest_many.")
        named = None if user is None else str(user).strip().removeprefix("@")
        return typed_draft(text, None, self.as_of)._replace(user_id=named or NOBODY)


def scorer_of(sample: pa.Table, trees: str | None, as_of: datetime) -> scoring.DraftScorer:
    return scoring.DraftScorer(PostIndex(sample.sort_by(ORDER), as_of.timestamp() / DAY), trees)


def _fitted(trees: str | None, sample: pa.Table, own: pa.Table, names: pa.Table) -> Fitted:
    tables = {"index": sample, "habits": own, "names": names}
    return Fitted({"trees": trees}, tables, () if trees else (note("untrained"),))
