"""Tasks on a real scheduler and real machines: where their jobs go, and what a loss costs."""

import json
import os
import signal
import subprocess
import time
from dataclasses import replace

import pytest
from support.cast import FIX, TEST_COMMAND, accept, deliver, issue_of
from support.cluster import Cluster
from support.model import SUBSCRIPTION_TOKEN, spend_limit, usage_limit, wrapped
from support.processes import descendants, is_alive
from support.world import BIN, CLAUDE, CODEX, eventually

from army.core.cluster import STOP_SECONDS
from army.core.errors import ConfigError
from army.core.events import Held, Stopped
from army.demo.model import ScriptedModel
from army.jobs.cluster import executor
from army.pipeline import outbox, runs

pytestmark = [pytest.mark.real, pytest.mark.slow]
LEASE_SECONDS = executor.LEASE_SECONDS


@pytest.fixture
def world(make_world, monkeypatch):
    """Its dispatcher has no claude. On a loaded host a real lease can run out by itself, so this one is long."""
    monkeypatch.setattr(executor, "LEASE_SECONDS", 300)
    world = make_world(real=True)
    world.configure(cluster=True, claude="/no/claude/here", limits={"attempts": 1})
    return world


@pytest.fixture
def cluster(world, tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster.serve()


def hang_after_the_fix(world):
    """Every worker does so, until `go_on`."""
    world.worker.usually = lambda _: deliver({"totals.py": FIX}, hangs=True)


def go_on(world):
    world.worker.usually = lambda _: deliver({"NEWS": "Fixed\n"})


def agents_on(world, machine):
    """The processes of the worker that hangs there, once its transcript so far has reached the dispatcher."""
    assert world.cast.hanging.wait(120)
    eventually(lambda: "claude" in machine.programs)
    logs = world.home.task_log("shop", 1)
    eventually(lambda: any("tool_result" in file.read_text() for file in logs.glob("*worker*.jsonl")))
    found = descendants(machine.process.pid)
    return [process for process, name in found.items() if not name.startswith(("python", "army"))]


def use_the_real_lease(machine):
    executor.LEASE_SECONDS = LEASE_SECONDS  # The fixture's patch puts it back.
    (lease,) = (machine.home.run / "cluster/leases").iterdir()
    eventually(lambda: not lease.exists() or lease.stat().st_mtime < time.monotonic() + LEASE_SECONDS)


def all_end(processes):
    return processes and eventually(lambda: not any(map(is_alive, processes)))


def nodes(world, event):
    return [line.get("node") for line in world.lines(event)]


def titles(chat):
    outbox.flush()
    return [message.title for message in chat.messages]


def test_a_task_waits_for_its_tag_and_then_goes_from_issue_to_merge_on_the_machine_that_has_it(world, cluster, chat):
    world.configure(project={"runs_on": ["gpu"]})
    plain, issue = cluster.join("plain"), world.open_issue()
    for _ in range(2):
        world.tick()
    assert world.reason(issue) == "waits for a machine with the tag gpu"
    assert (world.lines("started"), titles(chat)) == ([], ["No machine can take the work"])

    cluster.join("big", "--tag", "gpu", "--slots", 1)
    seen = []
    world.worker.will(deliver(meanwhile=lambda: seen.append(cluster.status())))
    world.tick()
    world.approve(issue)

    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert seen[0]["big"] == {
        "name": "big",
        "slots": 1,
        "tags": ["gpu"],
        "running": 1,
        "jobs": ["shop#1 worker"],
        "holds": [],
    }
    assert (seen[0]["plain"]["running"], list(plain.home.root.rglob("*.git"))) == (0, [])
    for event in ("started", "triaged", "finished", "submitted", "checked", "reviewed"):
        assert set(nodes(world, event)) == {"big"}
    assert world.view(issue).task.cost_usd > 0
    assert "Refunds now count." in world.command("army", "logs", "shop", issue).stdout


def test_the_slots_bound_the_work_and_a_warm_machine_is_preferred(world, cluster):
    cluster.join("b", "--slots", 2)
    world.ready()
    cluster.join("a", "--slots", 1)
    world.worker.usually = lambda prompt: deliver({f"file-{issue_of(prompt)}": ""}, hangs=True)
    with world.dispatching(watch=True):
        world.open_issue()
        eventually(lambda: world.worker.runs == 2)
        assert set(nodes(world, "started")) == {"b"}
        for _ in range(3):
            world.open_issue()
        eventually(lambda: world.worker.runs == 4, 180)
        assert {name: each["running"] for name, each in cluster.status().items()} == {"a": 1, "b": 2}
        assert len(world.army.ledger.unfinished_runs()) == 3


@pytest.mark.parametrize("how", ["pause", "stop the machine", "stop the scheduler"])
def test_stopped_work_comes_back_and_is_resumed_on_another_machine(world, cluster, chat, how):
    first, issue = cluster.join("a"), world.open_issue()
    hang_after_the_fix(world)
    with world.dispatching():
        agents = agents_on(world, first)
        {"pause": world.pause, "stop the machine": first.stop, "stop the scheduler": cluster.scheduler.stop}[how]()
    assert all_end(agents) and first.stop() == 0
    (stopped,) = world.lines("stopped")
    assert (stopped["outcome"], stopped["node"], stopped["cost_usd"] > 0) == ("stopped", "a", True)

    if how == "stop the scheduler":
        cluster.serve(port=cluster.port)
    cluster.join("b")
    go_on(world)
    world.resume()
    world.tick()

    assert (world.state(issue), nodes(world, "submitted")) == ("awaiting-approval", ["b"])
    assert (world.read("army/issue-1", "totals.py"), world.read("army/issue-1", "NEWS")) == (FIX, "Fixed\n")
    assert not [title for title in titles(chat) if "lost" in title]


@pytest.mark.parametrize("blow", ["kill", "freeze"])
def test_a_lost_machine_costs_no_attempt_is_told_once_and_changes_nothing_when_it_returns(world, cluster, chat, blow):
    first, _, issue = cluster.join("a"), cluster.join("b"), world.open_issue()
    hang_after_the_fix(world)
    with world.dispatching():
        agents = agents_on(world, first)
        everything = descendants(first.process.pid)
        use_the_real_lease(first)
        getattr(first, blow)()
        go_on(world)
        assert all_end(agents)
        eventually(lambda: world.lines("stopped"))
        executor.LEASE_SECONDS = 300
    assert (world.state(issue), nodes(world, "submitted")) == ("awaiting-approval", ["b"])
    lost = world.lines("stopped")[-1]
    assert ("the machine a was lost" in lost["reason"], lost["cost_usd"] > 0) == (True, True)
    assert "The machine a was lost" in world.command("army", "status").stdout
    head, lines = world.head("army/issue-1"), world.lines()

    first.thaw() if blow == "freeze" else cluster.join("a")
    eventually(lambda: cluster.node("a"))
    world.tick()

    assert [line for line in world.lines()[len(lines) :] if line["event"] != "told"] == []
    assert (world.head("army/issue-1"), titles(chat).count("The machine a was lost")) == (head, 1)
    first.stop()
    assert all_end(everything)


@pytest.mark.parametrize("blow", ["kill", "freeze"])
def test_without_the_scheduler_jobs_stop_and_tasks_wait_until_it_is_back(world, cluster, chat, blow):
    machine, issue = cluster.join("a"), world.open_issue()
    hang_after_the_fix(world)
    with world.dispatching():
        agents = agents_on(world, machine)
        use_the_real_lease(machine)
        getattr(cluster.scheduler, blow)()
        assert all_end(agents)
    assert world.reason(issue) == "`army cluster serve` " + ("is not running" if blow == "kill" else "does not answer")
    assert titles(chat) == ["No machine can take the work"]

    executor.LEASE_SECONDS = 300
    go_on(world)
    cluster.serve(port=cluster.port) if blow == "kill" else cluster.scheduler.thaw()
    with world.dispatching(watch=True):
        eventually(lambda: world.state(issue) == "awaiting-approval", 180)
    assert len(world.lines("submitted")) == 1
    assert "was lost" not in cluster.scheduler.said


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["kill", "freeze"])
def test_a_job_whose_dispatcher_has_gone_silent_stops_by_itself(world, cluster, blow):
    world.configure(limits={"attempts": 2})
    machine, issue, began = cluster.join("a"), world.open_issue(), []
    hang_after_the_fix(world)
    with subprocess.Popen([BIN / "army-dispatch", "--live"], stdout=subprocess.DEVNULL) as dispatcher:
        try:
            agents = agents_on(world, machine)
            dispatcher.send_signal(blow)
            if blow == signal.SIGKILL:  # systemd starts the next one at once.
                dispatcher.wait()
                world.worker.will(deliver(meanwhile=lambda: began.append(time.time())))
                world.tick()
            assert all_end(agents)
        finally:
            go_on(world)
            dispatcher.send_signal(signal.SIGCONT)
    world.tick()

    assert (world.state(issue), len(world.lines("submitted"))) == ("awaiting-approval", 1)
    if blow == signal.SIGSTOP:
        assert world.read("army/issue-1", "totals.py") == FIX
        assert {line["reason"] for line in world.lines("stopped")} == {"its machine heard nothing from the dispatcher"}
    else:
        assert began[0] > world.army.ledger.events(Stopped)[0].at + STOP_SECONDS
    assert eventually(lambda: len(machine.programs) == 1)  # The process that forks the jobs.


