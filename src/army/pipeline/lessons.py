"""Keeping and forgetting a project's lessons. Callers have made sure that a trusted person is speaking."""

from army.core.errors import ArmyError
from army.core.lessons import ALL_LESSONS, LONGEST_LESSON, Forgot, Learned, in_force
from army.pipeline.army import Army
from army.text.escape import for_terminal


class NotRemembered(ArmyError):
    """The lesson is empty, or there is no room for it. Nothing was changed."""


def lessons_of(army: Army, project: str) -> list[Learned]:
    return in_force(_events(army, project))


def remember(army: Army, project: str, by: str, text: str, *, issue: int | None = None) -> Learned:
    """Add a lesson. Saying the same again adds nothing, so this may be repeated after a crash."""
    if not (text := for_terminal(text).strip()):
        raise NotRemembered("lessons.no_text")
    if len(text) > LONGEST_LESSON:
        raise NotRemembered("lessons.too_large.one", size=len(text), most=LONGEST_LESSON)
    with army.ledger.locked():
        events = _events(army, project)
        kept = in_force(events)
        if same := next((each for each in kept if each.text == text), None):
            return same
        if (size := sum(len(each.text) for each in kept) + len(text)) > ALL_LESSONS:
            raise NotRemembered("lessons.too_large.all", project=project, size=size, most=ALL_LESSONS)
        number = max((each.lesson for each in events), default=0) + 1
        army.ledger.append(learned := Learned(project=project, issue=issue, by=by, lesson=number, text=text))
        return learned


def forget(army: Army, project: str, by: str, number: int) -> Learned:
    with army.ledger.locked():
        if not (found := next((each for each in lessons_of(army, project) if each.lesson == number), None)):
            raise ArmyError("lessons.unknown_lesson", project=project, number=number)
        army.ledger.append(Forgot(project=project, by=by, lesson=number))
        return found


def _events(army: Army, project: str) -> list[Learned | Forgot]:
    events = army.ledger.events(Learned, Forgot)
    return [each for each in events if isinstance(each, Learned | Forgot) and each.project == project]
