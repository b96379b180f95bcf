"""What every command shares: how it reports, and how it fails."""

import io
import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from army.core.errors import ArmyError, ConfigError
from army.core.sizes import check_size

F = TypeVar("F", bound=Callable[..., Any])

NUMBER = click.IntRange(1, 2**31 - 1)
NUMBER.name = "number"
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class _Prose(click.types.StringParamType):
    """Words for an agent. `--body "$(cat FILE)"` passes on a file's bytes, whatever its encoding."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return value.encode().decode("utf-8-sig")
        except UnicodeEncodeError:
            self.fail("it is not UTF-8 text. If it came from a file, save that as UTF-8.", param, ctx)


PROSE = _Prose()


def _project_names(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
    from army.config.load import load_config
    from army.home import Home

    try:
        return [name for name in load_config(Home.from_env().registry).projects if name.startswith(begun)]
    except ArmyError:
        return []


project_argument = click.argument("project", shell_complete=_project_names)


def task_arguments(command: F) -> F:
    """PROJECT ISSUE."""
    return project_argument(click.argument("issue", type=NUMBER)(command))


class Command(click.Command):
    """An error goes to stderr with its next step, as one object under `--json`, and never as a traceback."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.context_settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}

    def main(self, args: Any = None, *rest: Any, **options: Any) -> Any:
        given = sys.argv[1:] if args is None else args
        as_json = "--json" in given
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        options["standalone_mode"] = False
        code: object
        try:
            check_size("arguments", sum(map(len, given)))
            code = super().main(args, *rest, **options)
        except click.exceptions.NoArgsIsHelpError as bare:
            bare.show()
            code = 2
        except click.UsageError as usage:
            name = usage.ctx.command_path if usage.ctx else self.name
            code = report(ConfigError("cli.usage.command", problem=usage.format_message(), command=name), as_json)
        except click.Abort:
            code = report(ArmyError("cli.interrupted.command"), as_json)
        except ArmyError as error:
            code = report(error, as_json)
        except OSError as error:
            code = report(ArmyError("cli.system", error=str(error)), as_json)
        sys.exit(code if isinstance(code, int) else 0)


class Group(Command, click.Group):
    command_class = Command


def report(error: ArmyError, as_json: bool = False) -> int:
    if as_json:
        print_json(error.as_json(), err=True)
    else:
        say(f"error: {error.message}\nnext: {error.next}", err=True)
    return error.exit_code


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that may hold other people's words."""
    from army.text.escape import for_terminal

    click.echo(for_terminal(text), err=err)


def print_json(value: object, *, err: bool = False) -> None:
    """ASCII only, so that no control sequence reaches a terminal."""
    from army.text.secrets import mask_all

    plain = json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)  # JSON has no NaN or Infinity.
    click.echo(json.dumps(mask_all(plain)), err=err)
