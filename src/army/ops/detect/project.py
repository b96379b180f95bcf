"""What `army init` can find out about a repository by looking."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from army.core.errors import ConfigError
from army.git.branches import read_branches
from army.git.run import GitError, git
from army.ops.detect.ci import Job, job_for, jobs_that_test
from army.ops.detect.commands import joined, preparations, recipes
from army.ops.detect.domains import package_hosts
from army.ops.detect.services import Needs, needs_of
from army.ops.detect.sources import Sources
from army.workspace.path_kinds import MANIFESTS

_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=/))?[:/]/?([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_MANIFEST = "|".join(map(re.escape, MANIFESTS))
_ENV_FILE = re.compile(r"\.env(\..+)?|.+\.env|\.dev\.vars")
_NOT_FOR_TESTS = re.compile(r"\b(example|sample|template|dist|bak|prod|production|staging)\b")


@dataclass(frozen=True, kw_only=True)
class Detected:
    root: Path
    repo: str | None
    workdir: str = "."
    """`.` for the whole repository."""
    setup: str | None = None
    setup_inputs: tuple[str, ...] = ()
    test: str | None = None
    test_report: str | None = None
    needs: Needs = field(default_factory=Needs)
    ci_file: str | None = None
    """The workflow that was learnt from."""
    copy_files: tuple[str, ...] = ()
    """From the root. Only candidates: they hold secrets, so a person decides."""
    allowed_domains: tuple[str, ...] = ()
    subprojects: tuple[str, ...] = ()
    """The other folders that have a manifest, if the one that was asked about has no tests of its own."""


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
    asked = Sources(
        root, PurePosixPath(path.relative_to(root)), frozenset(git(root, "ls-files", "-z").split("\0")[:-1])
    )
    jobs = jobs_that_test(asked)
    sources = _where_ci_tests(asked, jobs)
    job = job_for(sources, jobs)
    found, needs = recipes(sources, job), needs_of(sources, job)
    whole = joined(found, preparations(sources, job, has_database=bool(needs.services)))
    others = _subprojects(asked) if sources != asked or not whole.test else ()
    return Detected(
        root=root,
        repo=_github_repo(root),
        workdir=str(sources.workdir),
        setup=whole.setup,
        setup_inputs=whole.inputs,
        test=whole.test,
        test_report=whole.report,
        needs=needs,
        ci_file=job.file,
        copy_files=_env_files(root, sources.workdir),
        allowed_domains=package_hosts(sources, [each.ecosystem for each in found]),
        subprojects=tuple(each for each in others if asked.workdir / each != sources.workdir),
    )


def _where_ci_tests(asked: Sources, jobs: list[Job]) -> Sources:
    """If CI runs all its tests in one folder below, that folder is the project."""
    folders = {job.test.folder for job in jobs}
    if len(folders) == 1 and (below := asked.at(folders.pop())).workdir.is_relative_to(asked.workdir):
        return below if below.matching(_MANIFEST) else asked
    return asked


def project_name(folder: Path) -> str:
    return re.sub(r"[^\w.-]+", "-", folder.name.removesuffix(".git")).strip(".-") or "project"


def _subprojects(sources: Sources) -> tuple[str, ...]:
    manifests = sources.matching(rf"(?:[^/]+/){{1,2}}(?:{_MANIFEST})")
    return tuple(sorted({os.path.dirname(name) for name in manifests}))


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
