"""A machine's side of the jobs that are sent to it: where they live, running one, and clearing up after them."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic

from army.config.schema import Config, Price, Project, Settings
from army.core.errors import ArmyError
from army.core.limits import Limits
from army.home import Home
from army.jobs.base import CODE_CHECKOUT, OnActivity, Prose, Result, Site, Spec
from army.jobs.cluster import copied
from army.jobs.local import LocalExecutor
from army.jobs.perform import offline_mirror
from army.jobs.stop import Stop
from army.process.locks import Lock
from army.workspace import prepared
from army.workspace.checkout import Workspace
from army.workspace.disk import remove_tree

_HOUR, _DAY = 3600, 24 * 3600
KEEP_MIRROR_DAYS = 30


@dataclass(frozen=True, kw_only=True)
class Parcel(Generic[Result]):
    """A job as one machine can run it."""

    spec: Spec[Result]
    folder: Path
    """Its own, for its logs and for what it was sent."""
    protected_paths: tuple[str, ...]
    """The dispatcher's, which hold beside the machine's own."""
    prices: dict[str, Price]
    """The dispatcher's, for the models that the machine does not price itself."""
    code: tuple[tuple[Project, str], ...] = ()
    """The commits that a run without a task may read."""


def guest_home(home: Home) -> Home:
    """Where the jobs live. It is apart from `home`, which may have a dispatcher and projects of its own."""
    root = home.cache / "cluster"
    own = (home.root, home.data.resolve(), home.cache.resolve(), home.ledger, home.log, home.docs, home.im_env)
    return Home(
        root=root,
        ledger=root / "runs.jsonl",
        log=root / "log",
        docs=root / "docs",
        im_env=root / "im.env",
        has_chat=False,
        also_hidden=(*own, *home.also_hidden),
    )


def job_home(guest: Home, folder: Path) -> Home:
    """With the logs and the red-line records of one job in its own folder."""
    return replace(guest, ledger=folder / "red-lines.jsonl", log=folder / "log")


def arrive(home: Home, name: str) -> tuple[Home, Path, Path]:
    """Make a job's folder. Returns the guests' home, that folder, and the account's home directory."""
    guest = guest_home(home)
    _jobs(guest).mkdir(parents=True, exist_ok=True)
    return guest, Path(tempfile.mkdtemp(prefix=f"{name}-", dir=_jobs(guest))), Path.home()


def run(home: Home, config: Config, parcel: Parcel[Result], stop: Stop, on_activity: OnActivity) -> Result:
    """Run a job with this machine's own `config`."""
    spec, own = parcel.spec, job_home(guest_home(home), parcel.folder)
    paths = (*config.settings.protected_paths, *parcel.protected_paths)
    shared = {"protected_paths": paths, "prices": parcel.prices | config.settings.prices}
    config = config.model_copy(update={"settings": config.settings.model_copy(update=shared)})
    site: Site | None = getattr(spec, "site", None)
    with _lock(parcel.folder):
        if site:
            spec = replace(spec, site=replace(site, limits=_limits(site.limits, config.settings)))  # type: ignore[type-var]
        elif isinstance(spec, Prose):
            spec.job.cwd.mkdir(exist_ok=True)
            for project, sha in parcel.code:
                _check_out(_workspace(own, config, project), sha)
        try:
            return LocalExecutor(own, config, {"ARMY_LEDGER": str(own.ledger)}).run(spec, stop, on_activity)
        finally:
            os.utime(parcel.folder)  # It is kept for an hour from now, for the dispatcher to collect.
            if site:  # A job that was killed has left it.
                _workspace(own, config, site.project).remove(site.checkout)


def leave(_: Home, folder: Path) -> None:
    """Remove a job's folder, unless the job is still running."""
    if not _lock(folder).is_held():
        remove_tree(folder)


def warmth(home: Home) -> dict[str, int]:
    """By project: 1 if this machine has its repository, 2 if also a prepared environment."""
    guest = guest_home(home)
    return {mirror.stem: 1 + prepared.has_any(guest, mirror.stem) for mirror in _mirrors(guest)}


def tidy(home: Home) -> None:
    """Remove what lost jobs have left, and what no job has used for long."""
    guest = guest_home(home)
    for folder in older(_jobs(guest).glob("*"), _HOUR):
        leave(home, folder)
    # Listed first, since a job has its folder before its checkout.
    checkouts = list((guest.cache / "checkouts").glob("*/*"))
    jobs = {folder.name.rpartition("-")[0] for folder in _jobs(guest).glob("*") if _lock(folder).is_held()}
    unused = [each for each in checkouts if each.name not in (*jobs, CODE_CHECKOUT)]
    unused += older((each for each in checkouts if each.name == CODE_CHECKOUT), prepared.KEEP_DAYS * _DAY)
    unused += older(copied.root(guest).glob("*/*"), prepared.KEEP_DAYS * _DAY)
    for mirror in older(_mirrors(guest), KEEP_MIRROR_DAYS * _DAY):
        unused += [mirror, *guest.cache.glob(f"*/{mirror.stem}")]
    for directory in unused:
        remove_tree(directory)
    for left in older(guest.data.glob("mirrors/*/objects/pack/tmp_*"), _HOUR):
        left.unlink(missing_ok=True)
    prepared.expire(guest)


def _limits(sent: Limits, settings: Settings) -> Limits:
    """The dispatcher's, but a machine that says how much memory or disk a job may have knows best."""
    sizes = {name: getattr(settings.limits, name) for name in ("memory_gb", "disk_gb")}
    return replace(sent, **{name: size for name, size in sizes.items() if size != getattr(Limits(), name)})


def _check_out(workspace: Workspace, sha: str) -> None:
    with suppress(ArmyError):
        if (kept := workspace.open(CODE_CHECKOUT)).tip == sha:
            os.utime(kept.path.parent)
            return
    workspace.create(CODE_CHECKOUT, sha)


def _workspace(guest: Home, config: Config, project: Project) -> Workspace:
    return Workspace(guest, config, project, offline_mirror(guest, project))


def older(paths: Iterator[Path], seconds: float) -> Iterator[Path]:
    for path in paths:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > seconds:
                yield path


def _jobs(guest: Home) -> Path:
    return guest.root / "jobs"


def _mirrors(guest: Home) -> Iterator[Path]:
    return guest.data.glob("mirrors/*.git")


def _lock(folder: Path) -> Lock:
    return Lock(folder / "lock")
