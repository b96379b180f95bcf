"""Attached agents for a story. They call the tools that both doors call."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
from support.cast import FIX, REGRESSION
from support.repos import run_git, write
from support.world import eventually

from army.attached import follow
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.mcp.tools import TOOLS
from army.pipeline import drafts
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher
from army.pipeline.observe import LEASE_SECONDS


class Agent:
    """`agent.TOOL(...)` calls the tool as this handle. `run` is the receipt of its last claim."""

    def __init__(self, handle, role):
        self.handle, self.run = handle, None
        self.joined = self.call("join", role=role)

    def __getattr__(self, tool):
        return partial(self.call, tool)

    def call(self, tool, **arguments):
        if self.run and "run_id" in TOOLS[tool].arguments.model_fields:
            arguments.setdefault("run_id", self.run["run_id"])
        receipt = TOOLS[tool].call({"handle": self.handle, **arguments})
        assert {"action", "who", "reason", "how"} == receipt["next"].keys()
        assert {"blockers", "unread"} <= receipt.keys()
        if tool == "dispatch_task":
            self.run = receipt
        return receipt

    def refused(self, tool, **arguments):
        """The error. The ledger must be as it was."""
        before = Army.open().ledger.size()
        with pytest.raises(ArmyError) as raised:
            self.call(tool, **arguments)
        assert Army.open().ledger.size() == before
        return raised.value

    @property
    def checkout(self):
        return Path(self.run["checkout"])

    def commit(self, files=None):
        write(self.checkout, files or {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})
        run_git(self.checkout, "add", "-A")
        run_git(self.checkout, "commit", "-qm", "My own message")
        return run_git(self.checkout, "rev-parse", "HEAD")

    def deliver(self, task=None, files=None):
        self.dispatch_task(task=task)
        return self.submit(sha=self.commit(files), summary="Refunds now count.")

    def pass_review(self, task=None):
        run = self.dispatch_task(task=task)
        met = [each["number"] for each in run["brief"]["criteria"]]
        return self.review(sha=run["sha"], verdict="LGTM", summary="It works.", criteria_met=met)

    def age_lease(self, seconds=LEASE_SECONDS + 1):
        lease = Army.open().run_dir(self.run["run_id"]) / "lease"
        lease.touch()
        os.utime(lease, (lease.stat().st_mtime - seconds,) * 2)
        return lease


@pytest.fixture
def attach(monkeypatch):
    """What would go on in the background is done before the call returns. test_doors.py has the real process."""
    monkeypatch.setattr(follow, "in_background", follow.follow)
    return Agent


@pytest.fixture
def triaged():
    """Opens an issue that army's own PM has accepted."""

    def open_one(world, *issue, reserved=False, **more):
        ref = Ref("shop", world.open_issue(*issue, **more))
        Dispatcher(world.army, only=ref, allow=lambda view: view.step.who == "pm").run()
        if reserved:
            drafts.reserve(world.army, ref, "operator")
        return ref.issue

    return open_one


@pytest.fixture(autouse=True)
def background_ends(user_home):
    def is_ours(process):
        with suppress(psutil.Error):
            return follow.__name__ in process.cmdline() and process.environ().get("HOME") == str(user_home)

    yield
    eventually(lambda: not any(map(is_ours, psutil.process_iter())))
