"""Which machines may take a job, and what a task says while none may."""

from dataclasses import replace

import pytest
from support import tasks as t
from support.tasks import NOW, task

from army.core.cluster import Cluster, Node
from army.core.decide import decide
from army.core.limits import Limits
from army.core.offers import needs_person
from army.core.view import View


def cluster(*tags, **more):
    return Cluster(
        nodes=tuple(Node(id="", name="", address="", slots=1, tags=tuple(each.split()), **more) for each in tags)
    )


WAITS = {
    "no machine": (cluster(), (), "waits for a machine to join the cluster"),
    "the only one is leaving": (cluster("", is_leaving=True), (), "waits for a machine to join the cluster"),
    "one tag is missing": (cluster("arm"), ("arm", "gpu"), "waits for a machine with the tag gpu"),
    "no one machine has both": (cluster("arm", "gpu"), ("arm", "gpu"), "waits for a machine with the tags arm, gpu"),
    "no scheduler": (Cluster(problem="It is down."), ("gpu",), "It is down."),
}


@pytest.mark.parametrize(("machines", "tags", "why"), WAITS.values(), ids=WAITS)
def test_why_no_machine_fits(machines, tags, why):
    assert (machines.fitting(tags), machines.why_none_fits(tags)) == ([], why)


def held(cause, node=None, runtime=None, **more):
    return replace(t.held(cause, **more), node=node, runtime=runtime)


LIMIT_ON_A, LIMIT_ON_B = (held("usage_limit", node, "claude") for node in "ab")
OPEN = {
    "a login's limit holds its machine": ("worker", [LIMIT_ON_A], "b"),
    "and no check": ("army", [LIMIT_ON_A], "ab"),
    "nor another runtime": ("auditor", [LIMIT_ON_A], "ab"),
    "a full disk holds its checks too": ("army", [held("disk", "b")], "a"),
    "its time is up": ("worker", [held("disk", "b", until=NOW)], "ab"),
    "the dispatcher's own login holds none": ("worker", [held("login", None, "claude")], "ab"),
    "the day's cap holds all": ("worker", [held("day_cap")], ""),
    "but no check": ("army", [held("day_cap")], "ab"),
    "every machine is held": ("worker", [LIMIT_ON_A, LIMIT_ON_B], ""),
    "the first model elsewhere goes before the second": ("pm", [LIMIT_ON_A], "b"),
    "the second model, once the first is held on all": ("pm", [LIMIT_ON_A, LIMIT_ON_B], "ab"),
}


@pytest.mark.parametrize(("who", "holds", "nodes"), OPEN.values(), ids=OPEN)
def test_which_machines_may_take_a_job(who, holds, nodes):
    runtimes = {"pm": ("claude", "codex"), "worker": ("claude",), "auditor": ("codex",)}
    assert task(nodes=("a", "b"), holds=tuple(holds), runtimes=runtimes).open_nodes(who, NOW) == list(nodes)


def test_a_job_waits_while_no_machine_can_take_it_and_a_merge_does_not():
    def step(*events, **more):
        return decide(task(*events, **more), Limits(), NOW)

    unplaced = {"nodes": (), "unplaced": "No machine."}
    waiting = step([t.triaged()], **unplaced)

    assert (waiting.do, waiting.who, waiting.why) == ("wait", "person", "No machine.")
    assert needs_person(View(task(), waiting)) is None  # One notice stands for all such tasks.
    assert step(**unplaced).do == "merge"
    assert step([t.triaged()], nodes=("a", "b"), holds=(held("disk", "a"),)).do == "launch"
    assert step([t.triaged()], nodes=("a",), holds=(held("disk", "a"),)).obstacle == "hold"
