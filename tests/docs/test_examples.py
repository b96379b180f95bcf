"""What the manual shows can be pasted."""

import json
import re
import shlex
from pathlib import Path

import click
import pytest
from support.manual import PAGES, blocks, spans
from support.terminal import army

from army.config.load import parse_config


@pytest.fixture(scope="module")
def programs(generate):
    return {name: program for name, program in generate.programs().items() if isinstance(program, click.Command)}


def resolve(programs, words):
    """The command that these words name, and the words that are left for it."""
    command, rest = programs[words[0]], words[1:]
    while isinstance(command, click.Group) and rest and not rest[0].startswith(("-", "[")):
        command = command.get_command(click.Context(command), rest.pop(0))
        assert command, f"There is no such command: {' '.join(words)}"
    return command, rest


def calls(script, programs):
    """The words of each of army's commands in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        ends = [at for at, word in enumerate(words) if re.fullmatch(r"[();<>|&]+|\$", word)]
        for before, end in zip([-1, *ends], [*ends, len(words)], strict=True):
            call = words[before + 1 : end]
            while call and "=" in call[0]:
                call.pop(0)
            if call and (call[0] in programs or re.fullmatch(r"army[\w-]*", call[0])):
                yield call


def parse(programs, words):
    command, rest = resolve(programs, words)
    try:
        command.make_context(words[0], rest)
    except click.exceptions.Exit:  # --help
        pass
    except click.BadParameter as error:
        # The reader's files are not here.
        if isinstance(error, click.MissingParameter) or not isinstance(error.param.type, click.Path | click.File):
            raise


@pytest.mark.parametrize("page", PAGES)
def test_each_command_line_parses(programs, page):
    for script in blocks(page, "sh"):
        for words in calls(script, programs):
            parse(programs, words)


@pytest.mark.parametrize(
    "line", ["army aprove shop 1", "army approve shop", "X=$(true) army status --al", "true && army run shop one"]
)
def test_a_wrong_command_line_would_be_noticed(programs, line):
    (words,) = calls(line, programs)
    with pytest.raises((AssertionError, click.UsageError)):
        parse(programs, words)


@pytest.mark.parametrize("page", PAGES)
def test_each_command_and_option_that_a_sentence_names_exists(programs, page):
    for words in (span.split() for span in spans(page)):
        if words and words[0] in programs:
            command, rest = resolve(programs, words)
            known = {name for each in command.params for name in each.opts} | {"--help"}
            assert set(re.findall(r"--\w[\w-]*", " ".join(rest))) <= known, " ".join(words)


@pytest.mark.parametrize("page", PAGES)
def test_each_yaml_block_is_a_whole_projects_file_and_each_json_block_is_json(page):
    for text in blocks(page, "yaml"):
        assert parse_config(text.encode(), Path(page)).model_fields_set
    for text in blocks(page, "json"):
        assert json.loads(text)


def test_the_red_line_example_prints_what_the_page_shows():
    (example,) = blocks("docs/red-lines.md", "console")
    line, shown = example.split("\n", 1)
    assert army(*shlex.split(line.removeprefix("$ army ")), code=1).output == shown
