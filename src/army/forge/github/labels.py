"""Which labels count. GitHub's list of an issue's labels and its history each lag, and triage may change both."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from army.core.forge_types import AUDITED, BLOCKED, ELIGIBLE, HOLD, RED_LINE, TRIAGED
from army.forge.github.repo import Repo, labels_of
from army.forge.github.wire import Json

LAG_SECONDS = 300
"""How long GitHub may take to show a change everywhere."""
_GUARDS = (RED_LINE, HOLD)
_REMOVAL_STARTS_WORK = (*_GUARDS, BLOCKED, TRIAGED, AUDITED)


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    taken_off: tuple[str, ...]
    """Those of `names` that GitHub lacks, because someone who may not start work removed them."""
    timeline: list[Json]
    """With the changes that army made, and that GitHub does not list yet."""
    is_settled: bool


def changes_of(label: str, timeline: list[Json]) -> list[Json]:
    changes = (item for item in timeline if item.get("event") in ("labeled", "unlabeled"))
    return [item for item in changes if item["label"]["name"].lower() == label.lower()]


def note_write(repo: Repo, number: int, label: str, event: str) -> None:
    """Remember which of the label's changes is army's own, counting from the first. Clocks cannot tell."""
    writes, label = own_writes(repo, number), label.lower()
    seen = changes_of(label, repo.last_seen_timeline(number))
    last = writes.get(label, {"nth": 0})
    if last["nth"] <= len(seen):
        last = {"nth": len(seen), "event": seen[-1]["event"] if seen else "unlabeled"}
    writes[label] = {"nth": last["nth"] + (last["event"] != event), "event": event, "at": time.time()}
    repo.remember(f"label writes on {number}", writes)


def own_writes(repo: Repo, number: int) -> Json:
    """Those that are recent enough not to show yet."""
    writes = repo.recall(f"label writes on {number}")
    return {label: write for label, write in writes.items() if 0 <= time.time() - write["at"] < LAG_SECONDS}


def is_overdue(repo: Repo, what: str) -> bool:
    """Whether army first missed this so long ago that it will not come."""
    if not (missed := repo.recall(f"missing {what}")):
        repo.remember(f"missing {what}", missed := {"at": time.time()})
    return not 0 <= time.time() - missed["at"] < LAG_SECONDS


def read_labels(repo: Repo, item: Json, timeline: list[Json]) -> Labels:
    """Of an issue or a pull request."""
    listed, writes = labels_of(item), own_writes(repo, item["number"])
    unlisted = [name for name, write in writes.items() if len(changes_of(name, timeline)) < write["nth"]]
    timeline = [*timeline, *(_own_event(repo, name, writes[name]) for name in unlisted)]
    names, taken_off = dict.fromkeys(listed, True), []
    for name, write in writes.items():
        if len(changes_of(name, timeline)) <= write["nth"]:  # Nobody has changed it since.
            names[name] = write["event"] == "labeled"
    for name in _REMOVAL_STARTS_WORK:
        if names.get(name) or not (changes := changes_of(name, timeline)):
            continue
        is_unexplained = changes[-1]["event"] == "labeled"
        if is_unexplained and not is_overdue(repo, f"removal after {changes[-1]['id']}"):
            names[name] = True
        elif name in _GUARDS and (is_unexplained or not _was_allowed(repo, changes[-1], timeline)):
            taken_off.append(name)
    present = [name for name, is_there in names.items() if is_there]
    counted = (name for name in present if not name.startswith("model:") or _set_by_trusted(repo, name, timeline))
    return Labels((*counted, *taken_off), tuple(taken_off), timeline, not unlisted and set(present) == set(listed))


def _was_allowed(repo: Repo, removal: Json, timeline: list[Json]) -> bool:
    """A trusted person removed it, or has made the issue eligible since."""
    since = changes_of(ELIGIBLE, timeline[timeline.index(removal) :])
    return any(repo.trusts(each["actor"]) for each in (removal, *(e for e in since if e["event"] == "labeled")))


def _set_by_trusted(repo: Repo, label: str, timeline: list[Json]) -> bool:
    return any(repo.trusts(last["actor"]) for last in changes_of(label, timeline)[-1:])


def _own_event(repo: Repo, label: str, write: Json) -> Json:
    return {
        "id": f"{label} {write['at']}",
        "event": write["event"],
        "label": {"name": label},
        "actor": repo.account(),
        "created_at": datetime.fromtimestamp(int(write["at"]), UTC).isoformat(),
    }
