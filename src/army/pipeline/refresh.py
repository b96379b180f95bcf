"""Which tasks need no look of their own, because their forge says that their last snapshots still hold."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import starmap

from army.core.events import Stalled
from army.core.forge_types import Issue, Ref, Snapshot
from army.pipeline import holds, snapshots
from army.pipeline.army import Army


def current_snapshots(army: Army, project: str, refs: Iterable[Ref]) -> dict[Ref, Snapshot]:
    """What a look at each of these open tasks would find, for those where one question to the forge tells."""
    return {ref: new for ref, (_, new) in _refreshed(army, project, refs).items()}


def settled_tasks(army: Army, project: str, refs: Iterable[Ref]) -> dict[Ref, Snapshot]:
    """Bring these open tasks' saved snapshots up to date, and return those that a pass can rely on.

    A step that was refused, or a pass that failed, is tried again with a new look, whether or not anything changed.
    """
    stalled = {event.ref for event in army.ledger.events(Stalled)}
    failed = {hold.subject for hold in holds.standing(army, project)}
    calm = (
        ref
        for ref in refs
        if holds.subject_of(ref) not in failed and not (ref in stalled and army.ledger.record(ref).stall)
    )
    return {ref: new for ref, (old, new) in _refreshed(army, project, calm).items() if _replace(army, ref, old, new)}


def _refreshed(army: Army, project: str, refs: Iterable[Ref]) -> dict[Ref, tuple[Snapshot, Snapshot]]:
    """Each snapshot as it was saved, and as it is now."""
    saved = {ref: seen for ref in refs if (seen := snapshots.load(army.home, ref)) and seen.branch and not seen.gone}
    if not saved:
        return {}
    forge = army.project(project).forge
    related = {key: issue for seen in saved.values() for key, issue in seen.related.items() if issue}
    others = [
        Snapshot(issue=issue)
        for key, issue in related.items()
        if (ref := Ref(project, issue.number)) not in saved and key == str(ref)
    ]
    own = (_without_awaited_ci(army, ref, seen) for ref, seen in saved.items())
    same = {Ref(project, seen.issue.number): seen for seen in forge.refresh([*own, *others])}
    now = {ref: seen for ref, seen in same.items() if ref in saved}
    issues: dict[str, Issue | None] = {str(ref): seen.issue for ref, seen in same.items()}

    def is_current(key: str, issue: Issue | None) -> bool:
        """Of a related issue. One in another project is left to a look, which fails for this task alone."""
        name, _, number = key.rpartition("#")
        if name != project:
            return False
        if key not in issues:
            if forge.traits.is_remote:
                return issue is None  # The look that reads it also saves it, so that the next poll need not.
            issues[key] = forge.issue(int(number)) or forge.pull_as_issue(int(number))
        return issue == (found.outline if (found := issues[key]) else None)

    return {ref: (saved[ref], seen) for ref, seen in now.items() if all(starmap(is_current, seen.related.items()))}


def _without_awaited_ci(army: Army, ref: Ref, seen: Snapshot) -> Snapshot:
    """No list shows another service's CI. While army waits for that, each pass reads it, and takes no turns."""
    is_awaited = seen.ci.runs_elsewhere and ("ci", seen.head) not in army.ledger.record(ref).checks
    return replace(seen, ci_sha=None) if is_awaited else seen


def _replace(army: Army, ref: Ref, old: Snapshot, new: Snapshot) -> bool:
    if new == old:
        return True
    with army.task_lock(ref):
        if untouched := snapshots.load(army.home, ref) == old:
            snapshots.save(army.home, ref, new)
        return untouched
