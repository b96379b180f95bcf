"""Which setting to change when a project's commands fail on its base, told from the end of their output."""

import re
import unicodedata
from typing import NamedTuple

from army.config.schema import Project
from army.core.checks import CheckResult


class Advice(NamedTuple):
    key: str
    """The project's setting to change, or to add."""
    text: str


_NO_NETWORK = (
    r"\bENOTFOUND\b|EAI_AGAIN|Could not resolve host|failure in name resolution|Name or service not known"
    r"|Network is unreachable|UnknownHostException|in offline mode|dns error"
)
_REFUSED = r"connection refused|ECONNREFUSED|could not connect"
_ANYWHERE = (  # A sign in the output; the key, or None for the command's own; what to do.
    (r"([\w.+-]+): (?:command )?not found\b", None, "`{}` is not on PATH. Install it, or change the command."),
    (r"(?:No interpreter found for|requires a different) Python", None, "Put the Python that it needs on PATH."),
    (r"([~/]\S*?)'?:? (?:Permission denied|Read-only file system)", "env", "Only the checkout is writable, not {}."),
)
_IN_TESTS = (
    (rf"(?s)^(?=.*(?:{_REFUSED})).*?\b5432\b", "services", "The tests want PostgreSQL: add `db: postgres`."),
    (rf"(?s)^(?=.*(?:{_REFUSED})).*?\b6379\b", "services", "The tests want Redis: add `cache: redis`."),
    (_REFUSED, "services", "The tests want a server. Add it, or name this machine's own in `ports`."),
    (r"relation \S+ does not exist|no such table", "test", "Each job's database is empty: begin with the migration."),
    (_NO_NETWORK, "setup", "The tests have no network. Download that in `setup`, or set `test_network: true`."),
    (r"(?:No module named|Cannot find (?:module|package)) '?([\w@/.-]+)", "setup", "It does not install {}."),
    (r"KeyError: '((?-i:[A-Z][A-Z_0-9]+))'", "env", "The tests read {}. Set it, or name their file in `copy_files`."),
    (r"(?m)^(\w+)\n\s+Field required", "env", "The tests read {}. Set it, or name their file in `copy_files`."),
)


def advice(project: Project, result: CheckResult) -> Advice:
    if result.report_problem and result.exit_code == 0:
        return Advice("test_report", "`test` passed, but left no usable report there. Correct the path, or remove it.")
    names = dict.fromkeys(project.checks.values(), "checks") | {project.test: "test", project.setup: "setup"}
    stage = names.get(result.command, "test")
    if result.command and result.exit_code is None and result.outcome == "fail":
        return Advice(stage, "It ran out of time. Run less, or raise `check_minutes` in `limits`.")
    if pasted := re.search("[\u00a0\u3000\u2018\u2019\u201c\u201d]", result.command or ""):
        name = unicodedata.name(pasted[0]).lower()
        return Advice(stage, f"The command has a pasted character ({name}). Type it as a plain space or quote.")
    for sign, key, text in (*_ANYWHERE, *(() if stage == "setup" else _IN_TESTS)):
        if found := re.search(sign, result.tail, re.IGNORECASE):
            return Advice(key or stage, text.format(*found.groups()))
    if stage == "setup" and re.search(_NO_NETWORK, result.tail):
        return Advice("env", "A host is out of reach. Check this machine's network, or name a mirror.")
    return Advice(stage, "Correct that command, or repair the base.")
