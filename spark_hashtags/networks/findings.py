"""What a run of `networks` found, and its wording."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import BaseModel

from spark_hashtags.common.notes import Findings, Summary


class Cluster(BaseModel):
    """A topic of hashtags, or a community of users."""

    number: int
    size: int
    hashtags: str  # that lead it or set it apart


class CoordinationScope(BaseModel):
    """What the search for coordination could have found: the most of any kind in `coordination_tests`."""

    accounts: int
    testable_accounts: int
    undecided_pairs: int

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Any]]) -> "CoordinationScope":
        return cls(**{name: max((row[name] for row in rows), default=0) for name in cls.model_fields})

    def without_findings(self, within: str) -> str:
        """Say what it means that no pair was found."""
        if self.undecided_pairs:
            return (
                f"Coordination cannot be ruled out. {self.undecided_pairs:,} pairs of accounts often act {within}, but "
                "they are so much of the activity that chance could bring them together."
            )
        if self.testable_accounts < 2:
            return "Coordination cannot be tested: that takes exact times, and two accounts with six posts each."
        return (
            f"Of {self.accounts:,} accounts, {self.testable_accounts:,} posted often enough to be tested, and no two "
            f"of those act {within} more often than chance explains. "
            "A single rush is no finding here, but may be a staged surge."
        )


class NetworkFindings(Findings):
    wording: ClassVar[Mapping[str, str]] = {
        "crowded": "{posts:,} posts were in such a crowd that each was paired with only the next {partners}.",
        "many_pairs": "Of {pairs:,} pairs, only those that met more than once are stored.",
        "too_little_data": "the table {table} is empty. {cause}",
    }

    topics: int
    largest_topics: list[Cluster]
    communities: int
    largest_communities: list[Cluster]
    within_seconds: int
    account_groups: list[int]  # the size of each group of accounts that act together
    scope: CoordinationScope

    def lines(self) -> Summary:
        lines: Summary = []
        if self.topics:
            header = ["topic", "hashtags", "led by"]
            lines += [f"\nTopics: {self.topics:,}. The largest:\n", [header, *_rows(self.largest_topics)]]
        if self.communities:
            header = ["community", "users", "set apart by"]
            lines += [
                f"\nCommunities: {self.communities:,}. The largest:\n",
                [header, *_rows(self.largest_communities)],
            ]
        return [*lines, self._coordination()]

    def _coordination(self) -> str:
        within, sizes = f"within {self.within_seconds:,} s of each other", self.account_groups
        if not sizes:
            return f"\n{self.scope.without_findings(within)}"
        return (
            f"\n{sum(sizes):,} accounts act {within} more often than chance explains. Groups: {len(sizes):,}, "
            f"the largest of {max(sizes):,} accounts. That is evidence of acting together, not of intent."
        )


def _rows(clusters: list[Cluster]) -> list[list[str]]:
    return [[str(one.number), f"{one.size:,}", one.hashtags] for one in clusters]
