"""Where codex's tools run. It hands every command, patch and file read to `codex exec-server`, which army starts in
a sandbox of its own: the workbench for a worker, and for any other agent one in which it can only read.

So codex's own sandbox is off, and the process that holds the credential runs nothing of the model's.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from army.agents.hooks import JUDGE, blocking, red_lines
from army.agents.running import write_program
from army.config.credentials import credential_paths
from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.jobs import AgentJob, Confinement, Shell
from army.process import sandbox
from army.process.bounds import Bounds, fork_limit
from army.process.shell import served_shell
from army.process.supervise import background

_STARTED, _USED, _LOST, _HOOKED, _LOG = "tools-started", "tools-used", "tools-lost", "hooked", "tools.log"
"""Files in the run's private directory. All but the last are marks."""
_SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib64"),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "localtime", "hosts")),
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "share")),
)
"""What a shell and its usual programs need. Without `hosts`, codex waits 5 s to look up this machine's name."""
# Run by bash in the sandbox, with codex and a home for it. codex sets a locale and a terminal for each command, and
# BASH_ENV puts back the sandbox's own, so that the worker's tests run as the checks do.
_SERVER = """mkdir -p "$1" || exit
names="BASH_ENV LANG LC_ALL LC_CTYPE NO_COLOR TERM"
{ echo "unset $names"; declare -p $names 2>/dev/null; } > "$1/restore.sh"
BASH_ENV=$1/restore.sh CODEX_HOME=$1 exec "$0" exec-server --listen stdio"""
_SCRATCH, _SCRATCH_BYTES = Path("/dev/shm"), 256 * 2**20


@contextmanager
def reading_shell(job: AgentJob, settings: Settings, private: Path) -> Iterator[Shell]:
    """A shell that sees the job's directories and the system's programs, changes nothing, and has no network.

    It is a sandbox even with `sandbox: false`, since nothing else would keep a reviewer from writing.
    """
    checkout = job.cwd.resolve()
    everything = (each for each in Path("/").iterdir() if each.name not in ("dev", "proc") and not each.is_symlink())
    confinement = Confinement(
        hidden=(*everything, *credential_paths()),
        readable=(checkout, *job.read_dirs, *map(Path, _SYSTEM)),
    )
    variables = {"PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))}
    inside = ["/usr/bin/env", "-i", "-C", str(checkout), "PATH=/usr/bin:/bin", "LANG=C.UTF-8"]
    inside += [f"HOME={_SCRATCH}", f"TMPDIR={_SCRATCH}"]
    for name in ("shell", "shm"):
        (private / name).mkdir()

    @contextmanager
    def start(
        arguments: Sequence[str], _: Path, streams: Sequence[int], shown: Sequence[Path]
    ) -> Iterator[subprocess.Popen[bytes]]:
        seen = replace(confinement, readable=(*confinement.readable, *shown))
        enclosure = sandbox.enclosure(seen, {}, shm=private / "shm", shm_bytes=_SCRATCH_BYTES)
        argv = [*bounds.prefix, *enclosure, *inside, *fork_limit(), "bash", *arguments]
        with background(argv, cwd=Path("/"), env=variables, streams=streams) as command:
            bounds.add(command.pid)
            yield command

    with Bounds(settings.limits, private).enforced() as bounds, served_shell(private / "shell", start) as command:
        yield Shell(command=command, checkout=checkout, temp=_SCRATCH)


def environments(shell: Shell, settings: Settings, private: Path) -> dict[str, Any]:
    """codex's `environments.toml`. Writes into `private` the program that it names."""
    home = shlex.quote(str(shell.temp / "codex"))
    relay = (sys.executable, "-I", "-S", Path(__file__).with_name("relay.py"), private / JUDGE, shell.checkout)
    words = map(str, (*relay, settings.limits.check_minutes * 60, *shell.command))
    client = f"PWD={shlex.quote(str(shell.checkout))} {shlex.join(words)}"
    # `settings.codex` may be a launcher or a script. The real executable is the one that starts this.
    # The trap: being stopped together with codex is no loss.
    script = f"""trap exit INT TERM
codex=$(readlink /proc/$PPID/exe)
package=${{codex%/*/*}}
[ -e "$package/codex-package.json" ] || package=$codex
: > {_quoted(private, _STARTED)}
{client} --show "$package" -c {shlex.quote(_SERVER)} "$codex" {home} \\
    2>> {_quoted(private, _LOG)} || : > {_quoted(private, _LOST)}"""
    # Once this time is up codex goes on without tools, so the run's own limit must come first.
    patience = round(settings.limits.run_minutes * 60) + 60
    entry = {"id": "army", "program": str(write_program(private / "tools", script)), "initialize_timeout_sec": patience}
    return {"default": "army", "include_local": False, "environments": [entry]}


def hooks(job: AgentJob, shell: Shell, settings: Settings, private: Path, path: str) -> dict[str, Any]:
    found = red_lines(job, settings, shell.checkout, private, path)
    # A codex that overlooked `environments.toml` would run its tools right here. It takes exit 2 only with a reason.
    is_there = f"[ -e {_quoted(private, _STARTED)} ] && [ ! -e {_quoted(private, _LOST)} ]"
    guard = f"{is_there} && : > {_quoted(private, _USED)} || {{ echo There is no sandbox. >&2; exit 2; }}"
    found["PreToolUse"].append(blocking("*", guard))
    return found | {"SessionStart": [blocking("*", f": > {_quoted(private, _HOOKED)}")]}


def check(private: Path) -> None:
    """Raise unless a codex that has taken its prompt has loaded the hooks, and has asked for army's sandbox."""
    if not (private / _HOOKED).exists():
        raise ArmyError("codex.sandbox_unavailable.no_hooks")
    if not (private / _STARTED).exists():
        raise ArmyError("codex.sandbox_unavailable")


def why_lost(private: Path) -> str | None:
    """What the tools' server said, if it has failed. codex itself would go on, and answer without having looked."""
    return (private / _LOG).read_text(errors="replace")[-2000:] if (private / _LOST).exists() else None


def were_used(private: Path) -> bool:
    return (private / _USED).exists()


def _quoted(private: Path, name: str) -> str:
    return shlex.quote(str(private / name))
