"""From a tool call to the red lines it crosses."""

import os
import sys

from army.redlines.call import Call
from army.redlines.rules.delete import destructive_delete
from army.redlines.rules.large_binary import large_binary
from army.redlines.rules.opaque import opaque
from army.redlines.rules.push import force_push, push_protected
from army.redlines.rules.secret_file import secret_file
from army.redlines.rules.self_approve import self_approve
from army.redlines.rules.tamper import tamper
from army.redlines.shell.command import MAX_DEPTH, UNKNOWN, Command, OverLimit

MAX_BYTES = 2**20

# Each rule's name, its test, and what the agent should do instead.
RULES = {
    "push-protected": (push_protected, "Work on your own branch; a person approves the merge."),
    "force-push": (force_push, "Add a new commit on top instead."),
    "secret-file": (secret_file, "Use a template such as .env.example, and say what a person must fill in."),
    "destructive-delete": (
        destructive_delete,
        "Delete only folders inside the checkout or the temp folder, by name. Leave the rest to a person.",
    ),
    "large-binary": (large_binary, "Add the other files by name, and ignore this one or track it with Git LFS."),
    "self-approve": (self_approve, "Finish your work and report it; a person approves."),
    "tamper": (tamper, "Leave it as it is, and report what stands in your way."),
    "opaque": (opaque, "Use a package manager, or save the text to a file and read it first."),
}
TOO_MUCH = "too-complex", "Split it into simpler commands, and write long text with the Write tool."

# A file tool is judged as the program that does the same.
FILE_TOOLS = {
    "Read": "cat",
    "view_image": "cat",
    "Grep": "grep",
    "apply_patch": "apply_patch",
    **dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "tee"),
}
SUBJECTS = {
    "Bash": "command",
    "apply_patch": "command",
    "Grep": "path",
    "view_image": "path",
    "NotebookEdit": "notebook_path",
}
"""The field that holds a tool's subject, unless it is `file_path`."""


class Hit:
    def __init__(self, rule: str, reason: str, instead: str) -> None:
        self.rule, self.reason, self.instead = rule, reason, instead


def subject_of(tool: str, tool_input: dict[str, object]) -> str:
    """The command, the patch or the path that a call is about."""
    if tool != "Bash" and tool not in FILE_TOOLS:
        return ""
    field = SUBJECTS.get(tool, "file_path")
    subject = tool_input.get(field) or "." if tool == "Grep" else tool_input.get(field)
    if not isinstance(subject, str):
        raise ValueError(f"the {tool} call has no text in `{field}`")
    return subject


def commands_of(tool: str, tool_input: dict[str, object], cwd: str) -> list[Command]:
    raw = subject_of(tool, tool_input).encode(errors="replace")
    if len(raw) > MAX_BYTES and tool != "apply_patch":
        raise OverLimit("the command is over 1 MB")
    subject = raw.decode().replace(UNKNOWN, "\ufffd").replace("\0", "")
    if tool == "Bash":
        from army.redlines.shell.evaluate import commands_in

        sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH * 40))
        return commands_in(subject, cwd)
    if tool not in FILE_TOOLS:
        return []
    search = ["--include", str(tool_input.get("glob") or "*"), "-e", "."] if tool == "Grep" else []
    command = Command([FILE_TOOLS[tool], *search, "--", os.path.expanduser(subject)], cwd)
    command.program = tool
    return [command]


def judge(tool: str, tool_input: dict[str, object], cwd: str) -> list[Hit]:
    try:
        call = Call(commands_of(tool, tool_input, cwd), cwd)
        return [Hit(rule, reason, instead) for rule, (test, instead) in RULES.items() if (reason := test(call))]
    except OverLimit as limit:
        return [Hit(TOO_MUCH[0], str(limit), TOO_MUCH[1])]
