"""Labels, the status comment, the pull request's text and the commit status: a view that any pass repairs."""

from dataclasses import replace
from typing import Literal, TypeVar, get_args

from army.core.errors import ArmyError, Refused
from army.core.events import Shown, Warned
from army.core.forge_types import AUDITED, BLOCKED, TRIAGED, Issue, Pull
from army.core.record import digest
from army.core.steps import State
from army.core.task import Task
from army.core.view import View
from army.forge.base import Forge
from army.pipeline import failures, forge_text, snapshots
from army.pipeline.army import Army

Labelled = TypeVar("Labelled", Issue, Pull)

_ON_ISSUE = {TRIAGED, *(f"army/{state}" for state in get_args(State))}
_WATCHED = {TRIAGED, AUDITED, BLOCKED}
_UNDER_WAY = "Being reviewed"


def show(army: Army, view: View) -> None:
    """Bring what the forge shows of a task up to date, if it is not. The caller holds the task's lock."""
    task, project = view.task, army.project(view.ref.project)
    inputs = _inputs(army, view)
    # A write that the forge refused is tried again on each pass.
    if task.snapshot.shown_for == inputs and not any(isinstance(e, Warned) for e in task.record.events):
        return
    review = task.review
    wanted = {f"army/{view.step.state}"}
    wanted |= {TRIAGED} if task.is_pinned and not task.record.retriage else set()
    pull = task.pull if task.pull and task.pull.state == "open" and view.step.state != "cancelled" else None
    wanted |= {AUDITED} if pull and review and review.output.verdict == "LGTM" else set()

    # army may share the operator's account, so its own removal of a label is announced first. Any other is a person's.
    shown = replace(task.record.shown, labels=tuple(each for each in task.record.shown.labels if each in wanted))
    if shown != task.record.shown:
        army.ledger.append(shown, task.ref)
    issue, after = task.issue, replace(shown, issue_created=task.issue.created_at)
    with failures.caught(army, view, "extra"):
        issue = _relabelled(project.forge, issue, wanted & _ON_ISSUE, _ON_ISSUE)
    with failures.caught(army, view, "extra"):
        comment = project.forge.put_comment(issue, "status", forge_text.status_comment(view))
        issue = replace(issue, comments=tuple({each.id: each for each in (*issue.comments, comment)}.values()))
    if pull:
        with failures.caught(army, view, "extra"):
            pull = _relabelled(project.forge, pull, wanted & {AUDITED}, {AUDITED})
        after = _show_on_pull(army, view, pull, after, reviewed=AUDITED in wanted)
    elif task.parent and task.pull and task.pull.state == "merged":  # A subtask merges without stopping to be shown.
        after = _show_pull_text(army, view, task.pull, after)
    after = _move_card(army, view, after)
    # A label that the forge refused must not seem to have been removed by a person.
    after = replace(after, labels=tuple(sorted(wanted & _WATCHED & {*issue.labels, *(pull.labels if pull else ())})))
    seen = replace(task.snapshot, issue=issue, pull=pull or task.snapshot.pull, shown_for=inputs)
    snapshots.save(army.home, task.ref, seen)
    if after != shown:
        army.ledger.append(after, task.ref)


def _inputs(army: Army, view: View) -> str:
    """A digest of all that `show` draws from. A new look at the forge starts without one."""
    task, step, seen = view.task, view.step, view.task.snapshot
    own = (len(task.record.events), step.state, step.who, step.why, step.subject, seen.head, seen.ci, task.children)
    return digest(own, army.project(view.ref.project).config_digest)


def _show_pull_text(army: Army, view: View, pull: Pull, shown: Shown) -> Shown:
    """Only when army's text changes, so that what a person adds to it is not undone on every pass."""
    title, body = forge_text.pull_title(view.task), forge_text.pull_body(view.task)
    if digest(title, body) != shown.pull_text and (title, body) != (pull.title, pull.body):
        with failures.caught(army, view, "extra"):
            army.project(view.ref.project).forge.edit_pull(pull.number, title, body)
    return replace(shown, pull_text=digest(title, body))


def _show_on_pull(army: Army, view: View, pull: Pull, shown: Shown, *, reviewed: bool) -> Shown:
    task, project = view.task, army.project(view.ref.project)
    # Half a proof is not worth a request.
    if not (forge_text.is_being_checked(view) or forge_text.is_subtask_on_course(view)):
        shown = _show_pull_text(army, view, pull, shown)
    state, description = _commit_status(task, reviewed)
    status = f"{task.head} {state}"
    # That the review is under way is not worth a request, unless it takes back a result.
    under_way = description == _UNDER_WAY and not shown.status.startswith(task.head or "")
    if task.head and status != shown.status and not under_way:
        with failures.caught(army, view, "extra"):
            project.forge.set_status(task.head, state, description)
        shown = replace(shown, status=status)
    if reviewed and project.config.reviewers and shown.reviewers_asked != task.head:
        with failures.caught(army, view, "extra"):
            project.forge.request_reviewers(pull.number, project.config.reviewers)
        shown = replace(shown, reviewers_asked=task.head)
    return shown


def _move_card(army: Army, view: View, shown: Shown) -> Shown:
    """Once for each state, whatever comes of it: a failure here stops no task, and spends no quota on each tick."""
    project = army.project(view.ref.project)
    if not (url := project.config.github_project) or shown.card == (card := f"{view.step.state} {url}"):
        return shown
    try:
        project.forge.move_card(view.ref.issue, view.step.state)
    except ArmyError as error:
        failed = Refused("github.project_refused.failed", url=url, why=error.message)
        failures.record(army, error if isinstance(error, Refused) else failed, "extra", view.ref.project, view=view)
    return replace(shown, card=card)


def _commit_status(task: Task, reviewed: bool) -> tuple[Literal["pending", "success", "failure"], str]:
    """GitHub has no neutral status, so a commit that no test has passed stays pending."""
    outcomes = {checked.check.outcome for kind in ("test", "ci") if (checked := task.check(kind))}
    if (tested := task.check("test")) and tested.check.outcome == "fail":
        return "failure", "The tests failed"
    approval = task.approval
    if not (reviewed or (approval and approval.override)):
        return ("failure", "The auditor asked for changes") if task.review else ("pending", _UNDER_WAY)
    verdict = "The auditor said LGTM" if reviewed else "A person overruled the auditor"
    if "pass" in outcomes and tested and tested.check.outcome != "unknown":
        return "success", f"{verdict}; {'the tests' if tested.check.outcome == 'pass' else 'CI'} passed"
    return "pending", f"{verdict}, but nothing was tested"


def _relabelled(forge: Forge, item: Labelled, wanted: set[str], managed: set[str]) -> Labelled:
    add: list[str] = sorted(wanted - {*item.labels})
    remove: list[str] = sorted((managed - wanted) & {*item.labels})
    if add or remove:
        forge.relabel(item.number, add=add, remove=remove)
    return replace(item, labels=(*(label for label in item.labels if label not in remove), *add))
