"""Choose the commit to measure next. The history may have merges, and commits may be skipped."""

from typing import Literal

from edgebench.darknet.git_history import Commit, CommitRange

# Only `good` and `bad` narrow the search.
Verdict = Literal["good", "bad", "skipped", "undecided"]


class Search:
    """A set of commits is an integer here, with one bit for each commit."""

    def __init__(self, history: CommitRange) -> None:
        self._commits = history.commits
        self._bits = {commit.id: 1 << number for number, commit in enumerate(self._commits)}
        self._ancestors: dict[str, int] = {}  # Each set includes the commit itself.
        # A branch that began before the good revision can be slow only because it lacks that.
        self._contains_good = {history.good}
        for commit in self._commits:
            self._ancestors[commit.id] = self._bits[commit.id]
            for parent in commit.parents:
                self._ancestors[commit.id] |= self._ancestors.get(parent, 0)
            if self._contains_good.intersection(commit.parents):
                self._contains_good.add(commit.id)
        self.bad = self._commits[-1]
        self.bad_with_good = self.bad  # This is the oldest bad commit that has the good revision.
        self._left = self._ancestors[self.bad.id]
        self._passed_over: set[str] = set()

    @property
    def suspects(self) -> list[Commit]:
        """Return the commits that can still be the first bad one, oldest first."""
        return [commit for commit in self._commits if self._left & self._bits[commit.id]]

    def next_commit(self) -> Commit | None:
        """Return the commit that splits the suspects best, or None if all have been tried.

        Broken commits come in rows, so this also stays far from those that gave no verdict.
        """
        suspects = self.suspects
        weights = {
            each.id: (self._ancestors[each.id] & self._left).bit_count() for each in suspects
        }
        tried = {self.bad.id, *self._passed_over}
        taken = [0, *(weight for commit, weight in weights.items() if commit in tried)]

        def usefulness(commit: Commit) -> tuple[bool, int]:
            gap = min(abs(weights[commit.id] - weight) for weight in taken)
            return commit.id in self._contains_good, gap

        return max((c for c in suspects if c.id not in tried), key=usefulness, default=None)

    def mark(self, commit: Commit, verdict: Verdict) -> None:
        if verdict == "good":
            self._left &= ~self._ancestors[commit.id]
        elif verdict == "bad":
            self._left &= self._ancestors[commit.id]
            self.bad = commit
            if commit.id in self._contains_good:
                self.bad_with_good = commit
        else:
            self._passed_over.add(commit.id)

    def parent_of(self, commit: Commit) -> str | None:
        """Return the parent to confirm a commit against. For a merge, it has the good revision."""
        preferred = [parent for parent in commit.parents if parent in self._contains_good]
        return next(iter([*preferred, *commit.parents]), None)
