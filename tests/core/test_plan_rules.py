"""How tasks hang together."""

from dataclasses import replace

import pytest
from support import tasks as t
from support.tasks import record, task

from army.core import events as e, plans
from army.core.forge_types import Ref
from army.core.record import cycles


@pytest.mark.parametrize(
    ("subject", "branch", "target"),
    [
        (task(), "army/issue-1", "trunk"),
        (task(t.SPLIT), "army/plan-1", "trunk"),
        (task(parent=t.PARENT), "army/issue-1", "army/plan-9"),
        (task(parent=replace(t.PARENT, ref=Ref("site", 9))), "army/issue-1", "trunk"),
    ],
    ids=["a task", "a plan", "a subtask", "a subtask in another project"],
)
def test_a_tasks_branch_and_where_it_lands(subject, branch, target):
    assert (plans.branch_of(subject), plans.target_of(subject, "trunk")) == (branch, target)


REOPENED = {
    "seen open and labelled afterwards": ({}, True),
    "seen before it ended": ({"ledger_size": 1}, False),
    "seen before it ended, in a ledger shortened since": ({"taken_at": 4}, False),
    "closed": ({"progress": "done"}, False),
    "not labelled": ({"labels": ()}, False),
}


@pytest.mark.parametrize(("changes", "expected"), REOPENED.values(), ids=REOPENED)
def test_when_an_ended_task_starts_afresh(changes, expected):
    ended = task([*t.OPENED, e.Ended(state="done", at=5)], **{"ledger_size": 2, "taken_at": 6} | changes)
    assert plans.is_reopened(ended.record, ended.snapshot) == expected


def test_a_plans_cycle_covers_only_what_was_written_after_it_began():
    (plan,) = cycles([e.Opened(seq=5)])
    assert [plans.covers(plan, 4), plans.covers(plan, 6), plans.covers(record([]), 4)] == [False, True, True]


PART = t.child().part
REPLACED = {
    "drafted before the proposal": (t.SPLIT, 0, True),
    "drafted from it": (t.SPLIT, 9, False),
    "approved by a person": ([*t.SPLIT, t.approved("plan", scope=(t.TEXT, PART))], 0, False),
    "the PM only asked": ([*t.OPENED, t.triaged("ask")], 0, False),
}


@pytest.mark.parametrize(("events", "drafted_at", "expected"), REPLACED.values(), ids=REPLACED)
def test_which_drafts_a_proposal_replaces(events, drafted_at, expected):
    assert plans.is_replaced(record(events), PART.ref, cycles([e.Scoped(seq=drafted_at)])[0]) == expected


PATHS = {
    "itself": ({}, "z", "z"),
    "a chain": ({"a": "b", "b": "z"}, "a", "abz"),
    "the shorter way": ({"a": "bz", "b": "c", "c": "z"}, "a", "az"),
    "from the second start": ({"b": "z"}, "ab", "bz"),
    "a diamond is no cycle": ({"a": "bc", "b": "d", "c": "d"}, "a", ""),
    "others' cycle ends the search": ({"a": "b", "b": "a"}, "a", ""),
}


@pytest.mark.parametrize(("waits", "starts", "path"), PATHS.values(), ids=PATHS)
def test_the_way_back_to_a_task(waits, starts, path):
    assert plans.find_path(starts, {"z"}, lambda name: list(waits.get(name, ""))) == list(path)
