"""Who is expected to land ahead of a task, and what it does about that."""

from dataclasses import replace

import pytest
from support import tasks as t
from support.tasks import APPROVED, BASE, HEAD, NEW_BASE, OTHER, task

from army.core import events as e
from army.core.checks import Tally
from army.core.forge_types import Ref
from army.core.merge_queue import Queue, line_up

FIRST, SECOND = Ref("shop", 7), Ref("shop", 8)
THIRD_SHA = "c" * 40
JOINED = [*APPROVED, e.JoinedQueue(sha=HEAD, target="main")]
LANDED = {NEW_BASE: e.Merged(sha=OTHER, merge_sha=NEW_BASE, onto=BASE)}


def tried(*ahead, outcome="pass", sha=HEAD, **result):
    return replace(t.checked(outcome, "merge", sha, **result), tentative=True, ahead=ahead)


def member(sha, *events):
    return t.record([e.JoinedQueue(sha=sha, target="main"), *events])


LINE_UPS = {
    "alone": ({}, [], BASE, (), False),
    "not tested yet": ({FIRST: member(OTHER)}, [], BASE, (OTHER,), False),
    "tested on top of it": ({FIRST: member(OTHER)}, [tried(OTHER)], BASE, (OTHER,), True),
    "someone pushed to the base": ({FIRST: member(OTHER)}, [tried(OTHER)], "f" * 40, (OTHER,), False),
    "one ahead has landed": ({SECOND: member(THIRD_SHA)}, [tried(OTHER, THIRD_SHA)], NEW_BASE, (THIRD_SHA,), True),
    "one ahead has left": ({SECOND: member(THIRD_SHA)}, [tried(OTHER, THIRD_SHA)], BASE, (THIRD_SHA,), False),
    "one ahead has failed": (
        {FIRST: member(OTHER), SECOND: member(THIRD_SHA, tried(OTHER, outcome="fail", sha=THIRD_SHA))},
        [tried(OTHER, THIRD_SHA)],
        BASE,
        (OTHER,),
        False,
    ),
    "it failed on top of what has since left": (
        {SECOND: member(THIRD_SHA, tried(OTHER, outcome="fail", sha=THIRD_SHA))},
        [],
        BASE,
        (THIRD_SHA,),
        False,
    ),
}


@pytest.mark.parametrize(("others", "events", "target", "ahead", "tested"), LINE_UPS.values(), ids=LINE_UPS)
def test_the_line_up(others, events, target, ahead, tested):
    own = t.record([*JOINED, *events])
    members = {**others, t.REF: own, Ref("shop", 99): member("9" * 40)}
    assert line_up(t.REF, own, members, target, LANDED) == Queue(before=tuple(others), ahead=ahead, tested=tested)


BEHIND = Queue(before=(FIRST,), ahead=(OTHER,))
SAME = e.Compared(base_sha=NEW_BASE, same=True)
STALLED = [*JOINED, e.Stalled(step="merge", sha=HEAD, reason="Refused.")]
RED_BASE = replace(t.checked("fail", "merge", HEAD, base_failed=NEW_BASE), base_sha=NEW_BASE)
EXCUSED = [*JOINED, tried(OTHER, tests=Tally(already_failing=("old",)))]
STEPS = {
    "nothing in the way": (task(), "merge army None"),
    "the base has moved": (task(target_head=NEW_BASE), "join_queue army None"),
    "others wait": (task(queue=BEHIND), "join_queue army None"),
    "behind others": (task(JOINED, queue=BEHIND), "check_merge army 2"),
    "tested behind them": (task([*JOINED, tried(OTHER)], queue=replace(BEHIND, tested=True)), "wait army 2"),
    "red behind them": (
        task([*JOINED, tried(OTHER, outcome="fail")], queue=replace(BEHIND, tested=True)),
        "wait army 2",
    ),
    "at the front": (task([*JOINED, tried(OTHER)], target_head=NEW_BASE), "confirm army 1"),
    "the same tree": (task([*JOINED, tried(OTHER), SAME], target_head=NEW_BASE), "merge army 1"),
    "another tree": (
        task([*JOINED, tried(OTHER), replace(SAME, same=False)], target_head=NEW_BASE),
        "check_merge army 1",
    ),
    "red on the same tree": (
        task([*JOINED, tried(OTHER, outcome="fail"), SAME], target_head=NEW_BASE),
        "launch worker None",
    ),
    "red because those ahead were": (
        task([*JOINED, tried(OTHER, outcome="fail", base_failed=OTHER), SAME], target_head=NEW_BASE),
        "check_merge army 1",
    ),
    "the base is red, while others wait": (
        task([*APPROVED, RED_BASE], target_head=NEW_BASE, queue=BEHIND),
        "wait person None",
    ),
    "a red test was excused by what has landed": (
        task(EXCUSED, target_head=NEW_BASE, queue=Queue(tested=True)),
        "confirm army 1",
    ),
    "a red test was excused by what never landed": (task(EXCUSED, target_head=NEW_BASE), "check_merge army 1"),
    "refused, while others wait": (task(STALLED, queue=BEHIND), "wait person None"),
    "refused, and alone": (task(STALLED), "merge person None"),
    **{
        f"{step} is refused, while others wait": (
            task([*JOINED, e.Stalled(step=step, sha=HEAD, reason="Refused.")], queue=BEHIND),
            "wait person None",
        )
        for step in ("update_branch", "enqueue")
    },
}


@pytest.mark.parametrize(("subject", "expected"), STEPS.values(), ids=STEPS)
def test_the_step_of_a_cleared_task(subject, expected):
    step = t.view(subject).step
    assert f"{step.do} {step.who} {step.place}" == expected
