"""Partial clones (`--filter`), which lack objects until git asks their own remote for them."""

from pathlib import Path

from army.core.errors import ConfigError
from army.git.run import GitError, run_git

_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin")


def promisor(repository: Path) -> str | None:
    """The remote that has what this clone lacks, if it is a partial one."""
    query = ("config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$")
    rows = run_git(repository, *query, ok=(0, 1, 128)).stdout.decode(errors="replace").splitlines()
    names = (row.removeprefix("remote.").removesuffix(".promisor true") for row in rows if row.endswith(" true"))
    return next(names, None)


def complete(repository: Path, remote: str, *commits: str) -> None:
    """Download what the history of these commits lacks, as the operator's own `git log -p` would."""
    asked: list[bytes] = []
    while (wanted := _missing(repository, commits)) and wanted != asked:  # Each tree may name more that is missing.
        asked = wanted
        try:
            args = ("-c", "fetch.negotiationAlgorithm=noop", *_FETCH, "--", remote)
            run_git(repository, *args, stdin=b"\n".join(wanted) + b"\n", operator=True)
        except GitError as error:
            raise ConfigError("git.partial_clone", path=repository, remote=remote, said=error.stderr) from None


def _missing(repository: Path, commits: tuple[str, ...]) -> list[bytes]:
    walk = ("rev-list", "--objects", "--quiet", "--missing=print", "--ignore-missing", *commits)
    return [row[1:] for row in run_git(repository, *walk).stdout.splitlines() if row.startswith(b"?")]
