"""Copying files from one machine to another, a few megabytes at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from army.catalogue import Phrase
from army.core.errors import Interrupted
from army.core.jobs import ShouldStop
from army.home import Home

Call = Callable[..., Any]
"""`call(function, *args)` runs `function(home, *args)` on one machine, with that machine's home."""

CHUNK_BYTES = 4_000_000
_PIECES_IN_CHUNK = 1000


class File(NamedTuple):
    source: Path
    target: Path
    size: int


class _Piece(NamedTuple):
    file: File
    offset: int
    size: int


@dataclass(frozen=True)
class End:
    """One end of a transfer."""

    call: Call
    home: Home
    """Where its mirrors are."""
    folder: Path
    """For what is on its way. Removing it stops whatever git is doing for this transfer."""


def copy(files: Iterable[File], source: End, target: End, should_stop: ShouldStop) -> None:
    """Every target lies in `target.folder`, so what is cut off is never taken for whole."""
    for pieces in _chunks(files):
        if reason := should_stop():
            raise Interrupted(reason)
        target.call(_write, target.folder, pieces, source.call(_read, pieces))


def stop_when_gone(folder: Path) -> ShouldStop:
    return lambda: None if folder.exists() else Phrase("travel.given_up")


def _chunks(files: Iterable[File]) -> Iterator[list[_Piece]]:
    chunk: list[_Piece] = []
    size = 0
    for file in files:
        for offset in range(0, file.size or 1, CHUNK_BYTES):
            piece = _Piece(file, offset, min(CHUNK_BYTES, file.size - offset))
            if size + piece.size > CHUNK_BYTES or len(chunk) == _PIECES_IN_CHUNK:
                yield chunk
                chunk, size = [], 0
            chunk.append(piece)
            size += piece.size
    if chunk:
        yield chunk


def _read(_: Home, pieces: list[_Piece]) -> list[bytes]:
    return [read_part(piece.file.source, piece.offset, piece.size) for piece in pieces]


def read_part(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def _write(_: Home, folder: Path, pieces: list[_Piece], contents: list[bytes]) -> None:
    if reason := stop_when_gone(folder)():
        raise Interrupted(reason)
    os.utime(folder)  # By this it is known to be in use.
    for piece, content in zip(pieces, contents, strict=True):
        piece.file.target.parent.mkdir(parents=True, exist_ok=True)
        with piece.file.target.open("r+b" if piece.offset else "wb") as file:
            file.seek(piece.offset)
            file.write(content)
