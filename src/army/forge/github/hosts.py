"""Where a repository's API is, and which certificates it is checked against."""

import os
from urllib.parse import urlsplit

from army.config.network import BUNDLES
from army.core.errors import ConfigError

PUBLIC_API = "https://api.github.com"


def default_api() -> str:
    """Of every `repo` that names no host."""
    return os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or PUBLIC_API


def api_of(site: str | None) -> str:
    """`site` is the scheme and host that `repo` was written with, if any."""
    default = default_api()
    if site is None:
        return default
    address = urlsplit(site)
    # A URL for ssh says nothing of the web server's port.
    if host_of(default) == address.hostname and (address.scheme == "ssh" or address.port == urlsplit(default).port):
        return default
    if address.hostname == "github.com" and host_of(default) in ("127.0.0.1", "::1", "localhost"):
        return default  # A relay on this machine is no other GitHub.
    if address.hostname == "github.com" or address.netloc.endswith(".ghe.com"):
        return f"https://api.{address.hostname}"
    return f"https://{address.hostname}/api/v3" if address.scheme == "ssh" else f"{site}/api/v3"


def host_of(api: str) -> str:
    """The host that people see, and that `gh` keeps a token for."""
    return (urlsplit(api).hostname or "").removeprefix("api.")


def named_certificates() -> str | None:
    """Each tool reads a variable of its own. Here any one of them serves the API, git and LFS alike."""
    for name in BUNDLES:
        if path := os.environ.get(name, "").strip():
            if not os.path.exists(path := os.path.abspath(os.path.expanduser(path))):
                raise ConfigError("github.bad_certificates", name=name, path=path)
            return path
    return None


def certificates() -> str | bool:
    """For `requests`, which by itself ignores the system's store, where a company's CA is usually installed."""
    import ssl

    return named_certificates() or ssl.get_default_verify_paths().cafile or True
