"""The commands that change the shell's own folder and variables."""

import os

from army.redlines.shell.command import FETCHED, LONGEST_PATH, UNKNOWN, Command, Options, locate
from army.redlines.shell.expand import Scope
from army.redlines.shell.output import printed


def apply(command: Command, scope: Scope) -> bool:
    """Whether the command was one of them."""
    match command.program:
        case "cd" | "pushd":
            if command.program == "pushd":
                scope.pushed.append(scope.cwd)
            _move(scope, (Options(command.args).operands or scope.get("HOME") or [UNKNOWN])[0])
        case "popd":
            _move(scope, scope.pushed.pop() if scope.pushed else ".")
        case "read":
            _read(command, scope)
        case "printf" if command.args[:1] == ["-v"] and len(command.args) > 2:
            scope.variables[command.args[1]] = [printed(command.start(["printf", *command.args[2:]]))]
        case "mapfile" | "readarray":
            scope.variables["".join(command.args[-1:])] = command.stdin.splitlines() or [UNKNOWN]
        case "set" if command.args[:1] == ["--"]:
            scope.variables["@"] = command.args[1:]
        case "shift":
            scope.variables["@"] = (scope.get("@") or [])[1:]
        case "unset":
            scope.variables.update({name: [""] for name in command.args})
        case "alias" | "export":
            prefix = "alias " if command.program == "alias" else ""
            settings = [arg.partition("=") for arg in command.args]
            scope.variables.update({prefix + name: [value] for name, equals, value in settings if equals})
        case _:
            return False
    return True


def _move(scope: Scope, folder: str) -> None:
    if folder == "-":
        folder = (scope.get("OLDPWD") or [UNKNOWN])[0]
    scope.variables["OLDPWD"] = [scope.cwd]
    folder = locate(scope.cwd, folder)
    if folder.startswith(UNKNOWN) or len(folder) > LONGEST_PATH:
        scope.cwd = UNKNOWN
    else:
        scope.cwd = os.path.normpath(folder)


def _read(command: Command, scope: Scope) -> None:
    names = Options(command.args, "-d -n -N -p -t -u").operands or ["REPLY"]
    values = (command.stdin.strip() or UNKNOWN).split(None, len(names) - 1)
    filler = FETCHED if FETCHED in command.stdin else UNKNOWN
    for at, name in enumerate(names):
        scope.variables[name] = values[at : at + 1] or [filler]
