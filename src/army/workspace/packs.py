"""A mirror's objects as a pack file, for a mirror that git cannot reach."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from army.core.jobs import ShouldStop
from army.git.run import git, git_between, run_git, settings

_SMALL_OBJECTS, _SMALL_BYTES = 100, 10_000_000
"""A pack below both is taken apart. A mirror is never repacked, and git slows down with each pack that it has."""
LITTLE_MEMORY = settings(
    {
        "core.bigFileThreshold": "16m",
        "core.deltaBaseCacheLimit": "32m",
        "core.packedGitLimit": "64m",
        "core.packedGitWindowSize": "16m",
        "pack.deltaCacheSize": "32m",
        "pack.threads": "2",
        "pack.windowMemory": "32m",
    }
)
"""Left to itself, git maps a whole pack and reads any file of up to 512 MB at once."""


def present(mirror: Path, ids: Collection[str]) -> list[str]:
    """Those of these objects that the mirror has."""
    answer = run_git(mirror, "cat-file", "--batch-check=%(objectname)", stdin=_lines(ids)).stdout
    return [row for row in answer.decode().splitlines() if " " not in row]


def write(mirror: Path, pack: Path, wanted: Collection[str], known: Collection[str], should_stop: ShouldStop) -> None:
    """Write what `wanted` needs beyond the commits `known`."""
    # With --shallow git leaves out the files of every known commit, and not only of those that `wanted` builds on.
    args = ("pack-objects", "--quiet", "--revs", "--thin", "--shallow", "--delta-base-offset", "--stdout")
    with tempfile.TemporaryFile(dir=pack.parent) as request, pack.open("wb") as file:
        request.write(_lines([*wanted, *(f"^{sha}" for sha in present(mirror, known))]))
        request.seek(0)
        git_between(mirror, *LITTLE_MEMORY, *args, stdin=request, stdout=file, should_stop=should_stop)


def read(mirror: Path, pack: Path, wanted: Collection[str], should_stop: ShouldStop, *, strict: bool) -> None:
    """Add a pack's objects, and raise unless `wanted` is then whole. `strict` refuses what `git fsck` would."""
    with pack.open("rb", buffering=0) as file, open(os.devnull, "wb") as nowhere:
        objects = int.from_bytes(os.pread(file.fileno(), 4, 8))
        is_small = objects < _SMALL_OBJECTS and pack.stat().st_size < _SMALL_BYTES
        args = ["unpack-objects", "-q"] if is_small else ["index-pack", "--stdin", "--fix-thin"]
        args += ["--strict"] if strict else []
        git_between(mirror, *LITTLE_MEMORY, *args, stdin=file, stdout=nowhere, should_stop=should_stop)
    run_git(mirror, "rev-list", "--quiet", "--objects", "--stdin", "--not", "--all", stdin=_lines(wanted))


def tags(mirror: Path) -> dict[str, str]:
    """Object ids by the refs' full names."""
    rows = git(mirror, "for-each-ref", "--format=%(refname) %(objectname)", "refs/tags").split("\n")
    return {row.partition(" ")[0]: row.partition(" ")[2] for row in rows if row}


def set_tags(mirror: Path, ids: dict[str, str]) -> None:
    run_git(mirror, "update-ref", "--stdin", stdin=_lines([f"update {ref} {id}" for ref, id in ids.items()]))


def _lines(rows: Collection[str]) -> bytes:
    return os.fsencode("".join(f"{row}\n" for row in rows))
