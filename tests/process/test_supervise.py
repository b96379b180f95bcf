import os
import signal
import subprocess
import sys

import pytest
from support.processes import is_alive
from support.world import eventually

from army.core.errors import ConfigError
from army.process import supervise as module
from army.process.supervise import supervise


def run(script, cwd="/", *, stop_after=None, **limits):
    output = bytearray()
    limits = {"seconds": 60, "on_output": output.extend} | limits
    ended = supervise(
        ["sh", "-c", script],
        cwd=cwd,
        env={"PATH": os.environ["PATH"]},
        should_stop=lambda: "paused" if stop_after and stop_after in output else None,
        **limits,
    )
    return ended, bytes(output)


def ends(pid):
    return eventually(lambda: not is_alive(pid))


def test_input_and_output_of_any_size_pass_whole():
    ended, output = run("cat; echo oops >&2; exit 7", stdin=b"x" * 1_000_000)
    assert (ended.code, ended.cut, output) == (7, None, b"x" * 1_000_000 + b"oops\n")


def test_stderr_can_go_apart_and_only_the_given_environment_passes(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "planted")
    errors = bytearray()
    assert run('echo "[$GH_TOKEN]"; echo oops >&2', on_stderr=errors.extend)[1] == b"[]\n"
    assert errors == b"oops\n"


def test_a_stopped_child_may_say_its_last_words():
    ended, output = run("trap 'echo cost; exit' INT; echo up; while :; do sleep 0.05; done", stop_after=b"up")
    assert (ended.cut, ended.reason, output) == ("stopped", "paused", b"up\ncost\n")


def test_a_child_heeds_sigint_though_army_ignores_it():
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        test_a_stopped_child_may_say_its_last_words()
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_child_that_ignores_signals_is_killed(monkeypatch):
    monkeypatch.setattr(module, "GRACE_SECONDS", 0.05)
    ended, _ = run("trap '' INT TERM; echo up; sleep 600", stop_after=b"up")
    assert (ended.cut, ended.code) == ("stopped", -signal.SIGKILL)


def test_endless_output_does_not_outrun_the_time_limit():
    assert run("exec yes", seconds=0.1, on_output=len)[0].cut == "timeout"


def test_silence_is_cut_even_with_the_pipes_closed():
    assert run("exec sleep 600 >&- 2>&-", silence_seconds=0.1)[0].cut == "silence"


def test_what_a_child_leaves_behind_ends_with_it():
    ended, pid = run("sleep 600 & echo $!")
    assert ended.code == 0
    assert ends(pid)


def test_a_failing_receiver_leaves_no_child():
    def disk_full(chunk):
        raise OSError(chunk)

    with pytest.raises(OSError) as raised:
        run("echo $$; sleep 600", on_output=disk_full)
    assert ends(raised.value.args[0])


def test_a_child_does_not_outlive_a_killed_army():
    code = """import os; from army.process.supervise import supervise
supervise(["sh", "-c", "echo $$; exec sleep 600"], cwd="/", env=os.environ,
          on_output=lambda chunk: os.write(1, chunk), should_stop=lambda: None, seconds=60)"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as army:
        pid = army.stdout.readline()
        army.kill()
    assert ends(pid)


def test_a_missing_directory_is_named(tmp_path):
    with pytest.raises(ConfigError, match="gone was not found"):
        run("true", tmp_path / "gone")
