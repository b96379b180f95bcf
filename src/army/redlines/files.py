"""Which files a command reads, writes and deletes."""

import os

from army.redlines.shell.command import BELOW, UNKNOWN, Command, Options, git_call, locate, names
from army.redlines.shell.output import saved_by
from army.redlines.shell.wrappers import PLAIN, RUNNERS, SHELL_OPTIONS, SPECIAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

READ, WRITE, DELETE, DELETE_TREE, MOVE = "reads", "changes", "deletes", "recursively deletes", "moves"
GIVEN = "is given"
"""An argument of an unfamiliar program, which counts as read if there is such a file."""

Use = tuple[str, str]

OPEN_NOTHING = names(
    """: echo printf ls tree stat test [ [[ file du df basename dirname realpath readlink which type mkdir
    cd pushd export eval trap virtualenv ssh-add fd locate lsof"""
).union(PLAIN, SPECIAL, RUNNERS, SHELL_OPTIONS)
READERS = names(
    """cat tac head tail less more bat nl wc od xxd hexdump strings base64 base32 diff cmp comm cut paste uniq rev fold
    column md5sum sha1sum sha256sum shasum source . zip zcat iconv"""
)
PASSING_OPTIONS = ("-i", "-e", "file", "key", "cert", "config", "env", "path", "exclude", "ignore")
FILE_REMOVERS = ("rm", "unlink", "shred")
GIT_CHANGING = names("reset checkout restore switch stash pull merge rebase apply commit")
PATCHERS = ("apply_patch", "applypatch")
PATCH_VERBS = {"*** Add File": WRITE, "*** Update File": WRITE, "*** Move to": WRITE, "*** Delete File": DELETE}
# For each, the options that take a value.
WRITERS = {
    **dict.fromkeys(names("tee sponge vi vim nvim nano emacs ed ex dos2unix chmod chown chgrp chattr setfacl"), ""),
    "touch": "-r --reference -d -t",
    "truncate": "-s --size -r",
    "patch": "-i --input -p -d",
    **dict.fromkeys(("gzip", "bzip2", "xz"), ""),
}
COPIERS = {
    **dict.fromkeys(("cp", "mv", "ln"), "-t --target-directory -S"),
    "install": "-t --target-directory -m --mode -o -g",
    "rsync": "-e --rsh --exclude --include --exclude-from --filter -f",
    "scp": "-i -P -o -F -J",
}
# The first operand of these is a pattern or a program. For each: the options that supply it instead, and
# the others that take a value.
GREP_VALUED = "-A -B -C -m --context --after-context --before-context --max-count --include --exclude --exclude-dir"
FILTERS = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "zgrep", "ag", "ack"), ("-e --regexp -f --file", GREP_VALUED)),
    "rg": ("-e --regexp -f --file", GREP_VALUED + " -g --glob --iglob -t --type -T --type-not -r --replace"),
    "sed": ("-e --expression -f --file", ""),
    **dict.fromkeys(("awk", "gawk", "mawk"), ("-f --file", "-F -v -i")),
    **dict.fromkeys(("jq", "yq"), ("-f --from-file", "--arg --argjson --indent")),
    **dict.fromkeys(("perl", "ruby"), ("-e -E", "-I -M")),
}


def uses_of(command: Command) -> list[Use]:
    """Pairs of a verb and a path as it was spelled."""
    redirected = [(READ, path) for path in command.reads] + [(WRITE, path) for path in command.writes]
    return redirected + _by_program(command) if command.args or command.name in PATCHERS else redirected


def _all(verb: str, paths: list[str]) -> list[Use]:
    return [(verb, path) for path in paths]


def _by_program(command: Command) -> list[Use]:
    name, args = command.name, command.args
    if name in IRREGULAR:
        return IRREGULAR[name](command)
    if name in OPEN_NOTHING or command.python_module()[:1] == ["venv"]:
        return []
    if name in READERS:
        args = args[: args.index("-x")] if name == "zip" and "-x" in args else args
        return _all(READ, Options(args, "-x --exclude" if name == "diff" else "").operands)
    if name in WRITERS:
        return _all(WRITE, Options(args, WRITERS[name]).operands)
    if name in COPIERS:
        return _copied(command)
    if name in FILTERS:
        return _filtered(command, *FILTERS[name])
    # With `--env-file .env` or `-i key`, a program uses a secret without showing it.
    return [
        (GIVEN, arg.removeprefix("@"))
        for before, arg in zip(["", *args], args, strict=False)
        if not (before.startswith("-") and before.endswith(PASSING_OPTIONS))
    ]


def _removed(command: Command) -> list[Use]:
    options = Options(command.args)
    recursive = options.has("-r -R --recursive") or command.name not in FILE_REMOVERS
    return [(DELETE_TREE if recursive or BELOW in path else DELETE, path) for path in options.operands]


def _copied(command: Command) -> list[Use]:
    options = Options(command.args, COPIERS[command.name])
    sources = options.operands
    folder = options.value("-t --target-directory")
    target = folder or (sources.pop() if len(sources) > 1 else ".")
    if options.has("--dry-run") or (command.name == "rsync" and options.has("-n")):
        return []
    # A link to a file is a way to change it later under another name.
    uses = _all({"mv": MOVE, "ln": WRITE}.get(command.name, READ), sources)
    if command.name == "rsync" and any(name.startswith("--delete") for name, _ in options.given):
        uses.append((DELETE_TREE, target.partition(":")[2] or target))
    if options.has("--remove-source-files"):
        uses += _all(DELETE_TREE, sources)
    inside = [f"{target}/{source.rstrip('/').rpartition('/')[2]}" for source in sources]
    return uses + _all(WRITE, inside if os.path.isdir(locate(command.cwd, target)) else [target, *inside])


