"""What can go wrong in and around a job: what the person is told, and how many runs are paid for."""

import signal
import subprocess

import psutil
import pytest
from support.cast import FIX, SHOP, TEST_COMMAND, deliver, issue_of
from support.processes import descendants, is_alive
from support.repos import run_git
from support.world import BIN, eventually


def break_signing(world, tmp_path):
    for key, value in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": tmp_path / "key"}.items():
        world.git("config", key, value)


def repair_signing(tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)


@pytest.mark.slow
def test_when_signing_fails_the_work_is_kept_and_committed_once_the_key_works(world, chat, tmp_path):
    break_signing(world, tmp_path)
    issue = world.open_issue()
    for _ in range(3):
        world.tick()
    (card,) = chat.messages
    assert "signing failed" in card.text and "commit.gpgsign false" in card.text
    assert (world.state(issue), world.runs, world.army.ledger.holds()) == ("blocked", (1, 1, 0), [])
    assert (world.view(issue).task.cost_usd, world.army.project("shop").workspace.names()) == (0.5, [])

    repair_signing(tmp_path)
    world.tick()

    assert (world.state(issue), world.runs, world.view(issue).task.cost_usd) == ("awaiting-approval", (1, 1, 1), 0.75)
    assert world.read("army/issue-1", "totals.py") == FIX
    assert "BEGIN SSH SIGNATURE" in world.git("cat-file", "commit", "army/issue-1")
    assert "Refunds now count." in world.auditor.prompts[0]


@pytest.mark.slow
def test_a_note_while_the_commit_is_stalled_goes_to_a_worker_that_has_the_work(world, tmp_path):
    break_signing(world, tmp_path)
    world.worker.will(deliver(), deliver({"NEWS": "Fixed\n"}))
    issue = world.open_issue()
    world.tick()
    repair_signing(tmp_path)

    world.do("retry", issue, "mei", "Add it to the news.")
    world.tick()

    assert (world.read("army/issue-1", "totals.py"), world.read("army/issue-1", "NEWS")) == (FIX, "Fixed\n")


@pytest.mark.parametrize("error", [RuntimeError("a bug"), OSError(28, "No space left on device")], ids=repr)
def test_nothing_else_that_fails_after_the_worker_runs_it_again(world, chat, monkeypatch, error):
    def fail(*_, **__):
        raise error

    issue = world.open_issue()
    with monkeypatch.context() as broken:
        broken.setattr("army.workspace.publish_gate.inspect", fail)
        for _ in range(2):
            world.tick(failing=isinstance(error, OSError))
    assert ("a bug" if isinstance(error, RuntimeError) else "disk") in chat.messages[0].text
    world.tick()
    assert (world.state(issue), world.runs) == ("awaiting-approval", (1, 1, 1))


@pytest.mark.slow
def test_a_tree_that_the_gate_refuses_later_still_costs_a_round(world, monkeypatch):
    world.worker.will(deliver({".env": "A=1\n"}, shell="git add -f .env"), deliver(deliver().files | {".env": None}))
    issue = world.open_issue()
    with monkeypatch.context() as broken:
        broken.setattr("army.workspace.publish_gate.inspect", None)
        world.tick()
    world.tick()
    assert (world.state(issue), ".env is a file for secrets" in world.worker.prompts[1]) == ("awaiting-approval", True)


