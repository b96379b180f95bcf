"""Applications with a database, and jobs that go over their limits."""

import threading

import pytest
from support.cast import FIX, REGRESSION, TEST_COMMAND, deliver, issue_of
from support.world import PYTHON

NEEDS_A_DATABASE = f"psql -qc 'create table carts (id int)' && {TEST_COMMAND}"


@pytest.mark.slow
def test_two_workers_run_the_projects_tests_side_by_side_each_on_its_own_database(make_world):
    world = make_world(real=True)
    world.configure(project={"test": NEEDS_A_DATABASE, "services": {"db": "postgres"}})
    both = threading.Barrier(2)
    world.worker.usually = lambda prompt: deliver(
        {"totals.py": FIX, "tests/test_refunds.py": REGRESSION},
        shell=f"{NEEDS_A_DATABASE} && pwd > passed-{issue_of(prompt)}",
        meanwhile=lambda: both.wait(60),
    )
    issues = [world.open_issue(), world.open_issue()]
    world.tick()

    assert "`db` (postgres) runs at 127.0.0.1:5432" in world.worker.prompts[0]
    assert len({world.read(f"army/issue-{issue}", f"passed-{issue}") for issue in issues}) == 1
    for issue in issues:
        world.approve(issue)
    assert ([world.state(issue) for issue in issues], world.runs) == (["done", "done"], (2, 2, 2))


def test_a_service_that_does_not_start_is_told_once_and_is_no_workers_failure(world, chat, run):
    world.configure(project={"services": {"search": {"run": "echo no licence; exit 1", "port": 9200}}})
    issues = [world.open_issue(), world.open_issue()]
    for _ in range(3):
        world.tick()

    (notice,) = chat.messages
    assert "no licence" in notice.text and "army doctor" in notice.text
    assert (world.runs, [world.state(issue) for issue in issues]) == ((2, 0, 0), ["ready", "ready"])
    assert "no licence" in run("army", "doctor", "--quick", code=1).output

    world.configure(project={"services": {"search": "redis"}})
    world.tick()
    assert (world.runs, [world.state(issue) for issue in issues]) == ((2, 2, 2), ["awaiting-approval"] * 2)
    assert "`search` starts" in " ".join(run("army", "doctor", "--quick", code=1).output.split())


@pytest.mark.slow
def test_a_worker_that_goes_over_its_memory_fails_is_told_why_and_keeps_its_work(make_world):
    world = make_world(real=True)
    world.configure(limits={"memory_gb": 0.1})
    hog = f"{PYTHON} -c 'import time; kept = b\"x\" * 200_000_000; time.sleep(600)'"
    world.worker.will(deliver(shell=hog), deliver({"NEWS": "Fixed\n"}))

    world.ready()

    (stopped,) = world.lines("stopped")
    assert (stopped["outcome"], world.runs) == ("failed", (1, 2, 1))
    assert "limits.memory_gb" in stopped["reason"] and "limits.memory_gb" in world.worker.prompts[1]
    assert world.read("army/issue-1", "totals.py") == FIX
