import subprocess
import sys

import pytest

from army.core.errors import ArmyError
from army.switch import pause_reason, set_paused


@pytest.fixture
def switch(user_home):
    return user_home / ".army-state"


def guard(*args):
    code = "import sys; from army.switch import guard; sys.exit(guard())"
    return subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True)


@pytest.mark.parametrize("saved", [b"", b"\n", b"RUN\n", b"\xef\xbb\xbf run\r\n"])
def test_an_empty_switch_or_run_runs(switch, saved):
    switch.write_bytes(saved)
    assert pause_reason() is None


@pytest.mark.parametrize("saved", [b"PAUSE\n", b"pause", b"\xef\xbb\xbf\r\n\t Pause \r\n"])
def test_pause_is_read_however_it_was_saved(switch, saved):
    switch.write_bytes(saved)
    assert pause_reason() == f"paused by {switch}"


@pytest.mark.parametrize(
    ("saved", "why"),
    [(b"stop", "says 'stop'"), (b"RUN\nPAUSE\n", "neither RUN nor PAUSE"), ("RUN".encode("utf-16"), "not UTF-8")],
)
def test_anything_else_pauses_and_says_why(switch, saved, why):
    switch.write_bytes(saved)
    assert why in pause_reason()


def test_a_switch_that_cannot_be_used_pauses_and_is_named(switch):
    switch.mkdir()
    assert "cannot be read (Is a directory)" in pause_reason()
    with pytest.raises(ArmyError, match="cannot be written: Is a directory"):
        set_paused(False)


def test_the_switch_is_written_in_place_wherever_it_is(tmp_path, monkeypatch):
    switch = tmp_path / "new" / "state"
    monkeypatch.setenv("ARMY_STATE", str(switch))
    set_paused(True)
    with switch.open() as watched:
        set_paused(False)
        assert watched.read() == "RUN\n"


def test_a_write_that_fails_does_not_lift_a_pause(switch):
    set_paused(True)
    full_disk = "import resource as r, army.switch as s; r.setrlimit(r.RLIMIT_FSIZE, (0, 0)); s.set_paused(True)"
    assert b"cannot be written" in subprocess.run([sys.executable, "-c", full_disk], capture_output=True).stderr
    assert pause_reason() == f"paused by {switch}"


def test_the_guard_exits_3_while_paused():
    assert (guard().returncode, guard("--help").returncode, guard("--what").returncode) == (0, 0, 2)
    set_paused(True)
    done = guard()
    assert (done.returncode, done.stdout) == (3, "")
    assert "`army resume`" in done.stderr
