"""`force-push` and `push-protected`."""

import os

from army.redlines.call import Call
from army.redlines.rules.api import requests_of
from army.redlines.shell.command import DEFAULT_BRANCH, UNKNOWN, Options, git_call, readable

PUSHES = ("push", "send-pack")
PUSH_VALUED = "-o --push-option --repo --receive-pack --exec -P --prefix"
# An alias cannot take one of these names, so git need not be asked about them.
COMMON = "add branch checkout commit config diff fetch grep log merge pull push rebase reset show stash status switch"


class Push:
    def __init__(self, call: Call, cwd: str, args: list[str], settings: dict[str, str], branch: str | None) -> None:
        self.git, self.cwd, self.options, self.settings = call.git, cwd, Options(args, PUSH_VALUED), settings
        self.branch = branch or self.git(cwd, "symbolic-ref", "--short", "-q", "HEAD")
        self.remote = "".join(self.options.operands[:1]) or "origin"
        self.refspecs = self.options.operands[1:] or self._implied_refspecs()

    def _setting(self, key: str) -> str:
        return self.settings.get(key.lower()) or self.git(self.cwd, "config", "--get-all", key)

    def _implied_refspecs(self) -> list[str]:
        if self.options.has("--tags"):
            return []
        if configured := self._setting(f"remote.{self.remote}.push"):
            return configured.split()
        if self._setting(f"remote.{self.remote}.mirror") == "true":
            return ["+*"]
        mode = self._setting("push.default")
        if mode in ("upstream", "tracking"):
            return ["HEAD:" + self._setting(f"branch.{self.branch}.merge")]
        return [":"] if mode == "matching" else ["HEAD"]

    def destinations(self) -> list[str]:
        """The branches that change on the remote, perhaps as globs."""
        if self.options.has("--all --mirror --branches") or ":" in self.refspecs:
            return ["*"]
        names = [refspec.lstrip("+").rpartition(":")[2] for refspec in self.refspecs]
        names = [name.removeprefix("refs/").removeprefix("heads/") for name in names]
        return [self.branch if name in ("HEAD", "@") else name for name in names]


def _pushes(call: Call) -> list[Push]:
    calls = _git_calls(call)
    if not any(subcommand in PUSHES for subcommand, *_ in calls):
        return []
    pushes = []
    switched: dict[str, str] = {}  # by repository: the branch that an earlier command of this call checked out
    for subcommand, args, cwd, settings in calls:
        if subcommand in PUSHES and not Options(args, PUSH_VALUED).has("-n --dry-run -h --help"):
            pushes.append(Push(call, cwd, args, settings, switched.get(_top(call, cwd)) if switched else None))
        elif branch := _switched_to(call, cwd, subcommand, args):
            switched[_top(call, cwd)] = branch
    return pushes


def _git_calls(call: Call) -> list[tuple[str, list[str], str, dict[str, str]]]:
    """With aliases and `subtree push` spelled out, and the settings that this call gave each."""
    calls = []
    configured: dict[str, str] = {}
    for subcommand, args, cwd, own in (git_call(command) for command in call.commands if command.name == "git"):
        if subcommand == "config" and len(setting := Options(args).operands[-2:]) == 2:
            configured[setting[0].lower()] = setting[1]
        elif subcommand == "subtree" and "push" in args:
            subcommand, args = "push", [arg for arg in args if arg != "push"]
        elif subcommand not in COMMON.split():
            alias = configured.get(f"alias.{subcommand.lower()}") or call.git(cwd, "config", f"alias.{subcommand}")
            subcommand, *args = (alias.removeprefix("!git ").split() or [subcommand]) + args
        given = {key.lower(): value for key, _, value in (each.partition("=") for each in own.values("-c"))}
        calls.append((subcommand, args, cwd, configured | given if subcommand in PUSHES else {}))
    return calls


def _top(call: Call, cwd: str) -> str:
    return call.git(cwd, "rev-parse", "--show-toplevel") or cwd


def _switched_to(call: Call, cwd: str, subcommand: str, args: list[str]) -> str:
    if subcommand not in ("checkout", "switch"):
        options = Options(args, "--onto -x -s -X")
        count = {"rebase": 2, "symbolic-ref": 2, "branch": options.has("-m -M")}.get(subcommand)
        return options.operands[-1].removeprefix("refs/heads/") if count and len(options.operands) == count else ""
    creating = "-b -B -c -C --create --orphan"
    options = Options(args, creating)
    if created := options.value(creating):
        return created
    if len(options.operands) != 1 or "--" in args:
        return ""
    name = options.operands[0]
    if os.path.exists(os.path.join(cwd, name)) and not call.git(cwd, "branch", "--list", name):
        return ""
    if name == "-":
        return call.git(cwd, "rev-parse", "--abbrev-ref", "@{-1}") or UNKNOWN
    return "" if name == "HEAD" else name.partition("/")[2] if options.has("-t --track") else name


def force_push(call: Call) -> str | None:
    for push in _pushes(call):
        if push.options.has("-f --force-with-lease") or any(refspec[:1] == "+" for refspec in push.refspecs):
            return "a forced git push overwrites history on the remote"
    for command in call.commands:
        if any("/git/refs/" in path and "force:true" in body for _, path, body in requests_of(command)):
            return "a forced update of a ref overwrites history on the remote"
    return None


def push_protected(call: Call) -> str | None:
    changed = [(push.cwd, destination) for push in _pushes(call) for destination in push.destinations()]
    for command in call.commands:
        for method, path, body in requests_of(command):
            if method != "GET" and "/git/refs/heads/" in path:
                changed.append((command.cwd, path.partition("/git/refs/heads/")[2]))
            elif method != "GET" and "/contents/" in path:
                changed.append((command.cwd, body.partition("branch:")[2].split(",")[0].rstrip("}") or DEFAULT_BRANCH))
    for cwd, destination in dict.fromkeys(changed):
        from fnmatch import fnmatchcase

        for protected in _protected(call, cwd):
            if fnmatchcase(destination, protected):
                return f"it changes the protected branch {readable(destination)} on the remote"
            if fnmatchcase(protected, destination):
                return f"it pushes every matching branch, and so the protected branch {protected}"
    return None


def _protected(call: Call, cwd: str) -> list[str]:
    defaults = call.git(cwd, "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()
    added = os.environ.get("ARMY_PROTECTED_BRANCHES", "").replace(",", " ").split()
    return ["main", "master", *defaults, *added, DEFAULT_BRANCH]
