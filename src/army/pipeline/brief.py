"""What a job is handed: all that it needs of the forge and the ledger, as values."""

from dataclasses import replace

from army.agents.memory_prompt import general_guides
from army.agents.prompts import system_prompt
from army.core import memory
from army.core.briefs import Brief, Earlier
from army.core.errors import Refused
from army.core.events import Part, Reviewed, Started
from army.core.forge_types import Ref
from army.core.record import Record
from army.core.task import Task
from army.jobs.base import AgentRun, Site, Source
from army.pipeline import failures, lessons
from army.pipeline.army import Army
from army.workspace.copied_files import remember_secrets
from army.workspace.guides import find_guides


def agent_run(army: Army, task: Task, run: Started) -> AgentRun:
    """The job for a claimed run. `task` is as it was at the claim."""
    project, seen, brief = army.project(task.ref.project), task.snapshot, for_run(army, task, run)
    guide = general_guides(brief.guides)
    language = army.settings.language
    return AgentRun(
        site=site(army, task.ref, run.run, approved=approved_head(task)),
        role=run.role,
        model=run.model or "",
        effort=getattr(army.settings.effort, run.role),
        budget_usd=run.budget_usd,
        system=system_prompt(army.home, run.role, language=language, project=project.config, project_guide=guide),
        brief=brief,
        source=source(task, run),
        target_head=run.base_sha or "",
        protected_branches=(seen.base, seen.target),
        attachments=_images(army, task, brief),
    )


def _images(army: Army, task: Task, brief: Brief) -> dict[str, bytes]:
    """The screenshots in the issue and its comments. The task says which could not be read."""
    texts, on = [brief.body, *(comment.body for comment in brief.comments)], [task.ref.issue]
    found = army.project(task.ref.project).forge.attachments(texts, [*on, task.pull.number] if task.pull else on)
    if found.unread:
        error = Refused("github.image_unread", links=", ".join(found.unread))
        failures.record(army, error, "extra", task.ref.project, view=army.view(task))
    return found.images


def site(army: Army, ref: Ref, name: str, *, approved: str | None) -> Site:
    project = army.project(ref.project).config
    remember_secrets(project)  # What the job returns goes into the ledger from this process.
    return Site(ref=ref, name=name, project=project, limits=army.limits, approved=(approved,) if approved else ())


def approved_head(task: Task) -> str | None:
    """The target's head, unless that is a plan's branch, where work lands before a person has seen it."""
    seen = task.snapshot
    return None if seen.targets_plan else seen.target_head


def source(task: Task, run: Started) -> Source:
    target_head = run.base_sha or ""
    if run.role != "worker":
        return Source(tip=run.sha if run.role == "auditor" and run.sha else target_head)
    # A red check may lack only a repair that the target has had since.
    behind = not task.delivered or any(each.merge_target or each.source in ("test", "ci") for each in task.feedback)
    return Source(
        tip=run.sha or target_head,
        branch=task.snapshot.branch,
        merge=target_head if run.sha and behind else None,
        resume=task.record.saved,
        target=(task.snapshot.target, target_head),
    )


def for_run(army: Army, task: Task, run: Started) -> Brief:
    """The brief, without what only a checkout can tell."""
    project, brief = army.project(task.ref.project), _about_the_task(task, run)
    plan = army.ledger.record(task.parent.ref) if task.parent else Record()
    # The base's guides, since a change must not be able to rewrite its own reviewer's instructions.
    base_head = approved_head(task) or task.snapshot.base_head or plan.base_seen
    base_head = base_head or project.forge.branch_head(task.snapshot.base) or ""
    project.mirror.fetch(base_head)
    said = (*memory.instructions(plan.events), *memory.instructions(task.record.events))
    return replace(
        brief,
        guides=find_guides(project.mirror, base_head, project.config.workdir),
        lessons=tuple(each.text for each in lessons.lessons_of(army, task.ref.project)),
        instructions=tuple(each for each in said if each not in brief.feedback),
        history=() if run.role == "pm" else _not_told_otherwise(memory.history(task.record.events), brief),
        subjects=project.mirror.subjects(base_head) if run.role == "worker" and not project.config.is_folder else (),
    )


def _not_told_otherwise(history: tuple[Earlier, ...], brief: Brief) -> tuple[Earlier, ...]:
    told = {(each.sha, text) for each in brief.feedback for text in (each.text, each.headline)}
    return tuple(each for each in history if (each.sha, each.text) not in {*told, (brief.sha, brief.summary)})


def _about_the_task(task: Task, run: Started) -> Brief:
    record = task.record
    text = record.spec if record.spec and run.role != "pm" else task.approvable_text
    common = Brief(
        ref=task.ref,
        title=text.title,
        body=text.body,
        comments=task.comments,
        triage=record.triage.output.summary if record.triage else "",
        criteria=text.criteria,
        feedback=task.feedback,
        last_failure=record.failures[-1].reason if record.failures and record.failures[-1].role == run.role else "",
        plan=_plan(task),
        target=task.snapshot.target,
    )
    if run.role == "worker":
        last = None if task.is_plan else record.delivery
        return replace(common, commit_message=f"{last.title}\n\n{last.description}".strip() if last else "")
    if run.role == "pm":
        return replace(common, feedback=tuple(each for each in task.feedback if each.source == "person"))
    tested, ci = task.check("test"), task.check("ci")
    verdicts = [event.output for event in record.events if isinstance(event, Reviewed)]
    return replace(
        common,
        feedback=tuple(each for each in record.feedback_sent if each.source in ("person", "review")),
        sha=run.sha,
        summary=record.delivery.summary if record.delivery and record.delivery.sha == run.sha else "",
        check=tested.check if tested else None,
        ci=ci.check if ci else None,
        proof=tested.proof if tested else None,
        left_out=task.left_out,
        earlier_verdict=verdicts[-1] if verdicts else None,
    )


def _plan(task: Task) -> str:
    if task.parent:
        whole = task.parent.whole or Part(ref=task.parent.ref, title=task.parent.title)
        lead = f"This is one subtask of the plan {whole.ref}, {whole.title!r}. Other subtasks do the rest."
        context = "\n".join([*(f"- {criterion}" for criterion in whole.criteria), "", whole.body]).strip()
        return f"{lead} For context, this is asked of the whole plan:\n\n{context}" if context else lead
    parts = [f"- {child.part.ref} ({child.progress}): {child.part.title}" for child in task.children]
    kept = " A new split only adds to them." if task.record.plan_approval else ""
    return "\n".join([f"This task is a plan, with these subtasks.{kept}", *parts]) if parts else ""
