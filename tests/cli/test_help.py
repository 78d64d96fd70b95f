"""What a newcomer sees first: the list of commands, and the answer to a missing or mistyped one."""

import re

import pytest
from repos import couldfail

from couldfail.cli.arguments import _COMMANDS

EVERYDAY = ["verify", "init", "doctor", "accept", "board", "log"]


def listed(text):
    return re.findall(r"(?m)^  ([a-z]+)  +\S", text)


@pytest.mark.parametrize("args", [["--help"], ["-h"], ["-C", ".", "--help"]])
def test_help_lists_every_command_once_with_the_everyday_ones_first(args):
    answer = couldfail(*args)
    assert answer.code == 0
    assert listed(answer.out)[: len(EVERYDAY)] == EVERYDAY
    assert sorted(listed(answer.out)) == sorted(_COMMANDS), "enter each command in cli/overview.py"
    assert [line for line in answer.out.splitlines() if len(line) > 80 or line.startswith("   ")] == []


def test_a_commands_help_is_its_own():
    assert couldfail("task", "open", "--help").out.startswith("usage: couldfail task open ")


def test_no_command_shows_the_everyday_ones_and_is_still_wrong_usage():
    answer = couldfail()
    assert (answer.code, listed(answer.out)) == (2, EVERYDAY)
    assert answer.err == "couldfail: name a command (see `couldfail --help`)\n"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["verfy"], "'verfy' is not a command; did you mean `verify`?"),
        (["-C", ".", "Doctor", "--json"], "'Doctor' is not a command; did you mean `doctor`?"),
        (["check"], f"'check' is not a command; the everyday ones are {', '.join(EVERYDAY)}"),
        (["a\nb\x1b"], f"'a\\nb\\x1b' is not a command; the everyday ones are {', '.join(EVERYDAY)}"),
    ],
)
def test_a_mistyped_command_gets_one_line_of_advice(args, said):
    answer = couldfail(*args)
    assert (answer.code, answer.out, answer.err) == (2, "", f"couldfail: {said} (see `couldfail --help`)\n")
