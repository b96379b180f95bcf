"""What a tick costs while every task waits for a person."""

import resource
import statistics

from support.crowd import fill

from benchmarks.rig import INSTALLED, command, new_world

ROUNDS = 7


def cpu_seconds():
    """Of one tick, with the processes that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command(INSTALLED / "army-dispatch", "--live")()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ticks(tasks):
    """The medians with nothing changed, and just after a commit on the base."""
    with new_world() as world:
        fill(world, tasks)
        lines, quiet, moved = len(world.lines()), [], []
        for number in range(ROUNDS):
            quiet.append(cpu_seconds())
            world.push("main", {"news.txt": f"{number}\n"})
            moved.append(cpu_seconds())
        assert len(world.lines()) == lines and len(world.army.ledger.open_tasks()) == tasks
        return statistics.median(quiet), statistics.median(moved)


def measure():
    return [
        (
            f"CPU of a tick with 300 waiting local tasks against 30, {when}",
            f"{many / few:.1f}x ({many:.2f} s, {few:.2f} s)",
            "at most 2x",
        )
        for when, few, many in zip(("nothing changed", "after the base moved"), ticks(30), ticks(300), strict=True)
    ]
