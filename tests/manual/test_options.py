"""The commands, options and make targets that the manual names are those that there are."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from kit.cli import app
from tests.benchmarks.__main__ import EVERY
from tests.manual.pages import PAGES, ROOT, first_column, mentions, section, shell_lines

COMMANDS = get_command(app).commands
JUPYTERLAB = {"--no-browser", "--port"}  # `kit lab` hands these on
IN_THE_OPENING = {"-h", "--help", "--output", "--parameter", "-j"}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


def offered(command):
    """The options in the help of a command, and in that of its subcommands."""
    options = set()
    for sub in ["", *getattr(COMMANDS.get(command), "commands", [])]:
        text = CliRunner().invoke(app, f"{command} {sub} --help").output
        options |= options_in(" ".join(re.findall(r"(?m)^  (-.*?)(?:  |$)", text)))
    return options


def documented(command):
    """The options in a command's tables, and those that its opening sentences borrow."""
    text = section("commands.md", f"`kit {command}`")
    named = first_column(text) + re.findall(r"`([^`]+)`", re.sub(r"(?m)^(\||kit |```).*", "", text))
    named += re.findall(r"`([^`]+)`", " ".join(re.findall(r"(?m)^\| `new .*", text)))
    of_others = re.compile(rf"kit (?!{command})")
    options = options_in(" ".join(name for name in named if not of_others.match(name)))
    if re.search(r"reading\s+options", text):
        options |= options_in(" ".join(first_column(section("data.md", "Your own tables"))))
    return options - JUPYTERLAB


def test_every_command_has_a_section_and_the_opening_has_what_they_share():
    assert offered("") | IN_THE_OPENING <= options_in(PAGES["commands.md"].partition("\n## ")[0])
    assert set(re.findall(r"(?m)^## `kit (\w+)`", PAGES["commands.md"])) == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_and_the_page_have_the_same_options(command):
    assert offered(command) - IN_THE_OPENING == documented(command)


@pytest.mark.parametrize("page", PAGES)
def test_a_command_in_a_sentence_exists(page):
    for line in mentions(page, "kit"):
        command = line.split()[1]
        assert options_in(line) <= offered(command if command in COMMANDS else ""), line
        assert command in COMMANDS or command.startswith("-"), line


def test_the_make_targets_and_benchmarks_exist_and_each_benchmark_is_described():
    lines = [line for page in PAGES for line in [*shell_lines(page), *mentions(page, "make")]]
    text = "\n".join(lines)
    targets = re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text("utf-8"))[1].split()
    assert set(re.findall(r"(?m)^(?:\w+=\S+ )*make (\w+)", text)) <= set(targets)
    assert set(re.findall(r"make benchmarks ARGS=\"?(\w+)", text)) - {"NAME"} == set(EVERY)