def add_bad_submodule(world, branch):
    where = world.path.with_name("aside")
    world.git("worktree", "add", "-q", "--force", where, branch)
    (where / ".gitmodules").write_text('[submodule "lib"]\npath = lib\nurl = ../no-such-library\n')
    run_git(where, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    run_git(where, "add", ".gitmodules")
    run_git(where, "commit", "-qm", "Add a library")
    world.git("worktree", "remove", "--force", where)


@pytest.mark.slow
@pytest.mark.parametrize("step", ["check", "worker"])
def test_a_bad_submodule_in_one_tasks_commit_stops_that_task_and_no_other(world, chat, step):
    broken = world.ready()
    if step == "worker":
        world.do("reject", broken, "mei", "Also round it.")
    add_bad_submodule(world, "army/issue-1")
    sound = world.open_issue()
    for _ in range(3):
        world.tick()

    assert (world.state(broken), world.state(sound), world.army.ledger.holds()) == ("blocked", "awaiting-approval", [])
    assert sum("submodule lib could not be fetched" in message.text for message in chat.messages) == 1
    assert (world.runs, len(world.lines("started"))) == ((2, 2, 2), 6 + (step == "worker"))


@pytest.mark.slow
def test_a_bad_submodule_on_the_base_holds_the_project_once_and_costs_nothing(world, chat):
    world.configure(concurrency=1)
    sound = world.head()
    add_bad_submodule(world, "main")
    issues = [world.open_issue(), world.open_issue()]
    world.tick()
    world.tick()
    (notice,) = chat.messages
    assert "submodule lib could not be fetched" in notice.text
    assert (world.runs, len(world.lines("started"))) == ((0, 0, 0), 1)

    world.git("reset", "-q", "--hard", sound)
    world.tick()
    assert ([world.state(issue) for issue in issues], world.army.ledger.holds()) == (["awaiting-approval"] * 2, [])


def job_processes(dispatcher):
    return [job for forker in psutil.Process(dispatcher.pid).children() for job in forker.children()]


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["dispatcher", "job"])
def test_a_lost_run_leaves_no_process_and_is_charged_what_its_transcript_shows(make_world, chat, victim):
    world = make_world(real=True)
    world.configure(limits={"attempts": 1, "run_usd": 10})
    world.worker.will(deliver(hangs=True))
    issue = world.open_issue()
    with subprocess.Popen([BIN / "army-dispatch", "--live"]) as dispatcher:
        assert world.cast.hanging.wait(60)
        (transcript,) = world.home.task_log("shop", issue).glob("*worker*.jsonl")
        eventually(lambda: "tool_result" in transcript.read_text())
        started, (job,) = descendants(dispatcher.pid), job_processes(dispatcher)
        (dispatcher if victim == "dispatcher" else job).kill()
    assert eventually(lambda: not any(map(is_alive, started)))

    world.tick()

    (lost,) = world.lines("stopped")
    assert (lost["outcome"], lost["estimated"], lost["tokens"] > 0, 0 < lost["cost_usd"] < 1) == ("lost", *[True] * 3)
    (card,) = chat.messages
    assert "the process that ran it died" in card.text
    assert (world.runs, world.army.project("shop").workspace.names()) == ((1, 1, 0), [])


@pytest.mark.slow
def test_tests_that_need_ctrl_c_pass_although_army_was_started_to_ignore_it(world, chat):
    world.configure(project={"test": f"! sh -c 'kill -INT $$' && {TEST_COMMAND}"})
    issue = world.open_issue()

    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        world.tick()
    finally:
        signal.signal(signal.SIGINT, before)

    (card,) = chat.messages
    assert (world.state(issue), world.runs) == ("awaiting-approval", (1, 1, 1))
    assert "exit 0" in card.text


@pytest.mark.slow
def test_a_pause_stops_the_agent_even_while_the_dispatcher_can_do_nothing(make_world):
    world = make_world(real=True)
    world.worker.will(deliver({"totals.py": FIX}, hangs=True), deliver({"NEWS": "Fixed\n"}))
    world.open_issue()
    with subprocess.Popen([BIN / "army-dispatch", "--live"]) as dispatcher:
        assert world.cast.hanging.wait(60)
        (job,) = job_processes(dispatcher)
        agents = descendants(job.pid)
        dispatcher.send_signal(signal.SIGSTOP)
        try:
            world.pause()
            assert agents and eventually(lambda: not any(map(is_alive, agents)))
        finally:
            dispatcher.send_signal(signal.SIGCONT)
    world.resume()
    world.tick()
    assert (world.read("army/issue-1", "totals.py"), world.runs) == (FIX, (1, 2, 1))


@pytest.mark.slow
def test_a_huge_deletion_is_bounded_wherever_it_is_read(make_world, chat):
    rows = "".join(f"{number},a customer,an address,19.99\n" for number in range(1_200_000))
    world = make_world(files=SHOP | {"orders.csv": rows})
    world.worker.usually = lambda prompt: deliver(deliver().files | {"orders.csv": None})
    sizes = []

    def measuring(job, *rest):
        sizes.extend(path.stat().st_size for path in job.read_dirs[0].iterdir())
        return world.cast.follow_script(job, *rest)

    world.cast.plays = measuring
    issue = world.ready()

    (prompt,), (card,) = world.auditor.prompts, chat.messages
    assert len(rows) > 40e6 and max(len(prompt), *sizes, world.home.ledger.stat().st_size) < 5e6
    assert (issue_of(prompt), "orders.csv (+0 -1200000)" in prompt, "orders.csv" in card.text) == (issue, True, True)
