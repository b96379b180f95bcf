"""Many machines in one process: `python -m benchmarks.simulated_machines JOIN_FILE FOLDER SLOTS NAME...`.

Each is a real Dask worker with a home and mirrors of its own. Only the agents are stand-ins, which run in threads.
A PM shows activity and writes to its transcript once a second, until FOLDER has a file `go`.
"""

import json
import sys
import threading
import time
from pathlib import Path

from support.cast import Cast
from support.executor import InThread

from army.core.cluster import Application
from army.core.jobs import Activity
from army.home import Home
from army.jobs.cluster import guest, member
from army.jobs.perform import Machine


def main(file, folder, slots, *names):
    cast, folder = Cast(), Path(folder)

    def plays(job, should_stop, on_activity):
        job.transcript.parent.mkdir(parents=True, exist_ok=True)
        while not ((folder / "go").exists() or should_stop()):
            on_activity(Activity(tool="Read: totals.py"))
            with job.transcript.open("a") as transcript:
                print(json.dumps({"type": "stderr", "text": "x" * 2000}), file=transcript)
            time.sleep(1)
        return cast.follow_script(job, should_stop, on_activity)

    cast.plays = plays
    guest.LocalExecutor = lambda home, config, _: InThread(Machine(home, config, lambda *_: cast))
    for name in names:
        (root := folder / name).mkdir()
        home = Home(root, root / "runs.jsonl", root / "log", root / "docs", root / "im.env")
        home.registry.write_text("settings: {sandbox: false}")
        application = Application(name=name, host="127.0.0.1", port=0, slots=int(slots), tags=())
        threading.Thread(target=member.join, args=(home, Path(file), application, lambda: None, len)).start()
    threading.Event().wait()  # Once the main thread has ended, Python starts no more work in pools.


if __name__ == "__main__":
    main(*sys.argv[1:])
