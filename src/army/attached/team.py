"""The attached agents: who they are, what they hold, and what a person can do about them."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.events import Started, Stopped
from army.core.forge_types import Ref
from army.core.jobs import Role
from army.core.record import cycles
from army.core.task import Task
from army.core.team import HUMAN, ROLES, Frozen, Joined, Left
from army.home import operator
from army.pipeline import runs, status
from army.pipeline.army import Army
from army.pipeline.status import lease_until, observe
from army.process.locks import Lock
from army.switch import pause_reason

NAME = r"[a-z](?:[a-z0-9_-]{0,30}[a-z0-9])?"
"""Of a handle or a channel."""
RENEW_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Member:
    handle: str
    role: Role
    present: bool = True
    frozen: bool = False
    claim: Started | None = None
    lease_until: float = 0

    @property
    def expired(self) -> bool:
        return self.claim is not None and time.time() > self.lease_until

    @property
    def state(self) -> str:
        if self.frozen or self.expired:
            return "frozen" if self.frozen else "expired"
        return "working" if self.claim else "idle" if self.present else "left"

    def as_json(self) -> dict[str, Any]:
        run = self.claim
        claim = {"task": str(run.ref), "run_id": run.run, "lease_until": int(self.lease_until)} if run else None
        return {"handle": self.handle, "role": self.role, "state": self.state, "claim": claim}


def members(army: Army) -> list[Member]:
    """Everyone who has ever joined, in that order."""
    found: dict[str, Member] = {}
    for event in army.ledger.events(Joined, Left, Frozen):
        if isinstance(event, Joined):
            first = found.get(event.handle) or Member(handle=event.handle, role=event.role)
            found[event.handle] = replace(first, present=True)
        elif isinstance(event, Left) and event.handle in found:
            found[event.handle] = replace(found[event.handle], present=False)
        elif isinstance(event, Frozen) and event.handle in found:
            found[event.handle] = replace(found[event.handle], frozen=event.frozen)
    for run in army.ledger.unfinished_runs():
        if run.handle and run.handle in found:
            found[run.handle] = replace(found[run.handle], claim=run, lease_until=lease_until(army, run))
    return list(found.values())


def spelled(handle: str) -> str:
    return handle.strip().removeprefix("@").lower()


def member(army: Army, handle: str) -> Member:
    everyone = {each.handle: each for each in members(army)}
    if found := everyone.get(spelled(handle)):
        return found
    key = "attached.unknown_handle.other" if everyone else "attached.unknown_handle.first"
    raise ArmyError(key, handle=handle, team=", ".join(everyone))


def writer(army: Army, handle: str, role: Role | None = None) -> Member:
    """The member, if it may change something now; with `role`, something that only that role may."""
    agent = member(army, handle)
    refuse_if_paused()
    if agent.frozen:
        raise ArmyError("attached.frozen", handle=agent.handle)
    if not agent.present:
        raise ArmyError("attached.has_left", handle=agent.handle)
    if role and agent.role != role:
        raise ArmyError("attached.wrong_role.tool", role=role, handle=agent.handle, joined=agent.role)
    return agent


def refuse_if_paused() -> None:
    if reason := pause_reason():
        raise ArmyError("attached.paused", paused=reason)


def require_task(army: Army, ref: Ref) -> None:
    """An issue that army does not work on, or that is another project's in a shared repository, is no task."""
    recorded = ref.issue in army.ledger.issues(ref.project)
    if not recorded and ref not in status.tasks_of(army, ref.project, army.ledger.open_tasks()):
        raise ArmyError("attached.unknown_task", ref=ref)


def handle_lock(army: Army, handle: str) -> Lock:
    """Held while a handle takes or ends a claim, so that it never has two. Take it before a task's lock."""
    return army.lock(f"handles/{member(army, handle).handle}")


def join(army: Army, handle: str, role: str) -> Member:
    """The handle is the agent's id: joining again, from any process, finds its role, claim and inbox."""
    handle, wanted = spelled(handle), ROLES.get(role.strip().lower())
    if not wanted:
        raise ArmyError("attached.bad_role", role=role, roles=", ".join(ROLES))
    if not re.fullmatch(NAME, handle):
        raise ArmyError("attached.bad_handle.spelling", handle=handle)
    with army.ledger.locked():
        known = next((each for each in members(army) if each.handle == handle), None)
        if not known and handle in _taken_names(army):
            raise ArmyError("attached.bad_handle.taken", handle=handle)
        if known and known.role != wanted:
            raise ArmyError("attached.role_taken", handle=handle, role=known.role)
        if not (known and known.present):
            refuse_if_paused()
            army.ledger.append(Joined(handle=handle, role=wanted, by=handle))
    return member(army, handle)


