"""Self-reported evidence: kept as it was, and never taken for a check."""

import hashlib
import signal
import subprocess
from pathlib import Path

import pytest
from support.world import BIN

from army.attached import manifests
from army.attached.logged import run_logged
from army.core.forge_types import Ref
from army.switch import set_paused


@pytest.fixture
def ada(world, attach, triaged):
    triaged(world)
    agent = attach("ada", "worker")
    agent.dispatch_task()
    return agent


def log(world, agent, script):
    return run_logged(world.army, agent.run["run_id"], "unit", ["sh", "-c", script], lambda _: None, lambda: None)


@pytest.mark.slow
def test_the_command_keeps_its_output_and_exit_code_however_it_ends(world, ada):
    start = [BIN / "army", "evidence", "--run", ada.run["run_id"], "--scope", "unit tests", "--"]
    done = subprocess.run([*start, "sh", "-c", "ls totals.py; echo 失败 >&2; exit 3"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "totals.py\n失败\n")
    as_a_scripts_job = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *start]
    with subprocess.Popen(
        [*as_a_scripts_job, "sh", "-c", "echo begun; exec sleep 600"], stdout=subprocess.PIPE
    ) as slow:
        slow.stdout.readline()
        slow.terminate()
    assert slow.returncode == 128 + signal.SIGINT
    assert run_logged(world.army, ada.run["run_id"], "x", ["no-such-program"], len, lambda: None).exit_code == 127

    failed, stopped, _ = manifests.evidence_of(world.army, Ref("shop", 1))
    assert (failed.exhibit.exit_code, failed.path.read_text()) == (3, "totals.py\n失败\n")
    assert stopped.path.read_text() == "begun\n[stopped: SIGTERM]\n"

    set_paused(True)
    refused = subprocess.run([*start, "touch", "ran"], capture_output=True, text=True)
    assert (refused.returncode, "paused" in refused.stderr, (ada.checkout / "ran").exists()) == (1, True, False)


def test_a_pause_while_the_command_runs_does_not_lose_its_failure(world, ada):
    assert log(world, ada, "echo PAUSE > ~/.army-state; exit 3").exit_code == 3
    assert [line["event"] for line in world.lines()][-1] == "evidence_logged"


def test_a_manifest_keeps_failures_and_binds_to_armys_commit(world, ada):
    assert ada.refused("prepare_evidence").code == "no_evidence"
    log(world, ada, "grep -q 'sum(items)' totals.py")
    own = ada.commit({"totals.py": "def total(items):\n    return sum(items) + 1\n"})
    log(world, ada, "grep -q 'sum(items)' totals.py")
    (Path(ada.run["evidence_dir"]) / "page.png").write_bytes(b"picture")

    sealed = ada.prepare_evidence(files=["page.png"])
    assert [each["exit_code"] for each in sealed["exhibits"]] == [1, 0, None]
    assert (sealed["exhibits"][2]["sha256"], sealed["exhibits"][2]["size"]) == (
        hashlib.sha256(b"picture").hexdigest(),
        7,
    )
    assert ada.prepare_evidence(files=["page.png"])["manifest"] == sealed["manifest"]
    assert len(world.lines("evidence_sealed")) == 1

    sha = ada.submit(sha=own, summary="My tests pass.")["sha"]
    task = ada.get_task(task=1)
    reported = [(each["sha"], each["exit_code"], each["on_commit"]) for each in task["self_reported"]]
    assert reported == [(sha, 1, False), (sha, 0, True), (sha, None, False)]
    assert "failed" in task["army_ran"][0]
    assert not any("grep" in line for line in task["army_ran"])
    assert task["next"]["who"] == "worker"

    (Path(ada.run["evidence_dir"]) / "page.png").write_bytes(b"another")
    described = manifests.evidence_of(world.army, Ref("shop", 1))[2].describe()
    assert described == f"@ada: page.png, for {sha[:7]}; the file is changed"


def test_missing_changed_duplicate_and_escaping_files_are_refused(world, ada):
    root, sha = Path(ada.run["evidence_dir"]), ada.commit()
    (root / "a.txt").write_text("a")
    (root / "same.txt").symlink_to("a.txt")
    (root / "out.txt").symlink_to(world.home.registry)
    (root / "loop").symlink_to("loop")
    for files, code in (
        (["b.txt"], "missing"),
        (["."], "missing"),
        (["loop"], "missing"),
        (["a.txt", "./a.txt"], "duplicate"),
        ([str(root / "a.txt"), "same.txt"], "duplicate"),
        (["../lease"], "escapes"),
        (["out.txt"], "escapes"),
        ([str(world.home.registry)], "escapes"),
    ):
        assert ada.refused("prepare_evidence", files=files).code == f"evidence_{code}"

    first = ada.prepare_evidence(files=["a.txt"])["manifest"]
    (root / "a.txt").write_text("b")
    assert ada.refused("submit", sha=sha, summary="Done.").code == "evidence_changed"
    second = ada.prepare_evidence(files=["a.txt"])["manifest"]
    assert [line["manifest"] for line in world.lines("evidence_sealed")] == [first, second]

    failure = root / log(world, ada, "echo FAILED; exit 1").file
    failure.unlink()
    assert ada.refused("submit", sha=sha, summary="Done.").code == "evidence_missing"
    failure.write_text("PASSED\n")
    assert ada.refused("prepare_evidence").code == "evidence_changed"
    failure.write_text("FAILED\n")
    assert ada.submit(sha=sha, summary="Done.")["sha"] == world.head("army/issue-1")
