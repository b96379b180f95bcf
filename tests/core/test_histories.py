"""`decide` over seeded event histories, judged by reading the raw events rather than army's own fold."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from army.core import events as e
from army.core.checks import CheckResult
from army.core.decide import decide
from army.core.forge_types import ELIGIBLE, HOLD, RED_LINE, ChangeRequest, Ci, Issue, Pull, Ref, Snapshot
from army.core.limits import Limits
from army.core.outputs import Triage, Verdict
from army.core.record import cycles
from army.core.task import Parent, Task

SHAS = ("a" * 40, "b" * 40)
BASES = ("1" * 40, "2" * 40)
OUTCOMES = ("pass", "pass", "pass", "fail", "none", "unknown")


def triaged(task):
    output = Triage(decision="accept", summary="", criteria=("It works",))
    return e.Triaged(run="run", role="pm", output=output, digest=task.digest, title=task.issue.title)


def reviewed(sha, verdict):
    return e.Reviewed(run="run", role="auditor", sha=sha, output=Verdict(verdict=verdict, summary=""))


def checked(kind, sha, base, outcome, **more):
    return e.Checked(kind=kind, sha=sha, base_sha=base, check=CheckResult(outcome=outcome, **more))


def any_event(dice, task):
    """Whether or not army would ever write it at this point."""
    sha, base = dice.choice(SHAS), dice.choice(BASES)
    kinds = [
        e.Opened(),
        e.Ended(state=dice.choice(["done", "cancelled"]), reason="It ended."),
        triaged(task),
        e.Submitted(run="run", role="worker", sha=sha, onto=task.head),
        e.Stopped(run="run", role="worker", outcome=dice.choice(["failed", "refused", "asked", "stopped"])),
        e.Pushed(sha=sha),
        e.Voided(sha=sha),
        checked(dice.choice(["test", "ci", "merge"]), sha, base, dice.choice(OUTCOMES)),
        checked("test", sha, base, "fail", base_failed=base),
        reviewed(sha, dice.choice(["LGTM", "CHANGES"])),
        e.Approved(kind=dice.choice(["merge", "push", "start", "plan"]), sha=sha),
        e.Approved(kind="merge", sha=sha, override="Because."),
        e.Rejected(kind="merge", sha=sha, reason="No."),
        e.Retried(redo=dice.choice([None, "triage", "review"]), note=dice.choice(["", "Again."])),
        e.CiRerun(sha=sha),
        e.Stalled(step="merge", sha=sha, reason="Protected."),
    ]
    return dice.choice(kinds)


def due_event(dice, task, step):
    """What would follow the step, so that histories get as far as a merge."""
    match step.do, step.who, step.approval:
        case "launch", "pm", _:
            return triaged(task)
        case "launch", "worker", _:
            return e.Submitted(run="run", role="worker", sha=dice.choice(SHAS), onto=task.head)
        case "launch", "auditor", _:
            return reviewed(task.head, dice.choice(["LGTM"] * 4 + ["CHANGES"]))
        case "push", _, _:
            return e.Pushed(sha=task.record.unpushed.sha)
        case "check" | "check_merge", _, _:
            kind = "test" if step.do == "check" else "merge"
            return checked(kind, task.head, task.snapshot.target_head, dice.choice(OUTCOMES))
        case "join_queue", _, _:
            return e.JoinedQueue(sha=task.head, target=task.snapshot.target)
        case "record_ci", _, _:
            return checked("ci", task.head, task.snapshot.target_head, task.snapshot.ci.outcome)
        case "mark_eligible", _, _:
            return e.Adopted(part=task.approvable_text)
        case _, _, str(kind):
            return e.Approved(kind=kind, sha=step.subject)
    return e.Opened() if step.who is None else any_event(dice, task)


def any_change(dice, seen):
    """What people and CI do on the forge."""
    labels = dice.choice([(ELIGIBLE,)] * 5 + [(), (ELIGIBLE, HOLD), (ELIGIBLE, RED_LINE)])
    requests = dice.choice([(), (), (ChangeRequest(id="1", author="mei", text="No."),)])
    return dice.choice(
        [
            replace(seen, head=dice.choice(SHAS)),
            replace(seen, target_head=dice.choice(BASES)),
            replace(seen, issue=replace(seen.issue, body=dice.choice(["", "Edited."]))),
            replace(seen, issue=replace(seen.issue, labels=labels, distrust=dice.choice([None] * 5 + ["a stranger"]))),
            replace(seen, ci=Ci(outcome=dice.choice([*OUTCOMES, "pending"]))),
            replace(seen, pull=replace(seen.pull, change_requests=requests)),
        ]
    )


def histories(seed):
    dice, events = random.Random(seed), [e.Opened()]
    target = dice.choice(["main", "main", "army/plan-9"])
    issue = Issue(number=1, title="Totals", labels=(ELIGIBLE,))
    seen = Snapshot(issue=issue, target=target, head=SHAS[0], target_head=BASES[0], pull=Pull(number=2, base=target))
    task = Task(ref=Ref("shop", 1), snapshot=seen)
    # A subtask in another project has a parent too, and goes into the base.
    parent = Parent(ref=Ref("site", 9), approved=task.approvable_text) if target != "main" or seed % 5 == 0 else None
    for _ in range(40):
        task = replace(task, snapshot=replace(seen, ci_sha=seen.head), record=cycles(events)[-1], parent=parent)
        yield task, (step := decide(task, Limits(), now=0))
        if (roll := dice.random()) < 0.2:
            seen = any_change(dice, seen)
        else:
            events.append(any_event(dice, task) if roll < 0.4 else due_event(dice, task, step))
            seen = replace(seen, head=events[-1].sha) if isinstance(events[-1], e.Pushed) else seen


def last(events, kinds, **fields):
    found = (each for each in reversed(events) if isinstance(each, kinds))
    return next((each for each in found if all(getattr(each, name) == value for name, value in fields.items())), None)


@pytest.mark.slow
def test_nothing_merges_into_the_base_without_a_check_a_verdict_and_an_approval_of_that_one_commit():
    steps = Counter()
    for seed in range(800):
        for task, step in histories(seed):
            steps[step.do, task.snapshot.target] += 1
            assert step.why and (step.who or step.action == "none"), seed
            if step.do != "merge":
                continue
            sha, events, seen = step.subject, task.record.events, task.snapshot
            pinned = last(events, (e.Triaged, e.Adopted))
            since_pinned = events[next(at for at, each in enumerate(events) if each is pinned) :]
            tested, merged = (last(events, e.Checked, kind=kind, sha=sha) for kind in ("test", "merge"))
            verdict = last(since_pinned, e.Reviewed, sha=sha)
            decision = last(since_pinned, (e.Approved, e.Rejected), kind="merge", sha=sha)
            approved = isinstance(decision, e.Approved)

            assert sha == seen.head, seed
            assert tested.check.outcome != "fail" and seen.ci.outcome not in ("fail", "pending"), seed
            on_target = tested if tested.base_sha == seen.target_head else merged
            assert on_target.base_sha == seen.target_head and on_target.check.outcome != "fail", seed
            assert (verdict and verdict.output.verdict == "LGTM") or (approved and decision.override), seed
            assert approved or seen.target != "main", seed
            assert not (seen.issue.distrust or HOLD in seen.issue.labels or seen.pull.change_requests), seed
    assert min(steps["merge", "main"], steps["merge", "army/plan-9"], steps["check_merge", "main"]) > 50
