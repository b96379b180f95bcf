"""`large-binary`: staging a large file outside LFS."""

import os

from army.redlines.call import Call
from army.redlines.shell.command import BELOW, UNKNOWN, Command, Options, git_call

LIMIT = 10_000_000


def large_binary(call: Call) -> str | None:
    newly_in_lfs: list[str] = []
    for command in call.commands:
        if command.name != "git":
            continue
        subcommand, args, cwd, _ = git_call(command)
        if subcommand == "lfs" and args[:1] == ["track"]:
            newly_in_lfs += args[1:]
        for name in _candidates(call, command, cwd, subcommand, args):
            size = _size(os.path.join(cwd, name))
            if size >= LIMIT and not _in_lfs(call, cwd, name, newly_in_lfs) and not _unchanged(call, cwd, name, size):
                return f"git {subcommand} stages {name}, which is {size / 1e6:.1f} MB"
    return None


def _candidates(call: Call, command: Command, cwd: str, subcommand: str, args: list[str]) -> list[str]:
    """The files that the command could stage. git itself knows best what a pathspec and the ignore files mean."""
    if subcommand == "commit":
        pathspecs, untracked = [":/"] * Options(args, "-m -F -C -c --message").has("-a --all"), []
    elif subcommand in ("add", "stage", "update-index"):
        options = Options(args)
        if options.has("-n --dry-run"):
            return []
        everything = options.has("-A --all -u --update")
        listed = command.stdin.splitlines() if options.value("--pathspec-from-file") == "-" else []
        pathspecs = [_as_glob(path) for path in options.operands + listed if not path.startswith(UNKNOWN)]
        pathspecs += [":/"] * (everything and not options.operands)
        untracked = ["--others"] + ["--exclude-standard"] * (not options.has("-f --force"))
        untracked = [] if options.has("-u --update") else untracked
    else:
        return []
    return call.git(cwd, "ls-files", "-z", "--cached", *untracked, "--", *pathspecs).split("\0") if pathspecs else []


def _as_glob(path: str) -> str:
    return path.replace(f"{BELOW}/", "*").replace(BELOW, "*").replace(UNKNOWN, "*")


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:  # tracked, but deleted
        return 0


def _in_lfs(call: Call, cwd: str, name: str, patterns: list[str]) -> bool:
    from fnmatch import fnmatchcase

    tracked = call.git(cwd, "check-attr", "filter", "--", name).endswith(": lfs")
    return tracked or any(fnmatchcase(name, pattern) for pattern in patterns)


def _unchanged(call: Call, cwd: str, name: str, size: int) -> bool:
    # Going by the size in the index, since comparing content would run the repository's filters.
    return f"size: {size}\t" in call.git(cwd, "ls-files", "--debug", "--", f":(literal){name}")
