"""A target branch's rules: reading them, and the steps that they ask for. `core.branch_rules` decides."""

from dataclasses import replace

from army.core import events as e
from army.core.forge_types import Standing
from army.core.task import Task
from army.core.view import View
from army.forge.base import Forge
from army.git.run import merge_trees
from army.pipeline import snapshots
from army.pipeline.army import Army


def with_standing(forge: Forge, task: Task) -> Task:
    """Add how the pull request stands, for a commit that may be next to merge: approved, or a subtask's with LGTM."""
    seen, approval = task.snapshot, task.approval
    is_next = approval or (task.parent and task.review and task.review.output.verdict == "LGTM")
    if not (is_next and task.pull and task.pull.state == "open"):
        return replace(task, snapshot=replace(seen, standing=None, standing_for=""))
    if seen.standing_for == (about := f"{task.head} {approval.seq if approval else ''}"):
        return task
    standing = forge.standing(task.pull)
    if approval and standing != Standing():
        standing = replace(standing, approver_is_admin=_is_admins(forge, approval, standing))
    return replace(task, snapshot=replace(seen, standing=standing, standing_for=about))


def _is_admins(forge: Forge, approval: e.Approved, standing: Standing) -> bool:
    """A comment's author is known to the forge, and the operator by the token. A member of a chat is to neither."""
    if approval.prompted_by:
        return forge.is_admin(approval.by or "")
    return standing.token_is_admin and ":" not in (approval.by or "")


def update_branch(army: Army, view: View) -> None:
    """Push the clean merge of the target that army has just tested. It takes over the verdict and the approval."""
    task, seen, mirror = view.task, view.task.snapshot, army.project(view.ref.project).mirror
    assert task.head and seen.target_head
    update = task.record.update
    if not update or (update.of, update.base_sha) != (task.head, seen.target_head):
        mirror.fetch(task.head, seen.target_head)
        tree, conflicts = merge_trees(mirror.path, seen.target_head, task.head)
        assert not conflicts, "the merge check has passed"
        sha = mirror.commit(tree, [task.head, seen.target_head], f"Merge {seen.target} into {seen.branch}\n")
        # Written first, so that after a crash the new head is known for army's own.
        army.ledger.append(update := e.Updating(sha=sha, of=task.head, base_sha=seen.target_head), task.ref)
    mirror.push(update.sha, seen.branch, expected=task.head)
    snapshots.save(army.home, task.ref, replace(seen, head=update.sha))


def enqueue(army: Army, view: View) -> None:
    task, sha = view.task, view.step.subject
    assert task.pull and sha
    army.project(task.ref.project).forge.enqueue(task.pull, sha)
    army.ledger.append(e.Enqueued(sha=sha, exits=task.pull.queue_exits), task.ref)


def dequeue(army: Army, view: View) -> None:
    assert view.task.pull
    army.project(view.ref.project).forge.dequeue(view.task.pull)
    army.ledger.append(e.Dequeued(), view.ref)
