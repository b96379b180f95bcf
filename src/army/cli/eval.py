"""`army eval`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import get_args

import click

from army.catalogue import Phrase
from army.cli import eval_report
from army.cli.base import NUMBER, Command, json_option, print_json, project_argument
from army.cli.foreground import check_programs
from army.cli.screen import marked, page, put, warn
from army.core.errors import ArmyError, Interrupted
from army.core.jobs import Effort, Role
from army.evals import running, score, store, wording
from army.evals.store import Eval
from army.evals.values import Drop, PastTask, Result, Team
from army.jobs.stop import Stop
from army.pipeline.army import Army
from army.process.signals import first_signal
from army.reports.cost import dollars
from army.text.escape import one_line


def _by_role(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """`ROLE=VALUE`, or a value alone for the worker."""
    chosen = {role or "worker": value.strip() for role, _, value in (each.rpartition("=") for each in given)}
    for role, value in chosen.items():
        if role not in get_args(Role) or not value:
            raise click.BadParameter(f"write it as {param.metavar}, where ROLE is pm, worker or auditor.")
        if param.name == "effort":
            click.Choice(get_args(Effort)).convert(value, param, ctx)
    return chosen


@click.command("eval", cls=Command)
@project_argument
@click.option("--tasks", type=NUMBER, metavar="N", help=f"How many tasks to find.  [default: {running.DEFAULT_TASKS}]")
@click.option("--yes", is_flag=True, help="Do not ask before spending.")
@click.option("--model", multiple=True, callback=_by_role, metavar="ROLE=MODEL", help="Try another model for a role.")
@click.option("--effort", multiple=True, callback=_by_role, metavar="ROLE=LEVEL", help="Try another effort for a role.")
@click.option("--like", type=NUMBER, metavar="N", help="Take the tasks of eval N, and show the two side by side.")
@click.option("--list", "list_all", is_flag=True, help="Only list the evals so far.")
@click.option("--show", type=NUMBER, multiple=True, metavar="N", help="Only show eval N; twice, side by side.")
@click.option("--commit", metavar="SHA", help="With --show: one task's transcripts, its diff and the real one.")
@json_option
def eval(
    project: str,
    tasks: int | None,
    yes: bool,
    model: dict[str, str],
    effort: dict[str, str],
    like: int | None,
    list_all: bool,
    show: tuple[int, ...],
    commit: str | None,
    as_json: bool,
) -> None:
    """Score the whole team on changes from the project's own history. It spends real money, and asks first."""
    if commit is not None and (len(show) != 1 or as_json):
        raise click.UsageError("--commit goes with one --show, and without --json.")
    if like and tasks:
        raise click.UsageError("--like takes all the tasks of that eval, so leave out --tasks.")
    if (list_all or show) and (tasks or model or effort or like):
        raise click.UsageError("--list and --show run nothing, so they take no --tasks, --model, --effort or --like.")
    army = Army.open()
    project = army.config.project(project).name
    if list_all:
        shown = store.load_all(army.home, project)
    elif show:
        shown = [store.load(army.home, project, number) for number in show]
    else:
        with running.one_at_a_time(army, project):
            team = running.team_of(army, project, model, effort)
            shown = [_run(army, project, team, tasks, like, yes=yes, quiet=as_json and not sys.stderr.isatty())]
    if as_json:
        print_json([score.as_json(each) for each in shown] if list_all or show[1:] else score.as_json(shown[0]))
    elif list_all:
        put(*eval_report.listing(project, shown))
    elif commit is not None:
        page(eval_report.one_task(shown[0], shown[0].task(commit)))
    else:
        put(*eval_report.results([store.load(army.home, project, like), *shown] if like else shown))


def _run(army: Army, project: str, team: Team, tasks: int | None, like: int | None, *, yes: bool, quiet: bool) -> Eval:
    tell: Callable[..., None] = (lambda *_: None) if quiet else lambda *lines: put(*lines, err=True)

    def tried(commit: str, found: PastTask | Drop) -> None:
        if isinstance(found, PastTask):
            tell(*marked("good", f"{commit[:7]} {one_line(found.title, 80)}"))
        else:
            tell(*marked("info", f"{commit[:7]} dropped: {wording.dropped(found)}"))

    check_programs(army.settings.model_copy(update={"models": team.models, "cluster": False}))
    if evaluation := running.to_resume(army, project, team, tasks, like):
        plan, left = evaluation.plan, len(evaluation.unfinished)
        tell(f"Eval {evaluation.number} goes on, with {left} of {len(evaluation.tasks)} tasks left.")
    else:
        tell(*[] if like else ["Finding tasks. This runs the tests four times for each, and calls no model."])
        with _stoppable() as stop:
            plan = running.make_plan(army, project, team, tasks, like, stop, tried)
        tell(wording.search_summary(plan.search))
        if (left := len(plan.search.tasks)) < plan.wanted:
            advice = wording.advice(plan.search, army.home.task_log(project, 0))
            warn(ArmyError("eval.few_tasks", wanted=plan.wanted, next=advice), quiet)
    if not army.settings.sandbox:
        warn(ArmyError("eval.not_hidden"), quiet)
    most, each = dollars(left * army.limits.task_usd), dollars(army.limits.task_usd)
    tell(f"This can cost up to {most}: {left} × {each} (task_usd), within the day's caps.")
    if not (yes or (not quiet and _agrees())):
        raise ArmyError("eval.not_confirmed", most=most)
    evaluation = evaluation or store.create(army.home, project, plan)
    finished = len(evaluation.results)

    def ended(task: PastTask, result: Result) -> None:
        nonlocal finished
        finished += 1
        said = f"{task.commit[:7]} {wording.outcome(result)}, {dollars(result.cost_usd)}"
        tell(*marked(wording.tone(result), f"{said} ({finished} of {len(plan.search.tasks)})"))

    with _stoppable() as stop:
        return running.run_tasks(
            army, evaluation, stop, lambda task, stage: tell(f"  {task.commit[:7]} {stage}"), ended
        )


def _agrees() -> bool:
    try:
        return click.confirm("Start?", err=True)
    except click.Abort:  # Nobody is there to ask.
        return False


@contextmanager
def _stoppable() -> Iterator[Stop]:
    """A signal or the kill switch ends the jobs in order, so that their cost is recorded and their work is kept."""
    try:
        with first_signal() as signal:
            yield Stop(asked=lambda: Phrase("cli.signalled", signal=signal()) if signal() else None)
    except Interrupted as stopped:
        raise ArmyError("eval.eval_stopped", reason=stopped.args[0]) from None
