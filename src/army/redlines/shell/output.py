"""What a program prints, for the few whose output so often becomes a path, a branch or code that it matters."""

import os

from army.redlines.shell.command import (
    BELOW,
    DEFAULT_BRANCH,
    FETCHED,
    UNKNOWN,
    Command,
    Options,
    git_call,
    locate,
    repository_root,
)
from army.redlines.shell.words import unescape
from army.redlines.shell.wrappers import found_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

DOWNLOADERS = ("curl", "wget", "fetch", "http", "https", "xh", "aria2c", "lynx", "nc", "ncat", "netcat", "socat")
DECODERS = ("uudecode", "gunzip", "zcat", "bzcat", "xzcat", "zstdcat", "bunzip2", "unxz", "rev")
DECODING_OPTIONS = {
    **dict.fromkeys(("base64", "base32", "basenc"), "-d -D --decode"),
    **dict.fromkeys(("gzip", "bzip2", "xz", "zstd", "gpg", "age"), "-d --decompress --decrypt"),
    "xxd": "-r",
}
LINE_FILTERS = ("grep", "egrep", "head", "tail", "sort", "uniq", "tac")
STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")

Sink = tuple[str, bool] | None
"""The file that takes a command's output, and whether it is appended to."""


class Files:
    """The files that this very command writes. One already on disk is never read."""

    def __init__(self, spend: "Callable[[int], None]") -> None:
        self.spend = spend
        self.texts: dict[str, list[str]] = {}

    def read(self, command: Command, path: str) -> str:
        if path in STDIN:
            return command.stdin
        pieces = self.texts.get(os.path.normpath(locate(command.cwd, path)), [UNKNOWN])
        self.spend(sum(map(len, pieces)))
        return "".join(pieces)

    def named_by(self, command: Command) -> str:
        paths = [arg.rpartition("=")[2].lstrip("@") for arg in command.args if arg not in STDIN] if self.texts else []
        return "\n".join(text for path in paths if (text := self.read(command, path)) != UNKNOWN)

    def write(self, sink: Sink, text: str) -> str:
        """Send the text to a file, if there is one. Returns what is left for standard output."""
        if not sink or sink[0] == "/dev/stdout":
            return text
        path, append = os.path.normpath(sink[0]), sink[1]
        if not append:
            self.texts[path] = []
        self.texts.setdefault(path, []).append(text)
        return ""

    def pipe(self, text: str) -> str:
        path = f"/dev/fd/{len(self.texts) + 10}"
        self.texts[path] = [text]
        return path


def output_of(command: Command, files: Files) -> str:
    name, args = command.name, command.args
    if name in PRINTERS:
        return PRINTERS[name](command)
    if name in ("cat", ""):  # the second is `$(<file)`
        paths = Options(args).operands or ["-"] * bool(name or command.reads)
        return "".join(files.read(command, path) for path in paths)
    if name == "tee":
        options = Options(args)
        for path in options.operands:
            files.write((locate(command.cwd, path), options.has("-a --append")), command.stdin)
        return command.stdin
    if name in ("cp", "mv") and command.inputs and len(paths := Options(args).operands) == 2:
        return files.write((locate(command.cwd, paths[1]), False), files.read(command, paths[0]))
    if name in DOWNLOADERS or _fetches_or_decodes(command):
        for path in saved_by(command):
            files.write((locate(command.cwd, path), False), FETCHED)
        return FETCHED
    if (name in LINE_FILTERS and command.stdin) or command.stdin == DEFAULT_BRANCH:
        return command.stdin.replace(BELOW + "\n", f"{BELOW}/{UNKNOWN}\n")  # no longer everything that `find` found
    return FETCHED if FETCHED in command.stdin or FETCHED in command.inputs else UNKNOWN


