"""`force-push` and `push-protected`."""

import os

from army.redlines.call import Call
from army.redlines.shell.command import UNKNOWN, Options, git_call, readable

PUSHES = ("push", "send-pack")
PUSH_VALUED = "-o --push-option --repo --receive-pack --exec"


class Push:
    def __init__(self, call: Call, cwd: str, args: list[str], own: Options, branch: str | None) -> None:
        self.git, self.cwd, self.options = call.git, cwd, Options(args, PUSH_VALUED)
        self.settings = {key.lower(): value for key, _, value in (each.partition("=") for each in own.values("-c"))}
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

    def protected(self) -> list[str]:
        heads = self.git(self.cwd, "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()
        added = os.environ.get("ARMY_PROTECTED_BRANCHES", "").replace(",", " ").split()
        return ["main", "master", *heads, *added, "origin/HEAD"]  # the last is `$(git symbolic-ref .../origin/HEAD)`


def _pushes(call: Call) -> list[Push]:
    pushes = []
    switched: dict[str, str] = {}  # by folder: the branch that an earlier command of this call checked out
    calls = [git_call(command) for command in call.commands if command.name == "git"]
    if not any(subcommand in PUSHES for subcommand, *_ in calls):
        return []
    for subcommand, args, cwd, own in calls:
        if subcommand in PUSHES and not Options(args, PUSH_VALUED).has("-n --dry-run -h --help"):
            pushes.append(Push(call, cwd, args, own, switched.get(_top(call, cwd)) if switched else None))
        elif subcommand in ("checkout", "switch", "branch") and (branch := _switched_to(call, cwd, subcommand, args)):
            switched[_top(call, cwd)] = branch
    return pushes


def _top(call: Call, cwd: str) -> str:
    return call.git(cwd, "rev-parse", "--show-toplevel") or cwd


def _switched_to(call: Call, cwd: str, subcommand: str, args: list[str]) -> str:
    if subcommand == "branch":
        options = Options(args)
        return options.operands[0] if options.has("-m -M") and len(options.operands) == 1 else ""
    creating = "-b -B -c -C --create --orphan"
    options = Options(args, creating)
    if created := options.value(creating):
        return created
    if len(options.operands) != 1 or "--" in args or os.path.isfile(os.path.join(cwd, options.operands[0])):
        return ""
    name = options.operands[0]
    if name == "-":
        return call.git(cwd, "rev-parse", "--abbrev-ref", "@{-1}") or UNKNOWN
    return "" if name in (".", "HEAD") else name.partition("/")[2] if options.has("-t --track") else name


def force_push(call: Call) -> str | None:
    for push in _pushes(call):
        if push.options.has("-f --force-with-lease") or any(refspec[:1] == "+" for refspec in push.refspecs):
            return "a forced git push overwrites history on the remote"
    return None


def push_protected(call: Call) -> str | None:
    for push in _pushes(call):
        from fnmatch import fnmatchcase

        for destination in push.destinations():
            for protected in push.protected():
                if fnmatchcase(destination, protected):
                    return f"git push changes the protected branch {readable(destination)}"
                if fnmatchcase(protected, destination):
                    return f"git push changes every matching branch, and so the protected branch {protected}"
    return None
