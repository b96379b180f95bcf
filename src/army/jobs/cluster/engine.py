"""Dask, set up as army needs it: mutual TLS, no other port, and nothing run twice."""

import ipaddress
import logging
import socket

import dask.config
from distributed import Security

from army.core.errors import ConfigError
from army.home import Home
from army.jobs.cluster.keys import Keys
from army.jobs.cluster.roster import SILENT_SECONDS

HAND_BACK_SECONDS = 60
"""How long a machine or the scheduler that is asked to stop waits for unfinished work to go back."""
CLOSE_SECONDS = 5


class WithoutHttp:
    """For a scheduler or a worker. Even without a dashboard, Dask opens a plain port for one."""

    def start_http_server(self, *_: object, **__: object) -> None:
        pass


def configure(home: Home) -> None:
    dask.config.set(
        {
            "temporary-directory": str(home.run / "cluster"),
            "distributed.scheduler.allowed-failures": 0,
            "distributed.scheduler.work-stealing": False,
            "distributed.scheduler.worker-ttl": f"{SILENT_SECONDS}s",
            "distributed.scheduler.reuse-broadcast-comm": True,  # Or each renewal of a lease is a TLS handshake.
            "distributed.scheduler.active-memory-manager.start": False,
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            "distributed.worker.profile.enabled": False,
            "distributed.admin.tick.interval": "1s",
        }
    )
    # army says itself what has happened, without their tracebacks. Dask gives each of these a handler of its own.
    for name in ("distributed", "distributed.client", "distributed.gc", "tornado", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


def security(keys: Keys) -> Security:
    own = {"cert": keys.certificate, "key": keys.key}
    by_role = {f"tls_{role}_{part}": own[part] for role in ("scheduler", "worker", "client") for part in own}
    return Security(require_encryption=True, tls_ca_file=keys.authority, **by_role)


def own_address(host: str, port: int) -> str:
    """`host` as Dask takes it. Raises unless this machine can listen there, and others could name it so."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        if ipaddress.ip_address(address[0]).is_unspecified:
            raise ConfigError("cluster.bad_host.any", host=host)
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        raise ConfigError("cluster.bad_host.refused", host=host, port=port, why=error) from None
    return f"[{address[0]}]" if family == socket.AF_INET6 else str(address[0])
