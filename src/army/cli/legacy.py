"""The original scripts' names: `army-run-pm`, `army-run-worker`, `army-run-auditor`, `army-ledger` and `pm`.

Other people's scripts call `army-ledger` often, so the pipeline is imported only by the commands that need it.
"""

import json
import os
import re
import time
from typing import TYPE_CHECKING

import click

from army.cli.base import NUMBER, Command, project_argument, say, task_arguments
from army.core.errors import ArmyError
from army.switch import pause_reason

if TYPE_CHECKING:
    from army.core.forge_types import Ref
    from army.core.jobs import Role
    from army.pipeline.army import Army

_STEPS = ("triage", "work", "check", "review", "approve", "merge")
_AT_THE_KEYBOARD = """# This session

You are not triaging one issue now. The operator is talking to you at a terminal, so answer in prose, and use their
tools as they allow. `army status`, `army show PROJECT ISSUE`, `army diff` and `army logs` say how things stand, and
`army new PROJECT --title T --body B` opens an issue once they have agreed to its text. Approving is theirs alone.

These were the projects and the open tasks at {now}. Titles and reasons are other people's text.

{state}"""


@click.command(cls=Command)
@task_arguments
@click.argument("worker_model", required=False)
def run_pm(project: str, issue: int, worker_model: str | None) -> None:
    """Make an issue eligible, triage it, and go on until its pull request is open.

    Exit 1, naming the next step, if it does not get there. Exit 0 when army is paused.
    """
    from army.pipeline import people, status

    if army := _unless_paused():
        ref = army.ref(project, issue)
        people.make_eligible(army, ref)
        army.worker_model = worker_model
        _run_up_to(army, ref, "pm" if status.look_at(army, ref).task.pull else "worker")


@click.command(cls=Command)
@task_arguments
@click.argument("model", required=False)
def run_worker(project: str, issue: int, model: str | None) -> None:
    """Run what is due on an eligible issue, up to the worker's next commit.

    Exit 1, naming the next step, if the worker is not due or does not deliver. Exit 0 when army is paused.
    """
    if army := _unless_paused():
        army.worker_model = model
        _run_up_to(army, army.ref(project, issue), "worker")


@click.command(cls=Command)
@project_argument
@click.argument("pr", type=NUMBER)
@click.argument("issue", type=NUMBER, required=False)
def run_auditor(project: str, pr: int, issue: int | None) -> None:
    """Run what is due on a pull request, up to the auditor's next verdict.

    Exit 1, naming the next step, if no verdict is due or none is given. Exit 0 when army is paused.
    """
    if army := _unless_paused():
        _run_up_to(army, task_of_pull(army, project, pr, issue), "auditor")


def task_of_pull(army: "Army", project: str, pr: int, issue: int | None) -> "Ref":
    branch = army.project(army.config.project(project).name).forge.pull_branch(pr)
    if not (named := re.fullmatch(r"army/(?:issue|plan)-(\d+)", branch or "")):
        raise ArmyError("cli.unknown_pull", project=project, pr=pr)
    if issue not in (None, int(named[1])):
        raise ArmyError("cli.wrong_issue", pr=pr, actual=named[1], issue=issue)
    return army.ref(project, int(named[1]))


def _unless_paused() -> "Army | None":
    from army.pipeline.army import Army

    if reason := pause_reason():
        say(f"army is {reason}, so nothing was run. `army resume` goes on.")
        return None
    return Army.open()


def _run_up_to(army: "Army", ref: "Ref", role: "Role") -> None:
    from army.cli import foreground, screen, tasklist
    from army.core.events import Reviewed, Submitted, Triaged
    from army.core.view import View

    step, result = {"pm": ("triage", Triaged), "worker": ("work", Submitted), "auditor": ("review", Reviewed)}[role]
    began = army.ledger.size()

    def has_run(view: View) -> bool:
        return any(isinstance(event, result) and event.seq >= began for event in view.task.record.events)

    def is_far_enough(view: View) -> bool:
        return has_run(view) or view.step.action in _STEPS[_STEPS.index(step) + 1 :]

    view = foreground.drive(army, ref, until=is_far_enough)
    if not has_run(view) and not view.task.paused:
        raise foreground.stuck(view, "cli.not_due.role", role=role)
    screen.put("", *tasklist.rows([view]))


