"""From a card to a tap to the merged commit, through the real bridge and SDKs, on loopback."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from support.cast import deliver, issue_of
from support.feishu import Feishu
from support.feishu.bridge import bridge_process, connected
from support.slack import Slack
from support.world import eventually, open_world, scratch_home

ROUNDS = 5


def one_task(world, chat):
    """Seconds from the verdict to the card, and from the tap to its answer, to the merge, and to the redrawn card."""
    before = world.head()
    issue = world.ready()
    record = world.view(issue).task.record
    card, (verdict,) = chat.messages[-1], record.reviews.values()
    told = max(event.at for event in record.events if event.name == "told")
    tapped = time.time()
    chat.tap(card, "merge")
    answered = time.time()
    eventually(lambda: "Merged" in card.title)
    redrawn = time.time()
    if world.head() == before:
        raise RuntimeError("The tap merged nothing.")
    merged = world.view(issue).task.record.merged.at
    return told - verdict.at, answered - tapped, merged - tapped, redrawn - tapped


def on_forge(service, forge):
    with tempfile.TemporaryDirectory() as name, scratch_home(root := Path(name)), service() as chat:
        os.environ.update(chat.env)
        with (
            open_world(root, forge) as world,
            bridge_process(root / "bridge.log", command=("army", "bridge")) as bridge,
        ):
            world.worker.usually = lambda prompt: deliver({f"part{issue_of(prompt)}.py": "done = True\n"})
            connected(chat, bridge)
            rounds = [one_task(world, chat) for _ in range(ROUNDS)]
    _, answer, _, redrawn = (statistics.median(times) for times in zip(*rounds, strict=True))
    totals = [card + merge for card, _, merge, _ in rounds]
    return [
        (
            f"Verdict to card, plus tap to merged commit, {service.__name__}, {forge} forge",
            f"{statistics.median(totals):.2f} s median, {max(totals):.2f} s at worst",
            "under 2 s",
        ),
        (
            f"Tap to its answer, and to the redrawn card, {service.__name__}, {forge} forge",
            f"{answer:.2f} s, {redrawn:.2f} s",
            "answer in 3 s",
        ),
    ]


def measure() -> list[tuple[str, str, str]]:
    return [row for service in (Feishu, Slack) for forge in ("local", "github") for row in on_forge(service, forge)]
