"""A command as it would really start, and its options."""

import os

# Unicode noncharacters stand for text that only running the command would reveal. They travel inside
# ordinary strings, through variables, pipes and nested shells, and each contains UNKNOWN.
UNKNOWN = "\ufdd0"
FETCHED = UNKNOWN + "\ufdd1"
"""Text that was downloaded or decoded."""
BELOW = UNKNOWN + "\ufdd2"
"""In a path: anything under the folder before it, as `find` yields."""
DEFAULT_BRANCH = UNKNOWN + "\ufdd3"
"""The name of the remote's default branch, when a command asks git for it."""

MAX_DEPTH = 100
LONGEST_PATH = 4096


class OverLimit(Exception):
    """The command is too much to judge. The message says how."""


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise OverLimit(f"the command is nested over {MAX_DEPTH} deep")


def names(text: str) -> set[str]:
    return set(text.split())


def readable(text: str) -> str:
    text = text.replace(DEFAULT_BRANCH, "<default branch>")
    return text.replace(FETCHED, "<downloaded>").replace(BELOW, "**").replace(UNKNOWN, "<unknown>")


def locate(cwd: str, path: str) -> str:
    """The path from the root, or from UNKNOWN. `..` is left in, since it may follow a symlink."""
    return path if path.startswith(UNKNOWN) else os.path.join(cwd, path)


def repository_root(folder: str) -> str:
    """The nearest folder upwards that has a `.git`, or nothing."""
    while folder.startswith("/") and folder.strip("/") and not os.path.exists(folder + "/.git"):
        folder = os.path.dirname(folder)
    return folder if folder.strip("/") else ""


class Command:
    __slots__ = ("args", "contained", "cwd", "env", "inputs", "name", "program", "reads", "stdin", "writes")

    def __init__(self, words: list[str], cwd: str, stdin: str = "") -> None:
        self.program = words[0] if words else ""
        self.name = self.program.rpartition("/")[2]
        self.args = words[1:]
        self.cwd = cwd
        self.stdin = stdin
        self.inputs = ""  # what earlier commands wrote to the files that its arguments name
        self.env: dict[str, str] = {}
        self.reads: list[str] = []  # by redirection
        self.writes: list[str] = []
        self.contained = False  # in a container, whose paths are not this machine's

    def start(self, words: list[str], cwd: str | None = None) -> "Command":
        """A command that this one starts."""
        child = Command(words, locate(self.cwd, cwd) if cwd else self.cwd, self.stdin)
        child.env, child.contained = self.env, self.contained
        return child

    def python_module(self) -> list[str]:
        """For `python -m name ...`, the name and what follows it."""
        return self.args[self.args.index("-m") + 1 :] if self.name.startswith("python") and "-m" in self.args else []

    def __str__(self) -> str:
        return readable(" ".join([self.program, *self.args]))


class Options:
    """Arguments split as getopt does. `valued` lists the options that take a value.

    With `leading`, options end at the first operand, as they do for a program that starts another.
    """

    def __init__(self, args: list[str], valued: str = "", *, leading: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        takes_value = valued.split()
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif arg.startswith("--") or arg in takes_value:
                name, equals, value = arg.partition("=")
                self.given.append((name, next(rest, "") if name in takes_value and not equals else value))
            elif arg.startswith("-") and arg != "-":
                for at, letter in enumerate(arg[1:], 2):
                    if "-" + letter in takes_value:
                        self.given.append(("-" + letter, arg[at:] or next(rest, "")))
                        break
                    self.given.append(("-" + letter, ""))
            else:
                self.operands.append(arg)
                if leading:
                    self.operands += rest

    def has(self, names: str) -> bool:
        """Whether any of these was given. A long option may be cut short, as git and GNU tools allow."""
        wanted = names.split()
        return any(
            name == given or (len(given) > 2 and name.startswith(given)) for given, _ in self.given for name in wanted
        )

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str:
        return (self.values(names) or [""])[-1]


def git_call(command: Command) -> tuple[str, list[str], str, Options]:
    """A git command's subcommand, that one's arguments, the folder it runs in, and git's own options."""
    own = Options(command.args, "-C -c --git-dir --work-tree --namespace --config-env", leading=True)
    cwd = command.cwd
    for folder in own.values("-C"):
        cwd = locate(cwd, folder)
    if git_dir := own.value("--git-dir") or command.env.get("GIT_DIR"):
        cwd = locate(cwd, git_dir.rstrip("/").removesuffix(".git"))
    return "".join(own.operands[:1]), own.operands[1:], cwd, own
