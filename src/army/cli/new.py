"""`army new`."""

import click

from army.cli.base import PROSE, Command, json_option, print_json, project_argument
from army.cli.screen import marked, put, suggest
from army.core.errors import ConfigError
from army.core.forge_types import ELIGIBLE, Ref
from army.home import operator
from army.pipeline import people
from army.pipeline.army import Army


@click.command(cls=Command)
@project_argument
@click.option("--title", type=PROSE, required=True, help="One line: what should change.")
@click.option("--body", type=PROSE, default="", help="What happens now, and what should happen.")
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Such as P0, red-line or model:sonnet.")
@click.option("--draft", is_flag=True, help="Nothing runs until you approve it.")
@click.option("--parent", metavar="N", help="Make it a subtask of this plan.")
@click.option("--after", multiple=True, metavar="N", help="Start only once this task is done.")
@click.option("--criterion", "criteria", type=PROSE, multiple=True, help="Something that must be true afterwards.")
@click.option("--reserve", is_flag=True, help="Leave it, or a plan's subtasks, to agents that you attach.")
@json_option
def new(
    project: str,
    title: str,
    body: str,
    labels: tuple[str, ...],
    draft: bool,
    parent: str | None,
    after: tuple[str, ...],
    criteria: tuple[str, ...],
    reserve: bool,
    as_json: bool,
) -> None:
    """Open an issue that army may work on, a draft, or a subtask of a plan.

    --label, --after and --criterion can be repeated. N is an issue's number, or PROJECT#N in another project.
    """
    army = Army.open()
    project = army.config.project(project).name
    proposal = people.Proposal(
        title=title,
        body=body,
        parent=_task(army, project, parent) if parent is not None else None,
        after=tuple(dict.fromkeys(_task(army, project, each) for each in after)),
        criteria=tuple(filter(None, map(str.strip, criteria))),
        labels=tuple(label for label in map(str.strip, labels) if label.lower() not in ("", ELIGIBLE)),
        draft=draft or reserve,  # Until it is reserved, a running dispatcher would start on it.
    )
    ref = people.create(army, project, proposal, operator())
    if reserve:
        people.reserve(army, ref, operator())
        if not (draft or parent):
            people.make_eligible(army, ref)
    army.wake()
    if as_json:
        print_json({"project": ref.project, "issue": ref.issue})
    elif plan := proposal.parent:
        put(*marked("good", f"Drafted {ref} as part of plan {plan}. Once the plan is complete:"))
        put(*suggest([f"army approve {plan.args}"]))
    elif draft:
        put(*marked("good", f"Drafted {ref}. Add subtasks with `--parent {ref.issue}`, or let it start:"))
        put(*suggest([f"army approve {ref.args}"]))
    elif reserve:
        put(*marked("good", f"Opened {ref}, for attached agents."))
    else:
        put(*marked("good", f"Opened {ref}. The next tick picks it up, or drive it now:"))
        put(*suggest([f"army run {ref.args}"]))


def _task(army: Army, project: str, named: str) -> Ref:
    if not (found := Ref.parse(named, project)):
        raise ConfigError("cli.usage.task", text=named)
    return army.ref(*found)
