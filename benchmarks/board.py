"""How the board's first page grows with the number of tasks, through `army board` and HTTP."""

import json
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import requests
from support.cast import deliver
from support.world import BIN, eventually, open_world, scratch_home

from army.core.forge_types import Ref
from army.pipeline import snapshots, status

LAUNCHES = 3
REQUESTS = 30
CHANGES = 9


def multiply(world, tasks, still_open):
    """Copies of two tasks that really ran, one merged and one awaiting approval: their lines and their snapshots.

    Returns the number of the second.
    """
    world.approve(merged := world.ready())
    world.worker.will(deliver({"other.py": "other = 1\n"}))
    waiting = world.ready()
    models = {issue: status.last_view(world.army, Ref("shop", issue)).task for issue in (merged, waiting)}
    lines = world.lines()
    with world.home.ledger.open("a") as ledger:
        for number in range(101, tasks + 99):
            model = models[waiting if number > tasks + 99 - still_open else merged]
            seen = replace(model.snapshot, issue=replace(model.issue, number=number))
            copy = replace(model, ref=Ref("shop", number), snapshot=seen)
            digest = copy.digest
            for line in (line for line in lines if line["issue"] == model.ref.issue):
                own = {"issue": number, "run": f"{line.get('run')}-{number}", "digest": digest}
                ledger.write(json.dumps({name: own.get(name, value) for name, value in line.items()}) + "\n")
            snapshots.save(world.home, copy.ref, seen)
    assert len(world.army.ledger.open_tasks()) == still_open  # This also builds the index, as any tick would have.
    return waiting


def first_page(tasks, still_open, forge):
    """Seconds from the printed link to the page; for it once every task has been read; and for it after a change."""
    with tempfile.TemporaryDirectory() as root, scratch_home(Path(root)), open_world(Path(root), forge) as world:
        waiting = multiply(world, tasks, still_open)
        cold = []
        for _ in range(LAUNCHES):
            with launched() as (client, link):
                cold.append(seconds(client, link))
        with launched() as (client, link):
            eventually(lambda: f"({still_open}) Needs me" in client.get(link).text, 600)
            warm = [seconds(client, link.partition("?")[0]) for _ in range(REQUESTS)]
            changed = []
            for number in range(CHANGES):
                world.do("comment", waiting, "mei", f"Remark {number}")
                changed.append(seconds(client, link.partition("?")[0]))
        return statistics.median(cold), statistics.median(warm), statistics.median(changed)


@contextmanager
def launched():
    command = [BIN / "army", "board", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield requests.Session(), server.stdout.readline().strip()
        finally:
            server.terminate()


def seconds(client, url):
    start = time.perf_counter()
    page = client.get(url).text
    elapsed = time.perf_counter() - start
    if "Approve merge" not in page:
        raise RuntimeError(f"The page lists no approval: {page[:2000]}")
    return elapsed


def measure() -> list[tuple[str, str, str]]:
    rows = []
    for forge, open_of_few, open_of_many in (("local", 20, 20), ("github", 20, 20), ("local", 20, 2000)):
        few, many = first_page(100, open_of_few, forge), first_page(10_000, open_of_many, forge)
        for when, small, large in zip(("after launch", "again", "after a change"), few, many, strict=True):
            what = f"First page {when}, {forge}: 10,000 tasks ({open_of_many:,} open) against 100 ({open_of_few} open)"
            rows.append((what, f"{large / small:.1f}x ({large * 1e3:.0f} ms and {small * 1e3:.0f} ms)", "at most 2x"))
    return rows
