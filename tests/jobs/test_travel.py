"""A job on another machine: what reaches it, and what comes back. `test_travel_git.py` has the commits' part."""

import json
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from PIL import Image
from support.cast import FIX, REGRESSION, USAGE, deliver
from support.executor import InThread
from support.travel import OtherMachine, Travelling
from support.world import CLAUDE, eventually

from army.bridge import pm_prompt
from army.core.jobs import AgentResult
from army.jobs.cluster import guest
from army.jobs.connect import using
from army.jobs.perform import Machine
from army.ledger.append import append_line
from army.pipeline import runs
from army.process.locks import Lock
from army.text import secrets

TOKEN = 'a-"token"-of-the-forge'


@pytest.fixture
def machine(world, tmp_path):
    """All of the world's jobs run there, with the cast for agents."""
    machine = OtherMachine(tmp_path / "gpu")

    def with_the_cast(home, config, _):
        return InThread(Machine(home, config, lambda *_: world.cast))

    with patch.object(guest, "LocalExecutor", with_the_cast), using(machine.executor):
        yield machine


def try_base(world, **project):
    world.configure(project=project)
    return runs.try_commit(world.army, "shop", world.head())


def age(*paths, days):
    for path in paths:
        os.utime(path, (then := time.time() - days * 24 * 3600, then))


@pytest.mark.slow
def test_a_task_goes_from_issue_to_merge_and_the_machine_learns_no_path_or_secret(world, machine):
    secrets.remember(TOKEN)
    world.configure(project={"worktree_base": str(world.path.with_name("checkouts"))})

    issue = world.ready(body=f"It fails with {TOKEN}.")
    world.approve(issue)

    assert world.read("main", "totals.py") == FIX
    assert all(job.cwd.is_relative_to(machine.guest.root) for job in world.cast.jobs)
    told = b"".join(machine.sent)
    assert b"It fails with" in told
    assert TOKEN.encode() not in told
    assert b"checkouts" not in told
    assert os.listdir(machine.guest.root / "jobs") == os.listdir(machine.guest.cache / "checkouts/shop") == []
    assert os.listdir(world.home.cache / "transfers") == []


@pytest.mark.slow
def test_the_logs_of_a_check_come_back_and_reach_the_next_agent_on_another_machine(world, machine, tmp_path):
    read = {}

    def plays(job, *args):
        read[job.role] = {file.name: file.read_text() for file in job.read_dirs[0].glob("*.log")}
        return world.cast.follow_script(job, *args)

    world.cast.plays = plays
    world.worker.will(deliver({"tests/test_refunds.py": REGRESSION}), deliver())
    machines = (OtherMachine(tmp_path / f"machine-{number}") for number in range(100))
    with using(lambda home, config: Travelling(machines.__next__, home, config)):
        issue = world.ready()

    assert "AssertionError" in read["worker"]["feedback-1.log"]
    assert "AssertionError" in read["auditor"]["without-fix.log"]
    tested = world.view(issue).task.check("test")
    for log in (tested.check.log, tested.proof.without_fix_log):
        assert Path(log).parent == world.home.task_log("shop", issue)
    assert Path(tested.check.log).read_text().count("[exit 0]") == 1


@pytest.mark.slow
def test_screenshots_come_back_whole_and_reach_the_auditor(world, machine, tmp_path):
    seen = []
    for name in ("old", "new"):
        Image.frombytes("RGB", (40, 40), os.urandom(4800)).save(tmp_path / f"{name}.png")
    world.push("main", {"page.png": (tmp_path / "old.png").read_bytes()})
    world.configure(project={"screenshots": 'cp page.png "$ARMY_SCREENSHOTS"'})
    world.worker.will(deliver(shell=f"cp {tmp_path}/new.png page.png"))

    def plays(job, *args):
        seen.extend(file.read_bytes() for file in job.read_dirs[0].glob("*after.png"))
        return world.cast.follow_script(job, *args)

    world.cast.plays = plays
    (shot,) = world.view(world.ready()).task.check("test").proof.screenshots

    assert Path(shot.before).is_relative_to(world.home.log)
    assert Path(shot.before).read_bytes() == (tmp_path / "old.png").read_bytes()
    assert seen == [(tmp_path / "new.png").read_bytes()]


