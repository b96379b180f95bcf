"""What army adds to the time of its agents, and what running them side by side gains."""

import statistics
from dataclasses import replace
from unittest.mock import patch

from support.cast import TEST_COMMAND
from support.executor import in_thread
from support.world import PYTHON

from army.agents import running
from army.agents.connect import runtime_for
from army.jobs.connect import using
from benchmarks.rig import INSTALLED, command, new_world, seconds

ROUNDS = 5


def until_approval(tasks=1, *, delay=0, **settings):
    with new_world(real=True) as world:
        world.configure(**settings)
        world.model.script = lambda request: replace(world.cast.script(request), delay=delay)
        issues = [world.open_issue() for _ in range(tasks)]
        elapsed = seconds(command(INSTALLED / "army-dispatch", "--live"))
        assert {world.state(issue) for issue in issues} == {"awaiting-approval"}
        return elapsed


def without_army():
    """Each of a task's three command lines, run bare just before army runs it; and the test command."""
    times = []

    def bare_first(argv, *, supervise=running.supervise, **options):
        times.append(seconds(command(*argv, cwd=options["cwd"], env=options["env"], input=options["stdin"])))
        return supervise(argv, **options)

    with new_world(real=True) as world, using(in_thread(runtime_for)), patch.object(running, "supervise", bare_first):
        world.ready()
        assert len(times) == 3
        return sum(times) + seconds(command("sh", "-c", TEST_COMMAND, cwd=world.path, env={"PYTHON": PYTHON}))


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
