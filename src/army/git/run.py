"""Running git without anyone's configuration, hooks or prompts."""

import os
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from army.core.errors import ArmyError, ConfigError

TIMEOUT_SECONDS = 900
_CLEAN = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "core.fsync=committed",  # The ledger is synced, and after a power cut must not name a commit that is gone.
    "core.fsyncMethod=batch",
)
_TRANSPORT = ("GIT_SSL_", "GIT_SSH", "GIT_PROXY_")


class GitError(ArmyError):
    def __init__(self, args: tuple[str, ...], where: Path, stderr: str) -> None:
        verb = next((word for word in args if not word.startswith("-") and "=" not in word), "")
        super().__init__("git_failed", f"git {verb} failed in {where}: {stderr}", "Fix what git names, and try again.")
        self.stderr = stderr


def run_git(
    where: Path,
    *args: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    ok: Collection[int] = (0,),
    operator: bool = False,
    timeout: float = TIMEOUT_SECONDS,
) -> subprocess.CompletedProcess[bytes]:
    """`operator` lets git read the operator's own configuration: for their identity, signing key and filters."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_TRANSPORT)}
    environment = inherited | _CLEAN
    if operator:
        del environment["GIT_CONFIG_GLOBAL"], environment["GIT_CONFIG_NOSYSTEM"]
        environment |= {k: v for k, v in os.environ.items() if k.startswith(("GIT_AUTHOR_", "GIT_COMMITTER_"))}
        environment |= {k: os.environ[k] for k in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM") if k in os.environ}
    command = ["git", "-C", str(where), *(word for setting in _SETTINGS for word in ("-c", setting)), *args]
    try:
        done = subprocess.run(
            command,
            env=environment | dict(env or {}),
            input=stdin,
            capture_output=True,
            timeout=timeout,
            start_new_session=True,  # Ctrl-C is for army, which then stops in order.
        )
    except FileNotFoundError:
        raise ConfigError("program_missing", "git is not on PATH.", "Install git 2.38 or newer.") from None
    except subprocess.TimeoutExpired:
        raise GitError(args, where, f"no answer within {timeout:.0f} s") from None
    if done.returncode not in ok:
        raise GitError(args, where, done.stderr.decode(errors="replace").strip())
    return done


def git(where: Path, *args: str, env: Mapping[str, str] | None = None, operator: bool = False) -> str:
    """git's output, without the final newline."""
    return os.fsdecode(run_git(where, *args, env=env, operator=operator).stdout).removesuffix("\n")


def resolve(where: Path, revision: str) -> str | None:
    found = run_git(where, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", ok=(0, 1))
    return found.stdout.decode().strip() or None


def merge_trees(where: Path, ours: str, theirs: str) -> tuple[str, tuple[str, ...]]:
    """The merged tree of two commits, and the paths in conflict."""
    args = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    done = run_git(where, *args, ok=(0, 1))
    tree, *conflicts = os.fsdecode(done.stdout).rstrip("\0").split("\0")
    if not tree:  # A bad revision exits 1 as well.
        raise GitError(args, where, done.stderr.decode(errors="replace").strip())
    return tree, tuple(conflicts)


def commit_as_operator(
    where: Path,
    tree: str,
    parents: list[str],
    message: str,
    *,
    like: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """A commit with the identity and the signature that the operator's own would have in the repository `like`."""
    pattern = r"^(user\.|gpg\.|commit\.gpgsign$)"
    found = run_git(like or where, "config", "-z", "--get-regexp", pattern, ok=(0, 1), operator=True)
    entries = (entry.partition("\n") for entry in os.fsdecode(found.stdout).split("\0") if entry)
    settings = {"user.name": "army", "user.email": "army@localhost"}
    settings |= {key: value if has_value else "true" for key, has_value, value in entries}
    sign = settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
    args = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
    args += ["commit-tree", tree, *(word for parent in parents for word in ("-p", parent)), *(["-S"] if sign else [])]
    made = run_git(where, *args, env=env, stdin=message.encode(errors="replace"), operator=True, timeout=60)
    return made.stdout.decode().strip()
