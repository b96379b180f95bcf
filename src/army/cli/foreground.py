"""Running a dispatcher in this process, for as long as a command needs it."""

from collections.abc import Callable

import click

from army.cli.progress import Progress
from army.cli.tasklist import command_for, next_step
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.view import View
from army.pipeline import people
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher
from army.process.signals import on_stop


def run_until_signalled(dispatcher: Dispatcher, *, watch: bool = False) -> bool:
    """Whether a signal ended it. Its jobs then end in order: their cost is recorded and their work kept."""
    with on_stop(lambda name: setattr(dispatcher, "stopping", f"army got {name}")):
        dispatcher.run(watch=watch)
    return (dispatcher.stopping or "").startswith("army got ")


def drive(
    army: Army,
    ref: Ref,
    *,
    until: Callable[[View], bool] = lambda _: False,
    worker_model: str | None = None,
    quiet: bool = False,
) -> View:
    """Take one task and its subtasks as far as they go without a person, or to where `until` holds."""

    class Watcher(Progress):
        def passed(self, view: View) -> None:
            super().passed(view)
            if view.ref == ref and until(view):  # Or it would wait for a job that another dispatcher has started.
                dispatcher.stopping = dispatcher.stopping or "the command has done its part"

    def allow(view: View) -> bool:
        if allowed := not until(view):
            _check_programs(army, view)
        return allowed

    progress = Watcher(army, ref, quiet=quiet)
    dispatcher = Dispatcher(army, progress, only=ref, allow=allow, worker_model=worker_model)
    with progress.shown():
        if run_until_signalled(dispatcher):
            raise click.Abort
        for error in dispatcher.agenda.failures.values():
            raise error
        return people.run_quick_steps(army, ref)


def stuck(view: View, code: str, lead: str) -> ArmyError:
    """Why a command did not get where it was going, with the step that is next instead."""
    task = f"{view.ref.project} {view.ref.issue}"
    if view.task.paused and view.step.action == "wait":
        command = "army resume"
    elif view.step.state in ("done", "cancelled"):
        command = f"army show {task}"
    elif view.step.action == "wait":
        command = f"army retry {task}" if view.task.holds and view.step.who == "person" else "army status"
    else:
        command = command_for(view) or f"army run {task}"
    who = f" ({view.step.who})" if view.step.who else ""
    message = f"{lead}: {next_step(view)}"
    message += "" if message.endswith((".", "?", "!", "。", "？")) else "."
    return ArmyError(code, message, f"The next step is {view.step.action}{who}: `{command}`.")


def _check_programs(army: Army, view: View) -> None:
    """Someone is watching, so what is missing is an error now, rather than a hold that outlasts its repair."""
    from army.agents.connect import runtimes_in_use
    from army.process.sandbox import probe

    if view.step.do == "launch" and not view.task.reserved:
        for runtime in runtimes_in_use(army.settings):
            runtime.program()
        if army.settings.sandbox:
            probe()
