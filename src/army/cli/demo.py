"""`army demo`."""

import shlex
import sys
from pathlib import Path

import click

from army.cli import task_detail
from army.cli.approve import approve_and_merge, ask
from army.cli.base import Command
from army.cli.foreground import drive, stuck
from army.cli.screen import hang, heading, is_interactive, marked, put, styled, suggest
from army.cli.tasklist import next_step
from army.core.errors import ArmyError, ConfigError
from army.core.offers import offer_of
from army.demo import sample
from army.demo.stage import staged
from army.git.run import git
from army.home import operator
from army.pipeline import people, status
from army.pipeline.army import Army
from army.process.sandbox import probe

REPLY_SECONDS = 0.4
"""On a terminal, so that each tool call can be seen."""

_SCRIPTED = (
    "The model is scripted: no account is used, and the costs shown are made up. The rest is real: Claude Code, "
    "its tool calls, git, the tests and the merge."
)
_LIVE = "The agents are real. They run on your own Claude login, and count against it."


@click.command(cls=Command)
@click.option("--live", is_flag=True, help="Use a real model, with your own Claude login.")
@click.option("--yes", is_flag=True, help="Approve the merge without asking.")
@click.option(
    "--keep",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Use this new folder as the demo's ARMY_HOME, and leave it there.",
)
def demo(live: bool, yes: bool, keep: Path | None) -> None:
    """Take a bug in a sample project from issue to merge. It needs no account, and touches nothing of yours."""
    if keep and keep.exists() and any(keep.iterdir()):
        raise ConfigError("cli.not_empty", folder=keep)
    put(styled("army demo", "strong"), *hang("", _LIVE if live else _SCRIPTED, "faint"))
    sandbox = _has_sandbox(required=live)
    with staged(keep, live=live, sandbox=sandbox, delay=REPLY_SECONDS if sys.stdout.isatty() else 0) as army:
        try:
            _play(army, yes)
        finally:
            if keep:
                put(
                    *heading("Look around"), *suggest([f"ARMY_HOME={shlex.quote(str(keep))} army show {sample.NAME} 1"])
                )
    put(*heading("Next", "in a repository of your own"), *suggest(["army init"]))


def _has_sandbox(*, required: bool) -> bool:
    try:
        probe()
    except ArmyError as error:
        if required:
            raise
        put("", *marked("warn", f"{error.message} The demo goes on without it, since its commands are scripted."))
        put(styled(f"  For real work: {error.next}", "faint"))
        return False
    return True


def _play(army: Army, yes: bool) -> None:
    ref = people.create(army, sample.NAME, people.Proposal(title=sample.TITLE, body=sample.BODY), operator())
    put(*heading("1. An issue is labelled auto-eligible"), styled(f"{ref} {sample.TITLE}"))
    put(*hang("", sample.BODY, "faint"), *heading("2. The team works on it"))
    view = drive(army, ref)
    offer = offer_of(view, "approve")
    if not (offer and offer.kind == "merge" and offer.subject):
        raise ArmyError("cli.demo_failed.approval", why=next_step(view).rstrip("."))
    put(*heading("3. You decide"), *task_detail.for_approval(army, view), "")
    if yes or not is_interactive():
        put(*marked("info", f"The demo approves for you, since {'you gave --yes' if yes else 'there is no terminal'}."))
    elif not ask(army, view, offer):
        put(*marked("info", "Not approved, so nothing was merged."))
        return
    approve_and_merge(army, ref, offer.subject)
    if (after := status.last_view(army, ref)).step.state != "done":
        raise stuck(after, "cli.demo_failed.merge")
    log = git(army.home.root / sample.NAME, "log", "--format=%h %s", "main")
    put(*heading("4. It is on main"), *hang("", log))
