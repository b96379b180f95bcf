"""Moving commits between the dispatcher's mirror and a machine's, with their submodules and large files.

The receiver says what it lacks, the sender packs that, and the receiver looks again: only a commit that has arrived
shows which submodules and large files it needs.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from army.config.schema import Project
from army.core.errors import ArmyError
from army.core.faults import is_disk_full
from army.core.jobs import ShouldStop
from army.git.run import GitError
from army.home import Home, replace_file
from army.jobs.base import AgentRun, CommitCheck, MergeCheck
from army.jobs.cluster import files
from army.jobs.cluster.files import End, File
from army.jobs.cluster.values import elsewhere
from army.jobs.perform import Check, offline_mirror
from army.workspace import lfs, packs
from army.workspace.disk import read
from army.workspace.fetching import submodules
from army.workspace.mirror import Mirror

_MOST_KNOWN = 50
"""Of a machine's commits, how many of the latest are named to the sender."""
_PACK = "pack"


@dataclass(frozen=True, kw_only=True)
class _Order:
    """What the receiver is to have."""

    home: Home
    folder: Path
    project: Project
    commits: tuple[str, ...]
    built_on: tuple[str, ...] = ()
    is_work: bool = False
    """It comes from a machine. Otherwise the receiver is the machine, whose mirror is a copy of the dispatcher's."""
    tags: dict[str, str] = field(default_factory=dict)
    shallow: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Lack:
    commits: tuple[str, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)
    large_files: tuple[str, ...] = ()
    known: tuple[str, ...] = field(default=(), compare=False)
    """Commits that the receiver has."""

    @property
    def objects(self) -> tuple[str, ...]:
        return (*self.commits, *self.tags.values())

    def __bool__(self) -> bool:
        return bool(self.objects or self.large_files)


def needed_by(spec: AgentRun | Check, home: Home) -> list[str]:
    """The commits that a job may check out or compare with."""
    named: list[str | None]
    match spec:
        case AgentRun(source=source):
            named = [source.tip, source.merge, source.resume, source.target and source.target[1], spec.target_head]
        case CommitCheck():
            named = [spec.sha, spec.target_head]
            with suppress(ArmyError):  # The job will find the same.
                named.append(offline_mirror(home, spec.site.project).merge_base(spec.target_head, spec.sha))
        case MergeCheck():
            named = [spec.sha, spec.onto]
        case _:
            named = [spec.sha]
    return [sha for sha in dict.fromkeys((*named, *spec.site.approved)) if sha]


def send(
    project: Project,
    commits: Collection[str],
    here: End,
    there: End,
    should_stop: ShouldStop,
    turn: AbstractContextManager[bool],
) -> None:
    """Give a machine what it lacks of these commits. What the dispatcher lacks too is left for the job to miss.

    `turn` keeps jobs that start together from each sending the repository. It gives whether it had to wait.
    """
    mirror = offline_mirror(here.home, project)
    lost = mirror.missing(*commits)
    if not (commits := tuple(sha for sha in commits if sha not in lost)):
        return
    order = _Order(
        home=there.home,
        folder=there.folder,
        project=elsewhere(project),
        commits=commits,
        tags=packs.tags(mirror.path),
        shallow=tuple(read(mirror.path / "shallow").split()),
    )
    if lack := there.call(_look, order):
        with turn as has_waited:
            _supply(order, there.call(_look, order) if has_waited else lack, project, here, there, should_stop)


def fetch(project: Project, saved: str, built_on: Collection[str], here: End, there: End) -> None:
    """Bring a worker's saved commit from its machine. Raises `GitError` unless it is whole and well-formed."""
    order = _Order(
        home=here.home, folder=here.folder, project=project, commits=(saved,), built_on=tuple(built_on), is_work=True
    )
    _supply(order, here.call(_look, order), elsewhere(project), there, here, lambda: None)
    if offline_mirror(here.home, project).missing(saved):
        raise GitError(("pack-objects",), there.home.data, f"{saved} is gone")


def _supply(order: _Order, lack: _Lack, project: Project, sender: End, receiver: End, should_stop: ShouldStop) -> None:
    """`project` is as the sender knows it."""
    supplied: list[_Lack] = []
    while lack:
        offer, sizes = sender.call(_pack, sender.home, sender.folder, project, lack)
        if not offer:
            return
        if supplied.count(offer) == 2:
            raise ArmyError("travel.mirror_unusable", project=project.name)
        supplied.append(offer)
        names = [_PACK] * bool(offer.objects) + list(offer.large_files)
        parts = [File(path, order.folder / name, size) for name, (path, size) in zip(names, sizes, strict=True)]
        files.copy(parts, sender, receiver, should_stop)
        lack = receiver.call(_unpack, order, offer)


# At the sender.


