"""`army-dashboard` and `army-dashboard-sync`."""

import click

from army.cli import tasklist
from army.cli.base import Command, json_option, print_json, say
from army.cli.screen import warn
from army.pipeline.army import Army
from army.reports.public import publish
from army.reports.public.dashboard import write
from army.switch import pause_reason


@click.command(cls=Command)
@json_option
def dashboard(as_json: bool) -> None:
    """Write the ledger as one HTML page, fit for publishing, to ARMY_OUT."""
    army = Army.open()
    path = write(army)
    warn(tasklist.damage(army), as_json)
    if as_json:
        print_json({"path": path})
    else:
        say(f"Wrote {path}")


@click.command(cls=Command)
@json_option
def sync(as_json: bool) -> None:
    """Publish that page to the repository at ARMY_SITE_DIR, unless today's is there already."""
    paused = pause_reason()
    commit = None if paused else publish.sync(Army.open())
    if as_json:
        print_json({"commit": commit, "paused": bool(paused)})
    elif paused:
        say(f"army is {paused}; nothing was published.")
    else:
        say(f"Published as {commit[:7]}." if commit else "Today's page is published already.")
