"""Bringing into the mirror all that a checkout is made of, so that a job needs no forge."""

import posixpath
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from army.catalogue import Phrase
from army.config.schema import Project
from army.core.errors import ArmyError, LoggedOut, Moved, Unavailable
from army.core.forge_types import Remote
from army.git.run import run_git
from army.git.trees import GITLINK, entries_of_mode
from army.text.escape import for_terminal
from army.workspace import lfs
from army.workspace.mirror import Mirror
from army.workspace.transport import is_local

# A repository on a forge has no business naming a directory of this machine.
_ON_ANOTHER_HOST = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git"}


def fetch_files(mirror: Mirror, project: Project, sha: str) -> None:
    """Fetch a commit, its large files and its submodules. What the mirror has is not asked for again."""
    mirror.fetch(sha, verify=True)
    mirror.fetch_large_files(sha)
    fetch_submodules(mirror, project, sha)


def fetch_submodules(mirror: Mirror, project: Project, sha: str) -> None:
    _fetch_submodules(mirror, sha, mirror.remote, project.path)


def submodule_urls(mirror: Mirror, sha: str) -> dict[str, str]:
    """By path, the address of each submodule that the commit wants checked out."""
    listing = ("config", "-z", "--blob", f"{sha}:.gitmodules", "--get-regexp", "^submodule")
    listed = run_git(mirror.path, *listing, ok=(0, 1)).stdout.decode(errors="replace")
    settings = dict(row.partition("\n")[::2] for row in listed.split("\0"))
    sections = (key.removesuffix(".path") for key in settings if key.endswith(".path"))
    return {
        settings[f"{section}.path"].rstrip("/"): settings.get(f"{section}.url", "")
        for section in sections
        if settings.get(f"{section}.update") != "none"
    }


def submodules(mirror: Mirror, sha: str) -> dict[str, tuple[str, str]]:
    """By path, the address and the commit of each submodule that is checked out with this commit."""
    urls = submodule_urls(mirror, sha)
    links = entries_of_mode(mirror.path, sha, GITLINK) if urls else {}
    return {name: (urls[name], links[name]) for name in sorted(urls.keys() & links.keys())}


def _fetch_submodules(mirror: Mirror, sha: str, origin: Callable[[], Remote], own: Path | None) -> None:
    for name, (address, commit) in submodules(mirror, sha).items():

        def remote(url: str = address) -> Remote:
            return _submodule_remote(origin(), url)

        own_copy = own / name if own and (own / name / ".git").exists() else None
        if not _has_commit(mirror, commit) or _lacks_large_files(mirror, commit):
            _fetch_submodule(mirror, name, commit, [*([Remote(str(own_copy))] if own_copy else []), remote()])
        _fetch_submodules(mirror, commit, remote, own_copy)


def _fetch_submodule(mirror: Mirror, name: str, sha: str, sources: list[Remote]) -> None:
    problem = ""
    for source in sources:
        try:
            if not _has_commit(mirror, sha):
                mirror.fetch_from(source, sha, tags=False)
            if _lacks_large_files(mirror, sha):
                lfs.fetch(mirror.path, source, sha)
            return
        except (Moved, Unavailable) as error:
            problem = error.message
        except LoggedOut:
            if source.env not in ({}, _ON_ANOTHER_HOST):  # It was given the forge's credential.
                raise
            problem = Phrase("jobs.submodule_login", url=for_terminal(source.url))
    raise ArmyError("jobs.submodule_unavailable", name=name, sha=sha[:7], problem=problem)


def _has_commit(mirror: Mirror, sha: str) -> bool:
    return not mirror.missing(sha) and mirror.check(sha, verify=True)


def _lacks_large_files(mirror: Mirror, sha: str) -> bool:
    return lfs.is_used(mirror.path, sha) and not lfs.is_complete(mirror.path, sha)


def _submodule_remote(origin: Remote, url: str) -> Remote:
    """The forge's credential goes to the forge's host alone."""
    forge = urlsplit(origin.url)
    if url.startswith(("./", "../")):
        if is_local(origin.url):
            return Remote(posixpath.normpath(f"{origin.url.removeprefix('file://')}/{url}"))
        return Remote(forge._replace(path=posixpath.normpath(f"{forge.path}/{url}")).geturl(), origin.env)
    if (ssh := re.fullmatch(r"(?:ssh://)?git@([^:/]+)[:/](.+)", url)) and ssh[1] == forge.hostname:
        return Remote(forge._replace(path=f"/{ssh[2]}").geturl(), origin.env)
    if forge.netloc and url.startswith(f"{forge.scheme}://{forge.netloc}/"):
        return Remote(url, origin.env)
    return Remote(url, {} if is_local(origin.url) else _ON_ANOTHER_HOST)
