"""Running a dispatcher in this process, for as long as a command needs it."""

from collections.abc import Callable

import click

from army.catalogue import Phrase
from army.cli.progress import Progress
from army.cli.tasklist import command_for, next_step
from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.view import View
from army.pipeline import people
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher
from army.process.signals import on_stop


def run_until_signalled(dispatcher: Dispatcher, *, watch: bool = False) -> bool:
    """Whether a signal ended it. Its jobs then end in order: their cost is recorded and their work kept."""
    signals: list[str] = []

    def stop(name: str) -> None:
        signals.append(name)
        dispatcher.stopping = Phrase("cli.signalled", signal=name)

    with on_stop(stop):
        dispatcher.run(watch=watch)
    return bool(signals)


def drive(
    army: Army,
    ref: Ref,
    *,
    until: Callable[[View], bool] = lambda _: False,
    quiet: bool = False,
) -> View:
    """Take one task and its subtasks as far as they go without a person, or to where `until` holds."""

    class Watcher(Progress):
        def passed(self, view: View) -> None:
            super().passed(view)
            if view.ref == ref and until(view):  # Or it would wait for a job that another dispatcher has started.
                dispatcher.stopping = dispatcher.stopping or Phrase("cli.far_enough")

    def allow(view: View) -> bool:
        if (allowed := not until(view)) and view.step.do == "launch" and not view.task.reserved:
            check_programs(army.settings)
        return allowed

    progress = Watcher(army, ref, quiet=quiet)
    dispatcher = Dispatcher(army, progress, only=ref, allow=allow)
    with progress.shown():
        if run_until_signalled(dispatcher):
            raise click.Abort
        for error in dispatcher.agenda.failures.values():
            raise error
        return people.run_quick_steps(army, ref)


def stuck(view: View, key: str, **values: object) -> ArmyError:
    """The error of a command that did not get where it was going, with the step that is next instead."""
    step, task = view.step, view.ref.args
    if step.obstacle == "pause":
        command = "army resume"
    elif step.obstacle == "machine":
        command = "army cluster status"
    elif step.state in ("done", "cancelled"):
        command = f"army show {task}"
    elif step.who == "person":
        command = command_for(view) or "army status"
    else:
        command = "army status" if step.action == "wait" else f"army run {task}"
    why = next_step(view)
    why += "" if why.endswith((".", "?", "!", "。", "？")) else "."
    if step.obstacle == "hold":
        advice = Phrase("cli.run_when_mended", command=command_for(view) or command)
    elif step.action in ("wait", "answer", "none"):
        advice = Phrase("cli.run_next", command=command)
    else:
        advice = Phrase("cli.next_step", action=step.action, command=command)
    return ArmyError(key, ref=view.ref, why=why, next=advice, **values)


def check_programs(settings: Settings) -> None:
    """Someone is watching, so what is missing is an error now, rather than a hold that outlasts its repair."""
    from army.agents.connect import runtimes_in_use
    from army.process.sandbox import probe

    if settings.cluster:
        return  # They are needed on the machines.
    for runtime in runtimes_in_use(settings):
        runtime.check()
    if settings.sandbox:
        probe()
