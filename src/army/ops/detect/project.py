"""What `army init` can find out about a repository by looking."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from army.core.errors import ConfigError
from army.git.branches import read_branches
from army.git.run import GitError, git
from army.ops.detect.commands import Sources, recipes
from army.ops.detect.domains import package_hosts
from army.workspace.path_kinds import MANIFESTS

_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=/))?[:/]/?([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_ENV_FILE = re.compile(r"\.env(\..+)?|.+\.env|\.dev\.vars")
_NOT_FOR_TESTS = re.compile(r"\b(example|sample|template|dist|bak|prod|production|staging)\b")


@dataclass(frozen=True, kw_only=True)
class Detected:
    root: Path
    repo: str | None
    workdir: str = "."
    """`.` for the whole repository."""
    setup: str | None = None
    test: str | None = None
    copy_files: tuple[str, ...] = ()
    """From the root. Only candidates: they hold secrets, so a person decides."""
    allowed_domains: tuple[str, ...] = ()
    subprojects: tuple[str, ...] = ()
    """Where there is no manifest, the folders below that have one."""


def detect(path: Path) -> Detected:
    path = path.resolve()
    try:
        bare = git(path, "rev-parse", "--is-bare-repository") == "true"
        root = Path(git(path, "rev-parse", "--absolute-git-dir" if bare else "--show-toplevel"))
    except GitError as error:
        raise ConfigError("ops.no_repository", path=path, why=error.stderr) from None
    read_branches(root).default()  # Refuses a repository in which no task could start.
    if bare:
        return Detected(root=root, repo=_github_repo(root))
    workdir = PurePosixPath(path.relative_to(root))
    sources = Sources(root, workdir, frozenset(git(root, "ls-files", "-z").split("\0")[:-1]))
    found = recipes(sources)
    return Detected(
        root=root,
        repo=_github_repo(root),
        workdir=str(workdir),
        setup=" && ".join(each.setup for each in found if each.setup) or None,
        test=" && ".join(each.test for each in found if each.test) or None,
        copy_files=_env_files(root, workdir),
        allowed_domains=package_hosts(sources, [each.ecosystem for each in found]),
        subprojects=_subprojects(sources),
    )


def project_name(folder: Path) -> str:
    return re.sub(r"[^\w.-]+", "-", folder.name.removesuffix(".git")).strip(".-") or "project"


def _subprojects(sources: Sources) -> tuple[str, ...]:
    manifests = sources.matching(rf"(?:[^/]+/){{0,2}}(?:{'|'.join(map(re.escape, MANIFESTS))})")
    folders = sorted({os.path.dirname(name) for name in manifests})
    return () if "" in folders else tuple(folders)


def _github_repo(root: Path) -> str | None:
    api_host = urlsplit(os.environ.get("GITHUB_API_URL", "")).hostname or ""
    hosts = ("github.com", "ssh.github.com", api_host, api_host.removeprefix("api."))
    # The operator's configuration may spell out a short URL (insteadOf).
    remotes = [line.split()[:2] for line in git(root, "remote", "-v", operator=True).splitlines()]
    for remote in sorted(remotes, key=lambda remote: remote[0] != "origin"):
        if (match := _REMOTE.fullmatch(remote[-1])) and match[1].lower() in hosts:
            return match[2]
    return None


def _env_files(root: Path, workdir: PurePosixPath) -> tuple[str, ...]:
    # With no exclusions this lists ignored files too, and --directory keeps it out of node_modules.
    untracked = map(PurePosixPath, git(root, "ls-files", "-z", "--others", "--directory").split("\0")[:-1])
    near = (file for file in untracked if file.is_relative_to(workdir) or workdir.is_relative_to(file.parent))
    named = (file for file in near if _ENV_FILE.fullmatch(file.name) and not _NOT_FOR_TESTS.search(file.name))
    return tuple(str(file) for file in named if (root / file).is_file())
