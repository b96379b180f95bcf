"""`army dispatch` and `army run`."""

import os
import time
from dataclasses import replace

import click

from army.cli import tasklist
from army.cli.base import Command, json_option, print_json, say, task_arguments
from army.cli.foreground import drive, stopped_by_signals, stuck, was_signalled
from army.cli.progress import Progress
from army.cli.screen import hang, marked, put
from army.core.errors import ArmyError
from army.core.view import View
from army.pipeline import control, survey
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher
from army.switch import pause_reason


@click.command(cls=Command)
@click.option("--live", is_flag=True, help="Take the steps. ARMY_DISPATCH_LIVE=1 does the same.")
@click.option("--watch", is_flag=True, help="Stay, and look again every poll_seconds.")
def dispatch(live: bool, watch: bool) -> None:
    """One tick: take every task as far as it goes without a person.

    Without --live it only prints each task's next step. Exit 1 if a project failed; 0 also when army is paused or
    another dispatcher is running.
    """
    if not watch and (reason := pause_reason()):
        say(f"army is {reason}, so nothing was done. `army resume` goes on.")
    elif live or os.environ.get("ARMY_DISPATCH_LIVE", "").strip().lower() in ("1", "true", "yes", "on"):
        _tick(Army.open(), watch)
    else:
        _rehearse(watch)


@click.command(cls=Command)
@task_arguments
@json_option
def run(project: str, issue: int, as_json: bool) -> None:
    """Make an issue eligible, and drive it here until a person is next.

    Exit 1 if it is blocked. Ctrl-C stops its agent and keeps the work so far.
    """
    army = Army.open()
    ref = army.ref(project, issue)
    if reason := pause_reason():
        raise ArmyError("paused", f"army is {reason}; nothing was started.", "Run `army resume`, then try again.")
    control.make_eligible(army, ref)
    view = drive(army, ref, quiet=as_json)
    subtasks = [survey.last_view(army, child.part.ref) for child in view.task.children if child.progress == "open"]
    error = next(filter(None, (_obstacle(army, each) for each in (view, *subtasks))), None)
    if as_json:
        print_json(view.as_json())
    elif view.step.approval:
        from army.cli import sheet

        put("", *sheet.for_approval(army, view), *sheet.ways_on(view))
    elif subtasks or not error:
        put("", *tasklist.rows([view, *subtasks]))
    if error:
        raise error


def _obstacle(army: Army, view: View) -> ArmyError | None:
    if view.step.action in ("answer", "retry"):
        return stuck(view, "blocked", f"{view.ref} is blocked")
    if army.view(replace(view.task, paused=None, holds=())).step != view.step:
        return stuck(view, "paused" if view.task.paused else "held", f"{view.ref} cannot go on")
    return None


class _Resident(Progress):
    def polled(self, army: Army) -> None:
        _publish(army)


def _tick(army: Army, watch: bool) -> None:
    lock = army.lock("dispatcher")
    if not lock.acquire(wait=False):
        say("Another dispatcher is already running, and does what is due.")
        return
    try:
        _warn_of_damage(army)
        progress = _Resident(army) if watch else Progress(army)
        dispatcher = Dispatcher(army, progress)
        if watch:
            say(f"Looking for work every {army.settings.poll_seconds:g} s, until Ctrl-C.")
            put(*tasklist.stoppages(army))
        with progress.shown(), stopped_by_signals(dispatcher):
            dispatcher.run(watch=watch)
    finally:
        lock.release()
    if was_signalled(dispatcher):
        say(f"Stopped: {dispatcher.stopping}. The work so far is kept.")
        return
    views = sorted((view for view in dispatcher.views.values() if view.step.who), key=survey.urgency)
    put(*tasklist.stoppages(army), *(tasklist.grouped(views) or ["No task is open."] * (not dispatcher.failures)))
    _publish(dispatcher.army)
    if dispatcher.failures:
        raise SystemExit(1)


def _publish(army: Army) -> None:
    from army.routines.publish import sync_if_due

    sync_if_due(army)


def _warn_of_damage(army: Army) -> None:
    if damage := tasklist.damage(army):
        put(*marked("warn", f"{damage.message} {damage.next}"), err=True)


def _rehearse(watch: bool) -> None:
    shown = None
    while True:
        army = Army.open()
        found = survey.survey(army)
        lines = tasklist.stoppages(army) + (
            tasklist.grouped(found.views) or ["No task is open."] * (not found.problems)
        )
        if lines != shown:
            put(*hang("", "Dry run: nothing is started or written. --live takes these steps.", "faint"), *lines)
            _warn_of_damage(army)
            for project, error in found.problems.items():
                put(*marked("bad", f"{project}: {error.message} {error.next}"), err=True)
        if not watch:
            raise SystemExit(1 if found.problems else 0)
        shown = lines
        time.sleep(army.settings.poll_seconds)
