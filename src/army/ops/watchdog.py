"""Noticing what the dispatcher cannot report itself: that it has stopped, or that the way to the API is cut."""

import os
import ssl
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, Request, build_opener, getproxies

from army import env
from army.agents.base import Runtime
from army.agents.connect import runtimes_in_use
from army.catalogue import Phrase, say
from army.config.load import load_config
from army.config.schema import Config
from army.core.errors import ArmyError
from army.core.findings import Finding, fail, failed, ok, warn
from army.home import Home, replace_file
from army.ops import service_env
from army.pipeline import people
from army.pipeline.army import Army
from army.switch import pause_reason
from army.text.secrets import mask
from army.wording.amounts import lasting

QUIET_SECONDS = 45 * 60
"""Three ticks of the timer."""
PATIENCE_SECONDS = 10


def watch(home: Home) -> list[Finding]:
    """Look, tell a person what has changed since the last look, and send the heartbeat."""
    try:
        army, configuration = Army(home, load_config(home.registry)), ok("configuration", Phrase("watchdog.readable"))
    except ArmyError as error:  # Every tick fails on this too, and none of them can say so in the chat.
        army, configuration = Army(home, Config()), failed("configuration", error)
    with army.lock("watchdog"):
        # In a cluster only the machines talk to a model, and each is held when it cannot.
        api = [] if army.settings.cluster else [probe_api(runtimes_in_use(army.settings))]
        found = [configuration, *api, ticks := _ticks(army)]
        for finding in found:
            _tell_of_change(army, finding)
    if url := army.settings.heartbeat_url:
        silent = warn("heartbeat", "It is withheld, so that your monitor raises the alarm.", "Get the ticks going.")
        found.append(silent if ticks.status == "fail" else _heartbeat(url))
    return found


def probe_api(runtimes: Iterable[Runtime]) -> Finding:
    """Sends no credential and costs nothing: a 401 shows that an API is there."""
    reached = []
    for runtime in runtimes:
        url = runtime.api_url()
        with service_env.entered(runtime.environment()):  # Its proxy and certificates may be set for it alone.
            proxy, why = getproxies().get(url.partition(":")[0]), _outage(url)
        where = mask(url.removesuffix("/models").removesuffix("/v1") + (f" (proxy: {proxy})" if proxy else ""))
        if why:
            return fail("api", Phrase("watchdog.api_down", where=where, why=why), Phrase("watchdog.api_fix"))
        reached.append(where)
    return ok("api", Phrase("watchdog.api_up", where=", ".join(reached), count=len(reached)))


def _outage(url: str) -> str | None:
    for wait in (0, 1):  # One lost connection is no outage.
        time.sleep(wait)
        answer = _get(url)
        # 407 is the proxy's refusal. 501 is a gateway that is up, and serves nothing but POST.
        if isinstance(answer, int) and answer != 407 and (answer < 500 or answer == 501):
            return None
        if "CERTIFICATE_REQUIRED" in str(answer):  # A client's certificate is a credential too.
            return None
    return _described(answer)


class _Connection(HTTPSConnection):
    """Reads the answer even if the request could not be sent.

    Under TLS 1.3 a server asks for a client's certificate after the handshake, and may have hung up by then.
    """

    def send(self, data: Any) -> None:
        if not self.sock:
            self.connect()
        with suppress(ConnectionError, ssl.SSLEOFError):
            super().send(data)


class _Handler(HTTPSHandler):
    def https_open(self, req: Request) -> HTTPResponse:
        context = ssl.create_default_context()
        if extra := os.environ.get("NODE_EXTRA_CA_CERTS"):
            with suppress(FileNotFoundError):
                context.load_verify_locations(extra)
        return self.do_open(_Connection, req, context=context)


def _get(url: str) -> int | str:
    """The status, or why there was none. The proxy and the certificates are those that the agents are given."""
    try:
        with build_opener(_Handler).open(url, timeout=PATIENCE_SECONDS) as response:
            return int(response.status)
    except HTTPError as error:
        return error.code
    except (OSError, HTTPException, ValueError) as error:
        return mask(str(getattr(error, "reason", error)))


def _described(answer: int | str) -> str:
    return f"HTTP {answer}" if isinstance(answer, int) else answer


def _ticks(army: Army) -> Finding:
    watched_since, last = _watched_since(army), _modified(army.tick_file)
    if pause_reason():
        return ok("ticks", Phrase("watchdog.paused"))
    ago = Phrase("watchdog.last_tick", time=lasting(time.time() - last)) if last else Phrase("watchdog.no_tick")
    quiet = time.time() - max(last, watched_since, _modified(Path(env.state_file())))
    if quiet < max(QUIET_SECONDS, 3 * army.settings.poll_seconds):
        return ok("ticks", ago) if last else warn("ticks", ago, "`army install-systemd` starts them.")
    if army.lock("dispatcher").is_held():
        return fail("ticks", Phrase("watchdog.hangs", ago=ago), Phrase("watchdog.hangs_fix"))
    return fail("ticks", Phrase("watchdog.stopped", ago=ago), Phrase("watchdog.stopped_fix"))


def _watched_since(army: Army) -> float:
    """When the machine last started or woke: no tick can be expected of it while it sleeps.

    The monotonic clock stands still in suspend and restarts at boot, so either moves its zero.
    """
    stamp, zero = army.home.run / "watchdog" / "awake", time.time() - time.monotonic()
    with suppress(FileNotFoundError, ValueError):
        if abs(float(stamp.read_text()) - zero) < 60:
            return _modified(stamp)
    first_look = not stamp.exists()
    replace_file(stamp, str(zero))
    if first_look and army.tick_file.exists():  # No sleep is known of, so none excuses the gap.
        os.utime(stamp, (0, 0))
    return _modified(stamp)


def _modified(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0


def _tell_of_change(army: Army, finding: Finding) -> None:
    """One alert for each outage, and one notice when it is over. The stamp names the outage."""
    stamp, said = army.home.run / "watchdog" / finding.name, partial(say, army.settings.language)
    name = Phrase(f"watchdog.name.{finding.name}")
    if finding.status == "fail":
        if finding.name == "api" and any(hold.cause == "api" for hold in army.ledger.holds()):
            return  # The hold has its own alert.
        if not stamp.exists():
            replace_file(stamp, f"watchdog/{finding.name}/{time.time_ns()}")
        title = said(Phrase("watchdog.alert", name=name))
        people.tell(army, stamp.read_text(), title, f"{said(finding.message)}\n{said(finding.fix or '')}")
    elif stamp.exists() and not (finding.name == "ticks" and _modified(army.tick_file) < _modified(stamp)):
        title = said(Phrase("watchdog.recovered", name=name))
        people.tell(army, f"{stamp.read_text()}/over", title, said(finding.message))
        stamp.unlink()


def _heartbeat(url: str) -> Finding:
    """Whoever knows the URL can fake a heartbeat, so it is never shown."""
    answer = _get(url) if url.lower().startswith(("http://", "https://")) else "it is not an http or https URL"
    if isinstance(answer, int) and answer < 400:
        return ok("heartbeat", "It was sent.")
    return warn("heartbeat", f"It was not received: {_described(answer)}.", "Check `heartbeat_url` in projects.yaml.")
