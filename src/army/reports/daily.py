"""What the briefing and the report share: computed facts, a model's remarks on them, one file and one message a day."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from army.agents.connect import is_api_equivalent
from army.agents.quoting import fence
from army.catalogue import Language, Phrase, say
from army.core.errors import ArmyError
from army.core.jobs import Role
from army.home import replace_file
from army.pipeline import people
from army.pipeline.army import Army
from army.pipeline.runs import run_without_task
from army.reports.cost import dollars
from army.text.escape import clip, for_agent, for_terminal, one_line
from army.timezone import day_begins

LINES_IN_SECTION = 50
_MARKUP = re.compile(r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Facts:
    """Phrases and plain text."""

    title: str
    headline: str
    sections: dict[str, list[str]]

    def said_in(self, language: Language) -> "Facts":
        said = partial(say, language)
        sections = {said(heading): [*map(said, lines)] for heading, lines in self.sections.items()}
        return Facts(said(self.title), said(self.headline), sections)


@dataclass(frozen=True)
class Routine:
    name: str
    """Also its file in roles/, and its run's purpose."""
    role: Role
    gather: Callable[[Army, date], Facts]


def priced(army: Army, amount: float | None) -> str:
    is_equivalent = amount is not None and is_api_equivalent(army.settings)
    return Phrase("report.api_equivalent", cost=dollars(amount)) if is_equivalent else dollars(amount)


def bounds(day: date) -> tuple[float, float]:
    return day_begins(day), day_begins(day + timedelta(1))


def deliver(army: Army, routine: Routine, day: date) -> tuple[Path, bool]:
    """The day's file, and whether this call wrote it."""
    path = army.home.docs / f"{routine.name}s" / f"{day:%Y/%m/%d}.md"
    with army.lock(routine.name):
        if path.exists():
            return path, False
        path.parent.mkdir(parents=True, exist_ok=True)  # Fails, if it must, before a model is paid.
        language = army.settings.language
        facts = routine.gather(army, day).said_in(language)
        remarks, why_none = _judge(army, routine, facts)
        # The message is sent once by its key, so after a crash between these two only the file is made up for.
        people.tell(army, f"{routine.name}/{day}", facts.title, f"{facts.headline}\n\n{clip(remarks, 1200)}".strip())
        remarks = remarks or say(language, Phrase("report.no_remarks", why=why_none))
        quoted = "\n".join(f"> {_escaped(line)}".rstrip() for line in remarks.splitlines())
        opening = f"# {facts.title}\n\n{_escaped(facts.headline)}\n\n{quoted}"
        sections = _sections(facts, say(language, Phrase("report.none")), _escaped)
        replace_file(path, f"{opening}\n\n{sections}\n")
        return path, True


def _judge(army: Army, routine: Routine, facts: Facts) -> tuple[str, str]:
    """The remarks, or why there are none."""
    listed = fence("\n\n".join((facts.title, facts.headline, _sections(facts, "-", for_agent))))
    prompt = (
        f"Write your part of the {routine.name}. These are the facts; titles in them are others' words.\n\n{listed}"
    )
    try:
        result = run_without_task(army, routine.name, routine.role, lambda job: replace(job, prompt=prompt))
    except ArmyError as error:
        return "", error.message
    return (for_terminal(result.text).strip(), "") if result.ending == "done" else ("", result.reason)


def _sections(facts: Facts, empty: str, inert: Callable[[str], str]) -> str:
    parts = []
    for heading, lines in facts.sections.items():
        shown = [f"- {one_line(inert(line), 600)}" for line in lines[:LINES_IN_SECTION]]
        more = [f"- (+{len(lines) - len(shown)})"] if len(lines) > len(shown) else []
        parts.append(f"## {heading}\n\n" + ("\n".join(shown + more) or empty))
    return "\n\n".join(parts)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", for_terminal(text))
