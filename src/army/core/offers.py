"""What a person may do to a task now, and whether it waits for them. Doors draw this, and the pipeline enforces it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from army.catalogue import Phrase
from army.core.decide import decide, has_only_to_land
from army.core.events import ApprovalKind, Approved
from army.core.record import cycles
from army.core.steps import State, Step
from army.core.task import Task
from army.core.values import value
from army.core.view import View

Verb = Literal["approve", "reject", "overrule", "retry", "comment", "edit", "hold", "cancel"]
Need = ApprovalKind | Literal["answer", "blocked", "held", "waits"]
"""`waits`: for something that a person does elsewhere, such as a reviewer's second look."""

_AFTER_APPROVAL: dict[ApprovalKind, State] = {
    "start": "triage",
    "plan": "in-progress",
    "push": "review",
    "merge": "done",
}
_AFTER_REJECTION: dict[ApprovalKind, State] = {
    "start": "cancelled",
    "plan": "triage",
    "push": "in-progress",
    "merge": "in-progress",
}


@value(kw_only=True)
class Offer:
    verb: Verb
    effect: Phrase
    """What it will do."""
    kind: ApprovalKind | None = None
    subject: str | None = None
    """The commit or digest that the decision must name."""
    text: Literal["needed", "optional"] | None = None
    to: State | None = None
    """The state that it leads to, if that is known."""
    leads: bool = False
    """It is what the task waits for."""


def offers(view: View) -> list[Offer]:
    """The one that leads comes first. During a pause nothing can be decided, but a task can still be stopped."""
    if view.step.who is None or view.step.state in ("done", "cancelled"):
        return []
    found = [*(() if view.task.paused else _decisions(view)), *_at_any_time(view)]
    return sorted(found, key=lambda offer: not offer.leads)


def offer_of(view: View, verb: Verb) -> Offer | None:
    return next((offer for offer in offers(view) if offer.verb == verb), None)


def needs_person(view: View) -> Need | None:
    """What this task itself waits for. A pause, a hold and a held plan each stand for all the tasks that they stop."""
    step = view.step
    if step.who != "person" or step.obstacle in ("pause", "hold", "machine"):
        return None
    if step.state == "held":
        return None if view.task.held_by_plan_only else "held"
    if step.action == "wait":
        return "waits"
    return step.approval or ("answer" if step.action == "answer" else "blocked")


def after_overruling(view: View) -> Step:
    """What would be next if a person set aside the auditor's verdict, or a rejection, and approved the head."""
    return decide(_overruled(view.task), view.limits, view.now)


def _overruled(task: Task) -> Task:
    approved = Approved(kind="merge", sha=task.head or "", override="supposed")
    return replace(task, record=cycles([*task.record.events, approved])[-1])


def _decisions(view: View) -> Iterator[Offer]:
    task, step = view.task, view.step
    about = {"ref": view.ref, "sha": (view.sha or "")[:7], "target": task.snapshot.target}
    approved = task.approval is not None
    if kind := step.approval:
        effect = Phrase(f"offer.approve.{kind}", **about)
        yield Offer(verb="approve", effect=effect, kind=kind, subject=view.sha, to=_AFTER_APPROVAL[kind], leads=True)
    if retry := _retry(view):
        yield retry
    if not (kind or approved) and task.check("test") and has_only_to_land(_overruled(task), view.limits, view.now):
        effect = Phrase("offer.overrule", **about)
        yield Offer(verb="overrule", effect=effect, kind="merge", subject=task.head, text="needed")
    # An approval can be taken back for as long as the commit has not landed.
    if kind := kind or ("merge" if approved else None):
        effect = Phrase(f"offer.reject.{kind}", **about)
        yield Offer(verb="reject", effect=effect, kind=kind, subject=view.sha, text="needed", to=_AFTER_REJECTION[kind])


def _retry(view: View) -> Offer | None:
    task, step = view.task, view.step
    if task.held_by_plan_only or task.is_distrusted:
        return None  # Only the plan's retry helps, or a trusted person's label.
    if step.obstacle == "hold":
        return Offer(verb="retry", effect=Phrase("offer.retry.held_up"), text="optional", leads=True)
    if step.action not in ("retry", "answer"):
        return None
    effect = Phrase("offer.retry.held" if step.state == "held" else "offer.retry.blocked", ref=view.ref)
    to: State = "ready" if task.record.spec else "triage"
    return Offer(verb="retry", effect=effect, text="optional", to=to, leads=step.action == "retry")


def _at_any_time(view: View) -> Iterator[Offer]:
    task, asked = view.task, view.step.action == "answer"
    # Once a task by itself has started, nobody would approve its new text.
    if task.record.is_open and (task.parent or task.is_plan or not task.labelled):
        yield Offer(verb="edit", effect=Phrase("offer.edit"), text="needed")
    yield Offer(verb="comment", effect=Phrase("offer.answer" if asked else "offer.comment"), text="needed", leads=asked)
    if not task.held:
        yield Offer(verb="hold", effect=Phrase("offer.hold", ref=view.ref), to="held")
    effect = Phrase("offer.cancel.plan" if task.children else "offer.cancel.task", ref=view.ref)
    yield Offer(verb="cancel", effect=effect, to="cancelled")
