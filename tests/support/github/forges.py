"""army's side of a test against the stand-in."""

from army.config.schema import Project
from army.forge.github import GitHubForge
from army.home import Home


def new_forge(repo="acme/shop", **settings):
    """As a new process would have it: it shares only files with the ones before."""
    return GitHubForge(Project(name="shop", repo=repo, **settings), Home.from_env())


def requests_of(hub, action):
    before = len(hub.requests)
    action()
    return hub.requests[before:]
