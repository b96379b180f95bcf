"""`army cluster join`: being a machine of a cluster, and coming back to it after a break."""

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from distributed.comm.core import CommClosedError, FatalCommClosedError, connect
from distributed.core import Status, send_recv

from army.catalogue import Phrase
from army.core.cluster import Application
from army.core.errors import ArmyError, ConfigError, Unavailable
from army.core.jobs import ShouldStop
from army.home import Home
from army.jobs.cluster import engine, guest
from army.jobs.cluster.keys import Keys
from army.jobs.cluster.roster import SILENT_SECONDS
from army.jobs.cluster.version import version
from army.jobs.cluster.worker import ArmyWorker
from army.process.locks import Lock

T = TypeVar("T")

TICK_SECONDS = 0.1
RETRY_SECONDS = 1
CONNECT_SECONDS = 5
HANG_UPS = 3
"""So many in a row mean refused keys. TLS 1.3 refuses after the handshake, and a reset can overtake its alert."""
TIDY_SECONDS = 3600


def join(
    home: Home, file: Path, application: Application, should_stop: ShouldStop, on_news: Callable[[str], None]
) -> None:
    """Take jobs until `should_stop`. Raises if the scheduler refuses this machine, or is not there at the start."""
    keys = Keys.read(file)
    if not (lock := Lock(home.run / "cluster" / "join.lock")).acquire(wait=False):
        raise ArmyError("cluster.already_joined", home=home.root)
    try:
        application = replace(application, host=engine.own_address(application.host, application.port))
        home = replace(home, also_hidden=(*home.also_hidden, file.resolve()))
        engine.configure(home)
        asyncio.run(_Member(home, keys, application, should_stop, on_news).stay())
    finally:
        lock.release()


@dataclass(frozen=True)
class _Member:
    home: Home
    keys: Keys
    application: Application
    should_stop: ShouldStop
    on_news: Callable[[str], None]

    async def stay(self) -> None:
        about = {"name": self.application.name, "count": self.application.slots, "address": self.keys.address}
        await asyncio.to_thread(guest.tidy, self.home)
        worker = await self._unless_stopped(self._join())
        while worker:
            self.on_news(Phrase("cluster.working", **about))
            await self._unless_stopped(self._until_cut_off(worker))
            await self._leave(worker)
            if self.should_stop():
                return
            self.on_news(Phrase("cluster.cut_off", **about))
            worker = await self._unless_stopped(self._rejoin())

    async def _join(self) -> ArmyWorker:
        keys, asked = self.keys, self.application
        if (theirs := await _ask_version(keys)) != version():
            raise ConfigError("cluster.other_version", theirs=theirs, ours=version())
        worker = ArmyWorker(self.home, keys, asked)
        try:
            async with asyncio.timeout(2 * SILENT_SECONDS):
                await worker
                if await worker.scheduler.army_admit(address=worker.address, slots=asked.slots, tags=asked.tags):
                    return worker
            problem: ArmyError = ConfigError("cluster.not_reached", address=worker.address)
        except (OSError, RuntimeError) as error:
            # Dask raises a RuntimeError from whatever kept the worker from starting.
            is_taken = "name taken" in str(error.__cause__)
            problem = Unavailable("cluster.name_taken", name=asked.name) if is_taken else _no_answer(keys)
        await _close(worker)
        raise problem

    async def _rejoin(self) -> ArmyWorker:
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            with suppress(Unavailable):
                return await self._join()

    async def _until_cut_off(self, worker: ArmyWorker) -> None:
        tidied_at = time.monotonic()
        while worker.status not in (Status.closing, Status.closed, Status.failed):
            await asyncio.sleep(TICK_SECONDS)
            if time.monotonic() - tidied_at > TIDY_SECONDS:
                tidied_at = time.monotonic()
                await asyncio.to_thread(guest.tidy, self.home)

    async def _leave(self, worker: ArmyWorker) -> None:
        if worker.status == Status.running:
            with suppress(OSError):
                await asyncio.wait_for(worker.scheduler.army_leave(name=worker.name), CONNECT_SECONDS)
        await worker.hand_back(Phrase("cluster.left", name=worker.name))
        await _close(worker)

    async def _unless_stopped(self, work: Awaitable[T]) -> T | None:
        task = asyncio.ensure_future(work)
        while not (task.done() or self.should_stop()):
            await asyncio.wait([task], timeout=TICK_SECONDS)
        return None if task.cancel() else task.result()


async def _ask_version(keys: Keys) -> str:
    """Before there is a worker, which would try without end with keys that are refused."""
    options = engine.security(keys).get_connection_args("worker")
    for _ in range(HANG_UPS):
        try:
            async with asyncio.timeout(SILENT_SECONDS):
                connection = await connect(keys.address, timeout=CONNECT_SECONDS, **options)
                return str(await send_recv(connection, op="army_version", close=True))
        except OSError as error:
            if _is_about_keys(error):
                break
            if not isinstance(error, CommClosedError) or isinstance(error, FatalCommClosedError):
                raise _no_answer(keys) from None
        await asyncio.sleep(RETRY_SECONDS)
    raise ConfigError("cluster.keys_refused", address=keys.address)


def _is_about_keys(error: BaseException | None) -> bool:
    while error:
        if isinstance(error, ssl.SSLCertVerificationError) or "_ALERT_" in str(getattr(error, "reason", "")):
            return True
        error = error.__cause__ or error.__context__
    return False


def _no_answer(keys: Keys) -> Unavailable:
    return Unavailable("cluster.no_answer", address=keys.address)


async def _close(worker: ArmyWorker) -> None:
    worker.errands.shutdown(wait=False, cancel_futures=True)
    with suppress(TimeoutError):
        await asyncio.wait_for(worker.close(), engine.CLOSE_SECONDS)
