"""The parts of a hidden directory that the programs on PATH need.

A PATH entry alone is too little for pyenv, cargo or a venv, and its parent too much: `~/.cargo` holds credentials.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

_SYSTEM = {Path("/bin"), Path("/sbin"), Path("/usr/bin"), Path("/usr/sbin")}
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_MANAGERS = {".pyenv", ".rbenv", ".nodenv", ".goenv", ".asdf", ".volta", ".sdkman", "mise", "node_modules"}
_SDKS = (("bin/javac", "release"), ("bin/go", "VERSION"))
"""The files that mark a JDK and a Go installation, which need their whole directory."""
_IN_HOME = (".local/share/uv/python", ".python-version", ".tool-versions")
_ROOT_VARIABLES = ("PYENV_ROOT", "RUSTUP_HOME", "UV_PYTHON_INSTALL_DIR", "JAVA_HOME", "GOROOT", "ASDF_DATA_DIR")


def toolchain_env(entries: Collection[Path]) -> dict[str, str]:
    """Where the toolchains are, said outright: some look beside a directory that the sandbox moves."""
    rustups = (entry.parents[1] / ".rustup" for entry in entries if entry.parts[-2:] == (".cargo", "bin"))
    rustup = next(filter(os.path.isdir, (Path.home() / ".rustup", *rustups)), None)
    found = {"RUSTUP_HOME": str(rustup)} if rustup else {}
    return found | {name: os.environ[name] for name in _ROOT_VARIABLES if os.environ.get(name)}


def toolchain_paths(entries: Collection[Path], hidden: Collection[Path]) -> set[Path]:
    """What to show for these PATH entries. It never includes a hidden path, or a directory that holds one."""
    private = {name for path in hidden for real in (path, path.resolve()) for name in (real, *real.parents)}
    shown = {Path.home() / name for name in _IN_HOME} | {Path(root) for root in toolchain_env(entries).values()}
    bins = set(entries) - _SYSTEM
    for program in {hop for entry in bins for hop in _link_targets(entry)}:
        if program.parent.name == "bin":
            bins.add(program.parent)
        else:
            shown.add(program)
    for directory in bins - _SYSTEM:
        shown.add(directory)
        if directory.parent.resolve() not in private:
            shown.update(_installation(directory))
    shown = {path for path in shown if os.path.exists(path) and path.resolve() not in private}
    return {path for path in shown if shown.isdisjoint(path.parents) or path.is_symlink()}


def _installation(directory: Path) -> Iterator[Path]:
    prefix = directory.parent
    yield from (parent for parent in directory.parents if parent.name in _MANAGERS)
    if any(all(os.path.isfile(prefix / name) for name in marks) for marks in _SDKS):
        yield prefix
    elif directory.name == "bin":
        yield from (prefix / name for name in _BESIDE_BIN)
        if prefix.name != ".local":  # ~/.local/share holds keyrings.
            yield prefix / "share"


def _link_targets(directory: Path) -> Iterator[Path]:
    """Every hop of the links in a directory: a venv's `python`, or what pipx and uv put in `~/.local/bin`."""
    with suppress(OSError), os.scandir(directory) as listing:
        for hop in [Path(entry.path) for entry in listing if entry.is_symlink() and os.path.isfile(entry.path)]:
            while hop.is_symlink():
                hop = Path(os.path.normpath(hop.parent.resolve() / hop.readlink()))
                yield hop
