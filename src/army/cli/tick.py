"""Running the loop from a terminal or a timer: a tick for `army dispatch`, and `army run`."""

import time

import click

from army.cli import tasklist
from army.cli.base import Command, json_option, print_json, say, task_arguments
from army.cli.foreground import drive, run_until_signalled, stuck
from army.cli.progress import Progress
from army.cli.screen import hang, put, warn
from army.core.errors import ArmyError
from army.core.view import View
from army.pipeline import people, status
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher
from army.process.locks import Lock
from army.switch import pause_reason


def tick(live: bool, watch: bool, as_json: bool) -> None:
    if not watch and (reason := pause_reason()):
        _stand_down(ArmyError("cli.paused.tick", paused=reason), as_json)
    elif live:
        _tick(Army.open(), watch, as_json)
    else:
        _rehearse(watch, as_json)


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
        raise ArmyError("cli.paused.run", paused=reason)
    people.make_eligible(army, ref)
    view = drive(army, ref, quiet=as_json)
    subtasks = [status.last_view(army, child.part.ref) for child in view.task.children if child.progress == "open"]
    error = next(filter(None, map(_obstacle, (view, *subtasks))), None)
    if as_json:
        print_json(view.as_json())
    elif view.step.approval:
        from army.cli import task_detail

        put("", *task_detail.for_approval(army, view), *task_detail.ways_on(view))
    elif subtasks or not error:
        put("", *tasklist.rows([view, *subtasks]))
    if error:
        raise error


def _obstacle(view: View) -> ArmyError | None:
    if view.step.obstacle in ("pause", "hold", "machine"):
        return stuck(view, "cli.paused.task" if view.step.obstacle == "pause" else "cli.held")
    if view.step.action in ("answer", "retry"):
        is_broken = view.step.action == "retry" and view.step.state != "held"
        return stuck(view, "cli.blocked" if is_broken else "cli.blocked.asks")
    return None


class _Resident(Progress):
    def polled(self, army: Army) -> None:
        _publish(army)


def _tick(army: Army, watch: bool, as_json: bool) -> None:
    lock = army.lock("dispatcher")
    if not lock.acquire(wait=False):
        _stand_down(ArmyError("cli.running"), as_json)
        return
    try:
        warn(tasklist.damage(army), as_json)
        progress = _Resident(army) if watch else Progress(army, quiet=as_json)
        dispatcher = Dispatcher(army, progress)
        if watch:
            say(f"Looking for work every {army.settings.poll_seconds:g} s, until Ctrl-C.")
            put(*tasklist.stoppages(army))
        with progress.shown():
            signalled = run_until_signalled(dispatcher, watch=watch)
            # Whoever wakes army while the lock is held leaves the work to this dispatcher.
            while not signalled and _takes_over_again(lock, dispatcher):
                dispatcher = Dispatcher(dispatcher.army, progress)
                signalled = run_until_signalled(dispatcher, watch=watch)
    finally:
        lock.release()
    if signalled:
        _stand_down(ArmyError("cli.interrupted.tick", why=dispatcher.stopping), as_json)
        return
    views = sorted((view for view in dispatcher.agenda.views.values() if view.step.who), key=status.urgency)
    if pause_reason():  # The dispatcher has not looked at a task since the pause stopped its job.
        views = [status.last_view(army, view.ref) for view in views]
    if as_json:
        print_json([view.as_json() for view in views])
        _name_failures(dispatcher.agenda.failures, as_json)
    else:
        put(*_listed(army, views, dispatcher.agenda.failures))
    _publish(dispatcher.army)
    if dispatcher.agenda.failures:
        raise SystemExit(1)


def _takes_over_again(lock: Lock, dispatcher: Dispatcher) -> bool:
    """Let go of the lock, and only then look for a last wake-up: any later one finds the lock free."""
    lock.release()
    return dispatcher.agenda.was_woken() and not pause_reason() and lock.acquire(wait=False)


def _stand_down(why: ArmyError, as_json: bool) -> None:
    if as_json:
        warn(why, as_json)
        print_json([view.as_json() for view in status.survey(Army.open(), ask_github=False).views])
    else:
        say(why.text)


def _publish(army: Army) -> None:
    from army.reports.public.publish import sync_if_due

    sync_if_due(army)


def _rehearse(watch: bool, as_json: bool) -> None:
    shown = None
    while True:
        army = Army.open()
        found = status.survey(army)
        if (lines := _listed(army, found.views, found.problems)) != shown:
            if as_json:
                print_json([view.as_json() for view in found.views])
            else:
                put(*hang("", "Dry run: nothing is started or written. --live takes these steps.", "faint"), *lines)
            warn(tasklist.damage(army), as_json)
            _name_failures(found.problems, as_json)
        if not watch:
            raise SystemExit(1 if found.problems else 0)
        shown = lines
        time.sleep(army.settings.poll_seconds)


def _listed(army: Army, views: list[View], failures: dict[str, ArmyError]) -> list[str]:
    return tasklist.stoppages(army) + (tasklist.grouped(views) or ["No task is open."] * (not failures))


def _name_failures(failures: dict[str, ArmyError], as_json: bool) -> None:
    for subject, error in failures.items():
        warn(error, as_json, lead=f"{subject}: ", tone="bad")
