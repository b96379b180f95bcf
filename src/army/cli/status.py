"""`army status`, `show`, `diff` and `logs`. They change no task."""

import time
from dataclasses import asdict
from typing import get_args

import click

from army.cli import tasklist
from army.cli.base import Command, json_option, print_json, report, task_arguments
from army.cli.screen import hang, marked, page, put, warn
from army.core.errors import ArmyError, Unavailable
from army.core.steps import Job
from army.core.view import View
from army.pipeline.army import Army
from army.pipeline.status import best_view, ended, holds_in_force, is_dispatcher_alive, last_tick, survey
from army.text.amounts import span
from army.wording import proof

FOLLOW_SECONDS = 0.3


@click.command(cls=Command)
@click.option("--all", "with_ended", is_flag=True, help="Add the tasks that are done or cancelled.")
@json_option
def status(with_ended: bool, as_json: bool) -> None:
    """Every open task, who acts next, and why.

    A pause or a hold comes first. If GitHub is out of reach, its tasks are shown as army last saw them.
    """
    army, began = Army.open(), time.time()
    found = survey(army, keep=True)
    open_refs = {view.ref for view in found.views}
    views = found.views + [view for view in (ended(army) if with_ended else ()) if view.ref not in open_refs]
    errors = list(
        {each.message: each for each in found.problems.values() if not isinstance(each, Unavailable)}.values()
    )
    warnings: list[tuple[str, ArmyError]] = [
        (_outdated(project, [view for view in found.views if view.ref.project == project]), error)
        for project, error in found.problems.items()
        if isinstance(error, Unavailable)
    ]
    warnings += [("", damage)] if (damage := tasklist.damage(army)) else []
    if as_json:
        print_json([view.as_json() | (_age(view, began) if view.ref in open_refs else {}) for view in views])
        for lead, warning in () if errors else warnings:
            warn(warning, as_json, lead=lead)
    else:
        above = tasklist.stoppages(army)
        above += [line for lead, each in warnings for line in marked("warn", lead + each.text)]
        listed = tasklist.grouped(views) or ([] if found.problems else ["", _nothing_open(army)])
        put(*above, *listed[0 if above else 1 :], *_unattended(army, found.views))
    if errors:
        raise SystemExit(max([report(error, as_json) for error in (errors[:1] if as_json else errors)]))


@click.command(cls=Command)
@task_arguments
@json_option
def show(project: str, issue: int, as_json: bool) -> None:
    """One task: its text, criteria, plan, change, proof, review, thread and history."""
    from army.cli import task_detail

    army, began = Army.open(), time.time()
    view = best_view(army, army.ref(project, issue))
    if as_json:
        print_json(view.as_json() | _age(view, began) | _details(army, view))
        return
    if _age(view, began):
        put(*marked("warn", f"The forge is out of reach, so this is {_as_of(view.task.snapshot.taken_at)}."), "")
    put(*task_detail.in_full(army, view))


@click.command(cls=Command)
@task_arguments
@json_option
def diff(project: str, issue: int, as_json: bool) -> None:
    """A task's change against its target, also before it is pushed and after it is merged."""
    from army.cli.patch import coloured, patch_of

    army = Army.open()
    view = best_view(army, army.ref(project, issue))
    sha, patch = patch_of(army, view)
    if as_json:
        print_json({"project": view.ref.project, "issue": issue, "sha": sha, "diff": patch})
    else:
        page(coloured(patch))


@click.command(cls=Command)
@task_arguments
@click.option("-f", "--follow", is_flag=True, help="Go on printing until a person is next.")
@click.option("--prompts", is_flag=True, help="Show only what each agent was asked, in full.")
@json_option
def logs(project: str, issue: int, follow: bool, prompts: bool, as_json: bool) -> None:
    """What a task's agents and checks did, oldest first."""
    from army.cli.tasklogs import TaskLogs
    from army.ledger.tail import Tail

    army = Army.open()
    ref = army.ref(project, issue)
    if follow and as_json:
        raise click.UsageError("--follow prints text, so it does not go with --json.", click.get_current_context())
    tail, view = Tail(army.ledger), best_view(army, ref)
    files = TaskLogs(army.home.task_log(*ref), only_prompts=prompts)
    if as_json:
        print_json([{"path": str(path), "text": "\n".join(lines)} for path, lines in files.news()])
        return
    if not follow:
        page(list(files.rows()) or [f"{ref} has no logs: nothing has run, or they have aged out."])
        return
    put(*files.rows())
    while view.task.busy or view.step.who not in (None, "person"):
        time.sleep(FOLLOW_SECONDS)
        if tail.read() or army.job_lock(ref).is_held() != view.task.busy:
            view = best_view(army, ref)
        put(*files.rows())
    put("", *tasklist.rows([view]))


def _details(army: Army, view: View) -> dict[str, object]:
    from army.attached import manifests, messages

    task = view.task
    return {
        "body": task.issue.body,
        "cost_usd": round(task.record.cost_usd, 6),
        "criteria": [asdict(each) for each in proof.criteria(task)],
        "proof": [asdict(each) for each in proof.findings(task)],
        "tests": asdict(tested.check.tests) if (tested := task.check("test")) and tested.check.tests else None,
        "subtasks": [child.part.ref._asdict() | {"title": child.part.title} for child in task.children],
        "self_reported": [each.as_json() for each in manifests.evidence_of(army, view.ref)],
        "thread": [messages.as_json(each) for each in messages.thread(army, view.ref)],
        "history": [line for _, line in army.ledger.lines(ref=view.ref)],
    }


def _age(view: View, began: float) -> dict[str, float]:
    """Nothing if the forge was read just now."""
    return {"as_of": view.task.snapshot.taken_at} if view.task.snapshot.taken_at < began else {}


def _as_of(epoch: float) -> str:
    return f"as of {tasklist.moment(epoch)}, {span(time.time() - epoch)} ago" if epoch else "from the ledger alone"


def _outdated(project: str, views: list[View]) -> str:
    oldest = min((view.task.snapshot.taken_at for view in views), default=None)
    shown = "army knows of no open task there" if oldest is None else f"its tasks are {_as_of(oldest)}"
    return f"{project} is out of reach, so {shown}. "


def _nothing_open(army: Army) -> str:
    if not army.config.projects:
        return "There are no projects yet. `army init` in a repository registers it, and `army demo` shows the loop."
    return "No task is open. `army new PROJECT --title TEXT` opens one."


def _unattended(army: Army, views: list[View]) -> list[str]:
    """Work that is due looks as if it were about to start, even where no dispatcher will ever come."""
    if not any(view.step.do in get_args(Job) and not view.task.reserved for view in views) or holds_in_force(army):
        return []
    if is_dispatcher_alive(army):
        return []
    tick = last_tick(army)
    last = f"The last tick was {span(time.time() - tick)} ago" if tick else "No dispatcher has run yet"
    return ["", *hang("", f"{last}. `army dispatch --live` starts what is due.", "faint")]
