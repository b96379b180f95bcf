"""`self-approve`: approving or merging."""

from army.redlines.call import Call
from army.redlines.rules.api import GH_VALUED, requests_of
from army.redlines.shell.command import Command, Options

MERGE_MUTATIONS = ("mergePullRequest", "enablePullRequestAutoMerge", "enqueuePullRequest", "mergeBranch")


def self_approve(call: Call) -> str | None:
    for command in call.commands:
        if _gh_approves(command) or _request_approves(command) or army_subcommand(command) == "approve":
            return f"`{str(command)[:200]}` approves or merges, which only a person may do"
    return None


def army_subcommand(command: Command) -> str:
    name, *words = command.python_module() or [command.name, *command.args]
    return "" if name != "army" or "--help" in words else "".join(Options(words).operands[:1])


def _gh_approves(command: Command) -> bool:
    if command.name != "gh":
        return False
    options = Options(command.args, GH_VALUED)
    if options.has("-h --help --disable-auto"):
        return False
    if options.value("-b --body").lstrip().startswith(("/army approve", "/army remember")):
        return True
    words = options.operands[:2]
    return words == ["pr", "merge"] or (words == ["pr", "review"] and options.has("-a --approve"))


def _request_approves(command: Command) -> bool:
    for method, path, body in requests_of(command):
        if method == "GET" or not (path.endswith("/graphql") or "/repos/" in path):
            continue
        if path.endswith(("/merge", "/merges")) or "event:approve" in body.lower():
            return True
        if path.endswith("/graphql") and any(f"{name}(" in body for name in MERGE_MUTATIONS):
            return True
    return False
