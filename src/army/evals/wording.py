"""An eval in words, for the terminal and the board alike."""

from collections.abc import Iterable
from functools import reduce
from pathlib import Path

from army.catalogue import Phrase
from army.evals.score import Rate
from army.evals.values import Drop, PastTask, Result, Search, Team
from army.wording.proof import Tone

CAVEATS = (Phrase("eval.caveat.interval"), Phrase("eval.caveat.names"), Phrase("eval.caveat.public"))
MOST_NAMES = 5
_CURES: dict[Drop, str] = {
    "setup_failed": "setup_failed",
    "passes_before": "passes_before",
    "fails_after": "fails_after",
    "flaky": "fails_after",
}


def dropped(why: Drop) -> Phrase:
    return Phrase(f"eval.drop.{why}")


def search_summary(search: Search) -> Phrase:
    summary = Phrase("eval.search", count=search.looked_at, kept=len(search.tasks))
    most_first = sorted(search.dropped.items(), key=lambda row: -row[1])
    if not (reasons := [Phrase("eval.counted", what=dropped(why), count=count) for why, count in most_first]):
        return summary
    listed = reduce(lambda one, other: Phrase("eval.listed", one=one, other=other), reasons)
    return Phrase("eval.search_dropped", summary=summary, dropped=listed)


def advice(search: Search, logs: Path) -> Phrase:
    """What would give more tasks: a cure for what the tests dropped most, and more commits with tests."""
    more = Phrase("eval.advice.no_tests")
    if not (tested := [why for why in _CURES if why in search.dropped]):
        return more
    cure = Phrase(f"eval.advice.{_CURES[max(tested, key=search.dropped.__getitem__)]}", logs=logs)
    return Phrase("eval.advice.both", one=cure, other=more)


def outcome(result: Result | None) -> Phrase:
    return Phrase(f"eval.outcome.{result.outcome if result else 'unfinished'}")


def tone(result: Result | None) -> Tone:
    tones: dict[str, Tone] = {"solved": "good", "offered_wrong": "bad"}
    return tones.get(result.outcome, "warn") if result else "info"


def share(rate: Rate) -> str:
    low, high = (f"{each:.0%}" for each in rate.interval)
    return Phrase("eval.share", share=f"{rate.share:.0%}", low=low, high=high) if rate.of else "–"


def count_of(rate: Rate) -> Phrase:
    return Phrase("eval.count_of", some=rate.count, all=rate.of)


def team(tested: Team) -> Phrase:
    efforts = tested.effort.model_dump()
    roles = {role: f"{model} ({efforts[role]})" if efforts[role] else model for role, model in tested.models}
    return Phrase("eval.team", texts=tested.texts_digest, **roles)


def remarks(task: PastTask, result: Result | None) -> list[str]:
    """What a reader needs to understand one task's outcome."""
    said: list[str] = []
    if result and result.why:
        said.append(Phrase.from_json(result.why, result.why_phrase) if result.why_phrase else result.why)
    said += [Phrase("eval.failing", names=_some(result.failing))] if result and result.failing else []
    return said + ([Phrase("eval.new_names", names=_some(task.new_names))] if task.new_names else [])


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:MOST_NAMES]) + (", …" if listed[MOST_NAMES:] else "")