def test_a_machines_own_trouble_holds_it_alone_and_costs_no_attempt(world, cluster, chat, tmp_path, monkeypatch):
    monkeypatch.setattr("army.pipeline.holds.FIRST_WAIT_SECONDS", 3600)
    tools = tmp_path / "tools/bin"
    tools.mkdir(parents=True)
    (tools / "my-search").write_text("#!/bin/sh\nexec socat TCP-LISTEN:$PORT,bind=127.0.0.1,fork /dev/null\n")
    (tools / "my-search").chmod(0o755)
    world.configure(project={"services": {"search": {"run": "my-search", "port": 9200}}})
    with_tools = {"PATH": f"{tools}:{os.environ['PATH']}"}
    resets_at = int(time.time()) + 7200
    with ScriptedModel(lambda _: spend_limit()) as spent, ScriptedModel(lambda _: usage_limit(resets_at)) as used_up:
        subscriber = {"ANTHROPIC_BASE_URL": "", "CLAUDE_CODE_OAUTH_TOKEN": SUBSCRIPTION_TOKEN}
        claude = wrapped(CLAUDE, f"export ANTHROPIC_BASE_URL={used_up.url}", tmp_path)
        cluster.start("c-used-up", env=subscriber | with_tools, billing="subscription", claude=claude)
        unwritable = cluster.start("b-unwritable")
        unwritable.home.cache.write_text("A file is in the way.")
        paused = cluster.start("a-paused")
        (paused.user_home / ".army-state").write_text("PAUSE\n")
        cluster.start("b-full", disk="64m")
        cluster.start("c-spent", env=spent.env | with_tools)
        cluster.start("d-no-service")
        cluster.start("sound", env=with_tools)
        eventually(lambda: len(world.army.cluster().nodes) == 7, 180)

        world.ready()

    held = {hold.node: hold for hold in world.army.ledger.holds()}
    causes = {"a-paused": "machine", "b-full": "disk", "c-spent": "api", "d-no-service": "setup"}
    causes |= {"b-unwritable": "machine", "c-used-up": "usage_limit"}
    assert ({node: hold.cause for node, hold in held.items()}, nodes(world, "submitted")) == (causes, ["sound"])
    assert "On the machine d-no-service" in held["d-no-service"].reason
    assert [sum(f"the machine {node} is on hold" in title for title in titles(chat)) for node in causes] == [1] * 6
    assert held["c-used-up"].until >= resets_at and "cannot write" in held["b-unwritable"].reason
    assert cluster.status()["c-spent"]["holds"] == [held["c-spent"].reason]

    paused.stop()
    cluster.join("a-paused")
    world.tick()
    assert {hold.node for hold in world.army.ledger.holds()} == {*causes} - {"a-paused"}


