"""Many open tasks at little cost: one of each kind goes through the loop, and the others get copies of its lines."""

import json
import subprocess

from army.core.events import Part
from army.core.forge_types import Ref
from army.core.record import digest
from support.cast import ask, deliver


def fill(world, count):
    """Of each three tasks, two await approval with a branch and a pull request, and one waits for an answer."""
    world.worker.will(deliver({"notes/1.txt": "1\n"}))
    ready = world.ready()
    world.pm.will(ask("Which total?"))
    blocked = world.open_issue()
    world.tick()
    forge, lines, copies = world.forge, world.lines(), []
    for _ in range(count - 2):
        number = world.open_issue()
        model = blocked if number % 3 == 0 else ready
        swaps = {_digest(forge, model): _digest(forge, number), f"shop#{model} ": f"shop#{number} "}
        changes = {"issue": number}
        if model == ready:
            swaps[world.head(f"army/issue-{ready}")] = _branch(world, number)
            changes["pr"] = forge.open_pull(f"army/issue-{number}", "main", "Refunds", "").number
        for line in (each for each in lines if each.get("issue") == model and each["event"] != "shown"):
            own = changes | {"run": f"{line.get('run')}-{number}"}
            text = json.dumps(line | {key: value for key, value in own.items() if key in line})
            for old, new in swaps.items():
                text = text.replace(old, new)
            copies.append(text + "\n")
    with world.home.ledger.open("a") as ledger:
        ledger.writelines(copies)
    world.tick()  # Labels and comments.
    world.tick()  # Reads back what the last one wrote.


def _digest(forge, number):
    issue = forge.issue(number)
    return digest(Part(ref=Ref("shop", number), title=issue.title, body=issue.body), [])


def _branch(world, number):
    stream = (
        f"commit refs/heads/army/issue-{number}\ncommitter Operator <operator@example.com> 1 +0000\ndata 0\n"
        f"from refs/heads/main\nM 100644 inline notes/{number}.txt\ndata 2\n1\n"
    )
    subprocess.run(["git", "-C", world.path, "fast-import", "--quiet"], input=stream.encode(), check=True)
    return world.head(f"army/issue-{number}")
