"""Mending a mirror in place. Whatever is still whole stays, since unpushed work exists nowhere else."""

import re
from pathlib import Path

from army.git.run import git, run_git
from army.workspace.disk import remove_tree

DAMAGE = re.compile(
    r"corrupt|inflate|is empty|bad (tree |config )?(object|line)|not a git repository: '\.'"
    r"|unable to (read|unpack|parse)"
    r"|could not (read|parse) (commit )?[0-9a-f]{40}|missing (blob|tree) object|all necessary objects|unresolved delta"
    r"|does not match index|index file .* too small|packed-refs|reference broken|pack-objects died",
    re.IGNORECASE,
)
"""How git words it."""
_LARGEST_SALVAGE = 50_000_000
"""army's own objects are in a pack only after a `git gc` by hand. A large pack is the forge's, and is fetched again."""


def repair(mirror: Path, object_format: str) -> None:
    """Leaves a sound repository that may lack objects. It has no refs, for a ref says that a history is whole."""
    for name in ("config", "HEAD", "packed-refs", "refs", "objects/info", "objects/pack/multi-pack-index"):
        _remove(mirror / name)
    for left in mirror.glob("*.lock"):
        left.unlink()
    mirror.mkdir(parents=True, exist_ok=True)
    git(
        mirror,
        "init",
        "--quiet",
        "--bare",
        "--template=",
        env={"GIT_DEFAULT_REF_FORMAT": "files", "GIT_DEFAULT_HASH": object_format},
    )
    git(mirror, "config", "gc.auto", "0")
    broken = [pack for pack in (mirror / "objects/pack").glob("*.pack") if not _is_sound(pack)]
    salvage = [pack.read_bytes() for pack in broken if pack.stat().st_size < _LARGEST_SALVAGE]
    for pack in broken:
        for file in pack.parent.glob(f"{pack.stem}.*"):
            file.unlink()
    _remove_broken_objects(mirror)
    for content in salvage:
        run_git(mirror, "unpack-objects", "-q", "-r", stdin=content, ok=range(256))


def _is_sound(pack: Path) -> bool:
    return not run_git(pack.parents[2], "verify-pack", str(pack), ok=range(256)).returncode


def _remove_broken_objects(mirror: Path) -> None:
    """Git never replaces an object that it seems to have."""
    if not any((mirror / "objects").glob("??")):
        return
    said = run_git(mirror, "fsck", "--no-full", "--no-dangling", ok=range(256)).stderr.decode(errors="replace")
    for name in re.findall(r"objects/[0-9a-f]{2}/[0-9a-f]{38,}", said):
        (mirror / name).unlink(missing_ok=True)


def _remove(path: Path) -> None:
    if path.is_dir():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)
