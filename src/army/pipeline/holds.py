"""Failures that are the environment's. They hold launches, for longer each time, until the cause goes."""

import time

from army.core.events import Held, Lifted
from army.core.jobs import HoldCause
from army.pipeline.army import Army

FIRST_WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 3600


def everything(army: Army) -> list[Held]:
    """The holds that nothing has lifted. One whose time is up lets runs through, to find out."""
    holds: dict[tuple[HoldCause, str | None, str | None], Held] = {}
    for event in army.ledger.events(Held, Lifted, last=200):
        if isinstance(event, Held):
            holds[event.cause, event.project, event.subject] = event
        elif isinstance(event, Lifted):
            holds = {key: hold for key, hold in holds.items() if key[:2] != (event.cause, event.project)}
    return list(holds.values())


def standing(army: Army, project: str | None) -> list[Held]:
    return [hold for hold in everything(army) if hold.project in (None, project)]


def in_force(army: Army) -> list[Held]:
    return [hold for hold in everything(army) if time.time() < hold.until]


def place(
    army: Army,
    cause: HoldCause,
    reason: str,
    *,
    until: float | None = None,
    project: str | None = None,
    subject: str | None = None,
) -> None:
    with army.ledger.locked():
        now = time.time()
        same = [hold for hold in everything(army) if (hold.cause, hold.project) == (cause, project)]
        last = next((hold for hold in same if hold.subject == subject), None)
        if last and last.until > max(now, (until or 0) - 1):
            return  # Runs side by side hit the same wall.
        streak = last.streak + 1 if last else 1
        if until is None or until <= now:
            until = now + min(FIRST_WAIT_SECONDS * 2 ** min(streak - 1, 10), LONGEST_WAIT_SECONDS)
        began = same[0].began if same else now
        army.ledger.append(
            Held(project=project, cause=cause, reason=reason, until=until, began=began, streak=streak, subject=subject)
        )


def lift(army: Army, hold: Held, by: str | None = None) -> None:
    with army.ledger.locked():
        if hold in everything(army):
            army.ledger.append(Lifted(project=hold.project, cause=hold.cause, by=by))


def lift_expired(army: Army, project: str | None, *causes: HoldCause) -> None:
    """A run got past these. One that began before a hold was placed says nothing about it."""
    for hold in standing(army, project):
        if hold.cause in causes and (time.time() >= hold.until or hold.cause == "setup"):
            lift(army, hold)
