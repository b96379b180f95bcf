"""A resident dispatcher's memory and open files, with one task that awaits approval on GitHub."""

import subprocess

import psutil
from support.world import eventually

from benchmarks.rig import INSTALLED, new_world

WARM_UP, TICKS = 50, 1000


def measure():
    with new_world("github") as world:
        world.ready()
        world.configure(poll_seconds=0.01)
        world.hub.requests.clear()
        with subprocess.Popen([INSTALLED / "army-dispatch", "--live", "--watch"], stdout=subprocess.DEVNULL) as child:
            process = psutil.Process(child.pid)

            def after(ticks):
                eventually(lambda: sum("labels=" in each.path for each in world.hub.requests[:]) >= ticks, 900)
                return process.memory_info().rss / 2**20, min(process.num_fds() for _ in range(2000))

            try:
                (early, files), (late, files_late) = after(WARM_UP), after(WARM_UP + TICKS)
            finally:
                child.terminate()
    result = f"{early:.1f} to {late:.1f} MB, {files} to {files_late} open files"
    return [(f"A resident dispatcher over {TICKS:,} ticks", result, "flat")]
