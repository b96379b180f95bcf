"""The one place that catches: it asks `core.faults` whose failure it is, and writes that in the ledger.

From the ledger it reaches a person once, as a task's card or as a hold's notice.
"""

import errno
import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from army.catalogue import Phrase
from army.core.errors import ArmyError, Unavailable
from army.core.events import Stalled, Warned
from army.core.faults import Fault, Where, classify, is_disk_full
from army.core.forge_types import Ref
from army.core.view import View
from army.pipeline import budget, holds
from army.pipeline.army import Army
from army.pipeline.placement import Place
from army.text.secrets import mask

log = logging.getLogger(__name__)


def record(
    army: Army,
    error: Exception,
    where: Where,
    project: str | None,
    *,
    subject: str | None = None,
    view: View | None = None,
    may_retry: bool = False,
    node: str | None = None,
) -> Fault:
    """Write the hold, the stall or the warning that `error` amounts to. An attempt or a round is its run's to write.

    `subject` is what must pass to lift a hold. `view` is the task and the step that failed, where that is known.
    `node` is the joined machine that the error came from.
    """
    error = _or_full_disk(army, error)
    if where in ("poll", "look") and is_disk_full(error) and not budget.low_disk(army):
        error = ArmyError("pipeline.no_space")  # A hold on the disk would be lifted at once, and told on each tick.
    fault = classify(error, where, may_retry=may_retry, on_node=bool(node))
    if not isinstance(error, ArmyError) and fault.cause != "disk":
        log.error("army crashed", exc_info=error)
    reason = explain(error).text
    node = node if fault.is_of_node else None
    if fault.scope == "all" and fault.cause:
        holds.place(army, fault.cause, reason, node=node)
    elif fault.cause:
        until = error.not_before if isinstance(error, Unavailable) else None
        holds.place(army, fault.cause, reason, until=until, project=project, subject=subject, node=node)
    elif fault.scope == "task" and view:
        last, step, sha = army.ledger.record(view.ref).stall, view.step.do, view.task.head
        if not last or (last.step, last.sha, _gist(last.reason)) != (step, sha, _gist(reason)):
            harmful = explain(error).code == "filled_disk"
            army.ledger.append(Stalled(step=step, sha=sha, reason=reason, needs_retry=harmful), view.ref)
    elif fault.scope == "warning" and view:
        said = {_gist(each.reason) for each in army.ledger.record(view.ref).events if isinstance(each, Warned)}
        if _gist(reason) not in said:
            army.ledger.append(Warned(reason=reason), view.ref)
    return fault


def _or_full_disk(army: Army, error: Exception) -> Exception:
    """git does not always say why it could not write. With no room left, that is the cause to tell."""
    is_gits = isinstance(error, ArmyError) and error.code in ("git_failed", "forge_unreachable")
    return OSError(errno.ENOSPC, str(error)) if is_gits and budget.low_disk(army) else error


def _gist(reason: str) -> tuple[str, ...]:
    """Its words without ids, times and absolute paths, which differ each time that the same step fails again."""
    message = reason.values.get("message") if isinstance(reason, Phrase) else None
    if isinstance(message, Phrase) and message.key == "git.push_refused.no_access":
        return (message.key,)  # git words a 403 differently for each of a push's two requests.
    return tuple(word for word in mask(reason).split() if "://" in word or not re.search(r"\d|^\W*/", word))


@contextmanager
def caught(army: Army, view: View, where: Where, node: str | None = None) -> Iterator[None]:
    """Record a failure that is this task's own or its node's, and go on. Any other is for whoever drives the task."""
    try:
        yield
    except Exception as error:
        fault = classify(_or_full_disk(army, error), where, on_node=bool(node))
        if fault.cause and not fault.is_of_node:
            raise
        record(army, error, where, view.ref.project, view=view, node=node)


@contextmanager
def blaming_the_job(army: Army, place: Place) -> Iterator[None]:
    """Tell a job that filled the disk from one that found it full: its files are gone by now, so there is room again.

    A hold would be lifted at once, and the job would be run, and paid for, again and again.
    """
    try:
        yield
    except Exception as error:
        if is_disk_full(error) and not budget.low_disk(army):
            place.check_ready()
            raise ArmyError("pipeline.filled_disk") from error
        raise


def explain(error: Exception) -> ArmyError:
    """Any exception, as a cause and a next step."""
    if isinstance(error, ArmyError):
        return error
    if is_disk_full(error):
        return ArmyError("pipeline.disk_full")
    return ArmyError("pipeline.crashed", error=repr(error))


def poll_passed(army: Army, project: str, tasks: Collection[Ref]) -> None:
    """Lift the holds of a failed poll, and of tasks that are no longer there to fail."""
    still_there = {holds.subject_of(ref) for ref in tasks}
    for hold in army.ledger.holds():
        if hold.project == project and hold.is_tried_each_tick and hold.subject not in still_there:
            holds.lift(army, hold)


def task_passed(army: Army, view: View) -> None:
    """Lift the holds of a failed pass over this task, once one has gone through. A check must have ended too."""
    task = view.task
    if task.busy or task.paused or view.step.do in ("check", "check_merge"):
        return
    for hold in task.holds:
        if hold.subject == holds.subject_of(view.ref) and task.snapshot.taken_at > hold.at:
            holds.lift(army, hold)


def chat_passed(army: Army, subjects: Collection[str]) -> None:
    """Lift the holds of a chat, or of cards, that have got through or are no longer due."""
    for hold in army.ledger.holds():
        if hold.cause == "chat" and hold.subject in subjects:
            holds.lift(army, hold)
