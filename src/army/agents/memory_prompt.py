"""The parts of a prompt that outlast one run: guides, lessons, what people said, and the earlier rounds."""

from collections.abc import Iterable

from army.agents.quoting import INLINE_CHARACTERS, Attachments, fence
from army.core.briefs import Brief, Earlier, Guide
from army.core.jobs import Role
from army.text.escape import for_agent, for_terminal

GUIDE_CHARACTERS = 60_000
"""Of the guides that are for the whole project, this much is in the system prompt. The rest is attached."""


def general_guides(guides: Iterable[Guide]) -> str:
    """For the system prompt, where the model's cache keeps it from task to task."""
    return "\n\n".join(f"[{each.path}]\n{each.text}" for each in _in_system_prompt(guides))


def describe_memory(role: Role, brief: Brief, files: Attachments) -> list[str]:
    parts = _other_guides(brief.guides, files)
    if brief.lessons:
        checked = " A change that goes against one is a finding." * (role == "auditor")
        parts += [
            "## Lessons",
            f"People asked for these in every task here. Only the issue or a later word outranks them.{checked}",
            files.quote("\n\n".join(map(for_agent, brief.lessons)), "lessons.md", limit=2 * INLINE_CHARACTERS),
        ]
    if brief.instructions:
        duty = "Check that this commit keeps to it." if role == "auditor" else "Keep to it."
        said = "\n\n".join(f"{each.by} wrote:\n{for_agent(each.text)}" for each in brief.instructions)
        parts += [
            "## What people said earlier, oldest first",
            f"It binds until the task ends, unless a later word changes it. {duty}",
            files.quote(said, "said-earlier.md"),
        ]
    if brief.history:
        told = "\n\n".join(_entry(each, role) for each in brief.history)
        parts += ["## The earlier rounds, oldest first", files.quote(for_terminal(told), "earlier-rounds.md")]
    return parts


def describe_commit_message(brief: Brief, files: Attachments) -> list[str]:
    parts = []
    if brief.subjects:
        subjects = files.quote(for_terminal("\n".join(brief.subjects)), "subjects.txt")
        parts += ["Write `title` as this repository writes its subjects. The latest are:", subjects]
    if brief.commit_message:
        parts += [
            "The whole change will be merged as one commit. Its message so far is below. If that no longer describes "
            "all of it, give `title` and `description` anew, for the whole change and not for this round.",
            fence(for_terminal(brief.commit_message)),
        ]
    return ["## The commit message", *parts] if parts else []


def _in_system_prompt(guides: Iterable[Guide]) -> list[Guide]:
    return _fitting((each for each in guides if not each.directory), GUIDE_CHARACTERS)


def _fitting(guides: Iterable[Guide], room: int) -> list[Guide]:
    chosen = []
    for guide in guides:
        if len(guide.text) <= room:
            chosen.append(guide)
            room -= len(guide.text)
    return chosen


def _other_guides(guides: tuple[Guide, ...], files: Attachments) -> list[str]:
    """What does not fit is attached as a copy: the checkout's own may be what the change made of it."""
    general = _in_system_prompt(guides)
    rest = [each for each in guides if each not in general]
    shown, attached, parts = _fitting(rest, INLINE_CHARACTERS), [], []
    for number, guide in enumerate(rest, 1):
        place = f"{guide.directory}/" if guide.directory else "the whole project"
        name, text = for_terminal(f"{guide.path}, for {place}"), for_agent(guide.text)
        if guide in shown:
            parts.append(fence(f"[{name}]\n{text}"))
        else:
            attached.append(f"{name}: {files.attach(f'guide-{number}.md', text)}")
    if attached:
        parts += ["Read those of these whose place the task touches:", files.quote("\n".join(attached), "guides.txt")]
    lead = (
        "Each is as the base branch has it. Follow it in the place that it names, as you follow the project's others."
    )
    return ["## More of the project's guides", lead, *parts] if parts else []


def _entry(earlier: Earlier, role: Role) -> str:
    who = f"You, the {role}" if earlier.who == role else "army" if earlier.who == "army" else f"The {earlier.who}"
    about = f", on commit {earlier.sha[:7]}" if earlier.sha else ""
    verdict = f" {earlier.verdict}" if earlier.verdict else ""
    tried = f"\nTried and dropped: {earlier.tried}" if earlier.tried and role == "worker" else ""
    return f"{who}{about}:{verdict}\n{earlier.text}{tried}"
