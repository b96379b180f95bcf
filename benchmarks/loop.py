"""What army adds to the time of its agents, and what running them side by side gains.

`bin/dev bench loop` uses a toy project. For a real one:

    python -m benchmarks.loop REPOSITORY[@COMMIT]... [--setup COMMAND] [--test COMMAND]
"""

import statistics
from dataclasses import replace
from unittest.mock import patch

from support.cast import TEST_COMMAND, deliver, issue_of
from support.executor import in_thread
from support.world import PYTHON

from army.agents import running
from army.agents.connect import runtime_for
from army.jobs.connect import using
from benchmarks.public import main, public_world
from benchmarks.rig import INSTALLED, command, new_world, seconds

ROUNDS, PUBLIC_ROUNDS = 5, 3


def until_approval(tasks=1, *, delay=0, **settings):
    with new_world(real=True) as world:
        world.configure(**settings)
        world.model.script = lambda request: replace(world.cast.script(request), delay=delay)
        issues = [world.open_issue() for _ in range(tasks)]
        elapsed = seconds(command(INSTALLED / "army-dispatch", "--live"))
        assert {world.state(issue) for issue in issues} == {"awaiting-approval"}
        return elapsed


def bare_agents(world):
    """Each of a new task's three command lines, run bare just before army runs it."""
    times = []

    def bare_first(argv, *, supervise=running.supervise, **options):
        times.append(seconds(command(*argv, cwd=options["cwd"], env=options["env"], input=options["stdin"])))
        return supervise(argv, **options)

    with using(in_thread(runtime_for)), patch.object(running, "supervise", bare_first):
        world.do("cancel", world.ready(), "operator")
    assert len(times) == 3
    return sum(times)


def without_army():
    with new_world(real=True) as world:
        return bare_agents(world) + seconds(command("sh", "-c", TEST_COMMAND, cwd=world.path, env={"PYTHON": PYTHON}))


def measure_public(source, commit, overrides):
    """The worker makes the repository's own change. The test command's time is the one that army recorded."""
    with public_world(source, commit, overrides, real=True) as (world, sha):
        # A file of its own gives each task another tree, so that no check's result is reused.
        files, apply = (
            {"fix.patch": world.git("diff", "--binary", "main", sha) + "\n"},
            "git apply fix.patch; rm fix.patch",
        )
        world.worker.usually = lambda prompt: deliver(files | {"tests/task.txt": str(issue_of(prompt))}, shell=apply)
        samples = []
        for _ in range(PUBLIC_ROUNDS):
            issue = world.open_issue()
            took = seconds(command(INSTALLED / "army-dispatch", "--live"))
            assert world.state(issue) == "awaiting-approval", world.reason(issue)
            checked = world.lines("checked")[-1]
            assert checked["proof"]["without_fix"] in ("fail", "pass"), checked
            world.do("cancel", issue, "operator")
            samples.append((took, checked["duration_s"]))
        world.configure(project={"test": None, "test_report": None})  # Only the agents are timed from here on.
        agents = statistics.median(bare_agents(world) for _ in range(PUBLIC_ROUNDS))
    army, test = map(statistics.median, zip(*samples, strict=True))
    what = f"Issue to approval request for {sha[:7]} in {source}, against three bare `claude` runs and the tests"
    return what, f"{army / (agents + test):.1f}x ({army:.1f} s; {agents:.1f} s and {test:.1f} s)", "at most 2.5x"


def measure():
    pairs = [(until_approval(), without_army()) for _ in range(ROUNDS)]
    army, bare = map(statistics.median, zip(*pairs, strict=True))
    one, four = (until_approval(8, delay=2, concurrency=slots) for slots in (1, 4))
    return [
        (
            "Issue to approval request, against three bare `claude` runs and the tests",
            f"{army / bare:.1f}x ({army:.1f} s, {bare:.1f} s)",
            "at most 2.5x",
        ),
        (
            "8 tasks at `concurrency: 4` against 1, at 2 s a reply",
            f"{one / four:.1f}x faster ({four:.0f} s, {one:.0f} s)",
            "at least 3x",
        ),
    ]


if __name__ == "__main__":
    main(measure_public)
