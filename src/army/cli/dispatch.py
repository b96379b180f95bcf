"""`army dispatch`."""

import gc
import os

import click

from army.cli.base import Command, json_option
from army.process.imports import without_collecting


@click.command(cls=Command)
@click.option("--live", is_flag=True, help="Take the steps. ARMY_DISPATCH_LIVE=1 does the same.")
@click.option("--watch", is_flag=True, help="Stay, and look again every poll_seconds.")
@json_option
def dispatch(live: bool, watch: bool, as_json: bool) -> None:
    """One tick: take every task as far as it goes without a person.

    Without --live it only prints each task's next step. Exit 1 if a project failed; 0 also when army is paused or
    another dispatcher is running.
    """
    if watch and as_json:
        raise click.UsageError("--watch never ends; for JSON, use `army watch --json`.", click.get_current_context())
    live = live or os.environ.get("ARMY_DISPATCH_LIVE", "").strip().lower() in ("1", "true", "yes", "on")
    with without_collecting():
        from army.cli.tick import tick
        from army.jobs.connect import prepare
    gc.set_threshold(50_000)  # A tick reads every open task and keeps it, so collecting often finds nothing.
    if live:
        prepare()
    tick(live, watch, as_json)
