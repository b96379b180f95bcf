"""The branches of an operator's repository, read with one git call, and which of them is the default."""

from dataclasses import dataclass
from pathlib import Path

from army.core.errors import ConfigError
from army.core.forge_types import BRANCH_PREFIX
from army.git.run import GitError, git


@dataclass(frozen=True)
class Branches:
    path: Path
    heads: dict[str, str]
    checked_out: str | None
    origin_default: str | None

    def default(self, *, earlier: str | None = None, base: str | None = None) -> str:
        """`earlier` is the answer that tasks already rely on, and `base` the project's own setting."""
        own = [name for name in self.heads if not name.startswith(BRANCH_PREFIX)]
        only = own[0] if len(own) == 1 else None
        for name in (self.origin_default, earlier, "main", "master", base, self.checked_out, only):
            if name and name in own:
                return name
        raise ConfigError("git.no_default_branch", path=self.path)


def main_work_tree(path: Path) -> Path:
    """The same for all work trees that share their branches. A bare repository stands for itself."""
    shared = git(path, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return Path(shared.removesuffix("/.git"))


def read_branches(path: Path) -> Branches:
    layout = "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)"
    # Without a ceiling, a plain folder would be taken for the repository around it.
    ceiling = {"GIT_CEILING_DIRECTORIES": str(path.resolve().parent)}
    try:
        listing = git(path, "for-each-ref", layout, "refs/heads/", "refs/remotes/origin/HEAD", env=ceiling)
    except GitError as error:
        key = "git.no_repository.untrusted" if "dubious ownership" in error.stderr else "git.no_repository"
        raise ConfigError(key, path=path, said=error.stderr.partition("\n")[0]) from None
    heads, checked_out, origin_default = {}, None, None
    for ref, sha, points_to, mark in (line.split("\0") for line in listing.split("\n") if line):
        if (name := ref.removeprefix("refs/heads/")) != ref:
            heads[name] = sha
            checked_out = name if mark == "*" else checked_out
        else:
            origin_default = points_to.removeprefix("refs/remotes/origin/")
    if not heads:
        raise ConfigError("git.empty_repository", path=path)
    return Branches(path, heads, checked_out, origin_default)
