"""Programs that start other programs."""

from army.redlines.shell.command import BELOW, UNKNOWN, Command, Options, OverLimit, git_call, names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# For each: the options that take a value, and how many operands come before the command.
PLAIN = {
    **dict.fromkeys(("nohup", "setsid", "builtin", "busybox", "unbuffer", "chronic", "caffeinate"), ("", 0)),
    **dict.fromkeys(("npx", "bunx", "uvx"), ("-p --package --from --with --python", 0)),
    "command": ("", 0),
    "exec": ("-a", 0),
    "env": ("-u --unset -C --chdir -S --split-string", 0),
    "cross-env": ("", 0),
    "sudo": ("-u --user -g --group -h --host -p --prompt -C -D --chdir -r -t -T -U", 0),
    "doas": ("-u -C", 0),
    "time": ("-f --format -o --output", 0),
    "timeout": ("-s --signal -k --kill-after", 1),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c --class -n --classdata", 0),
    "stdbuf": ("-i -o -e", 0),
    "strace": ("-e -o -p -s", 0),
    "taskset": ("", 1),
    "chrt": ("", 1),
    "chroot": ("", 1),
    "flock": ("-w --timeout -E", 1),
    "screen": ("-S -c", 0),
    "sshpass": ("-p -f", 0),
    "xvfb-run": ("-s --server-args -n", 0),
}
RUNNERS = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "mamba", "micromamba"), "run"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bundle"), "exec"),
}
RUNNER_VALUED = "-n --name -p --prefix --python --with --extra --group --project --directory --env-file --package"
# For each, the options whose value is shell text.
SHELL_OPTIONS = {
    **dict.fromkeys(("su", "runuser", "script"), "-c --command"),
    "nix-shell": "--run --command",
    "git rebase": "-x --exec",
    "git filter-branch": "--tree-filter --index-filter --env-filter --msg-filter",
}
# No table holds every wrapper, so these are recognised among any other program's arguments...
TELLING_STARTS = ("git push ", "gh pr ", "gh api ", "sh -c ", "bash -c ", "rm -rf ", "kubectl ", "terraform ")
# ...unless to that program they are only words.
TAKE_WORDS = names(": echo printf ls cat grep egrep rg ag git man help tldr which type command logger army")
SSH_VALUED = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
CONTAINER_VALUED = "-e --env --env-file -u --user -w --workdir -v --volume -p --name --network --entrypoint --mount"
XARGS_VALUED = "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s -j --jobs"
FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
FIND_NON_FILTERS = ("-mindepth", "-maxdepth", "-depth", "-type", "-xdev", "-delete", "-print", "-print0", *FIND_ACTIONS)
REMOTE_HOME = "/home/on-another-machine"


def started_by(command: Command) -> list[Command]:
    name = command.name
    if name in SHELL_OPTIONS:
        return _shell_options(command, SHELL_OPTIONS[name], command.args)
    if name in PLAIN:
        return _plain(command, *PLAIN[name])
    if name in RUNNERS:
        verb, *rest = Options(command.args, RUNNER_VALUED, leading=True).operands or [""]
        return _plain(command.start([name, *rest]), RUNNER_VALUED, 0) if verb == RUNNERS[name] else []
    if command.program.startswith("/") and any(wildcard in name for wildcard in "*?["):
        from glob import iglob

        return [command.start([path, *command.args]) for path in [next(iglob(command.program), "")] if path]
    return SPECIAL[name](command) if name in SPECIAL else []


def perhaps_started_by(command: Command) -> Command | None:
    if command.name not in TAKE_WORDS:
        for at in range(len(command.args) - 1):
            if " " not in command.args[at] and f"{command.args[at]} {command.args[at + 1]} ".startswith(TELLING_STARTS):
                return command.start(command.args[at:])
    return None


def _shell(command: Command, text: str, cwd: str | None = None) -> list[Command]:
    return [command.start(["sh", "-c", text] if text else ["sh"], cwd)]


def _plain(command: Command, valued: str, skipped: int) -> list[Command]:
    options = Options(command.args, valued, leading=True)
    words = options.operands[skipped:]
    if command.name == "command" and options.has("-v -V"):
        return []
    if command.name == "env" and (split := options.value("-S --split-string")):
        return _shell(command, " ".join([split, *words]))
    if command.name in ("npx", "npm", "pnpm") and options.has("-c --call"):
        return _shell(command, " ".join(words))
    if command.name == "sudo" and not words and options.has("-s -i"):
        return _shell(command, "")
    if words[:1] in (["-c"], ["--command"]):  # flock
        return _shell(command, " ".join(words[1:2]))
    count = next((at for at, word in enumerate(words) if "=" not in word and word not in ("-", "--")), len(words))
    child = command.start(words[count:], options.value("-C -D --chdir") if command.name in ("env", "sudo") else None)
    child.env = command.env | {name: value for name, _, value in (word.partition("=") for word in words[:count])}
    return [child] if child.program else []


def _shell_options(command: Command, valued: str, args: list[str], cwd: str | None = None) -> list[Command]:
    return [child for text in Options(args, valued).values(valued) or [""] for child in _shell(command, text, cwd)]


def _watch(command: Command) -> list[Command]:
    return _shell(command, " ".join(Options(command.args, "-n --interval", leading=True).operands))


