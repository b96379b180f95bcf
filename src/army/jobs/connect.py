"""Choosing the executor, and the way to the cluster. Dask is imported only by what needs it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from army.config.extras import install_command
from army.config.schema import Config
from army.core.cluster import Application, Cluster, Node
from army.core.errors import ArmyError, ConfigError
from army.core.jobs import ShouldStop
from army.home import Home
from army.jobs.base import Executor
from army.jobs.forker import forker

if TYPE_CHECKING:
    from army.jobs.cluster.executor import DaskExecutor

OnLine = Callable[[str], None]
OpenExecutor = Callable[[Home, Config], Executor]
_given: list[OpenExecutor] = []


def prepare() -> None:
    """Make this process's jobs start sooner. Call it before the process takes a lock or starts a thread."""
    if not _given:
        import army.workspace.checks  # noqa: F401  Both processes need it, and it is most of what a job imports.

        forker.split_off()


def open_executor(home: Home, config: Config) -> Executor:
    """For jobs on this machine."""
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


def open_remote(home: Home, config: Config, cluster: Cluster, node: Node) -> "DaskExecutor":
    """For jobs on one joined machine."""
    from army.jobs.cluster.executor import DaskExecutor

    return DaskExecutor(home, config, cluster, node)


def read_cluster(home: Home) -> Cluster:
    """The machines that have joined this installation's scheduler. It asks none of them."""
    from army.jobs.cluster import roster

    return Cluster(problem=missing.text) if (missing := _missing_extra()) else roster.read(home)


def serve(
    home: Home, host: str, port: int, new_keys: bool, should_stop: ShouldStop, on_ready: OnLine, on_news: OnLine
) -> None:
    _require_extra()
    from army.jobs.cluster import scheduler

    scheduler.serve(home, host, port, new_keys, should_stop, on_ready, on_news)


def invitation(home: Home) -> str:
    """A join file, for the address that the scheduler has or last had."""
    _require_extra()
    from army.jobs.cluster import keys

    if not (cluster := read_cluster(home)).address:
        raise ArmyError("cluster.not_serving", problem=cluster.problem)
    return keys.issue(home, cluster.address).as_text()


def check_invitation(file: Path) -> None:
    """Raise unless `join` could use this file."""
    _require_extra()
    from army.jobs.cluster import keys

    keys.Keys.read(file)


def join(home: Home, file: Path, application: Application, should_stop: ShouldStop, on_news: OnLine) -> None:
    _require_extra()
    from army.jobs.cluster import member

    member.join(home, file, application, should_stop, on_news)


def _missing_extra() -> ConfigError | None:
    if find_spec("distributed"):
        return None
    return ConfigError("cluster.extra_missing", command=install_command("cluster"))


def _require_extra() -> None:
    if missing := _missing_extra():
        raise missing
