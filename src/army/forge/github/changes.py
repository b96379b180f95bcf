"""Which snapshots still hold, from a few lists that cover the whole repository and are free while unchanged."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from army.core.forge_types import BRANCH_PREFIX, ELIGIBLE, Issue, Pull, Rules, Snapshot, Standing
from army.forge.github.ci import run_version
from army.forge.github.landing import verdict_of
from army.forge.github.lists import NEWEST_FIRST, RECENT_ITEMS, Lists
from army.forge.github.repo import Repo, version_of
from army.forge.github.rules import read_rules
from army.forge.github.wire import epoch

if TYPE_CHECKING:
    from army.forge.github.forge import GitHubForge

MOST_REQUESTS = 10
"""For one poll, with its list of eligible issues."""
_AWAITED, _CI, _DISCUSSION = 0, 600, 6 * 3600
"""How many seconds after its last reading a part is due again. The longest overdue go first."""


class _Recheck(NamedTuple):
    """Reading one part of one task again, because no list shows that it has changed."""

    part: str
    requests: int
    interval: int
    holds: Callable[[], bool]


class Changes:
    """One poll. Each list is read only if some task needs it."""

    def __init__(self, forge: "GitHubForge", repo: Repo, lists: Lists, base: str) -> None:
        self._forge, self._repo, self._lists, self._base = forge, repo, lists, base
        self._eligible = lists.eligible
        self._rules: dict[str, Rules] = {}

    def unchanged(self, snapshots: Sequence[Snapshot], *, sent_before: int) -> list[Snapshot]:
        """`sent_before` is the client's count of requests when the poll began."""
        for target in {seen.target for seen in snapshots if seen.standing}:
            self._rules[target] = read_rules(self._repo, target, for_free=True)
        if len(snapshots) > 1:
            self._read_lists(snapshots)
        same = [seen for seen in snapshots if self._holds(seen)]
        same = [replace(seen, target_head=self._head(seen.target)) if seen.branch else seen for seen in same]
        changed = self._recheck([seen for seen in same if seen.branch], sent_before + MOST_REQUESTS)
        return [seen for seen in same if seen.issue.number not in changed]

    def _read_lists(self, snapshots: Sequence[Snapshot]) -> None:
        """Even if every task has changed anyway, so that the first quiet poll is free already."""
        for seen in snapshots:
            if seen.pull or seen.issue.number not in self._eligible:
                _ = self._lists.recent
            if seen.branch:
                _ = self._lists.army_heads, self._base_head, self._has_edited_comment(seen), self._has_new_run(seen)

    def _recheck(self, snapshots: list[Snapshot], limit: int) -> set[int]:
        """Spend the requests up to `limit` on what no list shows, in turns. Returns the issues that have changed.

        A part that is too large for what the lists leave is still read once it is long overdue.
        """
        read_at, changed = self._repo.recall("rechecks"), set()
        parts = {f"{seen.issue.number} {each.part}": (seen, each) for seen in snapshots for each in self._parts(seen)}
        due = {name: max(read_at.get(name, 0), seen.taken_at) + each.interval for name, (seen, each) in parts.items()}
        for turn, name in enumerate(sorted(due, key=due.__getitem__)):
            seen, part = parts[name]
            if self._repo.client.sent + part.requests <= limit or (turn == 0 and due[name] < time.time() - _CI):
                read_at[name] = time.time()
                if not part.holds():
                    changed.add(seen.issue.number)
        self._repo.remember("rechecks", {name: at for name, at in read_at.items() if name in parts})
        return changed

    def _holds(self, seen: Snapshot) -> bool:
        if (ELIGIBLE in seen.issue.labels and seen.issue.progress == "open") != (seen.issue.number in self._eligible):
            return False
        if not self._is_unchanged(seen.issue) or (seen.pull and not self._is_unchanged(seen.pull)):
            return False
        if not seen.branch:
            return True
        return (
            not (seen.standing and seen.standing.rules != self._rules[seen.target])
            and self._lists.army_heads is not None
            and (seen.base, seen.head) == (self._base, self._head(seen.branch))
            and (self._head(seen.target) is not None or seen.target_head is None)
            and not self._has_edited_comment(seen)
            and not self._has_new_run(seen)
        )

    def _has_new_run(self, seen: Snapshot) -> bool:
        """Or one that has ended, or been started again."""
        known = seen.ci.runs
        return bool(seen.ci_sha and known is not None and self._runs.get(seen.ci_sha, set()) - set(known))

    def _is_unchanged(self, item: Issue | Pull) -> bool:
        if item.version is None:
            return False
        if raw := self._eligible.get(item.number) or self._lists.recent.get(item.number):
            return item.version == version_of(raw, is_pull=isinstance(item, Pull))
        # A change since it was read would have put it on the page. If the page is all there is, it is gone.
        times = [epoch(raw["updated_at"]) for raw in self._lists.recent.values()]
        return len(times) == RECENT_ITEMS and item.read_at > min(times)

    def _has_edited_comment(self, seen: Snapshot) -> bool:
        comments = (*seen.issue.comments, *(seen.pull.comments if seen.pull else ()))
        return any(each.trusted and self._comments.get(each.id, each.body) != each.body for each in comments)

    def _head(self, branch: str) -> str | None:
        return self._lists.branch_head(branch) if branch.startswith(BRANCH_PREFIX) else self._base_head

    def _parts(self, seen: Snapshot) -> Iterator[_Recheck]:
        forge, issue, ci, pull, standing = self._forge, seen.issue, seen.ci, seen.pull, seen.standing
        if sha := seen.ci_sha:
            lacks_a_check = standing and set(standing.rules.checks) - set(ci.green)
            is_awaited = lacks_a_check or ci.outcome in ("pending", "unknown", "fail") or ci.runs == ()
            yield _Recheck("ci", 2, _AWAITED if is_awaited else _CI, lambda: forge.ci_is_unchanged(sha, ci))
        if pull and standing and _waits_for_verdict(standing):
            yield _Recheck("rules", 1, _AWAITED, lambda: verdict_of(self._repo.pull(pull.number)) == standing.verdict)
        if pull:
            interval = _AWAITED if pull.in_queue or pull.change_requests else _DISCUSSION
            yield _Recheck("pull", 4 if pull.is_reviewed else 2, interval, lambda: forge.pull(seen.branch) == pull)
        interval = _AWAITED if issue.distrust else _DISCUSSION
        yield _Recheck("issue", 2, interval, lambda: self._lists.issue(issue.number) == issue)

    @cached_property
    def _comments(self) -> dict[str, str]:
        found = self._lists.read(f"issues/comments?{NEWEST_FIRST}") or ()
        return {str(raw["id"]): raw.get("body") or "" for raw in found}

    @cached_property
    def _base_head(self) -> str | None:
        """Reading the base's rules has given its head too."""
        summary = self._repo.last_seen(f"branches/{quote(self._base)}") if self._base in self._rules else None
        return (
            summary["commit"]["sha"]
            if summary and summary["name"] == self._base
            else self._lists.branch_head(self._base)
        )

    @cached_property
    def _runs(self) -> dict[str, set[str]]:
        """The newest runs of Actions, by commit."""
        reply = self._repo.get("actions/runs?per_page=50")
        runs: dict[str, set[str]] = {}
        for run in reply.data["workflow_runs"] if reply.status == 200 else ():
            runs.setdefault(run["head_sha"], set()).add(run_version(run))
        return runs


def _waits_for_verdict(standing: Standing) -> bool:
    """While a review is missing, the verdict frees nothing. The lists show the review when it comes."""
    is_reviewed = len(standing.approved_by) >= standing.rules.reviews
    return is_reviewed and (standing.rules.needs_forges_word or standing.verdict != "clear")