def _fetches_or_decodes(command: Command) -> bool:
    name, args = command.name, command.args
    if name == "openssl":
        return "-d" in args
    if name == "tr":
        return "n-za-m" in "".join(args).lower()  # rot13
    if name in ("aws", "gsutil", "gcloud"):
        return any("://" in arg for arg in args) and ("-" in args or "cat" in args)
    if command.python_module()[:1] == ["base64"]:
        return "-d" in args
    if name == "gh":
        return args[:1] == ["api"] or args[:2] == ["gist", "view"]
    return name in DECODERS or (name in DECODING_OPTIONS and Options(args).has(DECODING_OPTIONS[name]))


def saved_by(command: Command) -> list[str]:
    """The files that a download is saved in."""
    named = {"curl": "-o --output", "wget": "-O --output-document", "openssl": "-out"}.get(command.name, "")
    options = Options(command.args, named + " -H -d -X -u -F -P")
    paths = options.values(named)
    if (command.name == "wget" and not paths) or (command.name == "curl" and options.has("-O --remote-name")):
        names = [url.partition("?")[0].rpartition("/")[2] for url in options.operands]
        paths = [os.path.join(options.value("-P"), name) for name in names]
    return [path for path in paths if path not in ("", "-")]


def _echo(command: Command) -> str:
    args = command.args
    flags = args[0] if args and args[0] in ("-n", "-e", "-E", "-ne", "-en") else ""
    text = " ".join(args[bool(flags) :])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def printed(command: Command) -> str:
    template, *values = command.args[command.args[:1] == ["--"] :] or [""]
    first, *slots = unescape(template).replace("%%", "").split("%")
    if not slots or len(template) * len(values) > 100_000:
        return first
    printed = []
    for at in range(max(len(values) + -len(values) % len(slots), len(slots))):
        slot = slots[at % len(slots)].lstrip("-.0123456789")
        value = values[at] if at < len(values) else ""
        printed += [first * (at % len(slots) == 0), unescape(value) if slot[:1] == "b" else value, slot[1:]]
    return "".join(printed)


def _git(command: Command) -> str:
    subcommand, args, cwd, _ = git_call(command)
    if subcommand == "rev-parse" and ("--show-toplevel" in args or "--git-dir" in args):
        return (repository_root(cwd) or UNKNOWN) + "/.git" * ("--git-dir" in args)
    if "--show-current" in args or (subcommand in ("rev-parse", "symbolic-ref") and "HEAD" in args):
        return "HEAD"  # which the push rule resolves, after any checkout in between
    if subcommand in ("rev-parse", "symbolic-ref") and args and args[-1].endswith("origin/HEAD"):
        return DEFAULT_BRANCH
    if subcommand == "ls-files" and Options(args).has("-o --others"):
        return f"{cwd}/{BELOW}/{UNKNOWN}"
    return UNKNOWN


def _mktemp(command: Command) -> str:
    options = Options(command.args, "-p")
    template = "".join(options.operands[:1])
    folder = options.value("-p --tmpdir") or ("" if template and not options.has("-t --tmpdir") else "/tmp")
    return os.path.join(folder, template or "tmp.XXXXXXXXXX")


def _last(command: Command) -> str:
    return (Options(command.args).operands or [UNKNOWN])[-1]


def _dirname(command: Command) -> str:
    path = _last(command)
    return os.path.dirname(path.rstrip("/")) or (UNKNOWN if UNKNOWN in path else ".")


def _ls(command: Command) -> str:
    options = Options(command.args)
    paths = [path for path in options.operands if options.has("-d") or "*" in path]
    return "\n".join(paths) or UNKNOWN


PRINTERS: "dict[str, Callable[[Command], str]]" = {
    "echo": _echo,
    "printf": printed,
    "git": _git,
    "mktemp": _mktemp,
    "dirname": _dirname,
    "ls": _ls,
    "pwd": lambda command: command.cwd,
    "find": lambda command: "".join(path + "\n" for path in found_by(command)),
    "basename": lambda command: os.path.basename(_last(command)) if len(command.args) == 1 else UNKNOWN,
    **dict.fromkeys(("realpath", "readlink"), lambda command: locate(command.cwd, _last(command))),
    **dict.fromkeys(("which", "command"), _last),
    **dict.fromkeys((":", "true", "false", "test", "[", "[[", "exit", "set", "mkdir", "sleep"), lambda _: ""),
}
