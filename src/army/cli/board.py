"""`army board` and `army search`."""

from contextlib import suppress

import click

from army.cli.base import Command, json_option, print_json, say
from army.home import operator

PORT = 7373


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, show_default=True, help="0 picks a free one.")
def board(port: int) -> None:
    """Serve the live board on 127.0.0.1, until Ctrl-C.

    The printed link holds a secret that is made at launch: whoever has it can approve merges.
    """
    from army.board.server import Server
    from army.pipeline.army import Army

    server = Server(Army.open(), port, operator())
    click.echo(server.url)
    say("Open that link in a browser, and keep it to yourself. Ctrl-C stops the board.", err=True)
    with suppress(KeyboardInterrupt):
        server.run()


@click.command(cls=Command)
@click.argument("text", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 10**6), default=20, show_default=True, help="The most matches to list.")
@json_option
def search(text: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search tasks, messages and runs for every word of TEXT, in any language."""
    from army.pipeline.army import Army
    from army.reports import search as index
    from army.text.escape import one_line

    matches = index.search(Army.open(), " ".join(text), limit=limit + 1)
    if as_json:
        return print_json([each.as_json() for each in matches[:limit]])
    for each in matches[:limit]:
        say(f"{each.kind:<8} {each.ref or ''}  {one_line(each.title, 100)}".rstrip())
        for detail in filter(None, (each.text, each.log and f"in {each.log}")):
            say(f"{'':<8} {detail}")
    if len(matches) > limit:
        say("There are more: add a word, or raise --limit.")
    return None if matches else say("Nothing has all of these words.")
