"""`army completion`."""

import click
from click.shell_completion import get_completion_class

from army.cli.base import Command


@click.command(cls=Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and project names.

    \b
    bash, in ~/.bashrc:   eval "$(army completion bash)"
    zsh, in ~/.zshrc:     eval "$(army completion zsh)"
    fish, in config.fish: army completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(ctx.find_root().command, {}, "army", "_ARMY_COMPLETE").source())
