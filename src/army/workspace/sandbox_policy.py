"""What of this machine a project's commands may see: paths and environment variables."""

import hashlib
import os
import pwd
import re
from contextlib import suppress
from pathlib import Path

from army import env
from army.config.credentials import credential_paths
from army.config.network import CERTIFICATES, PROXIES
from army.config.schema import Config, Project
from army.config.variables import app_settings
from army.core.jobs import Confinement
from army.home import Home
from army.process.toolchains import toolchain_env, toolchain_paths
from army.workspace.package_indexes import index_env

_PASSED = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|USER|LOGNAME|(PYENV|RBENV|NODENV)_VERSION|RUSTUP_TOOLCHAIN|"
    + "|".join((*PROXIES, *CERTIFICATES))
)
_CREDENTIAL_DIRECTORIES = ("XDG_CONFIG_HOME", "GH_CONFIG_DIR", "GNUPGHOME")
_MOUNTS = Path("/proc/mounts")


def checkouts_root(home: Home, project: Project) -> Path:
    """Holds a directory for each project. Everything in it is this installation's, so anything in it may be removed."""
    if project.worktree_base is None:
        return home.cache / "checkouts"
    return project.worktree_base / f"army-checkouts-{hashlib.sha256(bytes(home.root)).hexdigest()[:8]}"


def surroundings(home: Home, config: Config, project: Project) -> Confinement:
    """The part of a confinement that all of a project's checkouts share."""
    drives = _windows_drives()
    hidden = _private_paths(home, config, project) | drives
    entries = [
        entry
        for entry in dict.fromkeys(map(Path, os.environ.get("PATH", os.defpath).split(os.pathsep)))
        if entry.is_absolute() and drives.isdisjoint(entry.parents)
    ]
    variables = {name: value for name, value in os.environ.items() if _PASSED.fullmatch(name)}
    variables = index_env() | variables | toolchain_env(entries)
    named = (variables.get(name, "") for name in (*CERTIFICATES, "npm_config_cafile"))
    files = {Path(value) for value in (*named, *variables.get("PIP_FIND_LINKS", "").split()) if os.path.isabs(value)}
    return Confinement(
        hidden=tuple(sorted(hidden)),
        readable=tuple(sorted(toolchain_paths(entries, hidden) | (files - hidden) | set(project.readable))),
        env={"PATH": os.pathsep.join(map(str, entries)), "HOME": str(Path.home()), **variables, **project.env},
        domains=project.allowed_domains,
        ports=project.ports,
    )


def _private_paths(home: Home, config: Config, project: Project) -> set[Path]:
    paths = {Path.home(), home.root, home.ledger, home.log, home.docs, home.im_env, Path(env.state_file())}
    paths |= {home.data.resolve(), home.cache.resolve()}  # Either may be a link to another disk.
    paths |= {*home.also_hidden, *credential_paths()}
    paths |= {Path(env.location(name, "")) for name in _CREDENTIAL_DIRECTORIES if os.environ.get(name)}
    if (app := app_settings(home)) and os.path.isfile(app.key):
        paths.add(Path(app.key).resolve())
    for each in (project, *config.projects.values()):
        paths |= {checkouts_root(home, each), *([each.path] if each.path else [])}
    return (paths | {account_home() or Path.home()}) - {Path("/")}


def account_home() -> Path | None:
    """It holds the account's keys, wherever HOME points."""
    with suppress(KeyError):
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    return None


def _windows_drives() -> set[Path]:
    mounts = (line.split() for line in _MOUNTS.read_text(errors="replace").splitlines())
    return {
        Path(point.replace("\\040", " "))
        for _, point, kind, options, *_ in mounts
        if kind == "drvfs" or "aname=drvfs" in options or point == "/mnt/wslg"
    }
