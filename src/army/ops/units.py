"""The systemd user units: filling in those of `systemd/`, enabling them, and seeing how they are."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from army import env
from army.chat.connect import open_receiver, receivers
from army.core.errors import ArmyError, ConfigError
from army.core.findings import Finding, fail, failed, ok, warn
from army.home import Home, operator, replace_file, shipped
from army.ops import service_env
from army.pipeline.army import Army
from army.process.programs import ask, said
from army.text.escape import one_line
from army.timezone import zone

DISPATCH, BRIDGE, FEISHU_BRIDGE = "army-dispatch.service", "army-bridge.service", "feishu-bridge.service"
SERVE, JOIN = "army-cluster-serve.service", "army-cluster-join.service"
TRIGGERS = ("army-dispatch.path", *(f"army-{name}.timer" for name in ("dispatch", "briefing", "report", "watchdog")))
_RESIDENT = f"{DISPATCH}.watch"
_HEADER = "# Written by `army install-systemd`. Make your own changes with `systemctl --user edit`.\n"


def user_directory() -> Path:
    """Not below XDG_CONFIG_HOME: a shell may set that, and the manager starts before any shell."""
    return Path.home() / ".config/systemd/user"


def write(army: Army, directory: Path, *, watch: bool) -> list[Path]:
    """The dispatcher's units."""
    serving = _serve_arguments(army)
    left_out = {JOIN, _RESIDENT} if serving else {JOIN, _RESIDENT, SERVE}
    templates = {path.name: path.name for path in shipped("systemd").iterdir() if path.name not in left_out}
    values = {
        "SWITCH": _path("ARMY_STATE", env.state_file()),
        "WAKE": _path("ARMY_HOME", str(army.wake_file)),
        "WANTED": _path("ARMY_HOME", str(army.tick_wanted_file)),
        "WANTED_ARGUMENT": _argument("ARMY_HOME", str(army.tick_wanted_file)),
        "ZONE": f" {zone()}" if zone() else "",
        "ARGUMENTS": _arguments(serving),
        "ENVIRONMENT": service_env.as_directives(service_env.capture(army)),
    }
    return _fill(directory, templates | ({DISPATCH: _RESIDENT} if watch else {}), values)


def write_join(army: Army, directory: Path, arguments: Sequence[str]) -> list[Path]:
    """The one unit of a joined machine. `arguments` are those of `army cluster join`."""
    environment = service_env.as_directives(service_env.capture(army, joined=True))
    return _fill(directory, {JOIN: JOIN}, {"ARGUMENTS": _arguments(arguments), "ENVIRONMENT": environment})


def install(army: Army, *, watch: bool) -> list[str]:
    """The units that are now enabled and started."""
    _require_systemd()
    was_resident, wanted = is_resident(), _wanted(army.home, resident=watch)
    write(army, user_directory(), watch=watch)
    service_env.store_secrets(service_env.capture(army))
    has_scheduler = (user_directory() / SERVE).exists()
    wanted += [SERVE] * (has_scheduler and army.settings.cluster)
    optional = [BRIDGE, FEISHU_BRIDGE, *[DISPATCH] * was_resident, *[SERVE] * has_scheduler]
    _start(wanted, [name for name in optional if name not in wanted])
    army.wake()  # The first tick need not wait for the timer.
    return wanted


def install_join(army: Army, arguments: Sequence[str]) -> list[str]:
    _require_systemd()
    write_join(army, user_directory(), arguments)
    service_env.store_secrets(service_env.capture(army, joined=True))
    _start([JOIN], [])
    return [JOIN]


def _fill(directory: Path, templates: dict[str, str], values: dict[str, str]) -> list[Path]:
    """`templates` has the name of each unit's template."""
    if directory.exists() and directory.samefile(shipped("systemd")):
        raise ConfigError("systemd.usage", directory=directory)
    values = values | {"BIN": _programs()}
    for name, template in templates.items():
        if (unit := directory / name).exists() and not unit.read_bytes().startswith(_HEADER.encode()):
            unit.rename(directory / f"{name}.before-army")
        text = (shipped("systemd") / template).read_text(encoding="utf-8")
        replace_file(unit, _HEADER + re.sub(r"@([A-Z_]+)@", lambda found: values[found[1]], text))
        unit.chmod(0o644)  # systemd complains of any unit that others cannot read.
    return sorted(directory / name for name in templates)


def _serve_arguments(army: Army) -> list[str]:
    """The scheduler keeps the address that it last had, since join files name it. Empty if it has had none."""
    cluster = army.cluster()
    address = urlsplit(cluster.address if cluster else "")
    return ["--host", address.hostname, "--port", str(address.port)] if address.hostname else []


