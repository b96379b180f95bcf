import sys
from importlib import import_module

QUICK = ("loop", "merge_queue", "quiet", "warm", "github", "startup", "checkout", "resident", "hook", "chat", "board")
ALL = (*QUICK, "simulation", "cluster", "cluster_size")

if unknown := [name for name in sys.argv[1:] if name not in ALL]:
    sys.exit(f"There is no benchmark {unknown[0]!r}. Name any of: {', '.join(ALL)}.")
print("| What | Result | Target |\n|---|---|---|")
for name in sys.argv[1:] or QUICK:
    for row in import_module(f"benchmarks.{name}").measure():
        print("|", " | ".join(row), "|", flush=True)
