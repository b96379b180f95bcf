"""What follows an attached agent's step, whether or not a dispatcher runs: the push, the checks, a subtask's landing.

It starts no agent. Spending money stays with the dispatcher, which a person has switched on.
"""

import os
import subprocess
import sys
from contextlib import suppress

from army import env
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.view import View
from army.pipeline import status
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher, Listener, advance


def carry_on(army: Army, ref: Ref) -> tuple[View, str | None]:
    """Take the quick steps now, and leave the long ones to a process of their own. Also says what went wrong.

    It never raises for the forge: the agent's step is recorded by now, and must not look refused.
    """
    try:
        view, problem = advance(army, ref), None
    except ArmyError as error:
        view, problem = status.last_view(army, ref), error.text
    with suppress(OSError):
        army.wake()
    moves_its_plan = view.task.parent and view.task.record.ended
    if problem or moves_its_plan or is_checking(view):
        in_background(army, view.task.parent.ref if view.task.parent else ref)
    return view, problem


def is_checking(view: View) -> bool:
    return view.step.do in ("check", "check_merge", "await_ci")


def in_background(army: Army, ref: Ref) -> None:
    """Tests outlast a tool call's timeout, and must outlast the agent's session too."""
    army.home.log.mkdir(parents=True, exist_ok=True)
    with (army.home.log / "follow.log").open("ab") as log:
        subprocess.run(
            ["setsid", "--fork", sys.executable, "-P", "-m", __name__, ref.project, str(ref.issue)],
            cwd=army.home.root,
            env=os.environ | env.locations(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def follow(army: Army, ref: Ref) -> None:
    """Drive a task, or a plan with its subtasks, until an agent or a person is next."""
    # CI can keep one busy for an hour. One more may wait, in case the first is just leaving, and no others pile up.
    if not (next_in_line := army.lock(f"follow/{ref}.next")).acquire(wait=False):
        return
    with army.lock(f"follow/{ref}"):
        next_in_line.release()
        Dispatcher(army, _Problems(), only=ref, allow=lambda view: view.step.do != "launch").run()
    army.wake()


class _Problems(Listener):
    def problem(self, subject: str, error: ArmyError) -> None:
        print(f"{subject}: {error.text}", file=sys.stderr)


if __name__ == "__main__":
    follow(Army.open(), Ref(sys.argv[1], int(sys.argv[2])))
