"""Whose name a commit carries: the operator's if people will see it, and otherwise army's."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from army.git.run import git, run_git, settings

ARMY = {"user.name": "army", "user.email": "army@localhost"}


def commit_as_army(where: Path, tree: str, parents: Sequence[str], message: str) -> str:
    """Written as it is, since `commit-tree` insists on the parents, which a damaged mirror may lack for the moment."""
    who = f"{ARMY['user.name']} <{ARMY['user.email']}> {int(time.time())} +0000"
    lines = (f"tree {tree}", *(f"parent {each}" for each in parents), f"author {who}", f"committer {who}", "", message)
    made = run_git(where, "hash-object", "-t", "commit", "-w", "--stdin", stdin="\n".join((*lines, "")).encode())
    return made.stdout.decode().strip()


def commit_as_operator(
    where: Path,
    tree: str,
    parents: Sequence[str],
    message: str,
    *,
    like: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """A commit with the identity and the signature that the operator's own would have in the repository `like`."""
    own = _operator(like or where)
    sign = ["-S"] if own.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1") else []
    args = (*settings(own), "commit-tree", tree, *_ancestry(parents), *sign)
    made = run_git(where, *args, env=env, stdin=message.encode(errors="replace"), operator=True, timeout=60)
    return made.stdout.decode().strip()


def sign_off(repository: Path) -> str:
    """The trailer that `git commit --signoff` would add there."""
    identity = git(repository, *settings(_operator(repository)), "var", "GIT_AUTHOR_IDENT", operator=True)
    return f"Signed-off-by: {identity.rsplit(maxsplit=2)[0]}"


def _operator(repository: Path) -> dict[str, str]:
    pattern = r"^(user\.|author\.|committer\.|gpg\.|commit\.gpgsign$)"
    found = run_git(repository, "config", "-z", "--get-regexp", pattern, ok=(0, 1), operator=True)
    entries = (entry.partition("\n") for entry in os.fsdecode(found.stdout).split("\0") if entry)
    return ARMY | {key: value if has_value else "true" for key, has_value, value in entries}


def _ancestry(parents: Sequence[str]) -> list[str]:
    return [word for parent in parents for word in ("-p", parent)]
