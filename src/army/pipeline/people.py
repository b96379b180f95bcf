"""What a person can do, and telling them. Every door calls these, and then `run_quick_steps` for what follows."""

import time
from collections.abc import Sequence

from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.events import Approved, Cancelling
from army.core.forge_types import ELIGIBLE, HOLD, Ref
from army.core.line_comments import LineComment
from army.core.sizes import check_size
from army.core.task import Task
from army.core.view import View
from army.pipeline import approval, sync
from army.pipeline.advance import advance
from army.pipeline.approval import Person, refuse_if_paused as refuse_if_paused
from army.pipeline.army import Army
from army.pipeline.depends_on import defused as defused
from army.pipeline.drafts import (
    Proposal as Proposal,
    create as create,
    edit as edit,
    offer as offer,
    reserve as reserve,
)
from army.pipeline.holds import lift as lift, lift_expired as lift_expired
from army.pipeline.lessons import forget as forget, lessons_of as lessons_of, remember as remember
from army.pipeline.observe import Source, observe
from army.pipeline.outbox import (
    about_army as about_army,
    about_task as about_task,
    bridge_connected as bridge_connected,
    bridge_failed as bridge_failed,
    has_channel as has_channel,
    tell as tell,
    tell_task as tell_task,
)
from army.pipeline.shared_reads import SharedReads

STOP_WAIT_SECONDS = 15


def approve(
    army: Army,
    ref: Ref,
    by: str,
    subject: str,
    *,
    override: str | None = None,
    kind: str | None = None,
    source: Source = "forge",
) -> Approved:
    """Record an approval and no more, so that a tap can be answered at once: `run_quick_steps` then merges.

    With `source` "recent" the forge is not asked. That is safe, since the merge looks for itself.
    """
    with army.task_lock(ref):
        return approval.record_approval(army, _observed(army, ref, source), Person(by), subject, override, kind)


def reject(
    army: Army,
    ref: Ref,
    by: str,
    reason: str,
    *,
    subject: str | None = None,
    comments: Sequence[LineComment] = (),
    remember: bool = False,
    source: Source = "forge",
) -> None:
    with army.task_lock(ref):
        approval.record_rejection(army, _observed(army, ref, source), Person(by), reason, subject, comments, remember)


def retry(army: Army, ref: Ref, by: str, note: str = "", *, source: Source = "forge") -> None:
    with army.task_lock(ref):
        approval.record_retry(army, _observed(army, ref, source), Person(by), note)


def hold(army: Army, ref: Ref) -> None:
    with army.task_lock(ref):
        _open(army, ref)
        army.project(ref.project).forge.relabel(ref.issue, add=[HOLD])
        observe(army, ref, keep=True)


def cancel(army: Army, ref: Ref, by: str, *, source: Source = "forge") -> None:
    with army.task_lock(ref):
        task = _open(army, ref, source)
        if not task.record.is_open:  # Nothing is taken in during a pause.
            sync.begin_cycle(army, task)
        if not task.record.cancelling:
            army.ledger.append(Cancelling(by=by, reason=Phrase("why.cancelled_by", by=by)), ref)


def comment(army: Army, ref: Ref, by: str, text: str) -> None:
    """A trusted person's words for the agents. It answers a question, if one is open."""
    if not text.strip():
        raise ArmyError("pipeline.no_text")
    check_size("text", len(text))
    with army.task_lock(ref):
        observe(army, ref)
        army.project(ref.project).forge.add_comment(ref.issue, text, by)
        observe(army, ref, keep=True)


def make_eligible(army: Army, ref: Ref) -> None:
    """Label the issue on a person's word. A plan or a subtask still waits for the plan's approval."""
    with army.task_lock(ref):
        task, forge = observe(army, ref), army.project(ref.project).forge
        if task.issue.progress != "open" and not task.record.is_open:
            raise ArmyError("pipeline.issue_closed", ref=ref)
        sync.refuse_if_anothers(army, ref)
        if task.labelled and task.issue.distrust:
            forge.relabel(ref.issue, remove=[ELIGIBLE])
        if (
            not (task.parent and task.record.is_open)
            and task.issue.progress == "open"
            and (not task.labelled or task.issue.distrust)
        ):
            forge.relabel(ref.issue, add=[ELIGIBLE])


def run_quick_steps(army: Army, ref: Ref, *, since: float | None = None) -> View:
    """Take every step that needs no job, for the task and its subtasks; then wake the dispatcher for the rest.

    `since` is when the person decided: a merge needs no second look at the forge if there has been one after that.
    """
    try:
        view = _advance_past_stop(army, ref, "recent", since)
        if children := [child for child in army.ledger.children(ref) if army.ledger.record(child).is_open]:
            shared = SharedReads()
            for child in children:
                _advance_past_stop(army, child, "glance", shared=shared)
            view = _advance_past_stop(army, ref, "recent")
        return view
    finally:
        army.wake()


def _advance_past_stop(
    army: Army, ref: Ref, source: Source, since: float | None = None, shared: SharedReads | None = None
) -> View:
    deadline = time.monotonic() + STOP_WAIT_SECONDS
    while (
        view := advance(army, ref, source, since=since, shared=shared)
    ).step.do == "stop" and time.monotonic() < deadline:
        source = "recent"
        time.sleep(0.1)
    return view


def _observed(army: Army, ref: Ref, source: Source) -> Task:
    """With whatever the ledger lacked taken in, so that the person's line belongs to the right cycle."""
    task = observe(army, ref, source, keep=True)
    while not task.paused and source == "forge" and sync.take_in(army, task):
        task = observe(army, ref, "recent", keep=True)
    return task


def _open(army: Army, ref: Ref, source: Source = "forge") -> Task:
    task = _observed(army, ref, source)
    if (step := army.view(task).step).who is None:
        raise ArmyError("pipeline.not_open", ref=ref, why=step.why)
    return task
