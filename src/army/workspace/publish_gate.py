"""The publish gate: judges a tree before any of it leaves the machine.

Only what is new counts. Whatever the forge already has, on the task's branch or on its target, passes.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from army.config.schema import Project
from army.git.run import run_git
from army.git.trees import ABSENT, GITLINK, NO_FILE, SYMLINK, Change, blob_sizes, differences, entries_of_mode
from army.redlines.rules.large_binary import LIMIT as LARGE_BYTES
from army.redlines.rules.secret_file import is_secret_in_repository
from army.text.escape import for_terminal
from army.text.secrets import credentials_in
from army.workspace import filters, lfs, path_kinds
from army.workspace.copied_files import remember_secrets
from army.workspace.mirror import Mirror

_MARKER = re.compile(r"^(?:<{7,}|>{7,}) [^\r\n]*", re.MULTILINE)
_BATCH_BYTES = 32_000_000
_MOST_LINK_HOPS = 40


@dataclass(frozen=True)
class Inspection:
    refusals: tuple[str, ...] = ()
    """Sentences for the worker. They never quote a secret."""
    workflows: tuple[str, ...] = ()
    """CI files that the push would change, and that would run with the repository's secrets."""
    unread: tuple[str, ...] = ()
    """New files that pass, but are too large to be searched for credentials."""


def inspect(
    mirror: Mirror, project: Project, *, tree: str, tip: str, target_head: str, merged: str | None
) -> Inspection:
    remember_secrets(project)
    published = list(dict.fromkeys(sha for sha in (tip, target_head, merged) if sha))
    mirror.fetch(*published)
    from_tip, *from_others = (differences(mirror.path, sha, tree) for sha in published)
    new = {path: change for path, change in from_tip.items() if all(path in other for other in from_others)}
    old_blobs = {change.old_id for each in (from_tip, *from_others) for change in each.values()}
    blobs = {path: change.id for path, change in new.items() if change.mode not in NO_FILE}
    sizes = blob_sizes(mirror.path, blobs.values())

    refusals = [*_by_name(new), *_escaping_links(mirror, tree, tip, new)]
    written = [path for path in blobs if new[path].id != new[path].old_id and new[path].mode != SYMLINK]
    for path, name in filters.filtered(mirror, project, written, *published, tree).items():
        refusals.append(
            f"{path} needs the git filter `{name}`, which army does not run. "
            "Undo your change to it, and report `blocked` if the task cannot do without."
        )
    for path, blob in blobs.items():
        if sizes[blob] >= LARGE_BYTES and blob not in old_blobs and not project.is_folder:
            size, limit = sizes[blob] / 1e6, LARGE_BYTES / 1e6
            refusals.append(f"{path} is {size:.1f} MB, and the limit is {limit:.0f}. Remove it, or use Git LFS.")
    readable = {path: blob for path, blob in blobs.items() if sizes[blob] < LARGE_BYTES}
    unread = [path for path, blob in blobs.items() if path not in readable and blob not in old_blobs]
    for path, text in _texts(mirror, readable, sizes):
        if lfs.stored(mirror.path, text[:200].encode()):  # Still the pointer, since its file is large.
            unread.append(path)
        refusals += _credentials(mirror, path, text, published)
        refusals += _conflict_markers(mirror, path, text, published) if merged else ()
    workflows = () if project.is_folder else (path for path in new if path_kinds.matches(path, path_kinds.WORKFLOWS))
    return Inspection(*(tuple(map(for_terminal, each)) for each in (refusals, workflows, unread)))


def _by_name(new: dict[str, Change]) -> Iterator[str]:
    for path, change in new.items():
        if change.old_mode == GITLINK:
            yield f"{path} is a submodule, which is not yours to change. Leave it as it was."
        elif change.mode == GITLINK:
            yield f"{path} is a git repository of its own. Delete {path}/.git to deliver its files, or remove it."
        elif change.mode != ABSENT and is_secret_in_repository(path):
            yield f"{path} is a file for secrets. Undo your change; name new settings in a template (.env.example)."
        elif any(credentials_in(path)):
            yield f"The name of {path} holds a credential. Rename it."


def _credentials(mirror: Mirror, path: str, text: str, published: list[str]) -> Iterator[str]:
    for value, kind in {value: kind for kind, value in credentials_in(text)}.items():
        lines = "".join(f"{line.strip()}\n" for line in value.splitlines() if line.strip())
        search = ("grep", "--quiet", "--fixed-strings", "--all-match", "-f", "-", *published)
        if run_git(mirror.path, *search, stdin=lines.encode(), ok=(0, 1)).returncode:
            line = text.count("\n", 0, text.index(value)) + 1
            yield f"{path}, line {line}, holds {kind}. Read it from the environment. A dummy must not look like one."
            return


def _conflict_markers(mirror: Mirror, path: str, text: str, published: list[str]) -> Iterator[str]:
    if markers := list(_MARKER.finditer(text)):
        old = {marker for sha in published for marker in _MARKER.findall(mirror.read(sha, path) or "")}
        if left := next((marker for marker in markers if marker[0] not in old), None):
            line = text.count("\n", 0, left.start()) + 1
            yield f"{path}, line {line}, still has a conflict marker. Resolve the conflict."


def _escaping_links(mirror: Mirror, tree: str, tip: str, new: dict[str, Change]) -> Iterator[str]:
    """An old link counts too, if it now leaves by way of one that was added, changed or removed."""
    if any(SYMLINK in (change.mode, change.old_mode) for change in new.values()):
        links, old_links = _links(mirror, tree), _links(mirror, tip)
        for path in links:
            brought_by_merge = path not in new and links[path] != old_links.get(path)
            if _leaves(path, links) and (path in new or not (brought_by_merge or _leaves(path, old_links))):
                yield f"{path} is a symbolic link that leaves the repository. Remove it, or point it at a file inside."


def _links(mirror: Mirror, tree: str) -> dict[str, str]:
    blobs = entries_of_mode(mirror.path, tree, SYMLINK)
    return dict(_texts(mirror, blobs, blob_sizes(mirror.path, blobs.values())))


def _leaves(path: str, links: dict[str, str]) -> bool:
    """Walks the path as the kernel would, since `..` after another link is not where it seems to be."""
    here: list[str] = []
    ahead, hops = path.split("/"), 0
    while ahead and hops < _MOST_LINK_HOPS:
        part = ahead.pop(0)
        if target := links.get("/".join((*here, part))):
            if os.path.isabs(target):
                return True
            ahead, hops = target.split("/") + ahead, hops + 1
        elif part.lower() == ".git" or (part == ".." and not here):
            return True
        elif part == "..":
            here.pop()
        elif part not in ("", "."):
            here.append(part)
    return False


def _texts(mirror: Mirror, blobs: dict[str, str], sizes: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Each path with its text, read in batches that bound the memory. A file in LFS is read, not its pointer."""
    waiting = list(blobs)[::-1]
    while waiting:
        batch, total = [], 0
        while waiting and total < _BATCH_BYTES:
            batch.append(waiting.pop())
            total += sizes[blobs[batch[-1]]]
        request = "".join(f"{blobs[path]}\n" for path in batch).encode()
        answer, at = run_git(mirror.path, "cat-file", "--batch=", stdin=request).stdout, 0
        for path in batch:
            content = answer[at + 1 : at + 1 + sizes[blobs[path]]]  # A newline stands on either side.
            at += len(content) + 2
            if (file := lfs.stored(mirror.path, content)) and file.stat().st_size < LARGE_BYTES:
                content = file.read_bytes()
            yield path, content.decode(errors="replace")
