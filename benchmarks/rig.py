"""What the benchmarks share."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.world import open_world, scratch_home

INSTALLED = Path(sys.executable).parent
"""The console scripts, without the shell launchers of bin/."""


@contextmanager
def new_world(*forge, **options):
    with (
        tempfile.TemporaryDirectory() as root,
        scratch_home(Path(root)),
        open_world(Path(root), *forge, **options) as world,
    ):
        yield world


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def command(*argv, **options):
    return lambda: subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, **options)


def medians(rounds, *actions):
    """Interleaved, so that a busy moment weighs on all of them."""
    samples = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]
