"""`army setup`, `army install-skill` and `army mcp`."""

from pathlib import Path

import click

from army.cli.base import Command, say
from army.mcp import hosts

_profile_option = click.option(
    "--profile",
    type=click.Choice(["all", "worker"]),
    default="all",
    show_default=True,
    help="`worker` offers only the tools that a worker needs.",
)
_WHERE = {
    "claude-code": "Save this as .mcp.json in a project, or to any file that you give to `claude --mcp-config`.",
    "codex": "Add this to ~/.codex/config.toml.",
}


@click.command(cls=Command)
@click.option("--host", type=click.Choice(hosts.HOSTS), required=True)
@_profile_option
def setup(host: str, profile: str) -> None:
    """Print the MCP configuration for Claude Code or Codex. It changes nothing, and holds no secret."""
    click.echo(hosts.configuration(host, profile))
    say(f"\n{_WHERE[host]}\nFor the skill, run `army install-skill --host {host}`.", err=True)
    say("An attached agent runs with your rights, outside army's sandbox.", err=True)


@click.command("install-skill", cls=Command)
@click.option("--host", type=click.Choice(hosts.HOSTS), default=hosts.HOSTS[0], show_default=True)
@click.option("--dir", "directory", type=click.Path(path_type=Path), help="A skills directory, in place of your own.")
def install_skill(host: str, directory: Path | None) -> None:
    """Install the skill that teaches the pm, worker and auditor roles. It overwrites nothing."""
    path, written = hosts.install_skill(directory.expanduser() if directory else hosts.skills_directory(host))
    say(f"Installed {path}." if written else f"{path} is installed already.")


@click.command(cls=Command)
@_profile_option
def mcp(profile: str) -> None:
    """Serve MCP on standard input and output. The agent's host starts this: see `army setup`."""
    from army.mcp.server import Server

    Server(profile).serve()
