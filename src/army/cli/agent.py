"""`army agent` and `army evidence`: what an agent with a shell, and no MCP, uses."""

import json
import sys
from typing import Any

import click
import yaml
from pydantic.fields import FieldInfo

from army.attached.logged import run_logged
from army.cli.base import Command, Group, json_option, print_json, say
from army.mcp.toolbox import Tool
from army.mcp.tools import TOOLS
from army.pipeline.army import Army
from army.process.signals import first_signal


def _command(tool: Tool) -> click.Command:
    def call(as_json: bool, **given: Any) -> None:
        receipt = tool.call({name: value for name, value in given.items() if value != ()})
        if as_json:
            print_json(receipt)
        else:
            said = {name: value for name, value in receipt.items() if value not in ([], {}, None, "", 0)}
            say(yaml.safe_dump(said, sort_keys=False, allow_unicode=True, width=200).rstrip())

    schemas = tool.arguments.model_json_schema()["properties"]
    options = [_option(name, field, schemas[name]) for name, field in tool.arguments.model_fields.items()]
    command = Command(tool.name.replace("_", "-"), params=options, callback=call, help=tool.description)
    return json_option(command)


def _option(name: str, field: FieldInfo, schema: dict[str, Any]) -> click.Option:
    """Values stay text: the tool validates them, as it does for MCP."""
    shape = schema.get("anyOf", [schema])[0]
    of_objects = "$ref" in shape.get("items", {})
    repeats = shape.get("type") == "array"
    notes = [
        field.description or shape.get("description"),
        "Each is a JSON object." * of_objects,
        "Repeatable." * repeats,
    ]
    return click.Option(
        [f"--{name.replace('_', '-')}"],
        required=field.is_required(),
        is_flag=field.annotation is bool or None,
        multiple=repeats,
        type=click.Choice(shape["enum"]) if "enum" in shape else json.loads if of_objects else None,
        metavar="JSON" if of_objects else None,
        envvar="ARMY_HANDLE" if name == "handle" else None,
        show_envvar=True,
        help=" ".join(filter(None, notes)),
    )


@click.group(cls=Group, commands=list(map(_command, TOOLS.values())))
def agent() -> None:
    """The MCP tools, as commands. Each call renews its handle's claim for 30 minutes."""


# A receipt names `dispatch_task`, so that spelling works too.
agent.context_settings["token_normalize_func"] = lambda word: word.replace("_", "-")


@click.command(cls=Command)
@click.option("--run", "run_id", required=True, metavar="ID", help="The run_id that dispatch_task gave.")
@click.option("--scope", required=True, help="What the command covers, such as 'all unit tests'.")
@click.argument("command", nargs=-1, required=True)
def evidence(run_id: str, scope: str, command: tuple[str, ...]) -> int:
    """Run COMMAND, given after --, in the run's checkout, and keep its log as self-reported evidence.

    It exits as COMMAND did. A failure is kept like any other result.
    """

    def echo(chunk: bytes) -> None:
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()

    with first_signal() as should_stop:
        log = run_logged(Army.open(), run_id, scope, command, echo, should_stop)
    say(f"army: exit {log.exit_code}, and its log is kept as {log.file}", err=True)
    return log.exit_code or 0
