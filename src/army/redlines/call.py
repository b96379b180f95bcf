"""What the rules look at: one tool call's commands, the files they touch, and the places that matter."""

import os

from army.redlines.files import DELETE, DELETE_TREE, GIVEN, MOVE, uses_of
from army.redlines.repository import Repositories
from army.redlines.shell.command import LONGEST_PATH, UNKNOWN, Command, locate, readable, repository_root

MOST_MATCHES = 2000
TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Access:
    def __init__(self, command: Command, verb: str, path: str, spelled: str) -> None:
        self.command, self.verb = command, verb
        self.path = path  # with symlinks resolved; it starts with UNKNOWN if its folder is not known
        self.spelled = spelled  # the same before that

    def __str__(self) -> str:
        return f"{readable(self.command.program) or 'a redirection'} {self.verb} {readable(self.path)}"


class Call:
    def __init__(self, commands: list[Command], cwd: str) -> None:
        self.commands = commands
        self.git = Repositories().ask
        self.home = os.path.realpath(os.path.expanduser("~"))
        self.checkout = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or repository_root(cwd) or cwd)
        self.temps = {os.path.realpath(folder) for folder in (os.environ.get("TMPDIR"), *TEMP_FOLDERS) if folder}
        self.accesses: list[Access] = []
        seen = set()
        for command in commands:
            for verb, path in uses_of(command):
                located = UNKNOWN + "/" + path if command.contained else locate(command.cwd, path)
                if path and len(path) < LONGEST_PATH and (verb, located) not in seen:
                    seen.add((verb, located))
                    self.accesses += _accesses(command, verb, located)

    def is_scratch(self, path: str) -> bool:
        """Inside a temp folder, and nothing to do with a checkout or a home that happens to lie there too."""
        owned = (self.checkout, self.home)
        return any(
            path != temp
            and within(path, temp)
            and not any(within(own, path) or (within(path, own) and within(own, temp)) for own in owned)
            for temp in self.temps
        )


def _accesses(command: Command, verb: str, located: str) -> list[Access]:
    if verb == GIVEN and not os.path.basename(located).strip(".*?"):
        return []  # to an unfamiliar program, `.*` is far more often a quoted pattern than a list of files
    paths = [located]
    if UNKNOWN not in located and any(wildcard in located for wildcard in "*?["):
        from glob import iglob

        paths += [match for match, _ in zip(iglob(located), range(MOST_MATCHES), strict=False)]
    if verb == GIVEN:
        paths = [path for path in paths if os.path.isfile(path)]
    # Deleting or moving a symlink leaves its target alone, unless a slash follows it.
    follow = verb not in (DELETE, DELETE_TREE, MOVE)
    return [Access(command, verb, _resolved(path, follow), os.path.normpath(path)) for path in paths]


def _resolved(path: str, follow: bool) -> str:
    if path.startswith(UNKNOWN):
        return UNKNOWN + os.path.normpath("/" + path.partition("/")[2])
    folder, name = os.path.split(path)
    if follow or name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)