def _pack(_: Home, home: Home, folder: Path, project: Project, lack: _Lack) -> tuple[_Lack, list[tuple[Path, int]]]:
    """As much of `lack` as this mirror has, and the files that hold it with their sizes: the pack, then large files."""
    mirror = offline_mirror(home, project)
    lost = mirror.missing(*lack.commits)
    offer = replace(
        lack,
        commits=tuple(sha for sha in lack.commits if sha not in lost),
        large_files=tuple(oid for oid in lack.large_files if lfs.object_file(mirror.path, oid).exists()),
    )
    paths = [lfs.object_file(mirror.path, oid) for oid in offer.large_files]
    if offer.objects:
        with mirror.watched():
            packs.write(mirror.path, folder / _PACK, offer.objects, lack.known, files.stop_when_gone(folder))
        paths.insert(0, folder / _PACK)
    return offer, [(path, path.stat().st_size) for path in paths]


# At the receiver.


def _unpack(home: Home, order: _Order, offer: _Lack) -> _Lack:
    mirror = offline_mirror(order.home, order.project)
    for oid in offer.large_files:
        if lfs.is_sound(order.folder / oid, oid):
            (target := lfs.object_file(mirror.path, oid)).parent.mkdir(parents=True, exist_ok=True)
            _move(order.folder / oid, target)
    try:
        if offer.objects:
            _add_objects(mirror, order, offer)
    except GitError as error:
        if order.is_work or is_disk_full(error):
            raise
        mirror.mark_damaged()  # It did not have all that it was thought to. After a repair it asks for everything.
    return _look(home, order)


def _move(source: Path, target: Path) -> None:
    """The dispatcher's `data` may be on another disk, and half a large file must never have its name."""
    shutil.move(source, draft := target.with_name(f".{source.parent.name}"))
    draft.replace(target)


def _add_objects(mirror: Mirror, order: _Order, offer: _Lack) -> None:
    pack, should_stop = order.folder / _PACK, files.stop_when_gone(order.folder)
    # Old history is often malformed in small ways, so only what is new is held to `git fsck`.
    packs.read(mirror.path, pack, offer.objects, should_stop, strict=order.is_work)
    pack.unlink()
    for sha in offer.commits:
        mirror.keep(sha)
    if offer.tags:
        with mirror.locked():
            packs.set_tags(mirror.path, offer.tags)


def _look(_: Home, order: _Order) -> _Lack:
    mirror = offline_mirror(order.home, order.project)
    if order.is_work:
        lost = mirror.missing(*order.built_on)
        return replace(_lacking(mirror, order), known=tuple(sha for sha in order.built_on if sha not in lost))
    try:
        return _look_at_copy(mirror, order)
    except GitError as error:
        if is_disk_full(error):
            raise
        mirror.mark_damaged()
        return _look_at_copy(mirror, order)


def _look_at_copy(mirror: Mirror, order: _Order) -> _Lack:
    shallow = mirror.path / "shallow"
    if not (own := set(read(shallow).split())) <= set(order.shallow):
        mirror.mark_damaged()  # The dispatcher now has more of the history, so no commit here is whole.
        shallow.unlink(missing_ok=True)
    mirror.create("sha256" if len(order.commits[0]) == 64 else "sha1")
    if order.shallow and own != set(order.shallow):
        replace_file(shallow, "".join(f"{sha}\n" for sha in order.shallow))
    os.utime(mirror.path)  # By this it is known to be in use.
    tags = packs.tags(mirror.path)
    new_tags = {ref: id for ref, id in order.tags.items() if tags.get(ref) != id}
    return replace(_lacking(mirror, order), tags=new_tags, known=_latest(mirror))


def _lacking(mirror: Mirror, order: _Order) -> _Lack:
    """A machine's copy is read through, since its job can fetch nothing. Raises `GitError` if that shows damage."""
    if missing := mirror.missing(*order.commits):
        return _Lack(tuple(missing))
    commits, large_files = list(order.commits), set[str]()
    while commits:
        if not order.is_work:
            if not mirror.check(*commits, verify=True):
                raise GitError(("rev-list",), mirror.path, "a file of a commit cannot be read")
            _mark_used(mirror, commits)
        if not order.project.is_folder and lfs.is_used(mirror.path, *commits):
            large_files.update(oid for sha in commits for oid in lfs.object_ids(mirror.path, sha))
        inner = [] if order.is_work else [commit for sha in commits for _, commit in submodules(mirror, sha).values()]
        missing += mirror.missing(*inner)
        commits = [sha for sha in dict.fromkeys(inner) if sha not in missing]
    lacking = (oid for oid in sorted(large_files) if not _has_large_file(mirror, oid, verify=not order.is_work))
    return _Lack(tuple(dict.fromkeys(missing)), large_files=tuple(lacking))


def _has_large_file(mirror: Mirror, oid: str, *, verify: bool) -> bool:
    file = lfs.object_file(mirror.path, oid)
    return file.exists() and (not verify or lfs.is_sound(file, oid))


def _mark_used(mirror: Mirror, commits: list[str]) -> None:
    for sha in commits:
        with suppress(FileNotFoundError):
            os.utime(mirror.path / "refs/army" / sha)


def _latest(mirror: Mirror) -> tuple[str, ...]:
    refs = [ref for ref in mirror.path.glob("refs/army/*") if not ref.name.startswith(".")]
    return tuple(ref.name for ref in sorted(refs, key=lambda ref: ref.stat().st_mtime)[-_MOST_KNOWN:])
