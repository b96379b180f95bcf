"""`army cluster serve`, `invite` and `join`: who gets in, and what the others are told."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from support.cluster import HOST, Cluster
from support.world import BIN, eventually, scratch_home

import army
from army.core.errors import ArmyError
from army.home import Home
from army.jobs import connect
from army.jobs.cluster import engine, keys


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster.serve()


@pytest.fixture
def strangers(tmp_path):
    """Keys for an address, from another cluster's authority."""
    with scratch_home(tmp_path / "stranger"):
        keys.ensure_authority(home := Home.from_env())
    return lambda address: keys.issue(home, address)


def refusal(machine):
    assert machine.process.wait(120) != 0
    assert "Traceback" not in machine.said
    return machine.said


def answer(address, context=None):
    """What a port says to a request. Dask's own greeting comes first, to whoever it lets in."""
    with suppress(OSError), socket.create_connection(address, timeout=60) as plain:
        if not context:
            plain.sendall(b"GET /health HTTP/1.0\r\n\r\n")
        with context.wrap_socket(plain) if context else plain as connection:
            return connection.recv(100)
    return b""


def presenting(member, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if member:
        (tmp_path / "own.pem").write_text(member.certificate + member.key)
        context.load_cert_chain(tmp_path / "own.pem")
    return context


@pytest.mark.slow
def test_every_open_port_takes_only_a_members_certificate(cluster, strangers, tmp_path):
    machine = cluster.join("a")
    ports = cluster.scheduler.ports() + machine.ports()

    assert [host for host, _ in ports] == [HOST, HOST]
    for address in ports:
        assert answer(address, presenting(keys.Keys.read(cluster.file), tmp_path))
        assert not answer(address, presenting(strangers(""), tmp_path))
        assert not answer(address, presenting(None, tmp_path))
        assert answer(address)[:1] in (b"", b"\x15")  # Nothing, or TLS's own alert.


@pytest.mark.slow
def test_a_stranger_another_version_and_a_taken_name_are_refused_with_the_cure(cluster, strangers, tmp_path):
    cluster.join("a", "--slots", 3, "--tag", "gpu")
    forged = replace(strangers(cluster.address), authority=keys.Keys.read(cluster.file).authority)
    (tmp_path / "forged").write_text(forged.as_text())
    newer = shutil.copytree(Path(army.__file__).parent, tmp_path / "newer/army")
    (newer / "feature.py").write_text("NEW = True\n")

    stranger = cluster.start("stranger", file=tmp_path / "forged")
    twin = cluster.start("twin", "--name", "a")
    options = ["cluster", "join", cluster.file, "--host", HOST, "--name", "newer"]
    upgraded = subprocess.run(
        [sys.executable, "-c", "from army.cli.main import army; army()", *options],
        cwd=newer.parent,
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert "is refused by the scheduler" in refusal(stranger) and "army cluster invite" in stranger.said
    assert "A machine named a has joined already" in refusal(twin)
    assert (upgraded.returncode, "Install the same version" in upgraded.stderr) == (2, True)
    assert [(name, each["slots"], each["tags"]) for name, each in cluster.status().items()] == [("a", 3, ["gpu"])]


@pytest.mark.slow
def test_new_keys_shut_a_machine_out_until_it_is_invited_again(cluster):
    machine = cluster.join("a")
    assert "running already" in cluster.command("serve", "--host", HOST, "--port", "0").stderr
    assert cluster.scheduler.stop() == 0
    assert "is not running" in cluster.command("status").stderr

    cluster.serve("--new-keys", port=cluster.port)

    assert "is refused by the scheduler" in refusal(machine)
    with cluster.file.open("w") as file:
        subprocess.run([BIN / "army", "cluster", "invite"], stdout=file, check=True)
    assert cluster.file.stat().st_mode & 0o077 == 0
    assert cluster.join("a").stop() == 0
    assert eventually(lambda: "The machine a has left" in cluster.scheduler.said)


WALL = """
import signal, sys
from distributed import Worker

def wall(worker):
    for listener in worker.listeners:
        listener.stop()
    for connection in list(worker._comms):
        connection.abort()

if "early" in sys.orig_argv:
    register = Worker._register_with_scheduler
    Worker._register_with_scheduler = lambda worker: wall(worker) or register(worker)
else:
    signal.signal(signal.SIGUSR1, lambda *_: [each.loop.add_callback(wall, each) for each in Worker._instances])
"""


@pytest.mark.slow
def test_a_machine_that_the_scheduler_cannot_reach_is_told_so_at_joining_and_later(world, tmp_path):
    """Its worker closes its port, as a firewall would, and keeps its own connections to the scheduler."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(WALL)
    walled = {"PYTHONPATH": str(tmp_path / "site")}
    with Cluster(tmp_path) as cluster:
        cluster.serve(env={"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"})
        early, late = cluster.start("early", env=walled), cluster.join("late", env=walled)
        assert "The scheduler cannot reach this machine at tls://127.0.0.1:" in refusal(early)

        late.process.send_signal(signal.SIGUSR1)
        eventually(lambda: not late.ports())
        with pytest.raises(ArmyError, match="It has joined, but cannot be reached"):
            cluster.executor("late")(world.home, world.army.config).check_ready()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_join_file_is_read_however_it_was_saved(strangers, tmp_path, encoding):
    member = strangers("tls://127.0.0.1:9")
    (tmp_path / "file").write_text(member.as_text() + "\n", encoding=encoding, newline="\r\n")
    assert keys.Keys.read(tmp_path / "file") == member


def test_a_damaged_join_file_is_named(strangers, tmp_path):
    member, other = strangers("tls://127.0.0.1:9"), strangers("")
    changed = ({"key": other.key}, {"address": "tcp://127.0.0.1:9"}, {"authority": "?"}, {"authority": ""}, {"key": 1})
    for text in ("", "[]", "{}", member.as_text()[:-40], *(replace(member, **each).as_text() for each in changed)):
        (tmp_path / "file").write_text(text)
        with pytest.raises(ArmyError, match="not a whole join file"):
            keys.Keys.read(tmp_path / "file")


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_the_host_must_be_one_address(host):
    with pytest.raises(ArmyError, match="every address of this machine"):
        engine.own_address(host, 0)


def test_a_port_in_use_is_named():
    with socket.create_server((HOST, 0)) as taken, pytest.raises(ArmyError, match="already in use"):
        engine.own_address(HOST, taken.getsockname()[1])


def test_without_the_extra_a_task_and_each_command_say_how_to_get_it(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    world.configure(cluster=True)
    issue = world.open_issue()
    world.tick()

    assert "A cluster needs Dask" in world.reason(issue) and "[cluster]" in world.reason(issue)
    with pytest.raises(ArmyError, match="needs Dask"):
        connect.invitation(world.home)


@pytest.mark.slow
def test_nothing_imports_dask_until_a_job_is_sent(world):
    world.open_issue(labels=())
    script = "import atexit, sys; atexit.register(lambda: print('distributed' in sys.modules)); "
    script += "from army.cli.main import army; army()"
    world.configure(cluster=True)
    done = subprocess.run(
        [sys.executable, "-c", script, "dispatch", "--live", "--json"], capture_output=True, env=os.environ
    )
    assert (json.loads(done.stdout.splitlines()[0]), done.stdout.split()[-1]) == ([], b"False")
