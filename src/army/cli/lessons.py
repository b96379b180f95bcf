"""`army lessons`."""

import click

from army.cli.base import PROSE, Command, json_option, print_json, project_argument
from army.cli.screen import hang, marked, put, suggest
from army.home import operator
from army.pipeline import people
from army.pipeline.army import Army


@click.command(cls=Command)
@project_argument
@click.option("--add", type=PROSE, metavar="TEXT", help="Keep this as a lesson.")
@click.option("--forget", type=int, metavar="N", help="Drop the lesson with this number.")
@json_option
def lessons(project: str, add: str | None, forget: int | None, as_json: bool) -> None:
    """List, add or forget the corrections that every agent on a project is given."""
    army = Army.open()
    project, done = army.config.project(project).name, []
    if forget is not None:
        done += marked("good", f"Forgot lesson {forget}: {people.forget(army, project, operator(), forget).text}")
    if add is not None:
        done += marked("good", f"Kept as lesson {people.remember(army, project, operator(), add).lesson}.")
    kept = people.lessons_of(army, project)
    if as_json:
        print_json([each.as_json() for each in kept])
    elif kept:
        put(*done, *(line for each in kept for line in hang(f"{each.lesson:>3}  ", f"{each.text} ({each.by})")))
    else:
        put(*done, f"{project} has no lessons. To add one:", *suggest([f"army lessons {project} --add TEXT"]))
