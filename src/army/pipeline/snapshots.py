"""The last look at each task, shared between processes, so that not every step or page needs the forge."""

import json
import os
from dataclasses import replace
from pathlib import Path

from army.catalogue import Phrase
from army.core.forge_types import Ref, Snapshot
from army.home import Home, replace_file
from army.ledger.codec import decode, encode


def _path(home: Home, ref: Ref) -> Path:
    return home.snapshots(ref.project) / f"{ref.issue}.json"


def load(home: Home, ref: Ref) -> Snapshot | None:
    try:
        stored = json.loads(_path(home, ref).read_bytes())
        seen = decode(Snapshot, stored)
    except (FileNotFoundError, ValueError):
        return None
    if seen.issue.distrust and "distrust" in stored:
        return replace(
            seen, issue=replace(seen.issue, distrust=Phrase.from_json(seen.issue.distrust, stored["distrust"]))
        )
    return seen


def save(home: Home, ref: Ref, snapshot: Snapshot) -> None:
    """Keep it for later passes. The caller holds the task's lock, or an older look could replace a newer."""
    phrases = {"distrust": why.as_json()} if isinstance(why := snapshot.issue.distrust, Phrase) else {}
    replace_file(_path(home, ref), json.dumps(encode(snapshot) | phrases))


def known(home: Home, project: str) -> set[int]:
    """The issues that have one. There may be tens of thousands, so no `Path` is made for each."""
    try:
        names = os.listdir(home.snapshots(project))
    except FileNotFoundError:
        return set()
    return {int(number) for name in names if (number := name.removesuffix(".json")).isdecimal()}