def test_a_transcript_and_red_lines_arrive_while_the_job_runs_once_and_masked(world, machine):
    secrets.remember(TOKEN)
    line = json.dumps({"type": "stderr", "text": f"退款 {TOKEN}"}, ensure_ascii=False).encode() + b"\n"
    long = json.dumps({"type": "stderr", "text": "x" * 5_000_000}).encode() + b"\n"

    def plays(job, *args):
        if job.role == "pm":
            here, (ledger,) = world.home.task_log("shop", 1) / job.transcript.name, machine.guest.root.glob("jobs/*")
            job.transcript.parent.mkdir(parents=True)
            job.transcript.write_bytes(b"{}\n" + line[:-10])
            append_line(str(ledger / "red-lines.jsonl"), {"role": "redline", "rule": "push", "detail": TOKEN})
            append_line(str(ledger / "red-lines.jsonl"), {"role": "redline", "event": "approved"})
            append_line(str(ledger / "red-lines.jsonl"), {"role": "auditor", "result": "LGTM", "detail": "forged"})
            eventually(lambda: here.exists() and any("rule" in each for each in world.lines()))
            with job.transcript.open("ab") as transcript:
                transcript.write(line[-10:] + long + b'{"cut')
        return world.cast.follow_script(job, *args)

    world.cast.plays = plays
    world.ready()

    (transcript,) = world.home.task_log("shop", 1).glob("*-pm*.jsonl")
    assert transcript.read_bytes() == '{}\n{"type": "stderr", "text": "退款 [masked]"}\n'.encode() + long + b'{"cut\n'
    came = [(each["role"], each.get("detail"), each["node"]) for each in world.lines() if "detail" in each]
    assert came == [("redline", "[masked]", "gpu")]
    assert not world.lines("approved")


@pytest.mark.slow
@pytest.mark.parametrize("codex", [[], ["worker"]], ids=["claude", "codex"])
def test_the_real_hook_denies_on_the_machine_by_the_dispatchers_rules_and_is_recorded_here(make_world, tmp_path, codex):
    world = make_world(real=True, codex=codex)
    machine = OtherMachine(tmp_path / "gpu", claude=str(CLAUDE), codex=world.settings.get("codex"))
    world.configure(claude="/no/claude", codex="/no/codex", protected_paths=["tests"])
    world.worker.will(deliver({}, shell="rm tests/test_sums.py"), deliver({"totals.py": FIX}))

    with using(machine.executor):
        world.ready()

    (denied,) = [each for each in world.lines() if each["role"] == "redline"]
    assert (denied["result"], denied["node"], denied["issue"]) == ("deny", "gpu", 1)
    assert "Denied by army's red line" in (world.home.task_log("shop", 1) / f"{denied['run']}.jsonl").read_text()


def test_the_machines_own_files_and_its_key_are_hidden_from_a_check(world, machine):
    outside = Path.home().with_name("outside")  # The sandbox shows nothing of /tmp unless it is told to.
    machine.home = replace(machine.home, also_hidden=(outside / "join.json",))
    for file in (machine.home.root / "key.pem", outside / "join.json", outside / "plain"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"seen {file.name}\n")

    result = try_base(world, readable=[str(outside.parent)], test=f"cat {machine.home.root}/key.pem {outside}/*")

    assert [line for line in result.tail.splitlines() if line.startswith("seen")] == ["seen plain"]


def test_copied_files_travel_once_with_their_modes_and_again_when_they_change(world, machine):
    (world.path / "local/empty").mkdir(parents=True)
    (world.path / "local/data").write_bytes(data := os.urandom(20_000))
    (world.path / "run.sh").write_text("#!/bin/sh\necho first\n")
    (world.path / "run.sh").chmod(0o755)
    project = {"copy_files": ["local/data", "local/empty", "run.sh"], "test": "./run.sh && wc -c local/data"}

    first, second = try_base(world, **project), try_base(world)
    assert b"".join(machine.sent).count(data) == 1
    next(machine.guest.data.glob("copied/shop/*/local/data")).unlink()
    repaired = try_base(world)
    (world.path / "run.sh").write_text("#!/bin/sh\necho later\n")

    assert all("first\n20000 local/data" in each.tail for each in (first, second, repaired))
    assert "later\n20000" in try_base(world).tail


