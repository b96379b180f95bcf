"""`army-run-briefing` and `army-run-report`."""

import time
from datetime import date, datetime, timedelta

import click

from army.cli.base import Command, json_option, print_json, say
from army.pipeline.army import Army
from army.reports.briefing import BRIEFING
from army.reports.daily import Routine, deliver
from army.reports.report import REPORT
from army.switch import pause_reason
from army.timezone import local_date, local_time

date_argument = click.argument("day", metavar="[DATE]", required=False, type=click.DateTime(["%Y-%m-%d", "%Y/%m/%d"]))


@click.command(cls=Command)
@date_argument
@json_option
def briefing(day: datetime | None, as_json: bool) -> None:
    """Write the morning briefing for DATE (YYYY-MM-DD; today by default), and send its summary."""
    _run(BRIEFING, day.date() if day else local_date(), as_json)


@click.command(cls=Command)
@date_argument
@click.option(
    "--due",
    type=click.DateTime(["%H:%M"]),
    default="00:00",
    metavar="HH:MM",
    help="Before this time, DATE defaults to yesterday: for a timer that fires late.",
)
@json_option
def report(day: datetime | None, due: datetime, as_json: bool) -> None:
    """Write the evening report for DATE (YYYY-MM-DD; today by default), and send its summary."""
    now = local_time(time.time())
    _run(REPORT, day.date() if day else now.date() - timedelta(now.time() < due.time()), as_json)


def _run(routine: Routine, day: date, as_json: bool) -> None:
    today = local_date()
    if not date(1971, 1, 1) <= day <= today:
        raise click.BadParameter(f"there can be no {routine.name} for {day}; today is {today}.", param_hint="DATE")
    paused = pause_reason()
    path, written = (None, False) if paused else deliver(Army.open(), routine, day)
    if as_json:
        print_json({"date": day, "path": path, "written": written, "paused": bool(paused)})
    elif paused:
        say(f"army is {paused}; no {routine.name} was written.")
    else:
        say(f"Wrote {path}" if written else f"{path} is there already. Delete it to have it written again.")