def _filtered(command: Command, supplying: str, valued: str) -> list[Use]:
    name, args = command.name, command.args
    if name in ("jq", "yq"):  # the only options with two values, and yq's optional verb
        args = [arg for at, arg in enumerate(args) if not (at > 1 and args[at - 2].startswith("--arg"))]
        args = args[args[0] in ("e", "eval", "ea", "eval-all") :]
    in_place = name in ("sed", "perl", "ruby", "yq", "awk", "gawk") and Options(args, valued).has("-i --in-place")
    # The empty word of `sed -i ''` is a backup suffix. That of `grep ''` is the pattern.
    options = Options([arg for arg in args if arg or not in_place], f"{supplying} {valued}")
    paths = options.operands[0 if options.values(supplying) else 1 :]
    chosen = [f"{BELOW}/{glob}" for glob in options.values("--include -g --glob --iglob") if glob[:1] != "!"]
    return _all(WRITE if in_place else READ, paths) + _all(READ, chosen + options.values("-f --file"))


def _git(command: Command) -> list[Use]:
    subcommand, args, cwd, _ = git_call(command)
    options = Options(args, {"grep": "-e -A -B -C", "log": "-S -G --grep", "clean": "-e"}.get(subcommand, ""))
    paths = options.operands
    if subcommand in ("show", "cat-file"):
        paths = [path.rpartition(":")[2] for path in paths]
    elif subcommand == "grep":
        paths = paths[not options.has("-e") :]
    paths = [path if path.startswith(("/", UNKNOWN)) else f"{cwd}/{path}" for path in paths if path[:1] != ":"]
    if options.has("--dry-run --stat --name-only --name-status") or (subcommand == "rm" and options.has("--cached")):
        return []
    if subcommand == "clean" and options.has("-f --force") and not options.has("-n"):
        return [(DELETE_TREE, f"{cwd}/{UNKNOWN}")]
    if subcommand in GIT_CHANGING:
        return [(WRITE, cwd)]
    reads = subcommand in ("add", "stage", "show", "cat-file", "diff", "blame", "grep", "hash-object")
    verb = READ if reads or (subcommand == "log" and options.has("-p")) else {"rm": DELETE, "mv": MOVE}.get(subcommand)
    return _all(verb, paths) if verb else []


def _tar(command: Command) -> list[Use]:
    first, *rest = command.args
    options = Options([first if first[:1] == "-" else "-" + first, *rest], "-f --file -C --directory --exclude -X -T")
    folder = options.value("-C --directory")
    if options.has("-x --extract"):
        return [(WRITE, folder or ".")]
    paths = [f"{folder}/{path}" if folder and path[:1] != "/" else path for path in options.operands]
    verb = DELETE_TREE if options.has("--remove-files") else READ
    return [] if options.has("-t --list") else _all(verb, paths) + _all(WRITE, options.values("-f --file"))


def _transferred(command: Command) -> list[Use]:
    sending = "-d --data --data-binary --data-urlencode --json -F --form"
    options = Options(command.args, f"{sending} -T --upload-file --post-file -H -o -X")
    sent = [value.partition("@")[2].partition(";")[0] for value in options.values(sending) if "{" not in value]
    local = [url.removeprefix("file://") for url in options.operands if url.startswith("file://")]
    return _all(READ, sent + local + options.values("-T --upload-file --post-file")) + _all(WRITE, saved_by(command))


def _by_options(reading: str, writing: str, operands: str | None = None) -> "Callable[[Command], list[Use]]":
    def uses(command: Command) -> list[Use]:
        options = Options(command.args, f"{reading} {writing}")
        rest = _all(operands, options.operands) if operands else []
        return _all(READ, options.values(reading)) + _all(WRITE, options.values(writing)) + rest

    return uses


def _openssl(command: Command) -> list[Use]:
    if command.args[0] in ("x509", "req"):  # these read and write certificates, which are public whatever their name
        return _by_options("", "-keyout")(command)
    return _by_options("-in -inkey", "-out")(command)


def _dd(command: Command) -> list[Use]:
    return [({"if=": READ, "of=": WRITE}[arg[:3]], arg[3:]) for arg in command.args if arg[:3] in ("if=", "of=")]


def _patched(command: Command) -> list[Use]:
    """Codex's own form of patch, as an argument or on stdin. It takes a header with blanks around it too."""
    lines = (line.strip().partition(":") for text in (*command.args, command.stdin) for line in text.split("\n"))
    return [(PATCH_VERBS[header], path.strip()) for header, _, path in lines if header in PATCH_VERBS]


IRREGULAR: "dict[str, Callable[[Command], list[Use]]]" = {
    **dict.fromkeys((*FILE_REMOVERS, "rimraf", "trash", "trash-put"), _removed),
    **dict.fromkeys(("curl", "wget"), _transferred),
    **dict.fromkeys(PATCHERS, _patched),
    "rmdir": lambda command: _all(DELETE, Options(command.args).operands),
    "git": _git,
    "tar": _tar,
    "dd": _dd,
    "docker": lambda command: _all(READ, command.args[1:2] if command.args[0] == "cp" else []),
    "sort": _by_options("", "-o --output", READ),
    "openssl": _openssl,
    "ssh-keygen": _by_options("", "-f"),
    "unzip": _by_options("", "-d"),
    "xargs": lambda command: _all(READ, Options(command.args, "-a --arg-file", leading=True).values("-a --arg-file")),
}
