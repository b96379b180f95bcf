"""Where a job's commands run: `setup`, the checks, the services and the worker's shell.

`_command_line` builds the one sandbox that they all get.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from army.catalogue import Phrase
from army.config.schema import Service, Settings
from army.core.errors import ArmyError, Interrupted
from army.core.jobs import SHELL_MARK, Confinement, Shell, ShouldStop
from army.process import ports, proxy, sandbox
from army.process.bounds import Bounds, fork_limit
from army.process.sandbox import Mount
from army.process.shell import served_shell
from army.process.supervise import POLL_SECONDS, Exit, background, supervise
from army.text.escape import for_terminal
from army.workspace import services
from army.workspace.sandbox_policy import account_home

SERVICE_START_SECONDS = 120
Network = Literal["none", "proxy", "host"]

_TEMPORARY = {"/tmp": "tmp", "/var/tmp": "var-tmp", "/run": "run"}
"""The host's own hold its services' sockets. A job's lie on the disk, where they count against its limit."""
# Run by sh with a directory, a PATH and a command line. That PATH may hold anything, so it is set last.
_ENTER = """
cd "$1" && PATH=$2 && shift 2 || exit 125
"$@" && exit
code=$?
[ "$(command -p stat -fc %a /dev/shm)" != 0 ] || echo "[/dev/shm is full: it has at most half of limits.memory_gb]" >&2
exit $code"""
# The first line of output is the command, and so proves that the sandbox started.
_ANNOUNCED = ("/bin/sh", "-c", 'printf "\\$ %s\\n" "$1"; cd "./$2" && exec /bin/sh -c "$1"', "sh")


def seen_root(directory: Path, settings: Settings) -> Path:
    """A job's directory as its commands see it. In the sandbox it is the same for every job."""
    return sandbox.unused_root("workbench") if settings.sandbox else directory.resolve()


