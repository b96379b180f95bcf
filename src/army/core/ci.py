"""What the jobs of a forge's CI amount to, and for how long they are worth waiting for."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from army.core.clock import is_within
from army.core.forge_types import Aside, AsideReason, Ci, CiJob, Outcome
from army.core.limits import Limits
from army.core.task import Task
from army.core.values import value

CI_START_SECONDS = 120
"""Just after a push or a re-run, CI that has not started looks like no CI, or like the old result."""
CI_PATIENCE = 3
"""CI may take this many times `check_minutes`: it queues, and often does more than the test command."""

_AGREEMENT = re.compile(r"\b(?:easy)?cla\b|\bdco\b|claassistant|contributor license", re.IGNORECASE)
_DEPLOYMENT = re.compile(r"deploy|preview|vercel|netlify|\bpages\b", re.IGNORECASE)

JobState = Literal["passed", "skipped", "failed", "cancelled", "running", "needs_approval", "stale"]


@value(kw_only=True)
class Result:
    """One run of one job."""

    job: CiJob
    state: JobState
    workflow: str = ""
    """Runs of one name in one workflow replace each other."""
    order: int = 0
    """A later run's is higher."""
    started_at: float = 0
    may_fail: bool = False
    """Its workflow succeeded all the same, as with `continue-on-error`."""
    link: str | None = None


def sum_up(
    results: Iterable[Result],
    *,
    unread: Sequence[str] = (),
    ignore: Collection[str] = (),
    required: Collection[str] = (),
) -> Ci:
    """`unread` says what could not be read. `required` are the checks that the base's rules name, if they name any."""
    current = _newest(results)
    reasons = {each: _why_aside(each, ignore, required) for each in current}
    counted = [each for each in current if not reasons[each]]
    links = (each.link for each in current if each.state == "passed" and _DEPLOYMENT.search(each.job.name))
    failed = tuple(each.job for each in counted if each.state in ("failed", "cancelled"))
    running = [each.started_at for each in counted if each.state == "running"]
    doubts = [
        *unread,
        *(f"{each.job.name} waits for a maintainer's approval" for each in counted if each.state == "needs_approval"),
        *(f"{each.job.name} ended without a result" for each in counted if each.state == "stale"),
    ]
    passed = any(each.state == "passed" for each in counted)
    return Ci(
        outcome="pending" if running else "fail" if failed else "unknown" if doubts else "pass" if passed else "none",
        failed=failed,
        required=tuple(required),
        started_at=max(running, default=0),
        detail="; ".join(doubts),
        preview_url=next((link for link in links if link and link.startswith(("https://", "http://"))), None),
        aside=tuple(Aside(each.job.name, reason) for each, reason in reasons.items() if reason and not _is_green(each)),
        green=tuple(sorted({each.job.name for each in current} - {e.job.name for e in current if not _is_green(e)})),
    )


def ci_outcome(task: Task, limits: Limits, now: float) -> Outcome | None:
    """What CI says about the tested head, or None while that is worth waiting for."""
    ci, tested, rerun = task.snapshot.ci, task.check("test"), task.record.reruns.get(task.head or "")
    if not tested or task.snapshot.ci_sha != task.head:
        return None
    since = max(tested.at, rerun.at if rerun else 0)
    starting = is_within(now, since, since + min(CI_START_SECONDS, limits.check_minutes * 60))
    if starting and rerun and ci.failed and {job.id for job in ci.failed} <= set(rerun.jobs):
        return None
    if ci.outcome == "pending":
        # CI's own start is on the forge's clock, which may be ahead of ours.
        until = max(ci.started_at, tested.at) + CI_PATIENCE * limits.check_minutes * 60
        return None if is_within(now, tested.at, until) else "fail" if ci.failed else "unknown"
    if ci.outcome == "none" and tested.expects_ci and not ci.aside and not ci.green:
        return None if starting else "unknown"
    return ci.outcome


def _newest(results: Iterable[Result]) -> list[Result]:
    """The run that counts for each job. One that was cancelled or skipped takes no real result away."""
    runs: dict[tuple[str, str], list[Result]] = {}
    for each in results:
        runs.setdefault((each.workflow, each.job.name), []).append(each)
    rank = {"skipped": 0, "cancelled": 1}
    return [max(same, key=lambda each: (rank.get(each.state, 2), each.order)) for same in runs.values()]


def _why_aside(result: Result, ignore: Collection[str], required: Collection[str]) -> AsideReason | None:
    name = result.job.name
    if any(pattern == name or fnmatchcase(name, pattern) for pattern in ignore):  # A name may have [ ] in it.
        return "ignored"
    if _AGREEMENT.search(name):
        return "agreement"
    if name in required or result.state not in ("failed", "cancelled"):
        return None
    return "may_fail" if result.may_fail else "optional" if required else None


def _is_green(result: Result) -> bool:
    return result.state in ("passed", "skipped")
