"""A repository's instructions for agents, read from one commit as Claude Code and Codex find them in a checkout."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from army.core.briefs import Guide
from army.git.run import git
from army.workspace.mirror import Mirror

MOST_GUIDES = 200
DEEPEST_IMPORT = 5
"""Claude Code's own limit."""
_GUIDE = re.compile(
    r"(?P<directory>(?:.*?/)??)(?:(?:\.claude/)?CLAUDE\.md|\.claude/rules/.+\.md|AGENTS(?:\.override)?\.md)"
)
_IMPORT = re.compile(r"(?:^|(?<=\s))@((?:\\ |[^\s#])+)")
_OTHERS_CODE = {"node_modules", "vendor", "third_party", ".venv"}


def find_guides(mirror: Mirror, sha: str, workdir: str) -> tuple[Guide, ...]:
    """Those from the top down to `workdir`, and then those below it. Each is followed by the files that it imports."""
    names = set(git(mirror.path, "ls-tree", "-r", "-z", "--name-only", sha).split("\0"))
    found: dict[str, Guide] = {}

    def add(path: str, directory: str, depth: int) -> None:
        if path in found or len(found) >= MOST_GUIDES or "\n" in path:
            return
        text = (mirror.read(sha, path) or "").replace("\r\n", "\n").strip()
        if "\0" in text:
            text = f"({path} is not UTF-8 text, so army could not read it. Say so in your summary.)"
        elif "\ufffd" in text:
            text = f"({path} is not UTF-8 text, so parts of it are garbled. Say so in your summary.)\n\n{text}"
        # One is often a link to the other, or its copy.
        if not text or any((each.text, each.directory) == (text, directory) for each in found.values()):
            return
        found[path] = Guide(path=path, text=text, directory=directory)
        for target in _imports(text) if depth < DEEPEST_IMPORT else ():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            # Only the commit's own files, so `@~/notes` and `@/etc/passwd` find nothing.
            if name := next((each for each in (target, target.rstrip(".,;:)")) if each in names), None):
                add(name, directory, depth + 1)

    for _, directory, path in sorted(_in_reach(names, PurePosixPath(workdir))):
        add(path, directory, 0)
    return tuple(found.values())


def _in_reach(names: set[str], workdir: PurePosixPath) -> Iterator[tuple[int, str, str]]:
    """Each guide's depth, the directory that it is limited to, and its path."""
    for path in names:
        if not (path.endswith(".md") and (guide := _GUIDE.fullmatch(path))):
            continue
        place = PurePosixPath(guide["directory"])
        if path.endswith("AGENTS.md") and f"{guide['directory']}AGENTS.override.md" in names:
            continue
        if workdir.is_relative_to(place):
            yield len(place.parts), "", path
        elif place.is_relative_to(workdir) and _OTHERS_CODE.isdisjoint(place.relative_to(workdir).parts):
            yield len(place.parts), str(place), path


def _imports(text: str) -> Iterator[str]:
    """What `@PATH` names, outside code and comments."""
    from markdown_it import MarkdownIt  # Slow to import, and many repositories have no guide.

    for block in MarkdownIt().parse(text):
        if block.type == "inline":
            # From the source, since Markdown would take the underscores in a file's name for emphasis.
            prose = re.sub(r"(`+).*?\1|<!--.*?-->", "", block.content, flags=re.DOTALL)
            yield from (name.replace("\\ ", " ") for name in _IMPORT.findall(prose))
