"""Tasks as rows: how each stands, who acts next, and the command for it."""

import time
from collections.abc import Sequence

from rich.cells import cell_len

from army.cli.screen import Style, coloured, hang, heading, marked, padded, suggest
from army.core.errors import ArmyError
from army.core.offers import needs_person, offers
from army.core.steps import State
from army.core.view import View
from army.pipeline import status
from army.pipeline.army import Army
from army.switch import pause_reason
from army.text.amounts import span
from army.text.escape import one_line
from army.timezone import local_date, local_time
from army.wording.commands import command_of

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


def command_for(view: View, *, pinned: bool = False) -> str | None:
    """The command that the task waits for, if there is one."""
    if leading := next((offer for offer in offers(view) if offer.leads), None):
        return command_of(view, leading, pinned=pinned)
    # It waits for a trusted person's label, and `army run` sets that.
    return f"army run {view.ref.args}" if view.task.is_distrusted else None


def rows(views: Sequence[View], *, aligned_with: Sequence[View] = ()) -> list[str]:
    names = max((cell_len(str(view.ref)) for view in (*views, *aligned_with)), default=0)
    states = max((len(view.step.state) for view in (*views, *aligned_with)), default=0)
    lines = []
    for view in views:
        name, state = padded(str(view.ref), names), view.step.state
        lead = f"  {coloured(name, 'strong')}  {coloured(state.ljust(states), STATE_STYLES[state])}  "
        lines += hang(lead, one_line(view.task.issue.title), most=1)
        if view.step.who:
            most = None if view.step.who == "person" else 3  # A reason ends with its cure.
            lines += hang(" " * (names + 4), one_line(next_step(view), 1000), "faint", most=most)
            lines += suggest(filter(None, [needs_person(view) and command_for(view)]), indent=names + 4)
    return lines


def grouped(views: Sequence[View]) -> list[str]:
    groups: dict[str, list[View]] = {"Waiting for you": [], "With the team": [], "Ended": []}
    for view in views:
        groups["Waiting for you" if needs_person(view) else "With the team" if view.step.who else "Ended"].append(view)
    return [line for title, some in groups.items() if some for line in heading(title) + rows(some, aligned_with=views)]


def stoppages(army: Army) -> list[str]:
    """The pause and the holds: why nothing starts and until when, or why nobody is told."""
    lines = marked("warn", f"army is {reason}. `army resume` goes on.") if (reason := pause_reason()) else []
    for hold in status.holds_in_force(army):
        what = (
            f"{hold.project} is" if hold.project else f"Agents on {hold.runtime} are" if hold.runtime else "Agents are"
        )
        what = "A machine is" if hold.node else what
        until = f"{moment(hold.until)} ({span(hold.until - time.time())} from now)"
        lines += marked("warn", f"{what} on hold until {until}: {hold.bare_reason}")
    lost = cluster.lost if (cluster := army.cluster()) else ()
    lines += [line for node in lost for line in marked("warn", f"The machine {node.name} was lost.")]
    return lines + [line for fault in status.chat_faults(army) for line in marked("warn", fault)]


def moment(epoch: float) -> str:
    """With its day, unless that is today."""
    then = local_time(epoch)
    return f"{then:%H:%M}" if then.date() == local_date() else f"{then:%b %d %H:%M}"


def damage(army: Army) -> ArmyError | None:
    if not (numbers := army.ledger.damaged_lines()):
        return None
    listed = ", ".join(map(str, numbers[:10])) + (", …" if len(numbers) > 10 else "")
    return ArmyError("cli.ledger_damaged", file=army.home.ledger, count=len(numbers), numbers=listed)
