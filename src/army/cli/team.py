"""`army team`, `army inbox` and `army watch`: a person's side of the attached agents."""

import re
import shutil
import subprocess
import time
from datetime import datetime
from html import escape

import click

from army.attached import feed, messages, team as agents
from army.cli.base import PROSE, Command, Group, json_option, print_json, say, task_arguments
from army.cli.screen import hang, heading, put, styled, suggest
from army.core.errors import ConfigError
from army.core.forge_types import Ref
from army.core.team import HUMAN, Posted
from army.home import operator
from army.pipeline import people
from army.pipeline.army import Army
from army.text.amounts import count, span
from army.text.escape import for_terminal, one_line
from army.timezone import local_time, zone

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@click.group(cls=Group, invoke_without_command=True)
@json_option
@click.pass_context
def team(context: click.Context, as_json: bool) -> None:
    """List the attached agents and their claims; freeze one, or release, reassign or reserve a task."""
    if context.invoked_subcommand:
        return
    members = agents.members(Army.open())
    if as_json:
        print_json([each.as_json() for each in members])
    elif not members:
        say("No agent has joined. `army setup --host claude-code` prints what one needs.")
    for each in () if as_json else members:
        left = "ran out" if each.expired else f"has {span(each.lease_until - time.time())} left"
        holds = f"{each.claim.ref}, whose lease {left}" if each.claim else ""
        width = max(len(other.handle) for other in members)
        say(f"@{each.handle:<{width}}  {each.role:<7}  {each.state:<7}  {holds}".rstrip())


@team.command()
@click.argument("handle")
def freeze(handle: str) -> None:
    """Refuse an agent's writes. This does not stop its process."""
    agents.freeze(army := Army.open(), handle, operator())
    frozen = agents.member(army, handle)
    say(f"@{frozen.handle} is frozen: it can read, but not write.")
    if run := frozen.claim:
        say(f"It holds {run.ref} until its lease runs out, or `army team release {run.project} {run.issue}`.")


@team.command()
@click.argument("handle")
def unfreeze(handle: str) -> None:
    """Let a frozen agent write again."""
    agents.freeze(Army.open(), handle, operator(), frozen=False)
    say(f"@{agents.spelled(handle)} can write again.")


@team.command()
@task_arguments
def release(project: str, issue: int) -> None:
    """End the claim on a task. The work so far goes to whoever takes it next."""
    army = Army.open()
    run = agents.release(army, ref := army.ref(project, issue), operator())
    _settled(army, ref, f"@{run.handle} no longer holds {ref}.")


@team.command()
@task_arguments
@click.argument("handle")
def reassign(project: str, issue: int, handle: str) -> None:
    """Pass a claim, with the work so far, to HANDLE. Name its holder to renew one that ran out."""
    army = Army.open()
    run = agents.reassign(army, ref := army.ref(project, issue), handle, operator())
    _settled(army, ref, f"@{run.handle} now holds {ref}, and has 30 minutes to call dispatch_task.")


@team.command()
@task_arguments
@click.option("--off", is_flag=True, help="Give it back to army's own agents.")
def reserve(project: str, issue: int, off: bool) -> None:
    """Leave a task, or a plan with its subtasks, to attached agents."""
    army = Army.open()
    agents.require_task(army, ref := army.ref(project, issue))
    people.reserve(army, ref, operator(), attached=not off)
    _settled(army, ref, f"{ref} is {'no longer ' * off}reserved for attached agents.")


def _settled(army: Army, ref: Ref, done: str) -> None:
    say(done)
    step = people.run_quick_steps(army, ref).step
    say(f"Its state is {step.state}: {step.why}.")


