"""`tamper`: changing army's own files, an agent's settings, or git's hooks and configuration."""

import os

from army import env
from army.redlines.call import Access, Call, within
from army.redlines.files import DELETE_TREE, GIVEN, MOVE, READ
from army.redlines.rules.self_approve import army_subcommand
from army.redlines.shell.command import BELOW, Command, Options, git_call

HOOKS_PATH = "core.hookspath"


def tamper(call: Call) -> str | None:
    changes = [access for access in call.accesses if access.verb not in (READ, GIVEN) and access.path != "/dev/null"]
    protected = _protected(call) if changes else set()
    for access in changes:
        if any(_touches(call, access, root) for root in protected) or _is_guard_setting(call, access):
            return f"{access}, which is part of what keeps agents in check"
    for command in call.commands:
        if _sets_hooks_path(command):
            return "it changes core.hooksPath, which switches git's hooks off"
        if army_subcommand(command) in ("pause", "resume") or command.name == "army-ledger":
            return f"`{str(command)[:200]}` changes army's own state"
        if army_subcommand(command) in ("lessons", "reject") and Options(command.args).has("--add --forget --remember"):
            return f"`{str(command)[:200]}` changes the project's lessons, which only a person may do"
    return None


def _protected(call: Call) -> set[str]:
    added = [os.path.expanduser(path) for path in os.environ.get("ARMY_PROTECTED_PATHS", "").split(os.pathsep) if path]
    own = [env.home_dir(), env.home_dir() + "/projects.yaml", env.ledger_file(), env.state_file(), env.im_env_file()]
    usual = [f"{call.home}/{name}" for name in ("army", ".army", ".army-state", ".gitconfig", ".config/git/config")]
    return {os.path.realpath(os.path.join(call.checkout, path)) for path in added + own + usual}


def _touches(call: Call, access: Access, root: str) -> bool:
    if within(call.checkout, root) and within(access.path, call.checkout):
        return False  # army keeps its workers' checkouts in its own home
    return within(access.path, root) or (access.verb in (DELETE_TREE, MOVE) and within(root, access.path))


def _is_guard_setting(call: Call, access: Access) -> bool:
    if call.is_scratch(access.path) or access.command.contained:
        return False
    for path in (access.path, access.spelled):
        folder, name = os.path.split(path.replace(f"/{BELOW}", ""))
        if "/.git/hooks/" in path + "/" or path.endswith("/.git/config"):
            return True
        if folder.endswith("/.claude") and name.startswith("settings") and name.endswith((".json", "*")):
            return True
        replaced = name == ".claude" or (name == ".git" and access.verb == MOVE)
        if replaced and folder in (call.checkout, call.home):
            return True
    return False


def _sets_hooks_path(command: Command) -> bool:
    if any(name.startswith("GIT_CONFIG_") and HOOKS_PATH in value.lower() for name, value in command.env.items()):
        return True
    if command.name != "git":
        return False
    subcommand, args, _, own = git_call(command)
    if any(setting.lower().startswith(HOOKS_PATH) for setting in own.values("-c --config-env")):
        return True
    options = Options(args, "-f --file --type --default")
    words = [word.lower() for word in options.operands]
    if subcommand != "config" or HOOKS_PATH not in words[:2] or "get" in words[:1] or options.has("--get-all"):
        return False
    return len(words) > 1 or options.has("--unset-all")