def test_a_check_that_lacks_its_program_holds_its_machine_until_one_passes_there(world, cluster, monkeypatch):
    monkeypatch.setattr("army.pipeline.holds.FIRST_WAIT_SECONDS", 3600)
    (tools := cluster.root / "tools/bin").mkdir(parents=True)
    world.configure(project={"test": f"my-compiler && {TEST_COMMAND}"})
    cluster.join("a", env={"PATH": f"{tools}:{os.environ['PATH']}"})
    issue = world.open_issue()
    world.tick()

    (hold,) = world.army.ledger.holds()
    assert (hold.cause, hold.node, hold.project, world.lines("checked")) == ("toolchain", "a", "shop", [])
    assert "my-compiler: not found" in world.reason(issue)

    (tools / "my-compiler").symlink_to("/bin/true")
    monkeypatch.setattr(Held, "is_in_force", lambda *_: False)
    world.tick()
    assert (world.state(issue), world.worker.runs, world.army.ledger.holds()) == ("awaiting-approval", 1, [])


@pytest.mark.parametrize(("job", "holds"), [("launch", [("machine", None)]), ("checking", [])])
def test_what_the_dispatcher_lacks_is_not_laid_to_a_machine(world, cluster, monkeypatch, job, holds):
    def fetch_files(*_):
        raise ConfigError("git.program_missing.lfs")

    monkeypatch.setattr(f"army.pipeline.{job}.fetch_files", fetch_files)
    cluster.join("a")
    issue = world.open_issue()
    world.tick()

    assert [(hold.cause, hold.node) for hold in world.army.ledger.holds()] == holds
    assert "git-lfs" in world.reason(issue)


