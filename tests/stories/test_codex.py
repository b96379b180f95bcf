"""Codex in the loop, through the real binary and army's own commands."""

import os
import shutil

import pytest
from support.cast import FIX
from support.responses import REPLY_USD

ROLES = ("pm", "worker", "auditor")


@pytest.fixture
def codex_alone(make_world, codex_binary, tmp_path):
    """A machine with no claude, where codex is on PATH and a key is all that is set."""
    world = make_world(real=True, codex=ROLES)
    del world.settings["codex"], world.settings["billing"], os.environ["ANTHROPIC_API_KEY"]
    world.configure(claude="no-such-claude")
    others = [each for each in os.get_exec_path() if not shutil.which("claude", path=each)]
    os.environ["PATH"] = os.pathsep.join((str(codex_binary.parent), *others))
    return world


def test_a_task_goes_from_issue_to_merge_on_codex_alone(codex_alone):
    world = codex_alone

    issue = world.ready()
    world.approve(issue)

    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert [request.role for request in world.responses.requests] == ["pm", "worker", "worker", "auditor"]
    assert world.model.requests == []
    assert world.view(issue).task.record.cost_usd == pytest.approx(4 * REPLY_USD)


def test_claude_writes_and_codex_reviews(make_world):
    world = make_world("github", real=True, codex=["auditor"])

    issue = world.ready()
    world.approve(issue)

    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert {request.role for request in world.model.requests} == {"pm", "worker"}
    [review] = world.responses.requests
    assert (review.role, "+    return sum(items)" in review.prompt) == ("auditor", True)
