"""What every `Executor` promises, with real checkouts and the real claude."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.cast import FIX, deliver
from support.cluster import Cluster
from support.executor import in_thread
from support.processes import descendants
from support.world import eventually

from army.agents.connect import runtime_for
from army.catalogue import Phrase, say
from army.core.briefs import Brief
from army.core.errors import ArmyError, Interrupted
from army.core.forge_types import Ref
from army.core.limits import Limits
from army.jobs.base import AgentRun, BaseCheck, MergeCheck, Site, Source
from army.jobs.cluster.guest import guest_home
from army.jobs.local import LocalExecutor
from army.jobs.stop import Stop, request_stop
from army.text import secrets

EXECUTORS = {"local": LocalExecutor, "in a thread": in_thread(runtime_for)}
DASK = pytest.param("dask", marks=pytest.mark.slow)
REF = Ref("shop", 1)


class Bench:
    """A world's executor, and specs for it."""

    def __init__(self, world, open_executor, machine=None):
        self.world, self.open_executor, self.machine = world, open_executor, machine

    @property
    def checkouts(self):
        there = guest_home(self.machine.home).cache.glob("checkouts/*/*") if self.machine else ()
        return [*self.project.workspace.names(), *there]

    @property
    def project(self):
        return self.world.army.project("shop")

    def run(self, *args):
        return self.open_executor(self.world.home, self.world.army.config).run(*args)

    def site(self, name="job", **limits):
        self.project.mirror.fetch(self.world.head())
        return Site(ref=REF, name=name, project=self.project.config, limits=Limits(**limits))

    def check(self, test, name="job", **limits):
        self.world.configure(project={"test": test})
        return BaseCheck(site=self.site(name, **limits), sha=self.world.head())


@pytest.fixture(params=[*EXECUTORS, DASK])
def make_bench(request, tmp_path, monkeypatch):
    if request.param in EXECUTORS:
        yield lambda world: Bench(world, EXECUTORS[request.param])
        return
    monkeypatch.setattr("army.jobs.cluster.executor.LEASE_SECONDS", 300)  # A loaded host may let a real one run out.
    with Cluster(tmp_path) as cluster:
        yield lambda world: Bench(world, cluster.executor("a"), cluster.serve().join("a", env={"TZ": "Pacific/Fiji"}))


@pytest.fixture
def bench(world, make_bench):
    return make_bench(world)


def only(*executors):
    return pytest.mark.parametrize("make_bench", executors, indirect=True)


def test_a_check_gives_its_result_and_its_log_and_leaves_no_checkout(bench):
    secrets.remember("learned-by-the-caller")

    result = bench.run(bench.check("cat totals.py; echo learned-by-the-caller; exit 3"), Stop())

    assert (result.outcome, result.exit_code) == ("fail", 3)
    with open(result.log) as log:
        assert "sum(abs(item) for item in items)\n[masked]" in log.read()
    assert bench.checkouts == []


@pytest.mark.slow
def test_a_worker_gives_its_tree_its_answer_its_cost_and_its_activity(make_world, make_bench):
    bench, seen = make_bench(make_world(real=True)), []
    bench.world.worker.will(deliver({"totals.py": FIX}))
    head = bench.world.head()
    spec = AgentRun(
        site=bench.site(),
        role="worker",
        model="opus",
        budget_usd=1,
        system="",
        brief=Brief(ref=REF, title="Totals ignore refunds"),
        source=Source(tip=head, branch="army/issue-1"),
        target_head=head,
    )

    result = bench.run(spec, Stop(), seen.append)

    assert (result.agent.output["summary"], result.agent.usage.cost_usd > 0) == ("Refunds now count.", True)
    assert bench.project.mirror.read(result.work.saved, "totals.py") == FIX
    assert any((each.tool or "").startswith("Bash: ") for each in seen)
    assert bench.checkouts == []


def test_a_merge_check_merges_into_any_commit(bench):
    world, mirror = bench.world, bench.project.mirror
    world.git("branch", "other")
    ahead, change = world.push("other", {"a": "1\n"}), world.push("main", {"b": "2\n"})
    site = bench.check("cat a b").site
    mirror.fetch(ahead)
    only_in_the_mirror = mirror.private_commit(mirror.tree(ahead), ahead)

    result = bench.run(MergeCheck(site=site, sha=change, onto=only_in_the_mirror), Stop())

    assert (result.outcome, "1\n2\n" in result.tail) == ("pass", True)


def test_the_limits_are_the_specs(bench):
    result = bench.run(bench.check("sleep 600", check_minutes=0.005), Stop())
    assert (result.outcome, result.exit_code) == ("fail", None)


@pytest.mark.parametrize("how", ["switch", "file", "caller"])
def test_a_job_stops_with_its_reason_and_leaves_nothing_running(bench, tmp_path, how):
    reasons, why = [], Phrase("why.issue_closed")
    stop = Stop(tmp_path / "stop", lambda: next(iter(reasons), None))
    with ThreadPoolExecutor() as threads:
        job = threads.submit(bench.run, bench.check("sleep 600"), stop)
        eventually(lambda: "sleep" in descendants().values())
        {
            "switch": bench.world.pause,
            "file": lambda: request_stop(stop.file, why),
            "caller": lambda: reasons.append(why),
        }[how]()

    with pytest.raises(Interrupted) as stopped:
        job.result()
    if how == "switch":
        assert "army is paused" in str(stopped.value)
    else:
        assert say("zh", stopped.value.args[0]) == say("zh", why) != why
    assert eventually(lambda: "sleep" not in descendants().values())
    assert bench.checkouts == []


def test_jobs_run_side_by_side_and_each_stops_alone(bench):
    over = [threading.Event(), threading.Event()]
    with ThreadPoolExecutor() as threads:
        jobs = [
            threads.submit(bench.run, bench.check("sleep 600", f"job-{number}"), Stop(asked=event.is_set))
            for number, event in enumerate(over)
        ]
        eventually(lambda: list(descendants().values()).count("sleep") == 2)
        over[0].set()
        assert (type(jobs[0].exception()), jobs[1].done()) == (Interrupted, False)
        over[1].set()


def test_a_job_cannot_fetch_and_its_error_arrives_whole(bench):
    site = bench.check("true").site
    unfetched = bench.world.push("main", {"new": ""})

    with pytest.raises(ArmyError) as raised:
        bench.run(BaseCheck(site=site, sha=unfetched), Stop())

    assert (raised.value.code, "镜像" in say("zh", raised.value.text)) == ("not_fetched", True)


@only(*EXECUTORS)
def test_a_job_sees_the_environment_of_the_moment(bench):
    for zone in ("Asia/Shanghai", "Europe/Oslo"):
        os.environ["TZ"] = zone
        assert f"{zone}\n" in bench.run(bench.check("printenv TZ"), Stop()).tail


@only(DASK)
def test_a_job_on_a_machine_has_that_machines_environment_and_cannot_read_its_key(bench):
    os.environ["TZ"] = "Europe/Oslo"
    (folder := bench.machine.user_home.parent).joinpath("beside").write_text("the file beside the key\n")
    bench.world.configure(project={"readable": [str(folder)]})
    test = f"printenv TZ; cat {folder}/beside; grep -rl 'PRIVATE KEY' {folder} || echo no key"

    tail = bench.run(bench.check(test), Stop()).tail

    assert "PRIVATE KEY" in (folder / "join.json").read_text()
    assert {"Pacific/Fiji", "the file beside the key", "no key"} <= set(tail.splitlines())
