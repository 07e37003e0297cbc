"""Tagged posts as TF-IDF vectors, to find the posts and the hashtags that are like a text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.sparse import with_values
from spark_hashtags.common.weeks import DAY
from spark_hashtags.recommend.ranker.words import WORDS, WordHasher, as_words

ORDER = [("created_at", "ascending"), ("post_id", "ascending")]
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"  # scripts that join their words
_COMMON_SHARE, _COMMON_POSTS = 0.03, 1_000  # a word in more posts than both says little, and is slow to look up
_PROFILE_WORDS = 150
_STRIDE = 1e6  # more than any day's number


def days_of(times: pa.ChunkedArray) -> np.ndarray:
    return times.cast(pa.timestamp("us", "UTC")).cast(pa.int64()).to_numpy() / (DAY * 1e6)


def spaced(texts: pa.ChunkedArray) -> pa.Array:
    """Normalise the texts, and make a word of each character where a script has no spaces."""
    plain = pc.utf8_normalize(texts.combine_chunks().fill_null(""), "NFKC")
    return pc.replace_substring_regex(pc.replace_substring_regex(plain, r"#[\pL\pM\pN_]+", " "), _UNSPACED, r" \1 ")


def _unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Scale each row to a length of 1. Unlike `common.sparse`, it keeps single precision, to save memory."""
    factors = ratio(1, np.sqrt(matrix.power(2).sum(1)), 0).astype(np.float32)
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def top_of_rows(matrix: sp.csr_array, count: int) -> sp.csr_array:
    """Keep each row's `count` largest entries."""
    kept = np.ones(matrix.nnz, bool)
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        start, stop = matrix.indptr[row : row + 2]
        kept[start + np.argpartition(matrix.data[start:stop], -count)[:-count]] = False
    starts = np.append(0, np.cumsum(np.minimum(np.diff(matrix.indptr), count)))
    return sp.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)


def with_words(posts: pa.Table) -> pa.Table:
    """Put the rows of `indexed_posts` in order of time, and add their hashed `words`."""
    posts = posts.sort_by(ORDER)
    hasher = WordHasher(pc.unique(posts["hashtags"].combine_chunks().flatten()))
    return posts.append_column("words", hasher.words(spaced(posts["text"])))


def _marks(lists: pa.ListArray, columns: np.ndarray, width: int) -> sp.csr_array:
    offsets = lists.offsets.to_numpy()
    return sp.csr_array((np.ones(len(columns), np.float32), columns, offsets - offsets[0]), (len(lists), width))


class PostIndex:
    """The rows of `with_words`, as they stand at the day `now`."""

    def __init__(self, posts: pa.Table, now: float) -> None:
        self.now, self.days, self.texts = now, days_of(posts["created_at"]), posts["text"]
        self.author, authors = pd.factorize(posts["user_id"].to_numpy())
        self.authors = pd.Index(authors)
        lists = posts["hashtags"].combine_chunks()
        tag, names = pd.factorize(lists.flatten().to_numpy(zero_copy_only=False), sort=True)
        self.names, self._hasher = pd.Index(names), WordHasher(pa.array(names, pa.string()))
        self.has = _marks(lists, tag, len(names))  # posts x hashtags
        post = np.repeat(np.arange(len(posts)), np.diff(self.has.indptr))
        self._uses = np.sort(tag * _STRIDE + self.days[post])
        pairs = np.unique(tag.astype(np.int64) * len(authors) + self.author[post])
        self.users = np.bincount(pairs // len(authors), minlength=len(names))

        # Words x hashtags: the hash of each name, which a word or phrase of a text has if it spells the name out.
        cells = as_words(pa.array(names, pa.string())), np.arange(len(names))
        self.spelt_out = sp.csr_array((np.ones(len(names), np.float32), cells), (WORDS, len(names)))
        self.most_used = np.argsort(-np.bincount(tag, (1 + now - self.days[post]) ** -1.5), kind="stable")

        lists = posts["words"].combine_chunks()
        words = _marks(lists, lists.flatten().to_numpy(), WORDS)
        frequency = words.sum(0)
        useful = frequency <= max(_COMMON_POSTS, _COMMON_SHARE * len(posts))
        self._idf = (useful * np.log((len(posts) + 1) / (frequency + 0.5))).astype(np.float32)
        vectors = self.vectors(words)
        self.postings = vectors.T.tocsr()  # words x posts
        freshness = sp.diags_array((1 / np.sqrt(1 + (now - self.days) / 14)).astype(np.float32))
        profiles = top_of_rows((self.has.T @ freshness @ vectors).tocsr(), _PROFILE_WORDS)
        self.profiles = _unit_rows(profiles).T.tocsr()  # words x hashtags

    def words(self, texts: pa.Array) -> sp.csr_array:
        """Mark the words of texts that are `spaced`. Shape (texts, WORDS)."""
        lists = self._hasher.words(texts)
        return _marks(lists, lists.flatten().to_numpy(), WORDS)

    def vectors(self, words: sp.csr_array) -> sp.csr_array:
        weighted = with_values(words, self._idf[words.indices])
        weighted.eliminate_zeros()
        return _unit_rows(weighted)

    def uses_near(self, tag: np.ndarray, day: np.ndarray, days: float) -> np.ndarray:
        """Count each hashtag's posts within so many days of its own `day`. Shape (pairs,)."""
        return np.subtract(*(np.searchsorted(self._uses, tag * _STRIDE + day + end) for end in (days, -days)))

    def days_to_nearest_use(self, tag: np.ndarray, day: np.ndarray) -> np.ndarray:
        """NaN for a hashtag that is not in the index. Shape (pairs,)."""
        key = tag * _STRIDE + day
        after = np.searchsorted(self._uses, key)
        gap = np.abs(self._uses[np.clip([after - 1, after], 0, len(self._uses) - 1)] - key).min(0)
        return np.where(tag < len(self.names), gap, np.nan)
