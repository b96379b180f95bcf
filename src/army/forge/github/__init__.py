"""The forge for github.com and GitHub Enterprise Server."""

from army.forge.github.forge import GitHubForge

__all__ = ["GitHubForge"]
