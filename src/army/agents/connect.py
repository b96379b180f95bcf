"""Choosing the runtime for a model. An adapter is imported only when it is used, so that commands start quickly."""

from collections.abc import Iterable, Iterator

from army.agents.base import Runtime
from army.config.schema import Settings


def runtime_for(settings: Settings, model: str) -> Runtime:
    """The runtime that runs this model. Claude Code runs every one."""
    from army.agents.claude.runtime import ClaudeCode

    return ClaudeCode(settings)


def runtimes_in_use(settings: Settings) -> list[Runtime]:
    """The runtimes of the three roles, each once."""
    runtimes = (runtime_for(settings, model) for _, model in settings.models)
    return list({runtime.name: runtime for runtime in runtimes}.values())


def render(lines: Iterable[str]) -> Iterator[str]:
    """A stretch of a transcript as readable lines, for a reader who does not know which runtime wrote it."""
    from army.agents.claude import transcript

    return transcript.render(lines)
