"""Reading from what a test runner printed why it failed, and whether it ran every test."""

import re

from army.core.checks import Cause

_ASSERTION = re.compile(
    r"AssertionError|AssertionFailedError|ComparisonFailure|^(?:E +|: )assert |DID NOT RAISE"  # Python, Node, Java
    r"|Error: expect\(|^\s*--- FAIL: |assertion .*failed|^\s*expected:? .*(?:got|but)",  # Jest, Go, Rust, RSpec
    re.MULTILINE,
)
_LOAD = re.compile(
    r"ImportError|ModuleNotFoundError|collection failure|NameError|module '[\w.]+' has no attribute"  # Python
    r"|Cannot find (?:module|package)|Failed to (?:resolve|load)|does not provide an export"  # JavaScript
    r"|is not a (?:function|constructor)|ReferenceError|SyntaxError|Test suite failed to run|error TS\d+"
    r"|\[(?:build|setup) failed\]|could not compile|COMPILATION ERROR|Compilation failed"  # Go, Rust, Java
    r"|NoClassDefFoundError|ClassNotFoundException|LoadError|undefined reference"  # Java, Ruby, C
    r"|No such file or directory|: cannot open |: (?:command )?not found"  # A file that the change adds
)
_EARLY_STOP = re.compile(
    r"^!+ .*stopping after \d+ failures|^warning: .* not run due to test failure",  # pytest, nextest
    re.MULTILINE,
)


def cause_of(output: str) -> Cause | None:
    """One failed assertion is enough: it shows behaviour that the change alters, whatever else did not load."""
    return "assertion" if _ASSERTION.search(output) else "load" if _LOAD.search(output) else None


def stopped_early(output: str) -> bool:
    return bool(_EARLY_STOP.search(output))
