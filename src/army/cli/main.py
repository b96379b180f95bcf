"""`army`. A command's module is imported only when it runs, so its place and its summary stand in this table."""

from importlib import import_module

import click
from click.shell_completion import CompletionItem

from army.cli.base import Group
from army.process.imports import without_collecting

SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Get started": {
        "demo": ("demo", "See the whole loop on a sample project; needs no account"),
        "init": ("init", "Register a repository"),
        "doctor": ("health", "Try everything that army depends on"),
        "install-systemd": ("health", "Run unattended"),
        "completion": ("completion", "Print the shell completion script"),
    },
    "Work": {
        "new": ("new", "Open an issue, a draft or a subtask"),
        "run": ("tick", "Drive one task until a person is next"),
        "dispatch": ("dispatch", "One tick over every task; dry unless --live"),
        "bridge": ("bridge", "Take taps and messages from Slack or Feishu"),
        "cluster": ("cluster", "Run jobs on several machines"),
        "pause": ("approve", "Stop everything"),
        "resume": ("approve", "Go on after a pause"),
    },
    "See": {
        "status": ("status", "Every open task, and who acts next"),
        "show": ("status", "One task: its proof and its history"),
        "diff": ("status", "A task's change"),
        "logs": ("status", "What a task's agents and checks did"),
        "board": ("board", "Serve the live board"),
        "search": ("board", "Search tasks, messages and runs"),
        "cost": ("cost", "What was spent, and on what"),
        "eval": ("eval", "Score the whole team on a project's own history"),
        "redline": ("redline", "Ask the red-line hook about a command"),
    },
    "Decide": {
        "approve": ("approve", "Approve a commit, a plan or a start"),
        "reject": ("approve", "Send it back with a reason"),
        "comment": ("approve", "Answer a question, or tell the agents more"),
        "retry": ("approve", "Lift a block or a hold"),
        "hold": ("approve", "Stop a task until it is retried"),
        "lessons": ("lessons", "Corrections that every later task follows"),
        "cancel": ("approve", "End a task; its branch is kept"),
    },
    "Agents that you run": {
        "setup": ("attach", "Print the MCP configuration for Claude Code or Codex"),
        "install-skill": ("attach", "Install the skill for the three roles"),
        "mcp": ("attach", "Serve MCP on standard input and output"),
        "agent": ("agent", "The MCP tools, as commands"),
        "team": ("team", "List, freeze, release and reassign agents"),
        "evidence": ("agent", "Run a command, and keep its log as evidence"),
        "inbox": ("team", "Read and answer messages"),
        "watch": ("team", "Follow events as they happen"),
    },
}
_MODULES = {name: module for commands in SECTIONS.values() for name, (module, _) in commands.items()}


class _Lazy(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        with without_collecting():
            module = import_module(f"army.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if near := get_close_matches(args[0], _MODULES, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        rows = (row for commands in SECTIONS.values() for row in commands.items())
        named = [CompletionItem(name, help=summary) for name, (_, summary) in rows if name.startswith(incomplete)]
        return named + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(15), summary) for name, (_, summary) in commands.items()])


@click.group(cls=_Lazy)
@click.version_option(package_name="army")
def army() -> None:
    """An unattended development team: a labelled issue becomes a tested, reviewed, approved merge."""
