"""Rewrites the manual's reference tables from the code. Run it as `bin/dev docs`.

A table stands between `<!--NAME-->` and `<!--/NAME-->`. A setting's row is the docstring under its field, and a
command's row is the first sentence of its help.
"""

import ast
import inspect
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

import click
from pydantic import BaseModel

from army.cli.main import SECTIONS, army
from army.config.schema import Project, Settings
from army.core.limits import Limits

DOCS = Path(__file__).parent


def table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


def meanings(section: type) -> dict[str, str]:
    """The docstring under each field of a class."""
    (definition,) = ast.parse(inspect.getsource(section)).body
    found = {}
    for statement, following in pairwise([*definition.body, None]):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                found[key] = " ".join(text.split())
            case ast.AnnAssign(target=ast.Name(key)), _ if key != "name" and not key.startswith("_"):
                raise SystemExit(f"Write a docstring under {section.__name__}.{key}. It becomes its row in the manual.")
    return found


def as_typed(default: object) -> str:
    """A default as you would write it in `projects.yaml`. Empty if there is none."""
    if isinstance(default, BaseModel):
        return ", ".join(f"`{key}: {value}`" for key, value in default if value)
    if isinstance(default, bool):
        return f"`{str(default).lower()}`"
    return f"`{default}`" if default and isinstance(default, str | int | float) else ""


def keys(defaults: object) -> str:
    rows = ((f"`{key}`", as_typed(getattr(defaults, key)), text) for key, text in meanings(type(defaults)).items())
    return table(("Key", "Default", "Meaning"), rows)


def below(group: click.Group, name: str) -> dict[str, click.Command]:
    context = click.Context(group)
    return {f"{name} {each}": group.get_command(context, each) for each in group.list_commands(context)}


def programs() -> dict[str, click.Command | Callable[[], object]]:
    """Every program that army installs, by name."""
    scripts = tomllib.loads((DOCS.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]["scripts"]
    return {name: resolve_name(target) for name, target in scripts.items()}


def summary(command: click.Command) -> str:
    return re.split(r"(?<=\.)\s", " ".join(command.help.split()))[0]


def synopsis(name: str, command: click.Command) -> str:
    """The arguments in full, and the options by name."""
    context = click.Context(command)
    words = [name, *(piece for each in command.params for piece in each.get_usage_pieces(context))]
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            words.append(option.opts[-1] if option.required else f"[{option.opts[-1]}]")
    return " ".join(words)


def command_rows(commands: dict[str, click.Command]) -> Iterator[tuple[str, str]]:
    for name, command in commands.items():
        is_group = isinstance(command, click.Group) and name != "army agent"  # Its tools have a table of their own.
        if not is_group or command.invoke_without_command:
            yield f"`{synopsis(name, command)}`", summary(command)
        if is_group:
            yield from command_rows(below(command, name))


def commands() -> str:
    every = below(army, "army")
    sections = {title: {f"army {name}": every[f"army {name}"] for name in names} for title, names in SECTIONS.items()}
    # The two programs that start on every tool call do without click, and are described by hand.
    sections["Other programs"] = {
        name: program for name, program in programs().items() if isinstance(program, click.Command) and name != "army"
    }
    return "\n\n".join(
        f"## {title}\n\n" + table(("Command", "Purpose"), command_rows(listed)) for title, listed in sections.items()
    )


def tools() -> str:
    listed = below(below(army, "army")["army agent"], "").items()
    rows = ((f"`{name.strip().replace('-', '_')}`", " ".join(tool.help.split())) for name, tool in listed)
    return table(("Tool", "Purpose"), rows)


TABLES: dict[str, dict[str, Callable[[], str]]] = {
    "attached-agents.md": {"tools": tools},
    "commands.md": {"commands": commands},
    "configuration.md": {
        "settings": lambda: keys(Settings()),
        "limits": lambda: keys(Limits()),
        "projects": lambda: keys(Project.model_construct()),
    },
}


def regenerated(page: str) -> str:
    """The page's text, with its tables as the code gives them now."""
    text = (DOCS / page).read_text(encoding="utf-8")
    for name, make in TABLES[page].items():
        before, rest = text.split(f"<!--{name}-->")
        _, after = rest.split(f"<!--/{name}-->")
        text = f"{before}<!--{name}-->\n\n{make()}\n\n<!--/{name}-->{after}"
    return text


if __name__ == "__main__":
    for page in TABLES:
        (DOCS / page).write_text(regenerated(page), encoding="utf-8")
