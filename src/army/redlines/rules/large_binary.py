"""`large-binary`."""

import os

from army.redlines.call import Call
from army.redlines.shell.command import UNKNOWN, Options, git_call

LIMIT = 10_000_000


def large_binary(call: Call) -> str | None:
    for command in call.commands:
        if command.name == "git":
            subcommand, args, cwd, _ = git_call(command)
            for name in _candidates(call, cwd, subcommand, args):
                size = _size(os.path.join(cwd, name))
                if size >= LIMIT and _would_be_stored(call, cwd, name, size):
                    return f"git {subcommand} stages {name}, which is {size / 1e6:.1f} MB"
    return None


def _candidates(call: Call, cwd: str, subcommand: str, args: list[str]) -> list[str]:
    """The files that the command could stage. git itself knows best what a pathspec and the ignore files mean."""
    if subcommand == "commit":
        pathspecs, untracked = [":/"] * Options(args, "-m -F -C -c --message").has("-a --all"), []
    elif subcommand in ("add", "stage", "update-index"):
        options = Options(args)
        if options.has("-n --dry-run"):
            return []
        everything = options.has("-A --all -u --update")
        # Names that another command lists, as in `git ls-files -o | xargs git add`, are left to the publish gate.
        pathspecs = [path for path in options.operands if UNKNOWN not in path]
        pathspecs += [":/"] * (everything and not options.operands)
        untracked = ["--others"] + ["--exclude-standard"] * (not options.has("-f --force"))
        untracked = [] if options.has("-u --update") else untracked
    else:
        return []
    return call.git(cwd, "ls-files", "-z", "--cached", *untracked, "--", *pathspecs).split("\0") if pathspecs else []


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:  # tracked, but deleted
        return 0


def _would_be_stored(call: Call, cwd: str, name: str, size: int) -> bool:
    if call.git(cwd, "check-attr", "filter", "--", name).endswith(": lfs"):
        return False
    # One that the index already has at this size is taken as unchanged: comparing content would run the
    # repository's filters.
    return f"size: {size}\t" not in call.git(cwd, "ls-files", "--debug", "--", f":(literal){name}")
