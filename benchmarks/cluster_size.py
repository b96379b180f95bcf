"""What 50 machines ask of the dispatcher and of the scheduler, which are both real.

It needs a quiet host: starved processes make fewer calls, so their shares come out too low, and leases run out.
"""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from support.cluster import Cluster
from support.world import eventually

from army.jobs.connect import read_cluster
from benchmarks.rig import INSTALLED, new_world

MACHINES, IN_A_PROCESS = 50, 10
WATCH_SECONDS = 15


def cpu_seconds(process):
    """With the git commands that it has waited for."""
    return sum(process.cpu_times()[:4])


def start(stack, *argv):
    process = stack.enter_context(psutil.Popen(argv, cwd=Path(__file__).parents[1], stdout=subprocess.DEVNULL))
    stack.callback(lambda: process.poll() is None and process.kill())
    return process


def measure():
    with new_world(real=True) as world, Cluster(world.path.parent) as cluster, ExitStack() as stack:
        world.configure(cluster=True, limits={"day_usd": 10_000, "day_runs": 10_000})
        scheduler = psutil.Process(cluster.serve().scheduler.process.pid)
        for first in range(0, MACHINES, IN_A_PROCESS):
            names = [f"machine-{number}" for number in range(first, first + IN_A_PROCESS)]
            start(stack, sys.executable, "-m", "benchmarks.simulated_machines", cluster.file, cluster.root, "1", *names)
        eventually(lambda: len(read_cluster(world.home).nodes) == MACHINES, 120)
        issues = [world.open_issue() for _ in range(MACHINES)]

        dispatcher = start(stack, INSTALLED / "army-dispatch", "--live")
        eventually(lambda: len({log.parent for log in world.home.log.glob("shop/*/*.jsonl")}) == MACHINES, 300)
        before = [cpu_seconds(each) for each in (dispatcher, scheduler)]
        time.sleep(WATCH_SECONDS)
        own, schedulers = (cpu_seconds(each) - then for each, then in zip((dispatcher, scheduler), before, strict=True))
        megabytes, files = dispatcher.memory_info().rss / 1e6, dispatcher.num_fds()

        (cluster.root / "go").touch()
        eventually(lambda: dispatcher.status() == psutil.STATUS_ZOMBIE, 900)
        for_a_task = (cpu_seconds(dispatcher) - own) / MACHINES
        assert {world.state(issue) for issue in issues} == {"awaiting-approval"}
        lost = len(world.lines("stopped"))
    share, schedulers_share = own / WATCH_SECONDS, schedulers / WATCH_SECONDS
    return [
        (
            f"Share of one core while {MACHINES} simulated machines each run an agent: dispatcher, scheduler",
            f"{share:.0%}, {schedulers_share:.0%}",
            "",
        ),
        ("The dispatcher's memory and open files meanwhile", f"{megabytes:.0f} MB, {files}", ""),
        ("Running jobs that would fill one core, by proportion", f"{MACHINES / max(share, schedulers_share):.0f}", ""),
        ("The dispatcher's other CPU time for a task, to its approval request", f"{for_a_task:.2f} s", ""),
        (f"Runs that were cut off, of {MACHINES} tasks", str(lost), "0"),
    ]
