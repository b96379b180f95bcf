"""army's sandbox: bubblewrap, shaped by a `Confinement`, around one job's directory."""

import itertools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.jobs import Confinement

_ISOLATION = ("bwrap", "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_NOBODY = "65534"


@dataclass(frozen=True)
class Mount:
    source: Path
    writable: bool = True


def unused_root(name: str) -> Path:
    """A directory at the root that a sandbox can add. army may itself be running in a sandbox that has one."""
    names = (Path(f"/{name}{number or ''}") for number in itertools.count())
    return next(path for path in names if not os.path.lexists(path))


def enclosure(
    confinement: Confinement,
    mounts: Mapping[Path, Mount],
    *,
    shm: Path,
    shm_bytes: int,
    host_network: bool = False,
    unprivileged: bool = False,
) -> list[str]:
    """What goes before a command line to confine it. `mounts` are the job's own directories, by where they are seen.

    /dev/shm is the one file system in memory that can be written. `shm` serves for it if bwrap cannot bound that.
    """
    argv = [*_ISOLATION, *(["--share-net"] if host_network else [])]
    if unprivileged and os.getuid() == 0:
        argv += ["--unshare-user", "--uid", _NOBODY, "--gid", _NOBODY]
    argv += [*_machine("--ro-bind-try", but=("dev", "proc")), "--dev", "/dev", "--proc", "/proc"]
    is_bounded = _has_size(shutil.which("bwrap"))
    argv += ["--size", str(shm_bytes), "--tmpfs", "/dev/shm"] if is_bounded else ["--bind", str(shm), "/dev/shm"]
    in_memory = ["/", "/dev"]
    for option, *paths in _mounts(confinement, mounts):
        argv += [option, *paths]
        in_memory += paths if option == "--tmpfs" else []
    return [*argv, *(word for path in in_memory for word in ("--remount-ro", path)), "--"]


def view(mounts: Mapping[Path, Mount], cwd: Path) -> list[str]:
    """What goes before a command line to show it the whole machine, and these directories too. It confines nothing."""
    binds = (word for path, mount in sorted(mounts.items()) for word in _bind(mount, path))
    # SIGINT goes to the process group. bwrap must sit it out, or the command could not finish in order.
    return [
        *("/usr/bin/env", "--ignore-signal=INT", "bwrap", "--unshare-user-try", "--die-with-parent"),
        *(*_machine("--dev-bind-try"), *binds, "--remount-ro", "/", "--chdir", str(cwd), "--"),
        *("/usr/bin/env", "--default-signal=INT"),
    ]


def _machine(option: str, but: Collection[str] = ()) -> Iterator[str]:
    """The root, entry by entry: nothing could be added to one that was bound whole."""
    for entry in Path("/").iterdir():
        if entry.is_symlink():
            yield from ("--symlink", os.readlink(entry), str(entry))
        elif entry.name not in but:
            yield from (option, str(entry), str(entry))


def _mounts(confinement: Confinement, own: Mapping[Path, Mount]) -> Iterator[Sequence[str]]:
    """Outermost first, so that the rule nearest to a path decides it."""
    hidden = (Path(tempfile.gettempdir()), *confinement.hidden)
    # With systemd-resolved, resolv.conf is a link into /run.
    readable = (*confinement.readable, Path("/etc/resolv.conf"))
    rules = {path.resolve(): "hide" for path in hidden if os.path.exists(path)} | dict.fromkeys(own, "own")
    rules |= {name: "show" for path in readable if os.path.exists(path) for name in (path, path.resolve())}
    rules.pop(Path("/"), None)
    for path in sorted(rules):
        above = next((parent for parent in path.parents if parent in rules), None)
        is_covered = above is not None and rules[above] != "show"
        if above and above in own and rules[path] != "hide":
            _unlink_links(own[above].source, path.relative_to(above))
        match rules[path]:
            case "own":
                yield _bind(own[path], path)
            case "hide" if not is_covered:
                yield ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))
            case "show" if is_covered:
                yield "--ro-bind", str(path), str(path)


def _bind(mount: Mount, path: Path) -> Sequence[str]:
    return "--bind" if mount.writable else "--ro-bind", str(mount.source), str(path)


def _unlink_links(directory: Path, mount_point: Path) -> None:
    """bwrap makes a mount point by its path, and would follow a link that an earlier command has left on the way."""
    for step in (*reversed(mount_point.parents), mount_point):
        if os.path.islink(directory / step) and step.parts:
            (directory / step).unlink()


@cache
def _has_size(bwrap: str | None) -> bool:
    """Ubuntu 22.04's bubblewrap is too old for `--size`."""
    return bwrap is not None and b"--size" in subprocess.run([bwrap, "--help"], capture_output=True).stdout


def probe() -> None:
    """Raise, with the cure, unless the sandbox can start here."""
    packages = {"bwrap": "bubblewrap", "socat": "socat"}
    if missing := [package for program, package in packages.items() if not shutil.which(program)]:
        cause = Phrase("workbench.not_found", packages=", ".join(missing))
        raise unavailable(cause, Phrase("workbench.cure.install", packages=" ".join(missing)))
    plain = [*_ISOLATION, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--", "/bin/true"]
    tried = subprocess.run(plain, capture_output=True, text=True, errors="replace")
    if tried.returncode:
        raise unavailable(tried.stderr.strip(), _cure())


def _cure() -> Phrase:
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        program = os.path.realpath(shutil.which("bwrap") or "bwrap")
        profile = f"abi <abi/4.0>, profile army-bwrap {program} flags=(unconfined) {{ userns, }}"
        file = "/etc/apparmor.d/army-bwrap"
        command = f"echo '{profile}' | sudo tee {file} && sudo apparmor_parser -r {file}"
        return Phrase("workbench.cure.apparmor", command=command)
    return Phrase("workbench.cure.namespaces")


def unavailable(cause: str, cure: str) -> ArmyError:
    return ArmyError("workbench.sandbox_unavailable", cause=cause, cure=cure)