def _tmux(command: Command) -> list[Command]:
    options = Options(command.args, "-s -t -n -c -L -S -x -y -e")
    verb, *words = options.operands or [""]
    starts = verb.startswith(("new", "send", "split", "run"))
    return _shell(command, " ".join(word for word in words if word not in ("Enter", "C-m"))) if starts else []


def _ssh(command: Command) -> list[Command]:
    after_host = Options(command.args, SSH_VALUED, leading=True).operands[1:]
    return _shell(command, " ".join(Options(after_host, SSH_VALUED, leading=True).operands), REMOTE_HOME)


def _kubectl(command: Command) -> list[Command]:
    args = command.args
    return [command.start(args[args.index("--") + 1 :], REMOTE_HOME)] if "exec" in args and "--" in args else []


def _container(command: Command) -> list[Command]:
    verb = next((at for at, arg in enumerate(command.args) if arg in ("exec", "run")), None)
    if verb is None:
        return []
    child = command.start(Options(command.args[verb + 1 :], CONTAINER_VALUED, leading=True).operands[1:])
    child.contained = True
    return [child]


def _xargs(command: Command) -> list[Command]:
    options = Options(command.args, XARGS_VALUED, leading=True)
    words, text = options.operands or ["echo"], command.stdin or UNKNOWN
    if ":::" in words:  # GNU parallel
        words, text = words[: words.index(":::")], "\n".join(words[words.index(":::") + 1 :])
    if command.name == "parallel" and len(words) == 1:
        words = words[0].split()
    mark = options.value("-I") or ("{}" if options.has("-i --replace") or "{}" in words else "")
    items = text.splitlines() if mark or options.has("-0 --null -d") else [item.strip("'\"") for item in text.split()]
    if mark:
        children = [command.start([word.replace(mark, item) for word in words]) for item in _few(items, words)]
    else:
        children = [command.start(words + items)]
    for child in children:
        child.stdin = ""
    return children


def _few(items: list[str], words: list[str]) -> list[str]:
    """The items to repeat a command for. Their product is what could outgrow the command's own length."""
    items = list(dict.fromkeys(items))
    if len(items) > 1 and sum(map(len, items)) * sum(map(len, words)) > 20_000_000:
        raise OverLimit("the command repeats too much text to judge")
    return items


def found_by(command: Command) -> list[str]:
    """What `find` yields: `start/BELOW` for everything, and `start/BELOW/name` for some of it."""
    args = command.args[command.args[:1] in (["-H"], ["-L"], ["-P"]) :]
    count = next((at for at, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), len(args))
    end = next((at for at, arg in enumerate(args) if arg in FIND_ACTIONS), len(args))
    tests = ["", *args[count:end], ""]
    names = [
        "/" + tests[at + 1].removeprefix("./").removeprefix("*/")
        for at, test in enumerate(tests)
        if test in ("-name", "-iname", "-path")
        and tests[at - 1] not in ("!", "-not")
        and tests[at + 2 : at + 4] != ["-prune", "-o"]
    ]
    filtered = "l" in tests or any(test.startswith("-") and test not in FIND_NON_FILTERS for test in tests)
    starts = args[:count] or ["."]
    return [f"{start}/{BELOW}{name}" for name in _few(names, starts) or [f"/{UNKNOWN}" * filtered] for start in starts]


def _find(command: Command) -> list[Command]:
    args, actions = iter(command.args), []
    for arg in args:
        if arg == "-delete":
            actions.append(["rm", "{}"])
        elif arg in FIND_ACTIONS:
            actions.append([])
            while (word := next(args, ";")) not in (";", "+"):
                actions[-1].append(word)
    paths = _few(found_by(command), command.args) if actions else []
    return [command.start([word.replace("{}", path) for word in words]) for words in actions for path in paths]


def _git(command: Command) -> list[Command]:
    subcommand, args, cwd, own = git_call(command)
    settings = dict(setting.partition("=")[::2] for setting in own.values("-c"))
    if alias := settings.get(f"alias.{subcommand}"):
        text = alias[1:] if alias.startswith("!") else f"git {alias}"
        return [command.start(["sh", "-c", text + ' "$@"', "git", *args], cwd)]
    if valued := SHELL_OPTIONS.get(f"git {subcommand}"):
        return _shell_options(command, valued, args, cwd)
    if subcommand == "submodule" and "foreach" in args:
        return _shell(command, " ".join(Options(args[args.index("foreach") + 1 :], leading=True).operands), UNKNOWN)
    return [command.start(args[1:], cwd)] if subcommand == "bisect" and args[:1] == ["run"] else []


SPECIAL: "dict[str, Callable[[Command], list[Command]]]" = {
    **dict.fromkeys(("at", "batch"), lambda command: _shell(command, "")),
    **dict.fromkeys(("docker", "podman", "docker-compose"), _container),
    **dict.fromkeys(("xargs", "parallel"), _xargs),
    **dict.fromkeys(("kubectl", "oc"), _kubectl),
    "watch": _watch,
    "tmux": _tmux,
    "ssh": _ssh,
    "find": _find,
    "git-push": lambda command: [command.start(["git", "push", *command.args])],
    "hub": lambda command: [command.start(["git", *command.args])],
    "git": _git,
}
