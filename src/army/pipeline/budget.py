"""The launch gate. Every agent run that army pays for passes it, and is in the ledger before it starts."""

import shutil
import time
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from math import inf
from secrets import token_hex

from army.agents.connect import runtime_name
from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.events import Held, RunEnd, Started, Stopped
from army.core.faults import LOW_DISK_BYTES
from army.core.jobs import AgentResult, HoldCause
from army.pipeline import holds
from army.pipeline.army import Army
from army.switch import pause_reason
from army.timezone import day_begins, local_date

SMALLEST_BUDGET_USD = 0.001


class GateClosed(ArmyError):
    """The run may not start now. Its code is `paused`, `held`, or `no_room`, which ends when another run does."""


@dataclass(frozen=True)
class Day:
    runs: int
    spent_usd: float
    ends_at: float


def new_run_id(purpose: str) -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{purpose}-{token_hex(3)}"


def today(army: Army) -> Day:
    day = local_date()
    midnight = day_begins(day)
    # After the clock is set back, lines are stamped in the future. They count on the day of the line after them.
    yesterday = army.ledger.last_before(midnight)
    events = [each for each in army.ledger.events(Started, RunEnd, since=midnight) if each.seq > yesterday]
    ends = [event for event in events if isinstance(event, RunEnd)]
    # A run that the environment turned away before the model said a word must not use up the day.
    turned_away = {
        end.run for end in ends if isinstance(end, Stopped) and end.outcome == "held" and not end.usage.tokens
    }
    runs = sum(isinstance(event, Started) and not event.handle and event.run not in turned_away for event in events)
    return Day(runs, sum(end.usage.cost_usd or 0 for end in ends), day_begins(day + timedelta(1)))


def has_slot(army: Army) -> bool:
    if (most := army.settings.most_agents) == inf:
        return True
    runs = (run for run in army.ledger.unfinished_runs() if run.takes_slot)
    return sum(army.job_lock(run.ref or run.run).is_held() for run in runs) < most


def admit(army: Army, run: Started, *, most_usd: float = float("inf")) -> Started:
    """Record the run with its budget, or raise `GateClosed`. The caller holds the run's job lock."""
    with army.ledger.locked():
        if reason := pause_reason():
            raise GateClosed("pipeline.paused.run", paused=reason)
        day = today(army)
        review_limits(army, day)
        if hold := holds.on_run(army, run.project, runtime_name(run.model or ""), run.node):
            raise GateClosed("pipeline.held", reason=hold.reason)
        reserved = sum(other.budget_usd for other in army.ledger.unfinished_runs())
        left_today = army.limits.day_usd - day.spent_usd - reserved
        gives_way = run.purpose == "eval" and army.turn_lock.is_held()
        if left_today < SMALLEST_BUDGET_USD or gives_way or (run.takes_slot and not has_slot(army)):
            raise GateClosed("pipeline.no_room")
        run = replace(run, budget_usd=max(min(army.limits.run_usd, most_usd, left_today), SMALLEST_BUDGET_USD))
        army.ledger.append(run)
        return run


def review_limits(army: Army, day: Day | None = None) -> None:
    """Lift the holds that can be measured once their cause has gone; given the `day`, place them too."""
    standing = {}
    for hold in holds.standing(army, None):
        if not hold.node:
            standing[hold.cause] = hold
        if hold.cause == "quota" and not hold.is_in_force(time.time()):
            holds.lift(army, hold)
    if not day and not standing.keys() & {"day_cap", "disk"}:
        return
    measured = day or today(army)
    found: dict[HoldCause, tuple[str | None, float | None]] = {
        "day_cap": (_spent_cap(army, measured), measured.ends_at),
        "disk": (low_disk(army), None),
    }
    for cause, (reason, until) in found.items():
        if reason:
            holds.place(army, cause, reason, until=until)
        elif cause in standing:
            holds.lift(army, standing[cause])


def is_outgrown(army: Army, hold: Held) -> bool:
    """Whether a person has raised the day's cap that placed this hold. The next tick will lift it."""
    return hold.cause == "day_cap" and not _is_still_spent(army, hold.seq)


@lru_cache(maxsize=1)  # It is asked for every task.
def _is_still_spent(army: Army, _hold: int) -> bool:
    return bool(_spent_cap(army, today(army)))


def was_cut_short(run: Started, result: AgentResult, full_usd: float) -> bool:
    """Whether it failed for want of money that the gate had kept back. That is no failure of its own."""
    return result.ending == "failed" and run.budget_usd <= min(result.usage.cost_usd or 0, full_usd - 0.01)


def update_holds(army: Army, run: Started, result: AgentResult) -> None:
    """Place or lift the holds that a finished run is evidence for. Only a full disk stops other runtimes too."""
    runtime = runtime_name(run.model or "")
    if result.ending == "held":
        cause = result.cause or "api"
        only = None if cause == "disk" else runtime
        holds.place(army, cause, result.reason, until=result.resets_at, runtime=only, node=run.node)
        return
    if result.usage.tokens:
        holds.lift_expired(
            army, run.project, "usage_limit", "login", "api", "forge", "machine", runtime=runtime, node=run.node
        )
        holds.node_passed(army, run.project, run.node)
    if (quota := result.quota) and quota.percent >= army.limits.quota_percent and quota.resets_at > time.time():
        reason = Phrase("pipeline.quota", percent=quota.percent)
        holds.place(army, "quota", reason, until=quota.resets_at, runtime=runtime, node=run.node)


def _spent_cap(army: Army, day: Day) -> str | None:
    if day.runs >= army.limits.day_runs:
        return Phrase("pipeline.day_runs", count=day.runs)
    if army.limits.day_usd - day.spent_usd < SMALLEST_BUDGET_USD:
        return Phrase("pipeline.day_usd", spent=day.spent_usd)
    return None


def low_disk(army: Army) -> str | None:
    """Why there is too little room to start a run, if that is so."""
    places = [army.home.root, *(project.worktree_base for project in army.config.projects.values())]
    free = min(
        shutil.disk_usage(place).free for place in [army.home.ledger.parent, *places] if place and place.exists()
    )
    return Phrase("pipeline.low_disk", megabytes=free // 2**20) if free < LOW_DISK_BYTES else None
