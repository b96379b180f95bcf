"""Dask's worker on a joined machine, and the functions that a dispatcher runs in it.

What they take and give is pickled by army: Dask would look inside it, and make lists of tuples and text of phrases.
"""

import asyncio
import pickle
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, cast

from distributed import Worker, get_worker

from army.catalogue import Phrase
from army.config.load import load_config
from army.core.cluster import Application
from army.home import Home
from army.jobs.cluster import engine, guest
from army.jobs.cluster.keys import Keys
from army.jobs.cluster.leases import Leases
from army.process.supervise import POLL_SECONDS

SPARE_THREADS = 8
"""For the runs without a task, which take no slot."""


class ArmyWorker(engine.WithoutHttp, Worker):
    def __init__(self, home: Home, keys: Keys, application: Application) -> None:
        slots = application.slots
        super().__init__(
            keys.address,
            host=application.host,
            port=application.port,
            name=application.name,
            nthreads=slots + SPARE_THREADS,
            resources={"slot": slots},
            memory_limit=0,
            security=engine.security(keys),
            metrics={"warmth": lambda _: _warmth(home)},
        )
        self.home, self.leases = home, Leases(home.run / "cluster" / "leases")
        self.errands = ThreadPoolExecutor(2 * (slots + SPARE_THREADS))
        self.handlers["army_hand_back"] = self.hand_back

    async def hand_back(self, reason: str | None = None) -> None:
        """Stop the jobs, and wait until their work has gone back, if a dispatcher is there to take it.

        The scheduler gives no `reason`, since Dask would make plain text of a phrase.
        """
        self.leases.stop_all(reason or Phrase("cluster.scheduler_stopped"))
        deadline = time.monotonic() + engine.HAND_BACK_SECONDS
        while (self.leases.are_wanted() or self.active_threads) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)


def run_job(attempt: str, parcel: bytes) -> bytes:
    """The Dask task."""
    worker = cast(ArmyWorker, get_worker())

    def run() -> object:
        stop, activity = worker.leases.use(attempt)
        return guest.run(worker.home, load_config(worker.home.registry), pickle.loads(parcel), stop, activity.append)

    return _outcome(run)


async def run_errand(request: bytes, dask_worker: ArmyWorker) -> bytes:
    """Call a function with this machine's home. It may take long, so it gets a thread."""
    function, *args = pickle.loads(request)
    errand = partial(function, dask_worker.home, *args)
    return await asyncio.get_running_loop().run_in_executor(dask_worker.errands, _outcome, errand)


def run_on_leases(request: bytes, dask_worker: ArmyWorker) -> bytes:
    """Call a method of `Leases`, at once."""
    method, *args = pickle.loads(request)
    return _outcome(partial(method, dask_worker.leases, *args))


def unpack(outcome: bytes) -> Any:
    """On the dispatcher: what the function returned, or raise what it raised."""
    result, error = pickle.loads(outcome)
    if error:
        raise error
    return result


def _outcome(function: Callable[[], object]) -> bytes:
    """An error is returned too, so that whatever Dask raises is about the connection."""
    try:
        return pickle.dumps((function(), None))
    except Exception as error:
        return pickle.dumps((None, error))


def _warmth(home: Home) -> dict[str, int]:
    with suppress(OSError):  # A directory may go while it is listed.
        return guest.warmth(home)
    return {}
