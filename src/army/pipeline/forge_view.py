"""Labels, the status comment, the pull request's text and the commit status: a view that any pass repairs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, TypeVar, get_args

from army.core.errors import Refused
from army.core.events import Shown, Warned
from army.core.forge_types import AUDITED, TRIAGED, Issue, Pull, Ref
from army.core.record import digest
from army.core.steps import State
from army.core.task import Task
from army.core.view import View
from army.forge.base import Forge
from army.pipeline import forge_text, snapshots
from army.pipeline.army import Army

Labelled = TypeVar("Labelled", Issue, Pull)

BLOCKED = "army/blocked"
_ON_ISSUE = {TRIAGED, *(f"army/{state}" for state in get_args(State))}
_WATCHED = {TRIAGED, AUDITED, BLOCKED}


def show(army: Army, view: View) -> None:
    """The caller holds the task's lock. Nothing is sent if the forge is up to date."""
    task, project = view.task, army.project(view.ref.project)
    review = task.review
    wanted = {f"army/{view.step.state}"}
    wanted |= {TRIAGED} if task.is_pinned and not task.record.retriage else set()
    pull = task.pull if task.pull and task.pull.state == "open" and view.step.state != "cancelled" else None
    wanted |= {AUDITED} if pull and review and review.output.verdict == "LGTM" else set()

    # army may share the operator's account, so its own removal of a label is announced first. Any other is a person's.
    shown = replace(task.record.shown, labels=tuple(each for each in task.record.shown.labels if each in wanted))
    if shown != task.record.shown:
        army.ledger.append(shown, task.ref)
    issue = _relabelled(project.forge, task.issue, wanted & _ON_ISSUE, _ON_ISSUE)
    comment = project.forge.put_comment(issue, "status", forge_text.status_comment(view))
    issue = replace(issue, comments=(*(each for each in issue.comments if each.id != comment.id), comment))
    after = replace(shown, labels=tuple(sorted(wanted & _WATCHED)), issue_created=issue.created_at)
    if pull:
        pull = _relabelled(project.forge, pull, wanted & {AUDITED}, {AUDITED})
        after = _show_on_pull(army, task, pull, after, reviewed=AUDITED in wanted)
    snapshots.save(army.home, task.ref, replace(task.snapshot, issue=issue, pull=pull or task.snapshot.pull))
    if after != shown:
        army.ledger.append(after, task.ref)


@contextmanager
def warn_if_refused(army: Army, ref: Ref) -> Iterator[None]:
    """For a write whose refusal a person should hear of, but which must not hold the task up."""
    try:
        yield
    except Refused as error:
        army.ledger.append(Warned(reason=f"{error.message} {error.next}"), ref)


def _show_on_pull(army: Army, task: Task, pull: Pull, shown: Shown, *, reviewed: bool) -> Shown:
    project = army.project(task.ref.project)
    # Only when army's text changes, so that what a person adds to it is not undone on every pass.
    title, body = forge_text.pull_title(task), forge_text.pull_body(task)
    if digest(title, body) != shown.pull_text and (title, body) != (pull.title, pull.body):
        project.forge.edit_pull(pull.number, title, body)
    state, description = _commit_status(task, reviewed)
    status = f"{task.head} {state}"
    if task.head and status != shown.status and (state != "pending" or shown.status.startswith(task.head)):
        with warn_if_refused(army, task.ref):
            project.forge.set_status(task.head, state, description)
        shown = replace(shown, status=status)
    if reviewed and project.config.reviewers and shown.reviewers_asked != task.head:
        with warn_if_refused(army, task.ref):
            project.forge.request_reviewers(pull.number, project.config.reviewers)
        shown = replace(shown, reviewers_asked=task.head)
    return replace(shown, pull_text=digest(title, body))


def _commit_status(task: Task, reviewed: bool) -> tuple[Literal["pending", "success", "failure"], str]:
    tested = task.check("test")
    if tested and tested.check.outcome == "fail":
        return "failure", "The tests failed"
    if reviewed:
        passed = tested and tested.check.outcome == "pass"
        return "success", f"The auditor said LGTM; {'the tests passed' if passed else 'no test result'}"
    if (approval := task.record.approvals.get(("merge", task.head or ""))) and approval.override:
        return "success", "A person overruled the auditor"
    return ("failure", "The auditor asked for changes") if task.review else ("pending", "Being reviewed")


def _relabelled(forge: Forge, item: Labelled, wanted: set[str], managed: set[str]) -> Labelled:
    add: list[str] = sorted(wanted - {*item.labels})
    remove: list[str] = sorted((managed - wanted) & {*item.labels})
    if add or remove:
        forge.relabel(item.number, add=add, remove=remove)
    return replace(item, labels=(*(label for label in item.labels if label not in remove), *add))
