"""Failures that are the environment's. They hold launches, for longer each time, until the cause goes."""

import time
from dataclasses import replace

from army.catalogue import Phrase
from army.core.events import Held, Lifted
from army.core.forge_types import Ref
from army.core.jobs import HoldCause
from army.pipeline.army import Army

FIRST_WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 3600
POLL = "poll"
"""The subject of a hold that a failed poll placed."""


def subject_of(ref: Ref) -> str:
    """The subject of a hold that a failed pass over this task placed. It holds no other task."""
    return f"#{ref.issue}"


def subject_of_card(service: str, card: object) -> str:
    """The subject of a hold on one card. A hold on a whole chat has the service's name alone."""
    return f"{service} {card}"


def subject_of_bridge(service: str) -> str:
    """The subject of a hold on what comes from a chat."""
    return f"{service}/bridge"


def on_cards(army: Army, service: str) -> set[str]:
    """The subjects of the holds on single cards in this chat."""
    subjects = (hold.subject or "" for hold in army.ledger.holds() if hold.cause == "chat")
    return {each for each in subjects if each.startswith(subject_of_card(service, ""))}


def standing(army: Army, project: str | None) -> list[Held]:
    """The project's holds and those on all, whether or not their time is up."""
    return [hold for hold in army.ledger.holds() if hold.project in (None, project)]


def on_run(army: Army, project: str | None, runtime: str, node: str | None = None) -> Held | None:
    """The hold that stops any run of this project on this runtime and machine now. `decide` knows those on one task."""
    holds = (hold for hold in standing(army, project) if hold.covers(runtime, node) and not hold.subject)
    return next((hold for hold in holds if hold.is_in_force(time.time())), None)


def on_node(army: Army, project: str | None, node: str) -> list[Held]:
    """This machine's own holds that stop the project's checks too, whether or not their time is up."""
    return [hold for hold in standing(army, project) if hold.node and hold.covers(None, node)]


def place(
    army: Army,
    cause: HoldCause,
    reason: str,
    *,
    until: float | None = None,
    project: str | None = None,
    subject: str | None = None,
    runtime: str | None = None,
    node: str | None = None,
) -> None:
    reason = Phrase("cluster.on_machine", name=node, reason=reason) if node else reason
    with army.ledger.locked():
        now = time.time()
        new = Held(
            project=project, cause=cause, reason=reason, until=until or 0, subject=subject, runtime=runtime, node=node
        )
        same = [hold for hold in army.ledger.holds() if hold.outage == new.outage]
        last = next((hold for hold in same if hold.key == new.key), None)
        if last and last.is_in_force(now) and last.until > new.until - 1:
            return  # Runs side by side hit the same wall.
        streak = last.streak + 1 if last else 1
        if until is None or until <= now:
            until = now + min(FIRST_WAIT_SECONDS * 2 ** min(streak - 1, 10), LONGEST_WAIT_SECONDS)
        army.ledger.append(replace(new, until=until, began=same[0].began if same else now, streak=streak))


def lift(army: Army, hold: Held, by: str | None = None) -> None:
    with army.ledger.locked():
        if hold in army.ledger.holds():
            army.ledger.append(
                Lifted(
                    project=hold.project,
                    cause=hold.cause,
                    subject=hold.subject,
                    runtime=hold.runtime,
                    node=hold.node,
                    by=by,
                )
            )


def lift_expired(
    army: Army, project: str | None, *causes: HoldCause, runtime: str | None = None, node: str | None = None
) -> None:
    """Lift the holds that a run has just got past. One that is still in force was placed after that run began."""
    for hold in standing(army, project):
        is_due = hold.cause == "setup" or not (hold.subject or hold.is_in_force(time.time()))
        if hold.cause in causes and hold.covers(runtime, node) and is_due:
            lift(army, hold)


def node_passed(army: Army, project: str | None, node: str | None) -> None:
    """Lift a machine's expired holds, since a job has run to its end there. That says nothing of its tools."""
    for hold in on_node(army, project, node) if node else ():
        if hold.cause not in ("setup", "toolchain") and not hold.is_in_force(time.time()):
            lift(army, hold)
