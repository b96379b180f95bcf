"""What a job is handed: all that it needs of the forge and the ledger, as values."""

from dataclasses import replace

from army.agents.prompts import system_prompt
from army.core.briefs import Brief
from army.core.events import Part, Reviewed, Started, Stopped
from army.core.forge_types import Ref
from army.core.task import Task
from army.jobs.base import AgentRun, Site, Source
from army.pipeline.army import Army, OpenProject
from army.workspace.copied_files import remember_secrets


def agent_run(army: Army, task: Task, run: Started) -> AgentRun:
    """`task` is as it was when the run was claimed."""
    project, seen, brief = army.project(task.ref.project), task.snapshot, for_run(task, run)
    guide = _guide(project, approved_head(task) or project.forge.branch_head(seen.base) or "")
    language = army.settings.language
    return AgentRun(
        site=site(army, task.ref, run.run, approved=approved_head(task)),
        role=run.role,
        model=run.model or "",
        budget_usd=run.budget_usd,
        system=system_prompt(army.home, run.role, language=language, project=project.config, project_guide=guide),
        brief=brief,
        source=source(task, run),
        target_head=run.base_sha or "",
        protected_branches=(seen.base, seen.target),
        attachments=project.forge.attachments([brief.body, *(comment.body for comment in brief.comments)]),
    )


def site(army: Army, ref: Ref, name: str, *, approved: str | None) -> Site:
    project = army.project(ref.project).config
    remember_secrets(project)  # What the job returns goes into the ledger from this process.
    return Site(ref=ref, name=name, project=project, limits=army.limits, approved=(approved,) if approved else ())


def approved_head(task: Task) -> str | None:
    """The target's head, unless that is a plan's branch, where work lands before a person has seen it."""
    seen = task.snapshot
    return seen.target_head if seen.target == seen.base else None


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
    )


def for_run(task: Task, run: Started) -> Brief:
    """The brief, without what only a checkout can tell."""
    record = task.record
    text = record.spec if record.spec and run.role != "pm" else task.approvable_text
    ends = [event for event in record.events if isinstance(event, Stopped) and event.role == run.role]
    question = ends[-1].reason if ends and ends[-1].outcome == "asked" else ""
    triage = record.triage.output.summary if record.triage else ""
    common = Brief(
        ref=task.ref,
        title=text.title,
        body=text.body,
        comments=task.comments,
        triage=triage + (f"\n\nThe worker then asked: {question}" if question else ""),
        criteria=text.criteria,
        feedback=task.feedback,
        last_failure=record.failures[-1].reason if record.failures and record.failures[-1].role == run.role else "",
        plan=_plan(task),
        target=task.snapshot.target,
    )
    if run.role == "worker":
        return common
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
        earlier_verdict=verdicts[-1] if verdicts else None,
    )


def _guide(project: OpenProject, base_head: str) -> str | None:
    """The base's copy, since a change must not be able to rewrite its own reviewer's instructions."""
    project.mirror.fetch(base_head)
    paths = dict.fromkeys(("CLAUDE.md", f"{project.config.workdir}/CLAUDE.md".removeprefix("./")))
    return "\n\n".join(filter(None, (project.mirror.read(base_head, path) for path in paths))) or None


def _plan(task: Task) -> str:
    if task.parent:
        whole = task.parent.whole or Part(ref=task.parent.ref, title=task.parent.title)
        lead = f"This is one subtask of the plan {whole.ref}, {whole.title!r}. Other subtasks do the rest."
        context = "\n".join([*(f"- {criterion}" for criterion in whole.criteria), "", whole.body]).strip()
        return f"{lead} For context, this is asked of the whole plan:\n\n{context}" if context else lead
    parts = [f"- {child.part.ref} ({child.progress}): {child.part.title}" for child in task.children]
    kept = " A new split only adds to them." if task.record.plan_approval else ""
    return "\n".join([f"This task is a plan, with these subtasks.{kept}", *parts]) if parts else ""