def test_codex_works_on_a_machine_for_a_dispatcher_that_has_none(make_world, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "LEASE_SECONDS", 300)
    world = make_world(real=True, codex=["pm", "worker", "auditor"])
    world.configure(cluster=True, claude="/no/claude/here", codex="/no/codex/here")
    with Cluster(tmp_path) as cluster:
        cluster.serve().join("a", claude="/no/claude/there", codex=str(CODEX))
        issue = world.ready()

    assert (world.read("army/issue-1", "totals.py"), nodes(world, "reviewed")) == (FIX, ["a"])
    assert world.view(issue).task.cost_usd > 0  # By the dispatcher's prices, since the machine has none.
    assert "totals.py" in world.command("army", "logs", "shop", issue).stdout


def test_a_machine_without_the_agent_costs_no_attempt_whichever_model_was_asked_for(world, cluster):
    first, issue = cluster.join("a"), world.open_issue(labels=("auto-eligible", "model:haiku"))
    cluster.join("b")
    world.pm.will(accept(meanwhile=lambda: first.configure(claude="/no/claude/there")))

    world.tick()

    assert (world.state(issue), nodes(world, "started")) == ("awaiting-approval", ["a", "a", "b", "b"])


def test_a_reply_and_the_doctor_need_no_agent_program_on_the_dispatcher(world, cluster):
    with pytest.raises(runs.GateClosed, match="waits for a machine"):
        runs.run_without_task(world.army, "chat", "pm", lambda job: replace(job, prompt="Hello"))
    cluster.join("a")
    cluster.join("b", claude="/no/claude/there")

    reply = runs.run_without_task(world.army, "chat", "pm", lambda job: replace(job, prompt="Hello"))
    findings = json.loads(world.command("army", "doctor", "--quick", "--json").stdout)["findings"]

    assert (reply.text, nodes(world, "started")) == ("Nothing to add.", ["a"])
    ((name, message),) = [(each["name"], each["message"]) for each in findings if each["status"] == "fail"]
    assert (name, "/no/claude/there" in message) == ("b", True)
