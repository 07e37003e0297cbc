"""How much of the archive a core keeps, and its wording."""

from datetime import datetime

from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.data.adoptions import TEST_WEEKS
from spark_hashtags.data.core import Kept
from spark_hashtags.settings import show_time


class CoreFindings(Findings):
    k: int
    start: datetime
    as_of: datetime
    shares: dict[str, Kept]  # of users, hashtags, uses and later adoptions

    def lines(self) -> Summary:
        counts = ((name, *share) for name, share in self.shares.items() if share.total)
        rows = [[name, f"{kept:,}", f"{total:,}", f"{kept / total:.1%}"] for name, kept, total in counts]
        lines: Summary = [
            f"The {self.k}-core of {self.start:%Y-%m-%d} to {show_time(self.as_of)} keeps:",
            [["", "kept", "of", "share"], *rows],
        ]
        if self.shares["later adoptions"].total:
            lines.append(f"Later adoptions are the user-hashtag pairs of the {TEST_WEEKS} weeks from the cutoff on.")
        return lines

    def warnings(self) -> list[str]:
        if not self.shares["uses"].total:
            return ["the core is empty, as those weeks have no hashtags. Choose another --until, or more --weeks."]
        return [] if self.shares["uses"].kept else ["the core is empty. Try a smaller --k, or more --weeks."]
