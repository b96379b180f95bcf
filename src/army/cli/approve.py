"""What a person decides: about one task, or about everything."""

import time

import click

from army.attached import messages
from army.cli import task_detail, tasklist
from army.cli.base import PROSE, Command, json_option, print_json, task_arguments
from army.cli.patch import coloured, patch_of
from army.cli.screen import hang, is_interactive, marked, page, put, styled, suggest, warn
from army.core.errors import ArmyError, ConfigError
from army.core.forge_types import Ref
from army.core.offers import Offer, offer_of
from army.core.view import View
from army.home import operator
from army.pipeline import people, status
from army.pipeline.army import Army
from army.pipeline.people import refuse_if_paused
from army.switch import set_paused

_QUESTIONS = {
    "start": "Let work on {ref} start?",
    "plan": "Approve this plan as a whole?",
    "push": "Push {sha}, and let its workflows run?",
    "merge": "Merge {sha} into {target}?",
}


@click.command(cls=Command)
@task_arguments
@click.option(
    "--sha", metavar="SHA", help="What you approve: the `sha` of `army status`, or 7 or more of its characters."
)
@click.option(
    "--override",
    type=PROSE,
    metavar="REASON",
    help="Put your own verdict in place of the auditor's, or of a rejection.",
)
@json_option
def approve(project: str, issue: int, sha: str | None, override: str | None, as_json: bool) -> None:
    """Approve a merge, a push, a plan or a start; then merge, if that is possible.

    Without --sha it shows the proof and asks. Exit 0 once the approval is recorded. Exit 1, with nothing recorded,
    if the SHA is stale, army is paused or no approval is due.
    """
    army, ref = _open(project, issue)
    kind = None
    if sha is None:
        view = status.look_at(army, ref)
        offer = _askable(view, override, as_json)
        put(*task_detail.for_approval(army, view), "")
        if not ask(army, view, offer):
            put(*marked("info", "Not approved; nothing was recorded. To send it back:"))
            put(*suggest([f"army reject {ref.args} --reason TEXT"]))
            raise SystemExit(1)
        sha, kind = offer.subject or "", offer.kind
    approve_and_merge(army, ref, sha, override=override, kind=kind, as_json=as_json)


def ask(army: Army, view: View, offer: Offer) -> bool:
    kind = offer.kind or "merge"
    question = _QUESTIONS[kind].format(ref=view.ref, sha=(offer.subject or "")[:7], target=view.task.snapshot.target)
    has_diff = kind in ("push", "merge")
    prompt = f"{styled('?', 'good')} {styled(question, 'strong')} [y/N{'/d for the diff' * has_diff}]"
    while True:
        answer = click.prompt(prompt, default="", show_default=False, prompt_suffix=" ").strip().lower()
        if not (has_diff and answer in ("d", "diff")):
            return answer in ("y", "yes")
        page(coloured(patch_of(army, view)[1]))


def approve_and_merge(
    army: Army, ref: Ref, sha: str, *, override: str | None = None, kind: str | None = None, as_json: bool = False
) -> None:
    decided = time.time()
    approved = people.approve(army, ref, operator(), sha, override=override, kind=kind)
    if not as_json:
        commit = f" of {approved.sha[:7]}" * (approved.kind in ("merge", "push"))
        put(*marked("good", f"Approved the {approved.kind}{commit} for {ref}."))
    view = _settled(army, ref, as_json, merging_since=decided if approved.kind == "merge" else None)
    if as_json:
        print_json(view.as_json())
    elif (ended := view.task.record.ended) and ended.merge_sha:
        put(*marked("good", f"Merged into {ended.into} as {ended.merge_sha[:7]}."))
    else:
        put(*(marked("warn", "It is not merged yet.") if approved.kind == "merge" else []), *tasklist.rows([view]))


