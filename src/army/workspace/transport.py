"""Git's traffic with a forge, and what each of its failures means."""

import re
from pathlib import Path

from army.core.errors import ArmyError, LoggedOut, Moved, Refused, Unavailable
from army.core.forge_types import Remote
from army.git.run import GitError, run_git
from army.text.escape import for_terminal, one_line

# Git passes no -c option on to the far side of a local push, which here is the operator's own repository.
# Whether the operator trusts it was settled when its branches were read.
_LOCAL_RECEIVER = (
    "git -c core.hooksPath=/dev/null -c receive.denyCurrentBranch=refuse -c receive.autogc=false "
    "-c core.filesRefLockTimeout=1000 -c 'safe.directory=*' receive-pack"
)
_STALL = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120")
_GONE = re.compile(r"not our ref|unadvertised object|couldn't find remote ref|no such remote ref")
_MOVED = re.compile(r"stale info|fetch first|non-fast-forward|but expected|reference already exists|incorrect old")
# After a 401 git asks for a name and a password, and there is no terminal to ask on.
_LOGGED_OUT = re.compile(r"error: 401|Authentication (failed|required)|could not read Username|credentials for .* not")
_LEFT_LOCK = re.compile(r"Unable to create '(.+\.lock)': File exists")
_PASSING = re.compile(r"(?i)internal (server )?error|\.lock': File exists|timed? ?out|try again|unpacker error")
_REFUSALS = {
    "checked_out": r"currently checked out",
    "workflow": r"to create or update workflow",
    "protected": r"GH006|GH013|protected branch|rule violations",
    "name_taken": r"' exists; cannot create",
    "no_access": r"error: 403|Permission to .* denied|[Ww]rite access",
    "rejected": r"\[remote rejected\]",
}


def is_local(url: str) -> bool:
    return url.startswith(("/", "file://"))


def sender(remote: Remote) -> list[str]:
    """The options for a fetch from there."""
    return ["--upload-pack=git -c 'safe.directory=*' upload-pack"] if is_local(remote.url) else []


def talk(mirror: Path, remote: Remote, *args: str) -> bytes:
    """One git command that may use the forge's credential."""
    try:
        return run_git(mirror, *_STALL, *args, env=remote.env).stdout
    except GitError as error:
        if _GONE.search(error.stderr):
            raise Moved("git.commit_gone", url=for_terminal(remote.url), said=_quoted(error.stderr)) from None
        raise _unreachable(remote, error.stderr) from None


def push(mirror: Path, remote: Remote, sha: str, branch: str, expected: str | None) -> None:
    ref = f"refs/heads/{branch}"
    args = ["push", "--porcelain", f"--force-with-lease={ref}:{expected or ''}"]
    args += [f"--receive-pack={_LOCAL_RECEIVER}"] if is_local(remote.url) else []
    for _ in range(2):
        try:
            done = run_git(mirror, *_STALL, *args, "--", remote.url, f"{sha}:{ref}", env=remote.env, ok=(0, 1, 128))
        except GitError as error:
            raise _unreachable(remote, error.stderr) from None
        if not done.returncode:
            return
        said = (done.stderr + done.stdout).decode(errors="replace")
        left = _LEFT_LOCK.search(said)
        if not (left and is_local(remote.url) and left[1].endswith(f"/{ref}.lock")):
            break
        # A live git holds this lock for a moment, and git has just waited a second: an earlier push was killed.
        Path(left[1]).unlink(missing_ok=True)
    raise _push_failure(remote, branch, said)


def _push_failure(remote: Remote, branch: str, said: str) -> ArmyError:
    if _MOVED.search(said):
        return Moved("git.branch_moved", branch=branch)
    if not _PASSING.search(said):
        for cause, pattern in _REFUSALS.items():
            if re.search(pattern, said):
                url = for_terminal(remote.url)
                return Refused(f"git.push_refused.{cause}", branch=branch, url=url, said=_quoted(said))
    return _unreachable(remote, said)


def _unreachable(remote: Remote, said: str) -> LoggedOut | Unavailable:
    if _LOGGED_OUT.search(said):
        return LoggedOut("github.github_token_refused.git", url=for_terminal(remote.url), said=_quoted(said))
    return Unavailable("git.forge_unreachable", url=for_terminal(remote.url), said=_quoted(said))


def _quoted(said: str) -> str:
    return one_line(for_terminal(said), 500)
