"""What the base's history says about a commit, without running anything: its shape, its text and its new names."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from army.config.schema import Project
from army.core.forge_types import Issue
from army.evals.values import Drop, PastTask
from army.forge.base import Forge
from army.git.run import git, run_git
from army.git.trees import ABSENT, Change, differences
from army.workspace import path_kinds
from army.workspace.mirror import Mirror

MOST_COMMITS = 1000
MOST_FILES = 25
"""More is a release, a reformatting or a merge of branches, which nobody would file as one issue."""
_PROSE = ("*.md", "*.rst", "*.adoc", "CHANGES*", "CHANGELOG*", "/docs", "/doc", ".github")
_CLOSES = re.compile(r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd])?|resolve[sd]?|for issue):?\s+#(\d{1,9})\b", re.IGNORECASE)
_PULL = re.compile(r"(?:^Merge pull request |\()#(\d{1,9})\b")
_NAME = re.compile(r"\b[A-Za-z_]\w{2,}", re.ASCII)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*+)\s.*|^\s*\*\s.*")
_DAY = 24 * 3600


def commits(mirror: Mirror, head: str) -> Iterator[tuple[str, str]]:
    """The base's own commits with their first parents, newest first. A merge stands for all that it brought."""
    listing = git(mirror.path, "rev-list", "--first-parent", "--parents", f"--max-count={MOST_COMMITS}", head)
    return ((row[0], row[1]) for row in map(str.split, listing.splitlines()) if row[1:])


def tests_among(changes: dict[str, Change], project: Project) -> dict[str, Change]:
    return {path: change for path, change in changes.items() if path_kinds.is_test(path, project)}


def misfit(changes: dict[str, Change], project: Project) -> Drop | None:
    """Why these changes cannot be a task, going by their paths."""
    if all(change.mode == ABSENT for change in tests_among(changes, project).values()):
        return "no_tests"
    if not _source_among(changes, project):
        return "no_source"
    return "too_large" if len(changes) > MOST_FILES else None


def describe(mirror: Mirror, forge: Forge, project: Project, commit: str, parent: str) -> PastTask:
    """The task, but for which tests it must pass."""
    title, body = _message(mirror, commit, parent)
    said = _log(mirror, "%B", f"{parent}..{commit}")
    if issue := _linked_issue(forge, said, int(_log(mirror, "%ct", "-1", commit))):
        title, body = issue.title, issue.body
    names = _new_names(mirror, project, commit, parent) - set(_NAME.findall(f"{title}\n{body}"))
    number = issue.number if issue else None
    return PastTask(commit=commit, parent=parent, title=title, body=body, issue=number, new_names=tuple(sorted(names)))


def _source_among(changes: dict[str, Change], project: Project) -> list[str]:
    return [path for path in changes if not (path_kinds.is_test(path, project) or path_kinds.matches(path, _PROSE))]


def _log(mirror: Mirror, form: str, *revisions: str) -> str:
    return run_git(mirror.path, "log", f"--format={form}", *revisions, "--").stdout.decode(errors="replace").strip()


def _message(mirror: Mirror, commit: str, parent: str) -> tuple[str, str]:
    """A merge's own subject names only branches, so the commits that it brought speak too."""
    own = _log(mirror, "%B", "-1", commit)
    brought = _log(mirror, "%B", "--no-merges", "--reverse", f"{parent}..{commit}")
    if own != brought:
        own = f"{re.sub(r'^Merge .*', '', own).strip()}\n\n{brought}".strip()
    title, _, body = own.partition("\n")
    return title.strip() or commit[:7], body.strip()


def _linked_issue(forge: Forge, said: str, committed_at: float) -> Issue | None:
    """The first issue that the messages close, or else that their pull request does."""
    if not (closes := _CLOSES.search(said)) and (number := _PULL.search(said.partition("\n")[0])):
        branch = forge.pull_branch(int(number[1]))
        pull = forge.pull(branch) if branch else None
        closes = _CLOSES.search(pull.body) if pull and pull.number == int(number[1]) else None
    issue = forge.issue(int(closes[1])) if closes else None
    # A clone's history names the issues of wherever it came from, and the local forge uses the same numbers anew.
    return issue if issue and (forge.traits.is_remote or issue.created_at < committed_at + _DAY) else None


def _new_names(mirror: Mirror, project: Project, commit: str, parent: str) -> set[str]:
    """The words that the commit added to both source and tests, and that are nowhere in its parent."""
    changes = differences(mirror.path, parent, commit)

    def added(paths: Iterable[str]) -> set[str]:
        lines = git(mirror.path, "diff", "--unified=0", "--no-renames", parent, commit, "--", *paths).split("\n")
        code = (_COMMENT.sub("", line[1:]) for line in lines if line[:1] == "+" and line[:4] != "+++ ")
        return {name for line in code for name in _NAME.findall(line)}

    source = _source_among(changes, project)
    modules = {PurePosixPath(path).stem for path in source if changes[path].old_mode == ABSENT}
    if not (shared := (added(source) | modules) & added(tests_among(changes, project))):
        return set()
    known = run_git(mirror.path, "grep", "-IFwoh", "-f", "-", parent, stdin="\n".join(shared).encode(), ok=(0, 1))
    return shared - set(known.stdout.decode().split())