def leave(army: Army, handle: str) -> Started | None:
    """Returns the claim that this gave up. One that has run out stays, for a person to decide."""
    with handle_lock(army, handle):
        agent = writer(army, handle)
        given_up = None if agent.expired else agent.claim
        if given_up:
            runs.release(army, given_up, Phrase("attached.ended.left", handle=agent.handle))
        army.ledger.append(Left(handle=agent.handle, by=agent.handle))
    return given_up


def renew(army: Army, handle: str) -> None:
    """A claim that has run out stays so, since a person has been asked. A frozen handle's is left to run out."""
    agent = member(army, handle)
    if agent.claim and not agent.expired and not agent.frozen:
        army.run_dir(agent.claim.run).mkdir(parents=True, exist_ok=True)
        (army.run_dir(agent.claim.run) / "lease").touch()


@contextmanager
def renewing(handles: Callable[[], Iterable[str]]) -> Iterator[None]:
    """Keep these handles' claims alive for as long as this process is."""
    done = threading.Event()

    def beat() -> None:
        while True:
            for handle in handles():
                with suppress(ArmyError, OSError):  # A lease outlasts many beats, and the next may do better.
                    renew(Army.open(), handle)
            if done.wait(RENEW_SECONDS):
                return

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def take(army: Army, task: Task, agent: Member) -> Started:
    """Claim the task's due step. The caller holds the handle's lock and the task's."""
    # A hold is about army's own launches: its quota, its login, its day's budget.
    return runs.claim(army, replace(task, holds=()), agent.role, handle=agent.handle)


def refuse_if_occupied(agent: Member) -> None:
    if agent.claim:
        raise ArmyError("attached.one_task", handle=agent.handle, ref=agent.claim.ref)


# A person's actions. After `release` and `reassign`, `people.run_quick_steps` shows the change on the forge.


def freeze(army: Army, handle: str, by: str, *, frozen: bool = True) -> None:
    with handle_lock(army, handle):
        if (agent := member(army, handle)).frozen != frozen:
            army.ledger.append(Frozen(handle=agent.handle, frozen=frozen, by=by))


def release(army: Army, ref: Ref, by: str) -> Started:
    """End the claim on a task. The work so far goes to whoever takes it next."""
    with army.task_lock(ref):
        run = _claim_on(army, ref)
        runs.release(army, run, Phrase("attached.ended.released", by=by))
    return run


def reassign(army: Army, ref: Ref, handle: str, by: str) -> Started:
    """Pass the claim on, with the work so far. Its lease starts now, and `dispatch_task` hands it over."""
    with handle_lock(army, handle), army.task_lock(ref):
        run = _claim_on(army, ref)
        agent = writer(army, handle)
        if agent.role != run.role:
            raise ArmyError("attached.wrong_role.claim", ref=ref, role=run.role, handle=agent.handle, joined=agent.role)
        if agent.claim != run:
            refuse_if_occupied(agent)
        task = observe(army, ref, keep=True)
        ended = Stopped(run=run.run, role=run.role, outcome="stopped")
        then = army.view(replace(task, record=cycles([*task.record.events, ended])[-1], holds=())).step
        if (then.do, then.who) != ("launch", run.role):
            raise ArmyError(
                "attached.not_due.reassign", ref=ref, role=run.role, why=then.why, project=ref.project, issue=ref.issue
            )
        runs.release(army, run, Phrase("attached.ended.reassigned", by=by, handle=agent.handle))
        return take(army, observe(army, ref, "recent"), agent)


def _claim_on(army: Army, ref: Ref) -> Started:
    if (run := army.ledger.record(ref).run) and run.handle:
        return run
    raise ArmyError("attached.not_claimed", ref=ref)


def _taken_names(army: Army) -> set[str]:
    """In a history, "mei drafted it" must never be an agent's doing."""
    names = {HUMAN, "assignee", "army", "operator", operator()}
    for project in army.config.projects.values():
        names.update(project.approvers, project.reviewers)
    return set(map(spelled, names))
