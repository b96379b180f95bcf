"""A real scheduler and real machines on loopback, each a process of `army cluster` with a home of its own."""

import json
import os
import signal
import subprocess
from contextlib import suppress

import psutil
import yaml

from army.home import Home
from army.jobs.connect import invitation, open_remote, read_cluster
from support.processes import descendants
from support.world import BIN, CLAUDE, eventually

HOST = "127.0.0.1"
_NOT_A_MACHINES = ("GITHUB_", "GH_", "FEISHU_", "SLACK_", "ARMY_")


class Process:
    """One `army cluster` command that stays."""

    def __init__(self, log, *args, env=None, within=()):
        self.log = log
        with log.open("ab") as said:
            self.process = subprocess.Popen(
                [*within, BIN / "army", "cluster", *map(str, args)],
                stdout=subprocess.PIPE,
                stderr=said,
                text=True,
                env=env,
            )

    @property
    def said(self):
        return self.log.read_text()

    @property
    def programs(self):
        """The names of the processes below it."""
        return list(descendants(self.process.pid).values())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        """As Ctrl-C does. Returns the exit code."""
        self.thaw()
        self.process.terminate()
        return self.process.wait(120)

    def ports(self):
        return [each.laddr for each in psutil.Process(self.process.pid).net_connections() if each.status == "LISTEN"]


class Machine(Process):
    def __init__(self, root, file, *options, env=(), disk=None, **settings):
        """`root` is its account's home directory. `env` is added to the test's, without the forge's and the chats'.

        With `disk`, such as `64m`, its jobs have a file system of that size.
        """
        self.name, self.user_home, home = root.name, root, root / "army"
        self.home = Home(home, home / "runs.jsonl", home / "log", home / "docs", home / "im.env")
        home.mkdir(parents=True, exist_ok=True)
        self.configure(**settings)
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_A_MACHINES)}
        args = ("join", file, "--host", HOST, "--name", self.name, *options)
        mount = f'mkdir -p "$0" && mount -t tmpfs -o size={disk} tmpfs "$0" && exec "$@"'
        within = ["unshare", "-Urm", "sh", "-c", mount, self.home.cache] if disk else []
        super().__init__(root.with_suffix(".log"), *args, env=kept | {"HOME": str(root), **dict(env)}, within=within)

    def configure(self, **settings):
        self.home.registry.write_text(
            yaml.safe_dump({"settings": {"billing": "api", "claude": str(CLAUDE), **settings}})
        )


class Cluster:
    """Within a `scratch_home`, whose installation it serves. Leaving it kills what it started."""

    def __init__(self, root):
        self.root, self.home = root / "cluster", Home.from_env()
        self.root.mkdir(exist_ok=True)
        self.file = self.root / "join.json"
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self._started:
            with suppress(ProcessLookupError), each.process:
                each.kill()

    def serve(self, *options, port=0, env=()):
        args = ("serve", "--host", HOST, "--port", port, *options)
        self.scheduler = Process(self.root / "serve.log", *args, env=os.environ | dict(env))
        self._started.append(self.scheduler)
        self.address = self.scheduler.process.stdout.readline().strip()
        assert self.address.startswith(f"tls://{HOST}:"), self.scheduler.said
        self.port = int(self.address.rpartition(":")[2])
        if not self.file.exists():
            self.file.write_text(invitation(self.home))
        return self

    def start(self, name, *options, file=None, **own):
        """A machine that tries to join."""
        self._started.append(machine := Machine(self.root / name, file or self.file, *options, **own))
        return machine

    def join(self, name, *options, **own):
        before = self.node(name)
        machine = self.start(name, *options, **own)
        eventually(lambda: self.node(name) not in (None, before) or machine.process.poll() is not None)
        assert machine.process.poll() is None, machine.said
        return machine

    def node(self, name):
        return next((node for node in read_cluster(self.home).nodes if node.name == name), None)

    def executor(self, name):
        """Opens an `Executor` for that machine, from a home and a configuration."""
        return lambda home, config: open_remote(home, config, read_cluster(self.home), self.node(name))

    def command(self, *args):
        return subprocess.run([BIN / "army", "cluster", *args], capture_output=True, text=True, timeout=300)

    def status(self):
        return {each["name"]: each for each in json.loads(self.command("status", "--json").stdout)}
