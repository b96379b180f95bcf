"""Opening and editing issues: ordinary ones, drafts, and the subtasks of a plan."""

from dataclasses import dataclass, replace
from functools import partial
from graphlib import TopologicalSorter
from secrets import token_hex

from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.events import Offered, Reserved, Scoped
from army.core.forge_types import ELIGIBLE, Ref
from army.core.offers import offer_of, offers
from army.core.sizes import check_size
from army.core.task import Task
from army.core.view import View
from army.pipeline import depends_on
from army.pipeline.army import Army
from army.pipeline.observe import observe
from army.text.escape import clip, one_line


@dataclass(frozen=True, kw_only=True)
class Proposal:
    title: str
    body: str = ""
    parent: Ref | None = None
    after: tuple[Ref, ...] = ()
    criteria: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    draft: bool = False
    """A subtask is always one."""

    def inert(self, army: Army, project: str) -> "Proposal":
        """With its text made safe for that project's forge. For what an agent wrote."""
        escape = army.project(project).forge.traits.escape
        return replace(self, title=escape(one_line(self.title, 200)), body=escape(clip(self.body, 60_000)))


def create(army: Army, project: str, proposal: Proposal, by: str, *, key: str | None = None) -> Ref:
    """Open an issue, a draft or a subtask. The same `key` gives the same one, however often it is asked for."""
    project = army.config.project(project).name
    _check(army, project, None, proposal)
    if not proposal.parent:
        return _create(army, project, proposal, by, key or token_hex(8))
    with army.task_lock(proposal.parent):
        plan = observe(army, proposal.parent)
        _check_parent(plan)
        if not plan.record.is_open:
            army.ledger.append(Scoped(title=plan.issue.title, draft=not plan.labelled, by=by), plan.ref)
        return _create(army, project, proposal, by, key or token_hex(8))


def edit(army: Army, ref: Ref, proposal: Proposal, by: str) -> None:
    """Replace a task's text, dependencies and criteria. Whatever was approved must then be approved again."""
    with army.task_lock(ref):
        task = observe(army, ref)
        scope = task.record.scope or Scoped()
        if not offer_of(view := army.view(task), "edit"):
            key = "pipeline.not_a_draft" if offers(view) else "pipeline.not_open"
            raise ArmyError(key, ref=ref, why=view.step.why)
        _check(army, ref.project, ref, replace(proposal, parent=scope.parent))
        if (proposal.title, proposal.body) != (task.issue.title, task.issue.body):
            army.project(ref.project).forge.edit_issue(ref.issue, proposal.title, proposal.body)
        army.ledger.append(
            replace(scope, title=proposal.title, after=proposal.after, criteria=proposal.criteria, by=by), ref
        )
        observe(army, ref, keep=True)
    army.wake()


def offer(army: Army, ref: Ref, by: str) -> None:
    """Say that a draft is ready for a person's approval."""
    with army.task_lock(ref):
        view = army.view(observe(army, ref, keep=True))
        if view.step.approval not in ("start", "plan"):
            raise ArmyError("pipeline.not_due.offer", ref=ref, why=view.step.why)
        if not view.task.record.offered:
            army.ledger.append(Offered(by=by), ref)


def reserve(army: Army, ref: Ref, by: str, *, attached: bool = True) -> None:
    """Leave a task, or a plan's subtasks, to attached agents; or give it back to army's own."""
    with army.task_lock(ref):
        task = observe(army, ref)
        if (step := army.view(task).step).who is None:
            raise ArmyError("pipeline.not_open", ref=ref, why=step.why)
        if army.ledger.record(ref).ended:
            army.ledger.append(Scoped(title=task.issue.title, by=by), ref)  # Or it would belong to the ended cycle.
        army.ledger.append(Reserved(attached=attached, by=by), ref)


