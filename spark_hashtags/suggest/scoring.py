"""Turn the evidence into chances, and rank each draft's hashtags."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from spark_hashtags.common.forest import Forest, grow_trees
from spark_hashtags.common.sparse import rank_in_run
from spark_hashtags.suggest.features import CandidateFinder, DraftCandidates, Features
from spark_hashtags.suggest.index import PostIndex
from spark_hashtags.suggest.reasons import reason

COLUMNS = "post_id string, user_id string, rank int, hashtag string, probability double, reason string"
FEWEST_HITS = 100  # to learn from
_DRAFTS_AT_ONCE = 250
_ROUNDS = 300
_TREES = {"learning_rate": 0.06, "num_leaves": 31, "min_data_in_leaf": 50, "feature_fraction": 0.4, "lambda_l2": 10}


def batches(index: PostIndex, drafts: pa.Table) -> Iterator[tuple[pa.Table, DraftCandidates]]:
    for first in range(0, len(drafts), _DRAFTS_AT_ONCE):
        batch = drafts.slice(first, _DRAFTS_AT_ONCE)
        yield batch, CandidateFinder(index, batch).candidates()


def in_drafts(drafts: pa.Table, found: DraftCandidates) -> np.ndarray:
    """Whether each candidate is among its draft's own hashtags. Shape (candidates,)."""
    own = [set(tags or ()) for tags in drafts["hashtags"].to_pylist()]
    return np.array([tag in own[draft] for draft, tag in zip(found.draft.tolist(), found.hashtag, strict=True)], bool)


def prior_logit(features: Features) -> np.ndarray:
    """A fixed blend of similar posts and the author's habits. Trees learn what to add to it."""
    blend = 0.4 * features["votes_share"] + 0.1 * features["habit_share"] + 0.4 * features["votes_and_habit"]
    return logit(blend.astype(float) + 0.002 + 0.002 * (features["uses_in_week"] > 0))


def learn(examples: Sequence[tuple[Features, np.ndarray]]) -> str | None:
    """Train on (features, whether the post had the hashtag), and return the trees as text. None with too few."""
    if sum(int(hit.sum()) for _, hit in examples) < FEWEST_HITS:
        return None
    hit = np.concatenate([hit for _, hit in examples])
    columns = np.vstack([np.column_stack(list(features.values())) for features, _ in examples])
    prior = np.concatenate([prior_logit(features) for features, _ in examples])
    return grow_trees(columns, hit, min(_ROUNDS, round(3 * hit.sum() ** 0.5)), _TREES, start=prior)


class DraftScorer:
    """Ranks the hashtags of drafts that come with their authors' habits."""

    def __init__(self, index: PostIndex, trees: str | None) -> None:
        self.index, self._forest = index, Forest(trees) if trees else None

    @property
    def is_trained(self) -> bool:
        return self._forest is not None

    def suggest(self, drafts: pa.Table, n: int, *, explain: bool = True) -> Iterator[pa.RecordBatch]:
        """Yield each draft's likeliest hashtags, with COLUMNS. Those that it already has are left out."""
        for batch, found in batches(self.index, drafts):
            logits = prior_logit(found.features)
            chance = expit(logits + self._forest.scores(list(found.features.values())) if self._forest else logits)
            rows = np.flatnonzero(~in_drafts(batch, found))
            rows = rows[np.lexsort((found.hashtag[rows], -chance[rows].round(9), found.draft[rows]))]
            rank = rank_in_run(found.draft[rows]) + 1
            rows, rank = rows[rank <= n], rank[rank <= n]
            columns = {name: batch[name].combine_chunks().take(found.draft[rows]) for name in ("post_id", "user_id")}
            yield pa.record_batch(
                columns
                | {
                    "rank": rank.astype(np.int32),
                    "hashtag": pa.array(found.hashtag[rows], pa.string()),
                    "probability": chance[rows],
                    "reason": pa.array(
                        [reason(self.index, found, row, chance[row]) if explain else None for row in rows], pa.string()
                    ),
                }
            )
