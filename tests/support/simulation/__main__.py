"""One seed, inside the namespace that `simulate` makes: ROOT SEED TASKS."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.feishu import Feishu
from support.simulation.outages import DISK_BYTES
from support.simulation.run import Simulation
from support.world import open_world, scratch_home


def mount_disk(path):
    path.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", path], check=True)
    return path


root, seed, tasks = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
memory = mount_disk(root / "world")  # Nothing waits for a real disk.
with scratch_home(memory) as home:
    mount_disk(home / "army")  # The one that fills is army's alone, and not GitHub's.
    with open_world(memory, "github") as world, Feishu() as chat:
        os.environ.update(chat.env)
        try:
            print(json.dumps(Simulation(world, chat, seed).run(tasks)))
        finally:
            shutil.copy(world.home.ledger, root)
            (root / "chat.txt").write_text("\n\n".join(message.first.text for message in chat.messages))
