"""`opaque`: running text that was downloaded or decoded."""

from army.redlines.call import Call
from army.redlines.shell.command import FETCHED


def opaque(call: Call) -> str | None:
    # However it got there, by pipe, substitution, variable or file, such text ends up where a program's name belongs.
    if any(command.program.startswith(FETCHED) for command in call.commands):
        return "it runs downloaded or decoded text as code, which cannot be checked"
    return None