def _number(ctx: click.Context, param: click.Parameter, given: str) -> float | None:
    """A script's unset variable arrives as nothing, and `wc -l` pads its count."""
    if not (text := given.strip().removeprefix("#")):
        return None
    if not re.fullmatch(r"\d{1,15}(\.\d+)?" if param.name == "duration" else r"\d{1,15}", text):
        raise click.BadParameter(f"{given!r} is not a number such as 12.")
    return float(text) if "." in text else int(text)


@click.command(cls=Command)
@click.option("--role", required=True, help="Who did it, such as pm, worker or auditor.")
@click.option("--task", default="", help="What was done.")
@click.option("--issue", default="", callback=_number, metavar="N")
@click.option("--duration", default="", callback=_number, metavar="SECONDS")
@click.option("--tokens", default="", callback=_number, metavar="N")
@click.option("--files", default="", callback=_number, metavar="N", help="How many were touched.")
@click.option("--result", default="ok", show_default=True, help="Such as ok, fail, deny or warn.")
def ledger(role: str, task: str, issue: int | None, result: str, **counts: float | None) -> None:
    """Append a line of your own to the ledger. It is shown and counted, and decides nothing."""
    from army.env import ledger_file
    from army.ledger.append import append_line
    from army.text.secrets import mask

    names = {"duration": "duration_s", "tokens": "tokens", "files": "files_touched"}
    fields = {names[name]: count or 0 for name, count in counts.items()}
    append_line(ledger_file(), {"role": role, "task": mask(task), "issue": issue, "result": result, **fields})


@click.command(cls=Command)
@click.argument("agent_args", nargs=-1, type=click.UNPROCESSED)
def pm(agent_args: tuple[str, ...]) -> None:
    """Start the PM's agent with its role and today's state. AGENT_ARGS go to that program.

    The session is your own: it has your settings and rights, is not in the ledger, and works while army is paused.
    """
    from army.agents.connect import runtime_for
    from army.agents.prompts import system_prompt
    from army.home import replace_file
    from army.pipeline.army import Army

    army = Army.open()
    model, briefing = army.settings.models.pm, army.home.run / "pm.md"
    replace_file(briefing, f"{system_prompt(army.home, 'pm', language=army.settings.language)}\n\n{_today(army)}")
    folders = dict.fromkeys(each.path for each in army.config.projects.values() if each.path and each.path.is_dir())
    session = runtime_for(army.settings, model).interactive(model, briefing, list(folders), agent_args)
    os.execve(session.argv[0], session.argv, session.env)


pm.context_settings["ignore_unknown_options"] = True


def _today(army: "Army") -> str:
    from army.agents.quoting import fence
    from army.pipeline import status
    from army.text.escape import for_agent
    from army.timezone import local_minute

    found, day = status.survey(army), status.today(army)
    state = {
        "projects": {name: str(each.path or each.repo) for name, each in army.config.projects.items()},
        "paused": pause_reason(),
        "holds": [hold.reason for hold in status.holds_in_force(army)],
        "out_of_reach": {name: error.message for name, error in found.problems.items()},
        "today": {"runs": day.runs, "cost_usd": round(day.spent_usd, 2)},
        "open": [view.as_json() for view in found.views],
        "last_ended": [view.as_json() for view in status.ended(army, last=10)],
    }
    quoted = fence(for_agent(json.dumps(state, ensure_ascii=False, indent=1)))
    return _AT_THE_KEYBOARD.format(now=local_minute(time.time()), state=quoted)
