"""army's own sandbox, for a project's `setup` and `test`: bubblewrap, shaped by a `Confinement`."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.jobs import Confinement, ShouldStop
from army.process.ports import forwarded
from army.process.supervise import Exit, supervise

_ISOLATION = (
    *("bwrap", "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
# Services keep their sockets in these, and a visible socket can be reached without any network.
_SHARED_DIRECTORIES = ("/tmp", "/var/tmp", "/run")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# The first line of output is the command, and so proves that the sandbox started.
_SHELL = 'printf "\\$ %s\\n" "$1"; cd "$2" && export PATH="$3" && exec /bin/sh -c "$1"'


def run_confined(
    command: str,
    confinement: Confinement,
    *,
    cwd: Path,
    home: Path,
    network: bool,
    on_output: Callable[[bytes], object],
    should_stop: ShouldStop,
    seconds: float,
    sandbox: bool = True,
) -> Exit:
    """Run a shell command. `home` stands in for the home directory; without `sandbox` only the environment is cut."""
    opening = bytearray()

    def relay(chunk: bytes) -> None:
        opening.extend(chunk[: 2000 - len(opening)])
        on_output(chunk)

    with forwarded(confinement.ports if sandbox and not network else ()) as forwarding:
        argv = ["/bin/sh", "-c", forwarding.script + _SHELL, "sh", command, str(cwd), confinement.env["PATH"]]
        if sandbox:
            shared = ["--share-net"] if network else []
            argv = [*_ISOLATION, *shared, *_mounts(confinement, home), *forwarding.mounts, "--", *argv]
        # The command's PATH may begin with a directory that it can write, so bwrap itself is found on army's.
        env = confinement.env | {"PATH": os.environ.get("PATH", os.defpath)}
        ended = supervise(argv, cwd=Path("/"), env=env, on_output=relay, should_stop=should_stop, seconds=seconds)
    if not ended.cut and b"\n$ " not in b"\n" + opening:
        probe()
        raise _unavailable(opening.decode(errors="replace").strip(), Phrase("workbench.cure.paths"))
    return ended


def _mounts(confinement: Confinement, home: Path) -> Iterator[str]:
    """Outermost first, so that the rule nearest to a path decides it."""
    real_home = Path(confinement.env["HOME"]).resolve()
    hidden = (*map(Path, (*_SHARED_DIRECTORIES, tempfile.gettempdir())), *confinement.hidden)
    # With systemd-resolved, resolv.conf is a link into /run.
    readable = (*confinement.readable, Path("/etc/resolv.conf"))
    rules = {path.resolve(): "hide" for path in hidden if os.path.exists(path)}
    rules |= {real_home: "home"} if real_home.is_dir() and real_home != Path("/") else {}
    rules |= {name: "show" for path in readable if os.path.exists(path) for name in (path, path.resolve())}
    rules |= {name: "write" for path in confinement.writable for name in (path, path.resolve())}
    rules.pop(Path("/"), None)
    for path in sorted(rules):
        covered = next((rules[parent] in ("hide", "home") for parent in path.parents if parent in rules), False)
        match rules[path]:
            case "home":
                yield from ("--bind", str(home), str(path))
            case "hide" if not covered:
                yield from ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))
            case "show" if covered:
                yield from ("--ro-bind", str(path), str(path))
            case "write" if covered or path == path.resolve():
                yield from ("--bind", str(path), str(path))


def probe() -> None:
    """Raise, with the cure, unless both this sandbox and Claude Code's can start here."""
    packages = {"bwrap": "bubblewrap", "socat": "socat"}
    if missing := [package for program, package in packages.items() if not shutil.which(program)]:
        cause = Phrase("workbench.not_found", packages=", ".join(missing))
        raise _unavailable(cause, Phrase("workbench.cure.install", packages=" ".join(missing)))
    tried = subprocess.run([*_ISOLATION, "--", "/bin/true"], capture_output=True, text=True, errors="replace")
    if tried.returncode:
        raise _unavailable(tried.stderr.strip(), _cure())


def _cure() -> Phrase:
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        program = os.path.realpath(shutil.which("bwrap") or "bwrap")
        profile = f"abi <abi/4.0>, profile army-bwrap {program} flags=(unconfined) {{ userns, }}"
        file = "/etc/apparmor.d/army-bwrap"
        command = f"echo '{profile}' | sudo tee {file} && sudo apparmor_parser -r {file}"
        return Phrase("workbench.cure.apparmor", command=command)
    return Phrase("workbench.cure.namespaces")


def _unavailable(cause: str, cure: str) -> ArmyError:
    return ArmyError("workbench.sandbox_unavailable", cause=cause, cure=cure)
