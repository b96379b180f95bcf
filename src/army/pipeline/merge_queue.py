"""The merge queue, read from the ledger, and the trees that it tests. Its rules are in `core.merge_queue`."""

from dataclasses import replace

from army.core import events as e
from army.core.merge_queue import line_up
from army.core.task import Task
from army.core.view import View
from army.pipeline import holds
from army.pipeline.army import Army

RECENT_MERGES = 100
"""With more than these landing during one check, that check is run again."""


def with_queue(army: Army, task: Task) -> Task:
    """Add its place in the queue, if it may land. Its target is brought up to army's merges since the last look."""
    snapshot, ledger = task.snapshot, army.ledger
    may_land = task.approval or (task.parent and task.review)
    if task.record.ended or not (snapshot.target_head and may_land):
        return task
    projects, target_head = army.projects_in_same_repo(task.ref.project), snapshot.target_head
    merges = ledger.events(e.Merged, last=RECENT_MERGES)
    landed = {each.merge_sha: each for each in merges if each.project in projects and each.into == snapshot.target}
    for merged in landed.values():
        if merged.onto == target_head and merged.seq >= snapshot.ledger_size:
            target_head = merged.merge_sha
    # A task that army cannot look at must not keep the others waiting.
    failing = {(hold.project, hold.subject) for hold in ledger.holds()}
    records = {ref: ledger.record(ref) for ref in ledger.open_tasks_with(e.JoinedQueue) if ref.project in projects}
    joined = {
        record.queued.seq: (ref, record)
        for ref, record in records.items()
        if record.queued and record.queued.target == snapshot.target
        if ref == task.ref or (ref.project, holds.subject_of(ref)) not in failing
    }
    queue = line_up(task.ref, task.record, dict(joined[seq] for seq in sorted(joined)), target_head, landed)
    return replace(task, snapshot=replace(snapshot, target_head=target_head), queue=queue)


def join(army: Army, view: View) -> None:
    army.ledger.append(e.JoinedQueue(sha=view.task.head or "", target=view.task.snapshot.target), view.ref)


def confirm(army: Army, view: View) -> None:
    """At the front of the queue: the tentative check counts if it tested the very tree that merging now gives."""
    task, target_head = view.task, view.task.snapshot.target_head or ""
    tree = merged_tree(army, view, target_head)
    same = bool(task.record.tentative and tree and task.record.tentative.tree == tree)
    army.ledger.append(e.Compared(base_sha=target_head, same=same), view.ref)


def expected_target(army: Army, view: View) -> str:
    """The commit that a merge check merges into: the target with all that is ahead merged in."""
    mirror = army.project(view.ref.project).mirror
    onto, ahead = view.task.snapshot.target_head or "", view.task.queue.ahead
    mirror.fetch(onto, *ahead)
    for sha in ahead:
        tree, conflicts = mirror.merge(onto, sha)
        if not conflicts:  # Its own check finds a conflict, and drops it from the line-up.
            onto = mirror.private_commit(tree, onto, sha)
    return onto


def as_tentative(army: Army, view: View, onto: str, checked: e.Checked) -> e.Checked:
    """A merge check's result, with what it rests on. `onto` is what `expected_target` gave for it."""
    return replace(checked, tentative=True, ahead=view.task.queue.ahead, tree=merged_tree(army, view, onto))


def merged_tree(army: Army, view: View, onto: str) -> str | None:
    """The tree of the task's head merged into `onto`, or None if they conflict."""
    mirror, head = army.project(view.ref.project).mirror, view.task.head or ""
    mirror.fetch(onto, head)
    tree, conflicts = mirror.merge(onto, head)
    return None if conflicts else tree
