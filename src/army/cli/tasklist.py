"""Tasks as rows: how each stands, who acts next, and the command for it."""

import time
from collections.abc import Sequence

from rich.cells import cell_len

from army.cli.screen import Style, hang, heading, marked, padded, styled, suggest
from army.core.errors import ArmyError
from army.core.steps import State
from army.core.view import View
from army.home import local_time
from army.pipeline import status
from army.pipeline.army import Army
from army.switch import pause_reason
from army.text.amounts import count, span
from army.text.escape import one_line

STATE_STYLES: dict[State, Style] = {
    "draft": "faint",
    "triage": "info",
    "ready": "info",
    "in-progress": "info",
    "review": "info",
    "awaiting-approval": "warn",
    "held": "warn",
    "blocked": "bad",
    "done": "good",
    "cancelled": "faint",
}
_DEEDS = {
    "triage": "the PM triages it",
    "work": "the worker takes it",
    "check": "army runs the checks",
    "review": "the auditor reviews it",
    "merge": "army merges it",
}


def next_step(view: View) -> str:
    step = view.step
    is_due = step.do not in ("wait", "await_ci") and step.action in _DEEDS
    return f"{_DEEDS[step.action]} next: {step.why}" if is_due else step.why


def command_for(view: View) -> str | None:
    """What the person would type, if it is their turn."""
    task = f"{view.ref.project} {view.ref.issue}"
    if view.step.action == "retry" and view.task.issue.distrust and not view.task.held:
        return f"army run {task}"
    commands = {"approve": f"army approve {task}", "answer": f"army comment {task} TEXT", "retry": f"army retry {task}"}
    return commands.get(view.step.action)


def rows(views: Sequence[View], *, aligned_with: Sequence[View] = ()) -> list[str]:
    names = max((cell_len(str(view.ref)) for view in (*views, *aligned_with)), default=0)
    states = max((len(view.step.state) for view in (*views, *aligned_with)), default=0)
    lines = []
    for view in views:
        name, state = padded(str(view.ref), names), view.step.state
        lead = f"  {styled(name, 'strong')}  {styled(state.ljust(states), STATE_STYLES[state])}  "
        lines += hang(lead, one_line(view.task.issue.title), most=1)
        if view.step.who:
            lines += hang(" " * (names + 4), one_line(next_step(view), 1000), "faint", most=3)
            lines += suggest(filter(None, [command_for(view)]), indent=names + 4)
    return lines


def grouped(views: Sequence[View]) -> list[str]:
    groups: dict[str, list[View]] = {"Waiting for you": [], "With the team": [], "Ended": []}
    for view in views:
        who = view.step.who
        groups["Waiting for you" if who == "person" else "With the team" if who else "Ended"].append(view)
    return [line for title, some in groups.items() if some for line in heading(title) + rows(some, aligned_with=views)]


def stoppages(army: Army) -> list[str]:
    """The pause and the holds: why nothing starts and until when, or why nobody is told."""
    lines = marked("warn", f"army is {reason}. `army resume` goes on.") if (reason := pause_reason()) else []
    for hold in status.holds_in_force(army):
        what = f"{hold.project} is" if hold.project else "Agents are"
        until = f"{moment(hold.until)} ({span(hold.until - time.time())} from now)"
        lines += marked("warn", f"{what} on hold until {until}: {hold.reason}")
    return lines + [line for fault in status.chat_faults(army) for line in marked("warn", fault)]


def moment(epoch: float) -> str:
    """With its day, unless that is today."""
    then = local_time(epoch)
    return f"{then:%H:%M}" if then.date() == local_time(time.time()).date() else f"{then:%b %d %H:%M}"


def damage(army: Army) -> ArmyError | None:
    if not (numbers := army.ledger.damaged_lines()):
        return None
    listed = ", ".join(map(str, numbers[:10])) + (", …" if len(numbers) > 10 else "")
    message = f"{army.home.ledger} has {count(len(numbers), 'damaged line')}, which army skips: {listed}."
    return ArmyError("ledger_damaged", message, "A step that was recorded there is taken again.")
