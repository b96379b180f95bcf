"""Lists that cover the whole repository, so that one request answers for many tasks."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from army.core.forge_types import BRANCH_PREFIX, Issue
from army.forge.github.repo import Repo
from army.forge.github.wire import Json

if TYPE_CHECKING:
    from army.forge.github.forge import GitHubForge

RECENT_ITEMS = 100
NEWEST_FIRST = f"sort=updated&direction=desc&per_page={RECENT_ITEMS}"


class Lists:
    """Each list is read once, when it is first needed. What none of them has is asked for by itself."""

    def __init__(self, forge: "GitHubForge", repo: Repo, eligible: Iterable[Json] = ()) -> None:
        """`eligible` has just been read."""
        self._forge, self._repo = forge, repo
        self.eligible = {raw["number"]: raw for raw in eligible}
        self._eligible_at = repo.client.now
        self._other_heads: dict[str, str | None] = {}
        self._recent_at = 0.0

    def issue(self, number: int, known: Issue | None = None) -> Issue | None:
        if raw := self.eligible.get(number):
            return self._forge.complete_issue(raw, self._eligible_at, known)
        raw = self.recent.get(number)
        if not raw or raw.get("pull_request") or raw["state"] != "open":  # Not every server lists who closed it.
            return self._forge.issue(number, known)
        return self._forge.complete_issue(raw, self._recent_at, known)

    def branch_head(self, branch: str) -> str | None:
        if branch.startswith(BRANCH_PREFIX) and self.army_heads is not None:
            return self.army_heads.get(branch)
        if branch not in self._other_heads:
            self._other_heads[branch] = self._forge.branch_head(branch)
        return self._other_heads[branch]

    @cached_property
    def recent(self) -> dict[int, Json]:
        """The issues and pull requests that changed last."""
        found = self.read(f"issues?state=all&{NEWEST_FIRST}") or ()
        self._recent_at = self._repo.client.now
        return {raw["number"]: raw for raw in found}

    @cached_property
    def army_heads(self) -> dict[str, str] | None:
        if (found := self.read("git/matching-refs/heads/army/")) is None:
            return None
        return {raw["ref"].removeprefix("refs/heads/"): raw["object"]["sha"] for raw in found}

    def read(self, path: str) -> list[Json] | None:
        reply = self._repo.get(path)
        return list(reply.data) if reply.status == 200 else None