def test_a_missing_file_to_copy_is_named_by_the_operators_own_path(world, machine):
    result = try_base(world, copy_files=["totals.py", ".env"])
    assert (result.outcome, f"there is no {world.path}/.env" in result.tail) == ("unknown", True)


PRICE = {"gpt": {"input": 5, "output": 30}}
OWN_SETTINGS = {"limits": {"memory_gb": 64, "check_minutes": 1}, "prices": {"gpt": {"input": 2, "output": 9}}}


@pytest.mark.parametrize(("own", "expected"), [({}, (5, 3, 30)), (OWN_SETTINGS, (64, 3, 9))])
def test_limits_and_prices_are_the_dispatchers_but_a_machine_may_set_sizes_and_prices(world, tmp_path, own, expected):
    machine, seen = OtherMachine(tmp_path / "gpu", **own), []
    world.configure(limits={"memory_gb": 5, "check_minutes": 3}, prices=PRICE)

    def executor(home, config, _):
        return InThread(Machine(home, config, lambda settings, _: seen.append(settings) or world.cast))

    world.cast.plays = lambda *_: AgentResult(ending="held", cause="login", usage=USAGE)
    world.open_issue()
    with patch.object(guest, "LocalExecutor", executor), using(machine.executor):
        world.tick()

    assert (seen[0].limits.memory_gb, seen[0].limits.check_minutes, seen[0].prices["gpt"].output) == expected


def test_a_chat_reply_reads_the_projects_code_on_the_machine(world, machine):
    def plays(job, *_):
        job.transcript.parent.mkdir(parents=True)
        job.transcript.write_text("{}\n")
        assert job.cwd.is_dir() and job.read_dirs == (Path(job.prompt),)
        assert Path(job.prompt).is_relative_to(machine.guest.root)
        return AgentResult(ending="done", usage=USAGE, text=(Path(job.prompt) / "totals.py").read_text())

    def prepare(job):
        code = pm_prompt.code_to_read(world.army)["shop"]
        return replace(job, prompt=str(code), read_dirs=(code,))

    world.cast.plays = plays
    assert "abs(item)" in runs.run_without_task(world.army, "chat", "pm", prepare).text
    world.push("main", {"totals.py": FIX})
    assert runs.run_without_task(world.army, "chat", "pm", prepare).text == FIX
    assert [each.read_text() for each in world.home.log.glob("_chat/*")] == ["{}\n"] * 2


@pytest.mark.slow
def test_a_machine_says_what_it_has_and_clears_away_what_nobody_uses(world, machine):
    home, root = machine.home, machine.guest.root
    assert guest.warmth(home) == {}
    try_base(world)
    assert guest.warmth(home) == {"shop": 1}
    (world.path / ".env").touch()
    try_base(world, setup="touch made", setup_inputs=["totals.py"], copy_files=[".env"])
    assert guest.warmth(home) == {"shop": 2}
    lost, running = (guest.arrive(home, name)[1] for name in ("1-lost", "2-running"))
    for name in ("1-lost", "2-running"):
        (root / "cache/checkouts/shop" / name / "checkout").mkdir(parents=True)

    with Lock(running / "lock"):
        age(lost, running, days=1)
        guest.tidy(home)

    assert (list(root.glob("jobs/*")), os.listdir(root / "cache/checkouts/shop")) == ([running], ["2-running"])
    assert (guest.warmth(home), len(list(root.glob("data/copied/shop/*")))) == ({"shop": 2}, 1)
    age(machine.mirror, *root.glob("data/copied/shop/*"), days=31)
    guest.tidy(home)
    assert [file for part in ("data", "cache", "jobs") for file in (root / part).rglob("*") if file.is_file()] == []
    shutil.rmtree(home.cache)
    assert try_base(world).outcome == "pass"


def test_a_readable_path_in_the_operators_home_is_the_same_path_in_the_machines(world, machine, tmp_path):
    (theirs := tmp_path / "account/sdk").mkdir(parents=True)
    (theirs / "version").write_text("theirs\n")
    arrive = guest.arrive
    machine.call = lambda function, *args, call=machine.call: (
        (*call(function, *args)[:2], theirs.parent) if function is arrive else call(function, *args)
    )

    assert "theirs\n[exit 0]" in try_base(world, readable=["~/sdk"], test=f"cat {theirs}/version").tail
