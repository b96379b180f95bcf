import os
import shutil
import socket
import threading
from pathlib import Path

import pytest
from support.processes import descendants

from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.jobs import Confinement
from army.process import sandbox
from army.workspace.workbench import Workbench, seen_root


@pytest.fixture
def run(tmp_path, user_home):
    def run(command, **rules):
        env = {"PATH": f"{seen_root(tmp_path, Settings())}/checkout:{os.environ['PATH']}", "HOME": str(user_home)}
        output = bytearray()
        with Workbench(tmp_path, Confinement(env=env, **rules), Settings()) as workbench:
            ended = workbench.run(command, output.extend, lambda: None)
        return ended.code, output.decode().splitlines()[1:]

    return run


def fake_bwrap(directory):
    directory.mkdir(exist_ok=True)
    (directory / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    (directory / "bwrap").chmod(0o755)


def test_the_rule_nearest_to_a_path_decides(run):
    tests = Path(__file__).parents[1]
    rules = {"hidden": (tests, Path(__file__)), "readable": (tests / "process", tests / "missing")}
    assert run(f"ls {tests}; cat {__file__} 2>/dev/null; exit 7", **rules) == (7, ["process"])


def test_nothing_outside_the_checkout_can_be_written(run):
    assert run("touch here /tmp/mine ~/mine && ! touch /usr/mine 2>/dev/null") == (0, [])


def test_only_the_listed_ports_of_the_host_are_reached_and_no_unix_socket(run, tmp_path):
    def shout():
        with listed.accept()[0] as client:
            client.sendall(client.makefile("rb").read().upper())

    with (
        socket.create_server(("127.0.0.1", 0)) as listed,
        socket.create_server(("127.0.0.1", 0)) as other,
        socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX),
    ):
        threading.Thread(target=shout, daemon=True).start()
        port, closed = listed.getsockname()[1], other.getsockname()[1]
        tries = [f"TCP:127.0.0.1:{port}", f"TCP:127.0.0.1:{closed}", f"UNIX-CONNECT:{tmp_path}/s"]
        command = "; ".join(f"echo hi | socat -t 20 - {each} 2>/dev/null || echo refused" for each in tries)
        assert run(command, ports=(port,)) == (0, ["HI", "refused", "refused"])
    assert "socat" not in descendants().values()


def test_a_program_in_the_checkout_cannot_stand_in_for_bwrap(run, tmp_path):
    fake_bwrap(tmp_path / "checkout")
    assert run("echo 'bwrap: only words'; exit 1") == (1, ["bwrap: only words"])


@pytest.mark.parametrize(("apparmor", "cure"), [("1", "apparmor_parser -r"), ("0", "user.max_user_namespaces")])
def test_a_sandbox_that_cannot_start_names_the_cure(run, tmp_path, monkeypatch, apparmor, cure):
    sandbox.probe()
    fake_bwrap(tmp_path / "bin")
    (tmp_path / "switch").write_text(apparmor)
    monkeypatch.setattr(sandbox, "_APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    with pytest.raises(ArmyError, match="uid map") as raised:
        run("true")
    assert raised.value.code == "sandbox_unavailable" and cure in raised.value.next


def test_missing_programs_are_named_with_their_packages(run, tmp_path, monkeypatch):
    for program in ("setpriv", "choom"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ArmyError) as raised:
        run("true")
    assert "apt-get install -y bubblewrap socat" in raised.value.next
