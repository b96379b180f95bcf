"""Choosing a project's forge."""

from army.config.schema import Project
from army.forge.base import Forge
from army.home import Home


def open_forge(project: Project, home: Home) -> Forge:
    """Each is imported only when chosen: PyGithub alone would double the time of `army status`."""
    if project.is_folder:
        from army.forge.local.folder import FolderForge

        return FolderForge(project, home)
    if project.repo is None:
        from army.forge.local.forge import LocalForge

        return LocalForge(project, home)
    from army.forge.github import GitHubForge

    return GitHubForge(project, home)
