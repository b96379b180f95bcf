"""Kill it anywhere: one whole story for each moment just before and just after a write."""

import itertools
import os
import signal
import traceback
from contextlib import contextmanager
from functools import wraps
from unittest.mock import patch

import pytest
import requests
from support.cast import FIX, Act, accept
from support.feishu import Feishu
from support.world import open_world, scratch_home

from army.forge.local.database import Database
from army.forge.local.repository import LocalRepository
from army.ledger import store
from army.pipeline import outbox
from army.pipeline.courier import Courier
from army.workspace.mirror import Mirror

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")  # The threads are the idle stand-ins'.


def die_at(moment, notes):
    """From now on, count the moments around each write, and be killed at this one."""
    count = itertools.count()

    @contextmanager
    def around(what):
        for when in ("before", "after"):
            if next(count) == moment:
                notes.write_text(f"{when} {what}")
                os.kill(os.getpid(), signal.SIGKILL)
            if when == "before":
                yield

    def watch(owner, name, describe):
        @wraps(original := getattr(owner, name))
        def write(*args, **options):
            if not (what := describe(*args)):
                return original(*args, **options)
            with around(what):
                return original(*args, **options)

        patch.object(owner, name, write).start()

    @contextmanager
    def transaction(database, writing=Database.writing):
        with around("forge write"), writing(database) as connection:
            yield connection

    def carry_and_wait(*args, carry=Courier.carry):
        """In the background, chat's moments would fall in a different place in each story."""
        carry(*args)
        outbox.flush()

    patch.object(Courier, "carry", carry_and_wait).start()
    patch.object(Database, "writing", transaction).start()
    watch(store, "write_line", lambda _, line: f"ledger {line['event']}")
    watch(Mirror, "push", lambda *_: "push")
    watch(LocalRepository, "move_branch", lambda *_: "forge merge")
    watch(LocalRepository, "delete_branch", lambda *_: "forge delete")
    watch(requests.Session, "send", lambda _, sent: sent.method != "GET" and f"http {sent.method} {sent.path_url}")


def play(world, issue):
    """One tick, and the person's part if it is still to do."""
    world.tick()
    if (status := world.status(issue))["state"] == "awaiting-approval":
        world.do("approve", issue, "operator", status["sha"])


def is_killed(world, issue, moment, notes):
    if (child := os.fork()) == 0:
        try:
            die_at(moment, notes)
            play(world, issue)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, 1], ids=["before", "after"])
@pytest.mark.parametrize("forge", ["local", "github"])
def test_killed_at_any_write_the_story_still_ends_in_one_pull_request_and_one_merge(tmp_path, forge, first):
    deaths = []
    for moment in itertools.count(first, 2):
        root = tmp_path / str(moment)
        with scratch_home(root), open_world(root, forge) as world, Feishu() as feishu:
            os.environ.update(feishu.env)
            world.configure(sandbox=False, project={"test": "true"})
            if world.hub:
                world.hub.check_replies = False
            issue = world.open_issue()
            if not is_killed(world, issue, moment, root / "death"):
                break
            deaths.append(death := (root / "death").read_text())

            play(world, issue)

            assert world.state(issue) == "done", death
            assert world.git("rev-list", "--count", "main") == "2", death
            assert (world.read("main", "totals.py"), world.head("army/issue-1")) == (FIX, None), death
            assert count_pulls(world) == 1, death
            assert [comment.key for comment in world.forge.issue(issue).comments] == ["status"], death
            assert [len(world.lines(event)) for event in ("submitted", "approved", "ended")] == [1, 1, 1], death
            assert set(world.forge.issue(issue).labels) == {"auto-eligible", "army/triaged", "army/done"}, death
            assert world.army.ledger.unfinished_runs() == [], death
            assert ["Merged" in card.text for card in feishu.messages] == [True], death
    assert all(any(kind in death for death in deaths) for kind in ("ledger", "push", "merge", "/im/v1/messages"))


def count_pulls(world):
    if world.repo:
        return len(world.repo.pulls)
    with world.forge._database.reading() as database:
        return database.execute("SELECT count(*) FROM pulls").fetchone()[0]


def test_a_run_that_keeps_killing_its_runner_ends_up_blocked(world, tmp_path):
    world.pm.usually = lambda _: Act(accept().output, meanwhile=lambda: os.kill(os.getpid(), signal.SIGKILL))
    issue = world.open_issue()

    assert [is_killed(world, issue, -1, tmp_path / "death") for _ in range(5)] == [True] * 3 + [False] * 2

    assert world.state(issue) == "blocked"
    assert "the process that ran it died" in world.reason(issue)
    assert [(line["cost_usd"], line["estimated"]) for line in world.lines("stopped")] == [(0, True)] * 3
    assert world.army.project("shop").workspace.names() == []
