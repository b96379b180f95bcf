"""Running a child under limits, so that it can always be stopped and never outlives army."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from army.core.errors import ConfigError
from army.core.jobs import ShouldStop

POLL_SECONDS = 0.1
GRACE_SECONDS = 1.5
LAST_GRACE_SECONDS = 0.3
"""After SIGTERM, for a child that has let the grace after SIGINT pass."""
LINGER_SECONDS = 3
# A script's `&` and `trap '' INT` leave SIGINT ignored, and a child that inherits that cannot be stopped in order.
_CHILD = ("/usr/bin/env", "--default-signal=INT,TERM", "setpriv", "--pdeathsig", "TERM")

Cut = Literal["stopped", "timeout", "silence", "lingered", "limit"]


@dataclass(frozen=True)
class Exit:
    code: int
    seconds: float
    cut: Cut | None = None
    reason: str = ""
    """What `should_stop` said, or which limit the child went over."""


def supervise(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    on_output: Callable[[bytes], object],
    should_stop: ShouldStop,
    seconds: float,
    silence_seconds: float = float("inf"),
    excused_seconds: Callable[[], float] = lambda: 0,
    is_done: Callable[[], bool] = lambda: False,
    on_start: Callable[[int], object] = lambda _: None,
    stdin: bytes = b"",
    on_stderr: Callable[[bytes], object] | None = None,
) -> Exit:
    """Run `argv` to its end or to a limit. stderr goes to `on_output` too, unless it has a receiver of its own.

    Limits are measured on the monotonic clock, which stands still while the machine sleeps.
    `excused_seconds` is added to `silence_seconds`, for when the child is known to be waiting for something.
    Once `is_done` says that the child has given all that it was started for, it has only a short grace to exit.
    """
    with tempfile.TemporaryFile() as feed:
        feed.write(stdin)
        feed.seek(0)
        try:
            child = subprocess.Popen(
                [*_CHILD, *argv],
                cwd=cwd,
                env=env,
                stdin=feed,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if on_stderr else subprocess.STDOUT,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise ConfigError("workbench.program_missing", program=error.filename) from None
    started = time.monotonic()
    with child, _Watch(child, on_output, on_stderr) as watch:
        on_start(child.pid)
        cut: Cut | None = None
        reason, working_at = "", started
        while not cut and watch.runs_after(POLL_SECONDS):
            if not is_done():
                working_at = time.monotonic()
            if reason := should_stop() or "":
                cut = "stopped"
            elif time.monotonic() - working_at > LINGER_SECONDS and is_done():
                cut = "lingered"
            elif time.monotonic() - started > seconds:
                cut = "timeout"
            elif time.monotonic() - watch.heard_at > silence_seconds + excused_seconds():
                cut = "silence"
        # SIGINT comes first, because only then does claude report what the run cost.
        for polite, grace in ((signal.SIGINT, GRACE_SECONDS), (signal.SIGTERM, LAST_GRACE_SECONDS)) if cut else ():
            os.killpg(child.pid, polite)
            if not watch.runs_after(grace):
                break
    return Exit(child.returncode, time.monotonic() - started, cut, reason)


@contextmanager
def background(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], streams: Sequence[int] = (subprocess.DEVNULL,) * 3
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `argv` meanwhile, on these three streams. Leaving kills it with its process group."""
    stdin, stdout, stderr = streams
    with subprocess.Popen(
        [*_CHILD, *argv], cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
    ) as child:
        try:
            yield child
        finally:
            if child.returncode is None:  # Once it is reaped, its group's id may be a stranger's.
                os.killpg(child.pid, signal.SIGKILL)


class _Watch:
    """Relays a child's output, and sees it end without reaping it.

    While it is unreaped its process group's id cannot be reused, so a signal to that group never hits a stranger.
    """

    def __init__(self, child: subprocess.Popen[bytes], *receivers: Callable[[bytes], object] | None) -> None:
        self.child = child
        self.heard_at = time.monotonic()
        self.pidfd = os.pidfd_open(child.pid)
        self.selector = selectors.DefaultSelector()
        self.selector.register(self.pidfd, selectors.EVENT_READ)
        for pipe, receiver in zip((child.stdout, child.stderr), receivers, strict=True):
            if pipe:
                self.selector.register(pipe, selectors.EVENT_READ, receiver)

    def __enter__(self) -> "_Watch":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.selector.close()
        os.close(self.pidfd)

    def runs_after(self, seconds: float) -> bool:
        """Relay output for up to this long. False once the child has ended and its pipes are empty."""
        deadline = time.monotonic() + seconds
        ended_at = None
        while ended_at or time.monotonic() < deadline:
            ready = [key for key, _ in self.selector.select(deadline - time.monotonic())]
            pipes = [key for key in ready if key.data]
            if len(pipes) < len(ready):
                ended_at = ended_at or time.monotonic()
                # Something that the child left behind may write for ever.
                if not pipes or time.monotonic() - ended_at > GRACE_SECONDS:
                    return False
            for key in pipes:
                if chunk := os.read(key.fd, 1 << 16):
                    self.heard_at = time.monotonic()
                    key.data(chunk)
                else:
                    self.selector.unregister(key.fileobj)
        return True
