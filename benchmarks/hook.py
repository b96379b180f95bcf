"""How long the red-line hook takes, against a bare Python start and on very long commands."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOOK = [str(Path(__file__).resolve().parents[1] / "bin" / "army-redline-hook")]
BARE_PYTHON = [sys.executable, "-I", "-S", "-c", "pass"]
COMMANDS = (
    "pytest -q tests/test_totals.py 2>&1 | tail -20",
    'cd src && grep -rn "refund" --include="*.py" . | head',
    "rm -rf build dist && npm run build > build.log",
    "git status --short; git diff --stat",
    "cat > notes.md <<'EOF'\nRefunds count against the total.\nEOF",
)
LONG = {"a script": "echo building && ls src | wc -l\n", "a pipeline that never ends": "grep -v building | "}
ROUNDS = 40


def seconds(argv, command, home, expected=0):
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": command}, "cwd": home}).encode()
    env = {"PATH": os.environ["PATH"], "HOME": home, "ARMY_REDLINE_ENFORCE": "1"}
    start = time.perf_counter()
    done = subprocess.run(argv, input=event, env=env, cwd=home, capture_output=True)
    elapsed = time.perf_counter() - start
    if done.returncode != expected:
        raise RuntimeError(f"{argv[0]} exited {done.returncode}, not {expected}: {done.stderr.decode()}")
    return elapsed


def long_ones(unit, home):
    return [f"{seconds(HOOK, unit * (size // len(unit)), home):.2f} s" for size in (100_000, 1_000_000)]


def measure() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as home:
        seconds(HOOK, COMMANDS[0], home)  # writes the bytecode
        pairs = [(seconds(HOOK, each, home), seconds(BARE_PYTHON, each, home)) for each in COMMANDS * ROUNDS]
        hook, bare = (statistics.median(times) for times in zip(*pairs, strict=True))
        growth = [
            (f"Hook on {what}, 100 kB and 1 MB", " and ".join(long_ones(unit, home)), "linear")
            for what, unit in LONG.items()
        ]
        refusal = seconds(HOOK, "x" * 2_000_000, home, expected=2)
    return [
        ("Hook on a Bash call, median", f"{hook / bare:.1f}x a bare Python ({hook * 1e3:.0f} ms)", "at most 3.5x"),
        *growth,
        ("Hook refusing a 2 MB command", f"{refusal * 1e3:.0f} ms", "quick"),
    ]
