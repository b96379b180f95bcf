"""What a task waits for: its `after`, the "Depends on" in its text, and what follows from them for plans."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from army.core.events import Branched
from army.core.forge_types import Ref
from army.core.plans import find_path
from army.core.record import Record
from army.pipeline.army import Army

_PHRASE = re.compile(r"(?<!no\slonger\s)\bdepends[^\S\n]+on\b", re.IGNORECASE)
_ISSUE = (
    r"(?:https?://[^\s/]+/([\w.-]+/[\w.-]+)/(?:issues|pull)/|(?:(?:issue|pr)(?=#)|((?:[\w.-]+/)?[\w.-]+))?#)(\d{1,9})\b"
)
_ISSUES = re.compile(rf"(?:[ \t,，、&]|and\b|(?:issue|pr|pull request)s? |{_ISSUE})*", re.IGNORECASE)
_BELOW = re.compile(r"[ \t:：]*(?:((?:\n•.*)+)|\n?(.*))")
"""What follows the phrase: a list; else the rest of the line or, as under an issue form's heading, the next one."""


def dependencies_of(army: Army, ref: Ref, record: Record, body: str) -> list[Ref]:
    if record.ended:
        return []
    scope = record.scope
    wanted = named(army, ref.project, scope.after if scope else (), body, own=(ref, scope.parent if scope else None))
    # A plan's branch must begin with whatever its subtasks need from the base.
    if record.plan_approval and not any(isinstance(event, Branched) for event in record.events):
        parts = {part.ref: part for part in record.plan_approval.scope if part.ref.project == ref.project}
        for part in parts.values():
            if not army.ledger.record(part.ref).ended:
                needed = named(army, ref.project, part.after, part.body, own=(ref,))
                wanted += [
                    each
                    for each in needed
                    if each not in parts and each.project in army.projects_in_same_repo(ref.project)
                ]
    return [each for each in dict.fromkeys(wanted) if each not in record.waived]


def named(army: Army, project: str, after: Iterable[Ref], body: str, *, own: Collection[Ref | None]) -> list[Ref]:
    """The tasks in `after` and the body. A subtask lands only with its plan, which counts too unless in `own`."""
    refs = [*after, *_written(army, project, body)]
    return refs + [plan for each in refs if (plan := _lands_on(army, each)) and plan not in own]


def find_cycle(
    army: Army, starts: list[Ref], ends: Collection[Ref | None], body_of: Callable[[Ref], str | None]
) -> list[Ref]:
    """From one of `starts` to one of `ends`, along what each task waits for. `body_of` is None for one that is over."""

    def waits_for(ref: Ref) -> list[Ref]:
        if (body := body_of(ref)) is None:
            return []
        # A plan waits for its subtasks just as for a dependency.
        return dependencies_of(army, ref, army.ledger.record(ref), body) + army.ledger.children(ref)

    return find_path(starts, ends, waits_for)


def defused(body: str) -> str:
    """The same words, with an invisible joiner that keeps them from naming a dependency."""
    return _PHRASE.sub(lambda found: re.sub(r"\s", "\u2060\\g<0>", found[0], count=1), body)


def _lands_on(army: Army, ref: Ref) -> Ref | None:
    scope = army.ledger.record(ref).scope
    return scope.parent if scope and scope.parent and scope.parent.project == ref.project else None


def _written(army: Army, project: str, body: str) -> Iterator[Ref]:
    text = _prose(body) if _PHRASE.search(body) else ""
    for phrase in _PHRASE.finditer(text):
        below = _BELOW.match(text, phrase.end())
        assert below
        for line in re.split(r"\n•(?:\[.\])?", below[1] or below[2]):
            leading = _ISSUES.match(line)
            for linked, qualifier, number in re.findall(_ISSUE, leading[0] if leading else "", re.IGNORECASE):
                if where := army.config.find(linked or qualifier or project):
                    # In a shared repository, an issue may be another project's task.
                    others = (Ref(name, int(number)) for name in army.projects_in_same_repo(where.name))
                    yield next(filter(army.ledger.history, others), Ref(where.name, int(number)))
                else:
                    yield Ref(linked or qualifier, int(number))


def _prose(markdown: str) -> str:
    """What a reader takes as meant: no code, comment or struck-out text. A list's items begin with a bullet."""
    from markdown_it import MarkdownIt

    pieces, struck = [], 0
    for block in MarkdownIt().enable("strikethrough").parse(markdown):
        if block.type == "list_item_open":
            pieces.append("•")
        for token in block.children or ():
            struck += token.nesting if token.tag == "s" else 0
            if token.type.endswith("break"):
                pieces.append("\n")
            elif token.type == "text" and not struck:
                pieces.append(re.sub(r"[^\S\n]", " ", token.content))  # Pasted text has no-break and wide spaces.
        if block.type in ("inline", "fence", "code_block"):
            pieces.append("\n")
    return "".join(pieces)
