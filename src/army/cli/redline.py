"""`army redline`."""

import json
import os

import click

from army.core.errors import ConfigError
from army.redlines.judge import commands_of, judge
from army.redlines.shell.command import OverLimit
from army.text.escape import for_terminal, one_line


@click.group()
def redline() -> None:
    """Ask the red-line hook what it would decide."""


@redline.command()
@click.argument("command")
@click.option("--json", "as_json", is_flag=True, help="Print the decision as JSON.")
def check(command: str, as_json: bool) -> None:
    """Explain whether an agent in this folder may run COMMAND. Nothing is run or recorded.

    Exit 0 if it is allowed, 1 if it is denied.
    """
    if not command.strip():
        raise ConfigError("cli.no_command")
    call: dict[str, object] = {"command": command}
    cwd = os.getcwd()
    hits = [{name: for_terminal(text) for name, text in vars(hit).items()} for hit in judge("Bash", call, cwd)]
    try:
        runs = [for_terminal(str(each)) for each in commands_of("Bash", call, cwd) if each.program not in ("", ":")]
    except OverLimit:
        runs = []
    if as_json:
        click.echo(json.dumps({"decision": "deny" if hits else "allow", "hits": hits, "runs": runs}, indent=2))
    else:
        for hit in hits:
            click.echo(f"Denied by {hit['rule']}: {hit['reason']}.\n{hit['instead']}")
        if not hits:
            click.echo("Allowed: it crosses no red line.")
        if runs:
            click.echo("\nIt would run:" + "".join(f"\n  {one_line(each)}" for each in dict.fromkeys(runs)))
    if hits:
        raise SystemExit(1)
