"""A plan's branch: making it, and taking the base into it while its subtasks are under way."""

from dataclasses import replace

from army.catalogue import Phrase
from army.core import events as e
from army.core.view import View
from army.pipeline import failures, snapshots
from army.pipeline.army import Army
from army.pipeline.merge_queue import merged_tree


def start(army: Army, view: View) -> None:
    """Make the branch from the base. What an earlier plan for this issue left there moves to a branch of its own."""
    task, project = view.task, army.project(view.ref.project)
    branch, base, old = task.snapshot.branch, task.snapshot.target_head or "", task.head
    project.mirror.fetch(*filter(None, (base, old)))
    if old and any(child.has_started for child in task.children):
        army.ledger.append(e.Branched(sha=project.mirror.merge_base(old, base)), view.ref)  # They build on it already.
        return
    if not task.record.claims_branch:
        army.ledger.append(e.Branching(), view.ref)
    if old and not project.mirror.contains(base, old):
        kept = f"{branch}-{old[:7]}"
        project.mirror.push(old, kept, expected=None)
        army.ledger.append(e.Warned(reason=Phrase("pipeline.plan_afresh", branch=kept)), view.ref)
        project.forge.delete_branch(branch)
        old = None
    project.mirror.push(base, branch, expected=old)
    snapshots.save(army.home, view.ref, replace(task.snapshot, head=base))
    army.ledger.append(e.Branched(sha=base), view.ref)


def catch_up(army: Army, view: View) -> None:
    """Merge the base in, if that is clean and its tests pass. Otherwise the plan's worker does it at the end."""
    task, mirror = view.task, army.project(view.ref.project).mirror
    head, snapshot, tried = task.head or "", task.snapshot, task.record.tentative
    tried = tried if tried and tried.sha == head else None
    base, merged = (tried.base_sha if tried else snapshot.target_head) or "", None
    mirror.fetch(head, base)
    if not tried or tried.check.outcome in ("pass", "none"):
        with failures.caught(army, view, "extra"):
            merged = _push_merge(army, view, base)
    if merged:
        snapshots.save(army.home, view.ref, replace(snapshot, head=merged))
    army.ledger.append(e.CaughtUp(base_sha=base, sha=merged), view.ref)


def _push_merge(army: Army, view: View, base: str) -> str | None:
    head, snapshot, mirror = view.task.head or "", view.task.snapshot, army.project(view.ref.project).mirror
    if mirror.contains(head, base):
        return head
    if mirror.contains(base, head):
        merged = base
    elif view.task.record.tentative and (tree := merged_tree(army, view, base)):
        merged = mirror.commit(tree, [head, base], f"Merge {snapshot.target} into {snapshot.branch}\n")
    else:
        return None
    mirror.push(merged, snapshot.branch, expected=head)
    return merged
