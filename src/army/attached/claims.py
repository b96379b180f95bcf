"""An attached agent's run, from its claim to its end. The commit points are `runs`'s, as for army's own runs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from army.attached import follow, manifests, team
from army.attached.team import Member
from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.events import RunEnd, Started, Submitted
from army.core.forge_types import Ref
from army.core.jobs import Role
from army.core.outputs import Delivery, Triage, Verdict
from army.core.view import View
from army.pipeline import runs, status
from army.pipeline.army import Army
from army.pipeline.dispatch import advance
from army.pipeline.status import observe
from army.text.escape import one_line
from army.wording.history import narrate
from army.workspace.checkout import Checkout
from army.workspace.copied_files import copy_local_files


def as_attached(view: View) -> View:
    """The task as an attached agent finds it: a hold is about army's own launches."""
    return view.unobstructed if view.step.obstacle in ("hold", "machine") else view


def is_for(view: View, role: Role) -> bool:
    step = as_attached(view).step
    return (step.do, step.who) == ("launch", role)


def dispatch(army: Army, handle: str, ref: Ref | None = None) -> tuple[Started, Checkout]:
    """Claim this task's due step, or the most urgent one for the handle's role. A repeat gives the same run."""
    with team.handle_lock(army, handle):
        agent = team.writer(army, handle)
        if agent.claim and ref in (None, agent.claim.ref):
            _refuse_if_expired(agent)
            return agent.claim, _checkout(army, agent.claim)
        team.refuse_if_occupied(agent)
        run = _claim(army, agent, ref) if ref else _claim_any(army, agent)
        try:
            return run, _checkout(army, run)
        except (ArmyError, OSError) as error:
            runs.stop(
                army,
                run,
                "stopped",
                Phrase("attached.ended.no_checkout", error=error.args[0] if isinstance(error, ArmyError) else error),
            )
            raise


@contextmanager
def live(army: Army, handle: str, run_id: str, role: Role | None = None) -> Iterator[Started]:
    """The handle's run, if it may write. Meanwhile the handle can neither leave nor be frozen."""
    with team.handle_lock(army, handle):
        agent, run = team.writer(army, handle), find_run(army, run_id)
        if run.handle != agent.handle:
            raise ArmyError("attached.not_your_run", run=run.run, owner=run.handle, handle=agent.handle)
        refuse_if_ended(army, agent, run)
        _refuse_if_expired(agent)
        team.writer(army, handle, role)
        yield run


def refuse_if_ended(army: Army, agent: Member, run: Started) -> None:
    if agent.claim != run:
        ends = (each for each in army.ledger.history(task_of(run)) if isinstance(each, RunEnd))
        how = next((narrate(each) for each in ends if each.run == run.run), None)
        raise ArmyError("attached.run_finished", run=run.run, how=one_line(how or ""), ref=run.ref)


def find_run(army: Army, run_id: str) -> Started:
    if (run := army.ledger.run(run_id.strip())) and run.handle:
        return run
    raise ArmyError("attached.unknown_run", run=run_id)


def task_of(run: Started) -> Ref:
    assert run.ref
    return run.ref


def submit(army: Army, handle: str, run_id: str, sha: str, delivery: Delivery) -> tuple[Started, Submitted]:
    with live(army, handle, run_id, "worker") as run:
        _require_summary(delivery.summary)
        checkout = runs.open_checkout(army, run)
        if _full(sha) != (head := checkout.head()):
            raise ArmyError("attached.sha_mismatch.head", head=head, sha=sha, path=checkout.path)
        if not checkout.is_clean():
            raise ArmyError("attached.dirty_tree", path=checkout.path)
        manifests.verify(army, run)
        return run, runs.submit(army, run, checkout, delivery)


def review(army: Army, handle: str, run_id: str, sha: str, verdict: Verdict) -> Started:
    ref = task_of(find_run(army, run_id))
    runs.refuse_author(team.member(army, handle).handle, ref, army.ledger.record(ref))
    with live(army, handle, run_id, "auditor") as run:
        _require_summary(verdict.summary)
        if _full(sha) != run.sha:
            raise ArmyError("attached.sha_mismatch.review", given=run.sha, sha=sha)
        manifests.verify(army, run)
        runs.review(army, run, verdict)
        return run


def triage(army: Army, handle: str, run_id: str, output: Triage) -> Started:
    with live(army, handle, run_id, "pm") as run, army.task_lock(task_of(run)):
        _require_summary(output.summary)
        task = observe(army, task_of(run), keep=True)
        if task.digest != run.digest:
            raise ArmyError("attached.text_changed", ref=task.ref)
        runs.triage(army, run, task, output)
        return run


def stop(army: Army, handle: str, run_id: str, reason: str, *, ask_person: bool = False) -> Started:
    """Give the claim up, and keep the work. With `ask_person` the task waits for an answer to `reason`."""
    with live(army, handle, run_id, "worker" if ask_person else None) as run:
        _require_summary(reason)
        runs.release(army, run, reason, "asked" if ask_person else "stopped")
        return run


def _claim(army: Army, agent: Member, ref: Ref) -> Started:
    team.require_task(army, ref)
    # Steps that army's next tick would take anyway may be what makes this one due.
    if follow.is_checking(view := advance(army, ref)):
        follow.in_background(army, ref)
    if not is_for(view, agent.role):
        raise _not_due(view, agent)
    with army.task_lock(ref):
        view = army.view(observe(army, ref, "recent"))
        if not is_for(view, agent.role):
            raise _not_due(view, agent)
        return team.take(army, view.task, agent)


def _claim_any(army: Army, agent: Member) -> Started:
    found = status.survey(army)
    for view in found.views:
        if is_for(view, agent.role):
            try:
                return _claim(army, agent, view.ref)
            except ArmyError as error:
                if error.code not in ("claimed", "not_due"):
                    raise
    if found.problems:
        raise next(iter(found.problems.values()))
    raise ArmyError("attached.nothing_due", role=agent.role)


def _not_due(view: View, agent: Member) -> ArmyError:
    step, run = as_attached(view).step, view.task.record.run
    if run and step.state != "blocked":
        key = "attached.claimed.handle" if run.handle else "attached.claimed.own"
        return ArmyError(key, ref=view.ref, handle=run.handle, role=run.role)
    why = Phrase("attached.others_turn", role=step.who, why=step.why) if step.do == "launch" else step.why
    return ArmyError("attached.not_due.claim", ref=view.ref, role=agent.role, why=why)


def _checkout(army: Army, run: Started) -> Checkout:
    """The run's own, made now if it has none: a reassigned claim starts without one."""
    manifests.directory(army, run).mkdir(parents=True, exist_ok=True)
    with suppress(ArmyError):
        return runs.open_checkout(army, run)
    checkout = runs.check_out(army, observe(army, task_of(run), "recent"), run)
    with suppress(ArmyError):  # The checks will name a missing file to a person. It must not stop the work.
        copy_local_files(army.project(task_of(run).project).config, checkout.path)
    return checkout


def _refuse_if_expired(agent: Member) -> None:
    if agent.claim and agent.expired:
        ref = task_of(agent.claim)
        command = f"army team reassign {ref.args} {agent.handle}"
        raise ArmyError("attached.lease_expired", handle=agent.handle, ref=ref, command=command)


def _require_summary(text: str) -> None:
    if not text.strip():
        raise ArmyError("attached.no_text.summary")


def _full(sha: str) -> str:
    if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", sha := sha.strip().lower()):
        return sha
    raise ArmyError("attached.sha_not_full", sha=sha)