def _require_systemd() -> None:
    if (asked := ask("systemctl", "--user", "show-environment")).returncode:
        raise ArmyError("systemd.no_systemd", said=said(asked))


def _start(wanted: list[str], unwanted: list[str]) -> None:
    _systemctl("daemon-reload")
    if unwanted:
        _systemctl("disable", "--now", *unwanted)
    _systemctl("enable", *wanted)
    _systemctl("restart", *wanted)  # A unit that is running keeps its old settings until then.


def is_resident(directory: Path | None = None) -> bool:
    """Whether the units there, by default the installed ones, were written with `--watch`."""
    unit = (directory or user_directory()) / DISPATCH
    return unit.exists() and b"[Install]" in unit.read_bytes()


def command_again() -> str:
    """The command that writes the installed units anew, and keeps their kind."""
    return "army install-systemd" + " --watch" * is_resident()


def examine(home: Home) -> Iterator[Finding]:
    """For units that are installed."""
    try:
        _require_systemd()
    except ArmyError as error:
        yield failed("systemd", error)
        return
    again = f"Run `{command_again()}` again."
    wanted = _wanted(home, resident=is_resident())
    files = [user_directory() / name for name in dict.fromkeys((DISPATCH, *wanted))]
    if faults := _faults(files):
        yield fail("systemd", f"The units do not pass `systemd-analyze verify`: {faults}", again)
    idle = [name for name in wanted if not (_is("enabled", name) and _is("active", name))]
    if idle:
        yield fail("systemd", f"Not enabled, or not running: {', '.join(idle)}.", again)
    elif not faults:
        yield ok("systemd", "The units are valid, enabled and running.")
    if _is("failed", DISPATCH):
        yield warn("systemd", "The last tick failed.", "`journalctl --user -u army-dispatch` says why.")
    yield linger()


def _faults(files: list[Path]) -> str:
    verify = ("systemd-analyze", "verify", "--user")
    done = ask(*verify, "--recursive-errors=no", *map(str, files))
    if "--recursive-errors" not in done.stderr:
        return said(done) if done.returncode else ""
    # Before version 250 it also reports on other people's units, and exits 0 on a line that it cannot read.
    done = ask(*verify, *map(str, files))
    own = [line for line in done.stderr.splitlines() if any(file.name in line for file in files)]
    return one_line(" ".join(own)) or (said(done) if done.returncode else "")


def linger() -> Finding:
    user = operator()
    if ask("loginctl", "show-user", user, "-p", "Linger").stdout.strip() == "Linger=yes":
        return ok("linger", "army runs while you are logged out.")
    return warn(
        "linger", "army stops when you log out, and does not start at boot.", f"Run `loginctl enable-linger {user}`."
    )


def _wanted(home: Home, *, resident: bool) -> list[str]:
    """With Feishu alone its own unit stays, so that a person's changes to that unit still count."""
    chats = [open_receiver(home, service).service for service in receivers(home)]  # Opening one checks its settings.
    bridge = FEISHU_BRIDGE if chats == ["feishu"] else BRIDGE
    return [*TRIGGERS, *[bridge] * bool(chats), *[DISPATCH] * resident]


def _programs() -> str:
    """The directory of this installation's commands. `ExecStart=` does not search PATH."""
    places = (os.path.dirname(os.path.realpath(sys.argv[0])), sysconfig.get_path("scripts"))
    if not (found := shutil.which("army-dispatch", path=os.pathsep.join(places))):
        raise ConfigError("systemd.not_installed", first=places[0], second=places[1])
    if re.search(r"""["'\\]""", found):
        raise ConfigError("systemd.bad_environment.path", path=found)
    return _path("army's own path", os.path.dirname(found))


def _path(what: str, path: str) -> str:
    """`$` needs no escape: systemd expands it in a command's arguments, and in no path."""
    return service_env.single_line(what, path).replace("%", "%%")


def _argument(what: str, text: str) -> str:
    """For the inside of double quotes in a command."""
    return re.sub(r'["\\]', r"\\\g<0>", _path(what, text)).replace("$", "$$")


def _arguments(words: Sequence[str]) -> str:
    return " ".join(word if re.fullmatch(r"[\w./:=-]+", word) else f'"{_argument(repr(word), word)}"' for word in words)


def _is(state: str, unit: str) -> bool:
    return not ask("systemctl", "--user", f"is-{state}", unit).returncode


def _systemctl(*args: str) -> None:
    if (done := ask("systemctl", "--user", *args)).returncode:
        raise ArmyError("systemd.systemctl_failed", command=" ".join(args), said=said(done), directory=user_directory())
