"""What a command really runs: the shell scripts, package scripts and task runners' targets behind it."""

import json
import os
import re
import shlex
from collections.abc import Iterator

from army.ops.detect.sources import Sources, items, table

_RUNNERS = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
}
_MOST_LEVELS = 4


def commands_in(script: str) -> list[str]:
    """A script's commands, without its comments."""
    lines = (line.strip().lstrip("@") for line in re.sub(r"\\\r?\n\s*", " ", script).splitlines())
    return [part.strip() for line in lines if line and not line.startswith("#") for part in line.split("&&")]


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"\$\{\{.*?\}\}", "$", command), comments=True)
    except ValueError:
        return command.split()


def unfolded(sources: Sources, command: str, levels: int = _MOST_LEVELS) -> list[str]:
    """The command, and then every one behind it."""
    behind = [each for script in _scripts(sources, command) for each in commands_in(script)] if levels else []
    return [command, *(inner for each in behind for inner in unfolded(sources, each, levels - 1))]


def task_command(sources: Sources, *names: str) -> str | None:
    """The call of the first of these targets that a task runner has."""
    found = (f"{runner} {name}" for name in names for runner in _RUNNERS if _target(sources, runner, name) is not None)
    return next(found, None)


def package_scripts(sources: Sources) -> dict[str, str]:
    scripts = table(sources.parsed("package.json", json.loads).get("scripts"))
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def _scripts(sources: Sources, command: str) -> Iterator[str]:
    words = words_of(command)
    for word in words:
        if word.endswith(".sh") and (name := os.path.normpath(sources.workdir / word)) in sources.tracked:
            yield sources.at(".").text(name)
    for runner in _RUNNERS.keys() & words:
        yield from (_target(sources, runner, name) or "" for name in words[words.index(runner) + 1 :])
    if {"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"} & set(words):
        yield from (script for name, script in package_scripts(sources).items() if name in words[1:])
    if "tox" in words:
        yield from re.findall(r"^commands\s*=(.*(?:\n[ \t]+.*)*)", tox_defaults(sources), re.MULTILINE)


def tox_defaults(sources: Sources) -> str:
    """The `[testenv]` section of tox.ini."""
    found = re.search(r"^\[testenv\]\s*\n((?:(?!\[).*\n?)*)", sources.text("tox.ini"), re.MULTILINE)
    return found[1] if found else ""


def _target(sources: Sources, runner: str, name: str) -> str | None:
    for file in filter(sources.has, _RUNNERS[runner]):
        if runner == "task":
            if (task := table(sources.hints(file).get("tasks")).get(name)) is not None:
                return "\n".join(map(str, items(table(task).get("cmds", task))))
            continue
        arguments = r"(?: [^:\n]*)?" if runner == "just" else " *"
        rule = rf"^@?{re.escape(name)}{arguments}:(?!:?=).*((?:\n[ \t]+.*)*)"
        if found := re.search(rule, sources.text(file), re.MULTILINE):
            return found[1]
    return None
