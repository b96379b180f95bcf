"""Git LFS: real files in a checkout, pointers in commits, and the objects in the mirror."""

import hashlib
import re
import shutil
from functools import lru_cache
from pathlib import Path

from army.core.errors import ConfigError
from army.core.forge_types import Remote
from army.git.run import git, run_git, settings
from army.workspace.transport import talk

FILTER = {"filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true"}
_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\n")


def options(mirror: Path) -> list[str]:
    """Left to itself, git-lfs would hardlink the mirror's objects into a clone, where a worker could spoil them."""
    return settings(FILTER | {"lfs.storage": str(mirror / "lfs")})


def is_used(mirror: Path, *commits: str) -> bool:
    if not any(_names_the_filter(mirror, sha) for sha in commits):
        return False
    if not shutil.which("git-lfs"):
        raise ConfigError("git.program_missing.lfs")
    return True


def is_complete(mirror: Path, sha: str) -> bool:
    return all(object_file(mirror, oid).exists() for oid in object_ids(mirror, sha))


def fetch(mirror: Path, remote: Remote, sha: str) -> None:
    talk(mirror, remote, *_as_forge(remote), "lfs", "fetch", "forge", sha)


def push(mirror: Path, remote: Remote, sha: str) -> None:
    """The forge skips the objects that it has."""
    if not (mirror / "lfs").is_dir():
        return
    ids = sorted(oid for oid in object_ids(mirror, sha) if object_file(mirror, oid).exists())
    for start in range(0, len(ids), 1000):
        talk(mirror, remote, *_as_forge(remote), "lfs", "push", "--object-id", "forge", *ids[start : start + 1000])


def stored(mirror: Path, blob: bytes) -> Path | None:
    """The file that a pointer stands for."""
    pointer = _POINTER.match(blob)
    return file if pointer and (file := object_file(mirror, pointer[1].decode())).exists() else None


@lru_cache
def _names_the_filter(mirror: Path, sha: str) -> bool:
    search = ("grep", "-q", "-e", "^[^#]*filter=lfs", sha, "--", ":(glob)**/.gitattributes")
    return not run_git(mirror, *search, env={"GIT_LITERAL_PATHSPECS": "0"}, ok=(0, 1)).returncode


def is_sound(file: Path, oid: str) -> bool:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == oid


def object_ids(mirror: Path, sha: str) -> set[str]:
    return {line[:64] for line in git(mirror, "lfs", "ls-files", "--long", sha).splitlines()}


def object_file(mirror: Path, oid: str) -> Path:
    return mirror / "lfs/objects" / oid[:2] / oid[2:4] / oid


def _as_forge(remote: Remote) -> tuple[str, ...]:
    url = f"file://{remote.url}" if remote.url.startswith("/") else remote.url
    return ("-c", f"remote.forge.url={url}", "-c", "lfs.locksverify=false")
