"""The file in which the scheduler lists its machines, so that any command can know them without importing Dask."""

import json
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from army.catalogue import Phrase
from army.core.cluster import Cluster, Node
from army.home import Home, replace_file
from army.jobs.cluster.version import version
from army.process.locks import Lock

SILENT_SECONDS = 15
"""A machine or the scheduler is given up after this long without a sign of life."""


def file(home: Home) -> Path:
    return home.run / "cluster" / "roster.json"


def serving_lock(home: Home) -> Lock:
    return Lock(home.run / "cluster" / "serve.lock")


def write(home: Home, cluster: Cluster) -> None:
    replace_file(file(home), json.dumps(asdict(cluster) | {"version": version()}))


def read(home: Home) -> Cluster:
    try:
        is_served = serving_lock(home).is_held()
        age, stored = time.time() - file(home).stat().st_mtime, json.loads(file(home).read_bytes())
    except (FileNotFoundError, ValueError):
        return Cluster(problem=Phrase("cluster.not_served"))
    if not is_served:
        problem = Phrase("cluster.not_served")
    elif abs(age) > SILENT_SECONDS:
        problem = Phrase("cluster.scheduler_silent")
    elif stored["version"] != version():
        problem = Phrase("cluster.scheduler_outdated", theirs=stored["version"], ours=version())
    else:
        nodes, gone = (tuple(map(_node, stored[key])) for key in ("nodes", "gone"))
        return Cluster(id=stored["id"], address=stored["address"], nodes=nodes, gone=gone)
    return Cluster(id=stored["id"], address=stored["address"], problem=problem)


def _node(stored: dict[str, Any]) -> Node:
    return replace(Node(**stored), tags=tuple(stored["tags"]))
