"""Choosing the executor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from army.config.schema import Config
from army.home import Home
from army.jobs.base import Executor
from army.jobs.forker import forker

OpenExecutor = Callable[[Home, Config], Executor]
_given: list[OpenExecutor] = []


def prepare() -> None:
    """Make this process's jobs start sooner. Call it before the process takes a lock or starts a thread."""
    if not _given:
        import army.workspace.checks  # noqa: F401  Both processes need it, and it is most of what a job imports.

        forker.split_off()


def open_executor(home: Home, config: Config) -> Executor:
    if _given:
        return _given[-1](home, config)
    from army.jobs.local import LocalExecutor

    return LocalExecutor(home, config)


@contextmanager
def using(executor: OpenExecutor) -> Iterator[None]:
    """Meanwhile this process runs its jobs with `executor`, whichever command or thread opens the installation."""
    _given.append(executor)
    try:
        yield
    finally:
        _given.remove(executor)