@click.command(cls=Command)
@task_arguments
@click.option("--reason", type=PROSE, required=True, metavar="TEXT", help="What should change. The agent acts on it.")
@click.option("--remember", is_flag=True, help="Also keep the reason as a lesson for the project's later tasks.")
@json_option
def reject(project: str, issue: int, reason: str, remember: bool, as_json: bool) -> None:
    """Send a change back to the worker, or a plan back to the PM. A rejected start cancels the task."""
    army, ref = _open(project, issue)
    people.reject(army, ref, operator(), reason, remember=remember)
    _confirm(army, ref, f"Rejected {ref}{', and kept the reason as a lesson' * remember}.", as_json)


@click.command(cls=Command)
@task_arguments
@click.argument("text", type=PROSE)
@json_option
def comment(project: str, issue: int, text: str, as_json: bool) -> None:
    """Answer an agent's question, or tell the agents more."""
    army, ref = _open(project, issue)
    messages.comment(army, ref, operator(), text)
    _confirm(army, ref, f"Commented on {ref}.", as_json)


@click.command(cls=Command)
@task_arguments
@click.option("--note", type=PROSE, default="", metavar="TEXT", help="Tell the worker what to do differently.")
@json_option
def retry(project: str, issue: int, note: str, as_json: bool) -> None:
    """Lift a task's block or hold. Its rounds, attempts and budget start afresh."""
    army, ref = _open(project, issue)
    people.retry(army, ref, operator(), note)
    _confirm(army, ref, f"{ref} may go on.", as_json)


@click.command(cls=Command)
@task_arguments
@json_option
def hold(project: str, issue: int, as_json: bool) -> None:
    """Stop a task, and its running agent, until `army retry`. The work so far is kept."""
    army, ref = _open(project, issue)
    people.hold(army, ref)
    _confirm(army, ref, f"Put {ref} on hold.", as_json)


@click.command(cls=Command)
@task_arguments
@json_option
def cancel(project: str, issue: int, as_json: bool) -> None:
    """End a task, and a plan's open subtasks. Its pull request is closed and its branch is kept."""
    army, ref = _open(project, issue)
    people.cancel(army, ref, operator())
    _confirm(army, ref, f"Cancelled {ref}.", as_json)


# These two open no configuration: a broken projects.yaml must not keep anyone from stopping.


@click.command(cls=Command)
def pause() -> None:
    """Stop everything, running agents included. No work is lost."""
    set_paused(True)
    put(*marked("good", "Paused. Running agents stop within seconds and keep their work. `army resume` goes on."))


@click.command(cls=Command)
def resume() -> None:
    """Go on after a pause."""
    set_paused(False)
    put(*marked("good", "Resumed."))


def _open(project: str, issue: int) -> tuple[Army, Ref]:
    army = Army.open()
    return army, army.ref(project, issue)


def _askable(view: View, override: str | None, as_json: bool) -> Offer:
    refuse_if_paused(view.task)
    offer = offer_of(view, "approve") or (None if override is None else offer_of(view, "overrule"))
    if not (offer and offer.subject):
        raise ArmyError("cli.not_due.approval", ref=view.ref, state=view.step.state, why=view.step.why.rstrip("."))
    if as_json or not is_interactive():
        raise ConfigError("cli.sha_needed", task=view.ref.args, sha=offer.subject[:12])
    return offer


def _confirm(army: Army, ref: Ref, done: str, as_json: bool) -> None:
    if not as_json:
        put(*marked("good", done))
    view = _settled(army, ref, as_json)
    if as_json:
        print_json(view.as_json())
    else:
        put(*tasklist.rows([view]))


def _settled(army: Army, ref: Ref, as_json: bool, *, merging_since: float | None = None) -> View:
    """The decision is recorded and stands, so a failure of the steps after it is only a warning."""
    try:
        view = people.run_quick_steps(army, ref, since=merging_since)
        if merging_since and view.step.do == "check_merge":
            from army.cli.foreground import drive

            put(*([] if as_json else hang("  ", f"{view.step.why}.", "faint")))
            view = drive(army, ref, until=lambda then: then.step.action not in ("check", "merge"), quiet=as_json)
        return view
    except ArmyError as error:
        warn(error, as_json, lead="The rest is left to the next tick. ")
        return status.last_view(army, ref)