class Workbench:
    """Commands can write `checkout/`, `tools/`, `home/` and the temporary directories in the job's `directory`."""

    def __init__(
        self, directory: Path, confinement: Confinement, settings: Settings, wanted: Mapping[str, Service] = {}
    ) -> None:
        self._directory, self._settings, self._wanted = directory, settings, wanted
        own = {"CI": "true", "GIT_EDITOR": "true", SHELL_MARK: "1"} | services.variables(wanted.values())
        own["TMPDIR"] = "/tmp" if settings.sandbox else tempfile.gettempdir()
        self._confinement = replace(confinement, env=own | confinement.env)
        self._root = seen_root(directory, settings)
        self._host_ports = {port for port in confinement.ports if port >= 1024}  # A sandbox may listen on no other.
        self._running: dict[str, Service] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @cached_property
    def bounds(self) -> Bounds:
        """Its first use opens the workbench, so a checkout in which nothing runs costs nothing."""
        for name in ("checkout", "agent", "sockets", "shm"):
            self._made(name)
        for port in self._host_ports if self._settings.sandbox else ():
            self._stack.enter_context(ports.offered(self._made("sockets", str(port)), port))
        return self._stack.enter_context(Bounds(self._settings.limits, self._directory).enforced())

    def run(
        self,
        command: str,
        on_output: Callable[[bytes], object],
        should_stop: ShouldStop,
        *,
        workdir: str = ".",
        network: bool = False,
    ) -> Exit:
        """Run a shell command, with all of the network or none. Raises if the sandbox does not start."""
        opening = bytearray()

        def relay(chunk: bytes) -> None:
            opening.extend(chunk[: 2000 - len(opening)])
            on_output(chunk)

        # The services' ports must stay the job's own, so beside them the network is reached through a proxy.
        kind: Network = "none" if not network else "proxy" if self._running else "host"
        argv, env = self._command_line((*_ANNOUNCED, command, workdir), self._root / "checkout", kind)
        with ExitStack() as stack:
            if kind == "proxy":
                stack.enter_context(self._proxy(["*"]))
            ended = supervise(
                argv,
                cwd=Path("/"),
                env=env,
                on_start=self.bounds.add,
                on_output=relay,
                should_stop=should_stop,
                seconds=self._settings.limits.check_minutes * 60,
            )
        if ended.cut != "stopped" and (breach := self.bounds.measure()):
            return replace(ended, cut="limit", reason=breach)
        if not ended.cut and b"\n$ " not in b"\n" + opening:
            sandbox.probe()
            raise sandbox.unavailable(opening.decode(errors="replace").strip(), Phrase("workbench.cure.paths"))
        return ended

    def start_services(self, should_stop: ShouldStop, *, only_presets: bool = False) -> None:
        """Start those that are not running, in order. Raises, with its log, if one does not start."""
        for name, service in self._wanted.items():
            if name not in self._running and (service.preset or not only_presets):
                self._start_service(name, service, should_stop)
                self._running[name] = service

    @contextmanager
    def shell(self, should_stop: ShouldStop) -> Iterator[tuple[Shell, Collection[str]]]:
        """The worker's shell, and the hosts that it has been refused. Raises if the sandbox does not start."""
        self.run("true", len, should_stop)
        checkout, temp = self._root / "checkout", self._root / "agent"
        shared = {checkout: Mount(self._directory / "checkout"), temp: Mount(self._directory / "agent")}
        git = _git_paths(self._directory / "checkout")
        # `.git` is mounted too, since a mount point cannot be renamed.
        mounts = shared | {checkout / name: Mount(path, writable=name == ".git") for name, path in git.items()}
        seen = shared | {checkout / name: Mount(path, writable=False) for name, path in git.items()}
        bash = shutil.which("bash") or "/bin/bash"  # the grammar that the red-line hook reads

        @contextmanager
        def start(
            arguments: Sequence[str], cwd: Path, streams: Sequence[int], shown: Sequence[Path]
        ) -> Iterator[subprocess.Popen[bytes]]:
            cwd = cwd if cwd.is_relative_to(checkout) else checkout
            programs = {path: Mount(path, writable=False) for path in shown}
            argv, env = self._command_line((bash, *arguments), cwd, "proxy", mounts | programs)
            with background(argv, cwd=Path("/"), env=env, streams=streams) as command:
                self.bounds.add(command.pid)
                yield command

        with self._proxy(self._confinement.domains) as refused, served_shell(self._made("shell"), start) as command:
            view = sandbox.view(seen, checkout) if self._settings.sandbox else ()
            yield Shell(command=command, view=tuple(view), checkout=checkout, temp=temp), refused

    def _start_service(self, name: str, service: Service, should_stop: ShouldStop) -> None:
        if not self._settings.sandbox:
            raise ArmyError("workbench.service_failed.no_sandbox", name=name)
        checkout, cwd = self._root / "checkout", self._root / "service"
        sockets, seen = self._made("sockets", str(service.port)), self._root / "sockets" / str(service.port)
        # It outlives each command. If it could write the checkout, it could swap a link under the agent's file tools.
        mounts = {checkout: Mount(self._directory / "checkout", writable=False)}
        mounts |= {cwd: Mount(self._made("services", name)), seen: Mount(sockets)}
        script = ("/bin/sh", "-c", services.script(name, service, seen))
        argv, env = self._command_line(script, cwd, "none", mounts, unprivileged=bool(service.preset))
        env |= {"PORT": str(service.port), "ARMY_CHECKOUT": str(checkout)}
        log = self._directory / "services" / f"{name}.log"
        with log.open("wb") as file:
            streams = (subprocess.DEVNULL, file.fileno(), file.fileno())
            server = self._stack.enter_context(background(argv, cwd=Path("/"), env=env, streams=streams))
        self.bounds.add(server.pid)
        deadline = time.monotonic() + SERVICE_START_SECONDS
        while not (sockets / ports.SOCKET).exists():
            if reason := should_stop():
                raise Interrupted(reason)
            if server.poll() is not None or time.monotonic() > deadline:
                sandbox.probe()
                said = for_terminal(log.read_bytes()[-20_000:].decode(errors="replace")).strip()[-1500:]
                said = self.bounds.breach or said or Phrase("workbench.no_output")
                raise ArmyError("workbench.service_failed", name=name, port=service.port, log=said)
            time.sleep(POLL_SECONDS / 5)

    def _command_line(
        self,
        command: Sequence[str],
        cwd: Path,
        network: Network,
        mounts: Mapping[Path, Mount] = {},
        *,
        unprivileged: bool = False,
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and the environment that run `command` on the workbench."""
        env, script, prefix = self._confinement.env, _ENTER, self.bounds.prefix
        if self._settings.sandbox:
            if network == "proxy":
                env = proxy.through_proxy(env)
            if network != "host":
                opened = {*self._host_ports, *(service.port for service in self._running.values())}
                opened |= {proxy.PORT} if network == "proxy" else set()
                script = ports.listen_script(self._root / "sockets", opened) + script
            prefix += sandbox.enclosure(
                self._confinement,
                {**self._mounts, **mounts},
                shm=self._directory / "shm",
                shm_bytes=self.bounds.memory_bytes // 2 // (1 + len(self._wanted)),
                host_network=network == "host",
                unprivileged=unprivileged,
            )
            prefix += fork_limit()
        argv = [*prefix, "/bin/sh", "-c", script, "sh", str(cwd), env["PATH"], *command]
        # The command's PATH may begin with a directory that it can write, so bwrap itself is found on army's.
        return argv, env | {"PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))}

    @cached_property
    def _mounts(self) -> dict[Path, Mount]:
        names = {Path(path).resolve(): name for path, name in _TEMPORARY.items() if os.path.isdir(path)}
        names |= {self._root / name: name for name in ("checkout", "tools")}
        # Java and ssh go by the account's home, wherever HOME points.
        homes = {"account-home": account_home(), "home": Path(self._confinement.env["HOME"])}
        names |= {home.resolve(): name for name, home in homes.items() if home and os.path.isdir(home)}
        mounts = {path: Mount(self._made(name)) for path, name in names.items()}
        return mounts | {self._root / "sockets": Mount(self._directory / "sockets", writable=False)}

    @contextmanager
    def _proxy(self, allowed: Collection[str]) -> Iterator[Collection[str]]:
        gate = proxy.Proxy(allowed)
        with ports.serving(self._made("sockets", str(proxy.PORT)), gate.handle):
            yield gate.refused

    def _made(self, *parts: str) -> Path:
        (path := self._directory.joinpath(*parts)).mkdir(parents=True, exist_ok=True)
        return path


def _git_paths(checkout: Path) -> dict[str, Path]:
    """`.git`, and what in it makes git run programs. Links are left out: one that `setup` made could lead anywhere."""
    paths = {name: checkout.resolve() / name for name in (".git", ".git/config", ".git/hooks")}
    paths = {name: path for name, path in paths.items() if os.path.realpath(path) == str(path)}
    with suppress(KeyError, OSError):
        paths[".git/hooks"].mkdir()
    return {name: path for name, path in paths.items() if path.exists()}