def split(army: Army, view: View) -> None:
    """Draft the subtasks that the PM proposed."""
    triage = view.task.record.triage
    assert triage
    subtasks = dict(enumerate(triage.output.subtasks, 1))
    refs: dict[int, Ref] = {}
    order = TopologicalSorter({number: subtask.after for number, subtask in subtasks.items()})
    # In the PM's order where that is possible, so that the issue numbers read as the plan does.
    in_order = all(earlier < number for number, subtask in subtasks.items() for earlier in subtask.after)
    for number in subtasks if in_order else order.static_order():
        subtask = subtasks[number]
        after = tuple(refs[earlier] for earlier in subtask.after)
        body = depends_on.defused(subtask.body)  # The PM's "#1" is a subtask, not an issue.
        proposal = Proposal(title=subtask.title, body=body, parent=view.ref, after=after, criteria=subtask.criteria)
        project = view.ref.project
        refs[number] = _create(army, project, proposal.inert(army, project), "pm", f"{triage.run}-{number}")
    army.ledger.append(Offered(by="pm"), view.ref)


def _create(army: Army, project: str, proposal: Proposal, by: str, key: str) -> Ref:
    forge, parent = army.project(project).forge, proposal.parent
    draft = proposal.draft or parent is not None
    scoped = draft or proposal.after or proposal.criteria
    # The label comes only after the ledger knows the rest: a crash in between must not let a draft run.
    labels = [*proposal.labels, *([] if scoped else [ELIGIBLE])]
    labels += ["army/draft"] if parent else []
    labels += [f"project:{project}"] if len(army.projects_in_same_repo(project)) > 1 else []
    ref = Ref(project, forge.create_issue(key, proposal.title.strip(), proposal.body, labels))
    if parent and parent.project in army.projects_in_same_repo(project):
        forge.link_subtask(parent.issue, ref.issue)
    if scoped and not army.ledger.history(ref):
        scope = Scoped(
            title=proposal.title, parent=parent, after=proposal.after, criteria=proposal.criteria, draft=draft
        )
        army.ledger.append(replace(scope, by=by), ref)
    if scoped and not draft:
        forge.relabel(ref.issue, add=[ELIGIBLE])
    return ref


def _check(army: Army, project: str, ref: Ref | None, proposal: Proposal) -> None:
    if not proposal.title.strip():
        raise ArmyError("pipeline.no_title")
    check_size("title", len(proposal.title))
    check_size("text", len(proposal.body) + sum(map(len, proposal.criteria)))
    for dependency in proposal.after:
        if not army.project(dependency.project).forge.issue(dependency.issue):
            raise ArmyError("pipeline.unknown_issue.after", ref=dependency)
    own = (ref, proposal.parent)
    needs = depends_on.named(army, project, proposal.after, proposal.body, own=own)
    if any(own) and (chain := depends_on.find_cycle(army, needs, own, partial(_open_body, army))):
        start = str(ref) if ref else Phrase("pipeline.new_task")
        names = " → ".join([*map(str, chain), *([] if chain[-1] == ref else [start])])
        raise ArmyError("pipeline.dependency_cycle", start=start, chain=names)


def _open_body(army: Army, ref: Ref) -> str | None:
    if ref.project not in army.config.projects or army.ledger.record(ref).ended:
        return None
    issue = army.project(ref.project).forge.issue(ref.issue)
    return issue.body if issue and issue.progress == "open" else None


def _check_parent(plan: Task) -> None:
    if plan.parent:
        raise ArmyError("pipeline.bad_parent.subtask", ref=plan.ref)
    if plan.record.ended or plan.record.cancelling or plan.issue.progress != "open":
        raise ArmyError("pipeline.bad_parent.ended", ref=plan.ref)
    if plan.record.run or (not plan.is_plan and (plan.delivered or plan.record.unpushed)):
        raise ArmyError("pipeline.bad_parent.begun", ref=plan.ref)
    check_size("subtasks", len(plan.children) + 1)
