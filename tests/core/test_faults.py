"""Whose failure it is: the error and what army was doing, and then its scope and the hold's cause."""

import errno
import sqlite3

import pytest

from army.core.checks import CheckResult
from army.core.errors import ArmyError, CardRefused, ConfigError, LoggedOut, Moved, Refused, Unavailable
from army.core.faults import Fault, classify, lacks_toolchain


def error(code="other", kind=ArmyError):
    """Only its class and its code count, so it needs no entry in the catalogue."""
    made = kind.__new__(kind, code)
    made.code = code
    return made


FULL = OSError(errno.ENOSPC, "")
CASES = {
    "an unusable answer": (error("bad_output"), "run", "attempt"),
    "a worker that changed nothing": (error("no_change"), "run", "attempt"),
    "the publish gate": (error("gate_refused"), "run", "round"),
    "a tree that cannot be read": (error("tree_unusable"), "run", "round"),
    "a full disk in a run": (FULL, "run", "all disk"),
    "a full disk in a poll": (FULL, "poll", "all disk"),
    "a quota": (OSError(errno.EDQUOT, ""), "step", "all disk"),
    "a full disk in git's words": (error("fatal: No space left on device"), "step", "all disk"),
    "and in its other words": (error("index.lock write error. Out of diskspace"), "run", "all disk"),
    "a full disk in SQLite's words": (sqlite3.OperationalError("database or disk is full"), "look", "all disk"),
    "the same from the local forge": (error("database or disk is full", Unavailable), "step", "all disk"),
    "the forge is down": (error(kind=Unavailable), "step", "project forge"),
    "a branch keeps moving": (error(kind=Moved), "step", "project forge"),
    "the token expired": (error(kind=LoggedOut), "poll", "project forge_login"),
    "also in a write that can wait": (error(kind=LoggedOut), "extra", "project forge_login"),
    "a refused comment": (error(kind=Refused), "extra", "warning"),
    "a refused merge": (error(kind=Refused), "step", "task"),
    "no agent on this machine": (error("claude_missing", ConfigError), "run", "project machine"),
    "no sandbox": (error("sandbox_unavailable"), "base", "project machine"),
    "a bad submodule on the base": (error(), "base", "project setup"),
    "a bad submodule in one task": (error(), "run", "task"),
    "any failed poll": (KeyError(), "poll", "project project"),
    "no such base": (error(kind=ConfigError), "look", "project project"),
    "a setting that one step meets": (error(kind=ConfigError), "step", "task"),
    "one task cannot be read": (error(), "look", "task task"),
    "a crash in a comment": (KeyError(), "extra", "task task"),
    "a crash in a run": (KeyError(), "run", "attempt"),
    "signing fails after the worker": (error(kind=ConfigError), "commit", "task"),
    "a crash after the worker": (KeyError(), "commit", "task"),
    "the gate refuses a saved tree": (error("gate_refused"), "commit", "round"),
    "one card is refused": (error(kind=CardRefused), "chat", "card chat"),
    "one card cannot be drawn": (KeyError(), "chat", "card chat"),
    "the chat is down": (error(kind=Unavailable), "chat", "chat chat"),
    "a crash in a step": (KeyError(), "step", "task"),
}


@pytest.mark.parametrize(("failure", "where", "expected"), CASES.values(), ids=CASES)
def test_whose_failure_it_is(failure, where, expected):
    assert classify(failure, where) == Fault(*expected.split())


def service_failed(log):
    return ArmyError("workbench.service_failed", name="search", port=9200, log=log)


NO_REDIS = ArmyError("workbench.service_failed.missing", name="cache", program="redis-server", package="redis")
ON_A_NODE = {
    "it is lost": (error("job_cut_off"), "base", Fault("soon")),
    "it cannot be reached": (error("unreachable"), "step", Fault("all", "machine", True)),
    "its disk is full": (error("low_disk"), "run", Fault("all", "disk", True)),
    "it has no sandbox for a check": (error("sandbox_unavailable"), "step", Fault("project", "machine", True)),
    "it has no Redis": (NO_REDIS, "step", Fault("project", "setup", True)),
    "it lacks a service's program": (service_failed("sh: 1: solr: not found"), "step", Fault("project", "setup", True)),
    "the commit lacks a service's script": (service_failed("sh: 1: ./start: not found"), "step", Fault("task")),
    "`setup` fails there on the base": (error("setup_failed"), "base", Fault("project", "setup", True)),
    "its copy does not stay whole": (error("mirror_unusable"), "step", Fault("project", "machine", True)),
    "its git cannot check out the base": (error("git_failed"), "base", Fault("project", "machine", True)),
    "git fails on the task's own commit": (error("git_failed"), "run", Fault("task")),
    "the base's submodule fails everywhere": (error("submodule_unavailable"), "base", Fault("project", "setup")),
    "the dispatcher's disk is full": (FULL, "run", Fault("all", "disk")),
    "an unusable answer": (error("bad_output"), "run", Fault("attempt")),
}


@pytest.mark.parametrize(("failure", "where", "expected"), ON_A_NODE.values(), ids=ON_A_NODE)
def test_a_joined_machine_is_held_only_for_its_own_trouble(failure, where, expected):
    assert classify(failure, where, on_node=True) == expected


RED = {
    "no program": ({}, True),
    "as bash says it": ({"tail": "bash: line 1: go: command not found"}, True),
    "`setup` fails": ({"command": "make deps", "exit_code": 2, "tail": ""}, True),
    "only the change needs it": ({"base_failed": None}, False),
    "the repository lacks a script": ({"tail": "sh: 1: ./test: not found"}, False),
    "a test prints those words": ({"exit_code": 1, "tail": "error: user: not found"}, False),
}


@pytest.mark.parametrize(("change", "expected"), RED.values(), ids=RED)
def test_which_red_check_shows_that_its_machine_lacks_the_toolchain(change, expected):
    red = {"command": "go test", "exit_code": 127, "tail": "sh: 1: go: not found", "base_failed": "a1"}
    assert lacks_toolchain(CheckResult(outcome="fail", **red | change), "make deps") == expected


@pytest.mark.parametrize(
    ("failure", "scope"),
    [(error(kind=Unavailable), "soon"), (error(kind=Moved), "soon"), (error(kind=LoggedOut), "project"), (FULL, "all")],
)
def test_only_what_may_pass_by_itself_is_tried_again_soon(failure, scope):
    assert classify(failure, "step", may_retry=True).scope == scope


def test_only_the_agents_own_failure_costs_it_an_attempt_or_a_round():
    outcomes = {scope: Fault(scope).outcome for scope in ("attempt", "round", "task", "project", "all")}
    assert outcomes == {"attempt": "failed", "round": "refused", "task": "held", "project": "held", "all": "held"}
