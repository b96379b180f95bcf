"""army's own sandbox, for a project's `setup` and `test`: bubblewrap, shaped by a `Confinement`."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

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
_WITHOUT = "To run without a sandbox instead, set `sandbox: false` under `settings` in projects.yaml."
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
        raise _unavailable(opening.decode(errors="replace"), "Check `readable` and `worktree_base` in projects.yaml.")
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
        names = " and ".join(missing)
        raise _unavailable(f"army did not find {names}.", f"Run `sudo apt-get install -y {' '.join(missing)}`.")
    tried = subprocess.run([*_ISOLATION, "--", "/bin/true"], capture_output=True, text=True, errors="replace")
    if tried.returncode:
        raise _unavailable(tried.stderr, _cure())


def _cure() -> str:
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        program = os.path.realpath(shutil.which("bwrap") or "bwrap")
        profile = f"abi <abi/4.0>, profile army-bwrap {program} flags=(unconfined) {{ userns, }}"
        return (
            f"AppArmor denies bubblewrap its user namespace. Run `echo '{profile}' "
            "| sudo tee /etc/apparmor.d/army-bwrap && sudo apparmor_parser -r /etc/apparmor.d/army-bwrap`."
        )
    return (
        "Allow user namespaces: `sudo sysctl -w user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1`. "
        "Start a Docker container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
        "--security-opt systempaths=unconfined`; move WSL1 to WSL2 with `wsl --set-version DISTRO 2`."
    )


def _unavailable(cause: str, cure: str) -> ArmyError:
    return ArmyError("sandbox_unavailable", f"The sandbox cannot start: {cause.strip()}", f"{cure} {_WITHOUT}")
