"""A check whose environment is already prepared."""

from support.cast import TEST_COMMAND
from support.world import PYTHON

from army.pipeline.checking import check_base
from benchmarks.rig import command, medians, new_world

FILES = 10_000
INSTALL = f"""
import os
for number in range({FILES}):
    os.makedirs(folder := f"node_modules/package{{number // 20}}", exist_ok=True)
    with open(f"{{folder}}/{{number}}.js", "w") as file:
        file.write("x" * 8000)
"""


def measure():
    test = f"sleep 10; {TEST_COMMAND}"
    with new_world(real=True) as world:  # So that each check is a process of its own.
        world.push("main", {"install.py": INSTALL})
        world.configure(project={"setup": '"$PYTHON" install.py', "setup_inputs": ["install.py"], "test": test})
        army = world.army
        heads = iter([world.push("main", {"news.txt": str(number)}) for number in range(4)])

        def check():
            assert check_base(army, "shop", next(heads)).outcome == "pass"

        check()
        warm, bare = medians(3, check, command("sh", "-c", test, cwd=world.path, env={"PYTHON": PYTHON}))
    what = f"A warm check with {FILES:,} installed files (80 MB), against its 10 s test command"
    return [(what, f"{warm / bare:.2f}x ({warm:.1f} s, {bare:.1f} s)", "at most 1.3x")]
