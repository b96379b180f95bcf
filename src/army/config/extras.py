"""The optional parts of army, and the command that adds one to this installation."""

import json
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

_MODULES = {"cluster": "distributed", "demo": "claude_agent_sdk", "slack": "slack_sdk"}
"""Each extra in pyproject.toml, and the module that shows it is installed."""


def install_command(extra: str) -> str:
    """The shell command that adds an extra, with the tool and from the source that army was installed with.

    It always names the source: army is not on PyPI, where its bare name would fetch a stranger's package.
    """
    # pipx and `uv tool` forget an extra that is not named again.
    kept = ",".join(name for name, module in _MODULES.items() if name == extra or find_spec(module))
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return shlex.join(["pipx", "install", "--force", *_requirement(kept)])
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return shlex.join(["uv", "tool", "install", *_requirement(kept)])
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *_requirement(extra)])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *_requirement(extra)])


def _requirement(extras: str) -> list[str]:
    """army with these extras, from the source that every installer records in direct_url.json."""
    from importlib.metadata import distribution
    from urllib.request import url2pathname

    recorded = distribution("army").read_text("direct_url.json")
    if not recorded:
        return [f"PATH_OF_THE_WHEEL[{extras}]"]
    source = json.loads(recorded)
    url = source["url"]
    if vcs := source.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # pip 23 takes no URL without a host.
        revision = f"@{vcs['requested_revision']}" if "requested_revision" in vcs else ""
        return [f"army[{extras}] @ {vcs['vcs']}+{url}{revision}"]
    if not url.startswith("file://"):
        return [f"army[{extras}] @ {url}"]
    editable = ["--editable"] if source.get("dir_info", {}).get("editable") else []
    return [*editable, f"{url2pathname(url.removeprefix('file://'))}[{extras}]"]
