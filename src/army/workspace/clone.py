"""Making the files of a checkout. This is the only time that git runs under the checkout's own `.git`."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from army.config.schema import Project
from army.git.identity import ARMY
from army.git.run import git, run_git
from army.git.trees import ABSENT, GITLINK, edit_index, entries_of_mode
from army.workspace import lfs
from army.workspace.build_output import exclusions
from army.workspace.fetching import fetch_submodules, submodule_urls
from army.workspace.mirror import Mirror


@dataclass(frozen=True, kw_only=True)
class Start:
    """What a checkout began as."""

    tip: str
    merged: str | None = None
    conflicts: tuple[str, ...] = ()
    submodules: tuple[str, ...] = ()
    resumed: bool = False


def make_clone(
    mirror: Mirror, project: Project, path: Path, tip: str, branch: str | None, merge: str | None, resume: str | None
) -> Start:
    work, merge = _resumed(mirror, tip, merge, resume) if resume else (None, merge)
    if merge and mirror.contains(tip, merge):
        merge = None
    filters = _clone(mirror, path, work or tip, branch, *([merge] if merge else []))
    tracked = git(path, "ls-files", "-z").split("\0")
    (path / ".git/info").mkdir(exist_ok=True)
    (path / ".git/info/exclude").write_text(exclusions(project, tracked), encoding="utf-8", errors="surrogateescape")
    # army starts the merge, because the worker's sandbox keeps git from writing files such as .vscode/.
    conflicts = _merge(path, merge, filters) if merge else set()
    if work:
        git(path, "update-ref", "HEAD", tip)
        conflicts |= set(mirror.merge(tip, merge)[1] if merge else ())
    links = _settle_submodules(mirror, path, tip, merge) if work or merge or (path / ".gitmodules").exists() else {}
    if links:
        commits = [tip, *([merge] if merge else [])]
        for sha in commits:
            fetch_submodules(mirror, project, sha)
        _check_out_submodules(mirror, path, links, *commits)
    conflicts -= links.keys()
    return Start(tip=tip, merged=merge, conflicts=tuple(sorted(conflicts)), submodules=tuple(links), resumed=bool(work))


def _clone(mirror: Mirror, path: Path, sha: str, branch: str | None = None, *to_merge: str) -> list[str]:
    """Returns the options that later git commands need to write files."""
    uses_lfs = mirror.fetch_large_files(sha, *to_merge)
    filters = lfs.options(mirror.path) if uses_lfs else []
    config = ARMY | {"gc.auto": "0"} | (lfs.FILTER if uses_lfs else {})
    # Without --shared the objects would be hardlinks, and a write in the checkout would destroy the mirror's.
    options = ["--quiet", "--shared", "--no-checkout", "--template=", *(f"--config={k}={v}" for k, v in config.items())]
    git(
        mirror.path, "clone", *options, ".", str(path), env={"GIT_DEFAULT_HASH": "sha256" if len(sha) == 64 else "sha1"}
    )
    if (mirror.path / "shallow").exists():  # Git shares nothing with a shallow repository unless it is told to.
        (path / ".git/objects/info/alternates").write_bytes(bytes(mirror.path / "objects"))
        (path / ".git/shallow").write_bytes((mirror.path / "shallow").read_bytes())
    git(
        path, *filters, "-c", "checkout.workers=0", "checkout", "-q", *(["-B", branch] if branch else ["--detach"]), sha
    )
    return filters


def name_target(mirror: Mirror, path: Path, start: Start, name: str, head: str) -> None:
    """Give a checkout the target's branch, where the work left it, so that `git diff main` shows only the work."""
    fork = head if start.tip == head else mirror.merge_base(start.merged or start.tip, head)
    updates = f"update refs/heads/{name} {fork}\nupdate refs/remotes/origin/{name} {head}\n"
    run_git(path, "update-ref", "--stdin", stdin=os.fsencode(updates))


def _resumed(mirror: Mirror, tip: str, merge: str | None, saved: str) -> tuple[str | None, str | None]:
    """A commit with the saved work on top of `tip` (None if it no longer fits), and what to merge into that."""
    if mirror.missing(saved):
        return None, merge
    parent, *merged = git(mirror.path, "rev-parse", f"{saved}^@").split()
    wanted = merge or next(iter(merged), None)
    # Work on top of history that has since been rewritten would bring that history back.
    if not mirror.contains(tip, parent) or not all(mirror.contains(wanted or tip, each) for each in merged):
        return None, merge
    if parent == tip:
        return saved, wanted
    tree, conflicts = mirror.merge(tip, saved)
    return (None, merge) if conflicts else (mirror.private_commit(tree, tip, saved), wanted)


def _merge(path: Path, sha: str, filters: list[str]) -> set[str]:
    # Git reads again any file that is as new as its index, and takes one stored against its attributes for an edit.
    os.utime(path / ".git/index", (later := time.time() + 2, later))
    if not run_git(path, *filters, "merge", "--quiet", "--no-commit", "--no-ff", sha, ok=(0, 1)).returncode:
        return set()
    return {row.partition("\t")[2] for row in git(path, "ls-files", "-z", "--unmerged").split("\0") if row}


def _settle_submodules(mirror: Mirror, path: Path, tip: str, merge: str | None) -> dict[str, str]:
    """The submodules' commits. The worker cannot touch them, so what it would have to repair is repaired here."""
    known = entries_of_mode(mirror.path, tip, GITLINK) | (entries_of_mode(mirror.path, merge, GITLINK) if merge else {})
    rows = (row for row in git(path, "ls-files", "-z", "--stage").split("\0") if row.startswith(GITLINK))
    # Of a conflict's stages the target's comes last, and wins. An unknown link is a nested repository in saved work.
    staged = {row.partition("\t")[2]: row.split()[1] for row in rows}
    if staged:
        edit_index(path, {name: (GITLINK if name in known else ABSENT, sha) for name, sha in staged.items()})
    return {name: sha for name, sha in staged.items() if name in known}


def _check_out_submodules(mirror: Mirror, path: Path, links: dict[str, str], *commits: str) -> None:
    """Their commits are kept in the mirror too, so each is downloaded once."""
    for name in links.keys() & {name for sha in commits for name in submodule_urls(mirror, sha)}:
        _clone(mirror, path / name, links[name])
        if (path / name / ".gitmodules").exists():
            _check_out_submodules(mirror, path / name, entries_of_mode(mirror.path, links[name], GITLINK), links[name])