@click.group(cls=Group, invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Also the messages that you have read.")
@click.option("--channel", help="Read this channel instead.")
@json_option
@click.pass_context
def inbox(context: click.Context, everything: bool, channel: str | None, as_json: bool) -> None:
    """Your unread messages, and the questions that wait for you."""
    if context.invoked_subcommand:
        return
    army = Army.open()
    unread, questions = messages.unread(army, HUMAN), [] if channel else messages.open_questions(army, HUMAN)
    shown = messages.in_channel(army, channel) if channel else messages.for_human(army) if everything else unread
    if as_json:
        print_json({"messages": [*map(messages.as_json, shown)], "questions": [*map(messages.as_json, questions)]})
    else:
        _show_inbox([each for each in shown if each not in questions], questions)
    if not channel:
        messages.mark_read(army, HUMAN, unread)


def _show_inbox(others: list[Posted], questions: list[Posted]) -> None:
    lines = []
    for noun, listed in (("message", others), ("open question", questions)):
        lines += heading(count(len(listed), noun)) if listed else []
        for each in listed:
            when = local_time(each.at).strftime("%b %d %H:%M")
            lines.append(f"{each.id:>4}  {styled(each.author, 'strong')}  {styled(f'{each.place}  {when}', 'faint')}")
            lines += hang(" " * 6, each.text)
    put(*lines[1:] or ["No messages."])
    if questions:
        put("", *suggest([f"army inbox reply {questions[0].id} TEXT"]))


@inbox.command()
@click.argument("message", type=int)
@click.argument("text", type=PROSE)
def reply(message: int, text: str) -> None:
    """Answer the message with this number."""
    _sent(messages.post(Army.open(), operator(), text, person=True, reply_to=message))


@inbox.command()
@click.argument("text", type=PROSE)
@click.option("--task", type=(str, int), metavar="PROJECT ISSUE", help="In this task's thread.")
@click.option("--channel", help=f"In this channel; by default {messages.DEFAULT_CHANNEL}.")
@click.option("--to", metavar="HANDLE", help="Directly to this agent.")
@click.option("--question", is_flag=True, help="It stays open until an agent replies.")
def send(text: str, task: tuple[str, int] | None, channel: str | None, to: str | None, question: bool) -> None:
    """Write to attached agents. army's own agents read `army comment` instead."""
    army = Army.open()
    ref = army.ref(*task) if task else None
    _sent(messages.post(army, operator(), text, person=True, task=ref, channel=channel, to=to, question=question))


def _sent(message: Posted) -> None:
    reached = ", ".join(f"@{each}" for each in message.recipients) or "nobody's inbox, since it mentions no agent"
    say(f"Message {message.id} ({message.place}) reached {reached}.")


@click.command(cls=Command)
@click.option("--since", help="Begin in the past: 30m, 2h, 1d, or a time such as 2026-03-01T09:00.")
@click.option("--notify", is_flag=True, help="A desktop notification, or else the bell, when you are needed.")
@json_option
def watch(since: str | None, notify: bool, as_json: bool) -> None:
    """Follow tasks, agents and messages as they happen, until Ctrl-C. --json prints one object a line."""
    began, entries = time.time(), feed.entries(Army.open(), _moment(since) if since else time.time())
    say("Watching. Ctrl-C ends it.", err=True)
    try:
        for entry in entries:
            when, task = local_time(entry.at), str(entry.ref) if entry.ref else None
            if as_json:
                said = {"task": task, "event": entry.event, "text": entry.text, "for_you": entry.for_person}
                print_json({"at": when.isoformat(timespec="seconds"), **said})
            else:
                lead = f"{styled(when.strftime('%b %d %H:%M:%S'), 'faint')}  {styled(task or 'army', 'strong')}  "
                put(*hang(lead, entry.text, "warn" if entry.for_person else "plain", most=6))
            if notify and entry.for_person and entry.at >= began:
                _notify(task or "army", entry.text)
    except KeyboardInterrupt:
        return


def _notify(title: str, text: str) -> None:
    body = escape(one_line(for_terminal(text)), quote=False)  # A notification's body may hold markup.
    command = ["notify-send", "--app-name=army", "--", title, body]
    if not shutil.which(command[0]) or subprocess.run(command, capture_output=True).returncode:
        click.echo("\a", nl=False, err=True)


def _moment(since: str) -> float:
    if span := re.fullmatch(r"(\d{1,9})\s*([smhd])", since.strip().lower()):
        return time.time() - int(span[1]) * _UNITS[span[2]]
    try:
        moment = datetime.fromisoformat(since.strip())
    except ValueError:
        raise ConfigError("cli.usage.since", since=since) from None
    return moment.replace(tzinfo=moment.tzinfo or zone()).timestamp()
