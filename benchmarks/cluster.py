"""What sending a job to another machine costs, and what more machines gain. All are processes on this host."""

from dataclasses import replace
from functools import partial
from itertools import count

from support.cluster import Cluster

from army.core.briefs import Brief
from army.core.forge_types import Ref
from army.jobs.base import AgentRun, BaseCheck, Source
from army.jobs.local import LocalExecutor
from army.jobs.stop import Stop
from army.pipeline import brief
from benchmarks.rig import INSTALLED, command, medians, new_world, seconds

ROUNDS = 5
TASKS, REPLY_SECONDS = 4, 8
"""The machines share this host's cores, so a reply must be long beside the time that `claude` takes to start."""


def warm_jobs():
    """The seconds of a worker's run and of a check, each remote and local. Every job is for a new commit."""
    with new_world(real=True) as world, Cluster(world.path.parent) as cluster:
        cluster.serve().join("big")
        army, ref, numbers = world.army, Ref("shop", 1), count()
        executors = [opened(army.home, army.config) for opened in (cluster.executor("big"), LocalExecutor)]

        def new_job():
            army.project("shop").mirror.fetch(head := world.push("main", {"news.txt": str(number := next(numbers))}))
            return brief.site(army, ref, f"job-{number}", approved=head), head

        def work(executor):
            site, head = new_job()
            given = {"role": "worker", "model": "opus", "budget_usd": 1, "system": "", "target_head": head}
            spec = AgentRun(site=site, brief=Brief(ref=ref, title="Refunds"), source=Source(tip=head), **given)
            assert executor.run(spec, Stop()).work

        def check(executor):
            site, head = new_job()
            assert executor.run(BaseCheck(site=site, sha=head), Stop()).outcome == "pass"

        jobs = [partial(job, executor) for job in (work, check) for executor in executors]
        medians(1, *jobs)
        return medians(ROUNDS, *jobs)


def backlog(machines):
    with new_world(real=True) as world, Cluster(world.path.parent) as cluster:
        world.configure(cluster=True)
        world.model.script = lambda request: replace(world.cast.script(request), delay=REPLY_SECONDS)
        cluster.serve()
        for number in range(machines):
            cluster.join(f"machine-{number}", "--slots", 1)
        issues = [world.open_issue() for _ in range(TASKS)]
        elapsed = seconds(command(INSTALLED / "army-dispatch", "--live"))
        assert {world.state(issue) for issue in issues} == {"awaiting-approval"}
        return elapsed


def measure():
    times = warm_jobs()
    for what, remote, local in (("worker's run", *times[:2]), ("check", *times[2:])):
        result = f"{remote - local:+.2f} s ({remote:.2f} s, {local:.2f} s)"
        yield f"A warm {what} on another machine, against a local one", result, "at most +1 s"
    one, four = backlog(1), backlog(4)
    yield (
        f"{TASKS} tasks on four machines against one, with one slot each, at {REPLY_SECONDS} s a reply",
        f"{one / four:.1f}x sooner ({four:.0f} s, {one:.0f} s)",
        "at least 3.5x",
    )
