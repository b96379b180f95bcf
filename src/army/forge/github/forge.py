"""The parts, put together as one forge."""

import os
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from army.config.schema import Project
from army.core.findings import Finding
from army.core.forge_types import Attachments, Remote, Snapshot
from army.forge.base import ForgeTraits
from army.forge.github.branches import Branches
from army.forge.github.cache import DAY
from army.forge.github.changes import Changes
from army.forge.github.ci import Checks
from army.forge.github.comments import Comments
from army.forge.github.downloads import Uploads
from army.forge.github.hosts import api_of, named_certificates
from army.forge.github.issues import Issues
from army.forge.github.landing import Landing
from army.forge.github.lists import Lists
from army.forge.github.probe import probe
from army.forge.github.projects import Projects
from army.forge.github.pulls import Pulls
from army.forge.github.repo import Repo, labels_of
from army.home import Home
from army.text.escape import for_github


class GitHubForge(Issues, Comments, Pulls, Checks, Branches, Landing, Projects):
    def __init__(self, project: Project, home: Home) -> None:
        assert project.repo, "a project without `repo` uses the local forge"
        api = api_of(project.site)
        self._repo = Repo(api, project.repo, home)
        self._project = project
        self._poll: Lists | None = None
        self._sent_before_poll: int | None = None
        """The client's count of requests when the poll began, until `refresh` has ended it."""
        identity = f"{urlsplit(api).netloc}/{project.repo}".casefold()
        self.traits = ForgeTraits(is_remote=True, has_pull_pages=True, identity=identity, escape=for_github)

    def probe(self) -> Iterator[Finding]:
        return probe(self._repo, self._project)

    def default_branch(self) -> str:
        return str(self._repo.details()["default_branch"])

    def remote(self) -> Remote:
        url = self._repo.details()["clone_url"]
        # In the environment, the token is in no command line and no config file.
        env = {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"http.{_origin(url)}/.extraheader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {self._repo.client.login.basic}",
            "GIT_CONFIG_KEY_1": "http.followRedirects",  # git would take the header along to another host.
            "GIT_CONFIG_VALUE_1": "false",
        }
        if certificates := named_certificates():
            env["GIT_SSL_CAPATH" if os.path.isdir(certificates) else "GIT_SSL_CAINFO"] = certificates
        return Remote(url, env)

    def eligible(self) -> dict[int, tuple[str, ...]]:
        self._sent_before_poll = self._repo.client.sent
        self._poll = Lists(self, self._repo, self._list_eligible())
        return {number: labels_of(raw) for number, raw in self._poll.eligible.items()}

    def reader(self, *, of_poll: bool = False) -> Lists:
        return self._poll if of_poll and self._poll else Lists(self, self._repo)

    def refresh(self, snapshots: Sequence[Snapshot]) -> list[Snapshot]:
        if self._sent_before_poll is None:
            self.eligible()
        assert self._poll and self._sent_before_poll is not None
        sent_before, self._sent_before_poll = self._sent_before_poll, None
        base = self._project.base or self._repo.details(max_age=DAY)["default_branch"]
        return Changes(self, self._repo, self._poll, base).unchanged(snapshots, sent_before=sent_before)

    def attachments(self, texts: Sequence[str], on: Sequence[int] = ()) -> Attachments:
        if not any("://" in text for text in texts):
            return Attachments()
        return Uploads(self._repo, _origin(self._repo.details()["html_url"]), on).in_texts(texts)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"
