"""Running git without anyone's configuration, hooks or prompts."""

import os
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from army.core.errors import ArmyError, ConfigError, Interrupted
from army.core.jobs import ShouldStop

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
    "safe.bareRepository=all",
    "core.fsync=committed",  # The ledger is synced, and after a power cut must not name a commit that is gone.
    "core.fsyncMethod=batch",
)
_trusted: list[str] = []
"""The operator's `safe.directory` settings, as options. They are read once git has refused a repository."""
_TRANSPORT = ("GIT_SSL_", "GIT_SSH", "GIT_PROXY_")


class GitError(ArmyError):
    def __init__(self, args: tuple[str, ...], where: Path, stderr: str) -> None:
        verb = next((word for word in args if not word.startswith("-") and "=" not in word), "")
        super().__init__("git.git_failed", verb=verb, where=where, said=stderr)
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
    try:
        done = subprocess.run(
            _command(where, args if operator else (*_trusted, *args)),
            env=_environment(operator) | dict(env or {}),
            input=stdin,
            capture_output=True,
            timeout=timeout,
            start_new_session=True,  # Ctrl-C is for army, which then stops in order.
        )
    except FileNotFoundError:
        raise ConfigError("git.program_missing") from None
    except subprocess.TimeoutExpired:
        raise GitError(args, where, f"no answer within {timeout:.0f} s") from None
    if b"dubious ownership" in done.stderr and not operator and _learn_trusted():
        return run_git(where, *args, env=env, stdin=stdin, ok=ok, timeout=timeout)
    if done.returncode not in ok:
        raise GitError(args, where, done.stderr.decode(errors="replace").strip())
    return done


def git(where: Path, *args: str, env: Mapping[str, str] | None = None, operator: bool = False) -> str:
    """git's output, without the final newline."""
    return os.fsdecode(run_git(where, *args, env=env, operator=operator).stdout).removesuffix("\n")


@contextmanager
def git_output(where: Path, *args: str, stdin: bytes = b"") -> Iterator[IO[bytes]]:
    """git's output as a stream, for what may not fit in memory. Git is ended if the reader stops early."""
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            _command(where, args),
            env=_environment(operator=False),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(stdin)
        yield process.stdout
        if process.stdout.read(1):
            process.kill()
        elif process.wait():
            errors.seek(0)
            raise GitError(args, where, errors.read().decode(errors="replace").strip())


def git_between(where: Path, *args: str, stdin: IO[bytes], stdout: IO[bytes], should_stop: ShouldStop) -> None:
    """Run git from one file into another, for as long as it takes. Raises `Interrupted` if it is told to stop."""
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            _command(where, args),
            env=_environment(operator=False),
            stdin=stdin,
            stdout=stdout,
            stderr=errors,
            start_new_session=True,
        ) as process,
    ):
        while process.returncode is None:
            if reason := should_stop():
                process.kill()
                raise Interrupted(reason)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)  # It sleeps longer and longer between looks, and most commands end at once.
        if process.returncode:
            errors.seek(0)
            raise GitError(args, where, errors.read().decode(errors="replace").strip())


def settings(values: Mapping[str, str]) -> list[str]:
    """As options for one git command."""
    return [word for key, value in values.items() for word in ("-c", f"{key}={value}")]


def resolve(where: Path, revision: str) -> str | None:
    found = run_git(where, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", ok=(0, 1))
    return found.stdout.decode().strip() or None


def merge_trees(where: Path, ours: str, theirs: str, *, attributes: bool = False) -> tuple[str, tuple[str, ...]]:
    """The merged tree of two commits, and the paths in conflict.

    With `attributes`, the `merge` attributes of `ours` count, as in a checkout of it.
    """
    args = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    done = _with_attributes(where, ours, args) if attributes else run_git(where, *args, ok=(0, 1))
    tree, *conflicts = os.fsdecode(done.stdout).rstrip("\0").split("\0")
    if not tree:  # A bad revision exits 1 as well.
        raise GitError(args, where, done.stderr.decode(errors="replace").strip())
    return tree, tuple(conflicts)


def grep_attributes(where: Path, commit: str, pattern: str) -> dict[str, bytes]:
    """The commit's `.gitattributes` files that have a line like `pattern`, by path."""
    search = ("grep", "-lzE", pattern, commit, "--", ":(glob)**/.gitattributes")
    names = os.fsdecode(run_git(where, *search, env={"GIT_LITERAL_PATHSPECS": "0"}, ok=(0, 1)).stdout).split("\0")[:-1]
    return {name.partition(":")[2]: run_git(where, "cat-file", "blob", name).stdout for name in names}


def _with_attributes(where: Path, commit: str, args: tuple[str, ...]) -> subprocess.CompletedProcess[bytes]:
    """`merge-tree` reads attributes from a work tree alone, so it gets one that holds nothing else."""
    # The mirror lacks a repository's own merge drivers, and what lands must be what was tested there.
    drivers = run_git(where, "config", "--name-only", "--get-regexp", r"^merge\..*\.driver$", ok=(0, 1)).stdout
    plain = settings(dict.fromkeys(os.fsdecode(drivers).splitlines(), "git merge-file %A %O %B"))
    with tempfile.TemporaryDirectory() as directory:
        for path, content in grep_attributes(where, commit, "merge|binary").items():
            if (file := Path(directory, path)).resolve().is_relative_to(Path(directory).resolve()):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        env = {"GIT_DIR": git(where, "rev-parse", "--absolute-git-dir"), "GIT_WORK_TREE": directory}
        return run_git(Path(directory), *plain, *args, env=env, ok=(0, 1))


def _learn_trusted() -> bool:
    """Whether the operator trusts other directories than git was last told."""
    before = _trusted[:]
    listed = run_git(Path("/"), "config", "-z", "--get-all", "safe.directory", ok=(0, 1), operator=True).stdout
    _trusted[:] = [word for path in os.fsdecode(listed).split("\0")[:-1] for word in settings({"safe.directory": path})]
    return _trusted != before


def _command(where: Path, args: tuple[str, ...]) -> list[str]:
    return ["git", "-C", str(where), *(word for setting in _SETTINGS for word in ("-c", setting)), *args]


def _environment(operator: bool) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_TRANSPORT)}
    environment = inherited | _CLEAN
    if operator:
        del environment["GIT_CONFIG_GLOBAL"], environment["GIT_CONFIG_NOSYSTEM"]
        own = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_")
        environment |= {k: v for k, v in os.environ.items() if k.startswith(own)}
    return environment
