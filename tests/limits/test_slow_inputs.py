"""Inputs on which a parser once took quadratic time or worse."""

import pytest
from limits_rig import capped

from couldfail.core.globs import matches
from couldfail.core.readings import Found
from couldfail.syntax.shell import calls_in
from couldfail.syntax.source import parse
from fuzz.table import TARGETS


def test_a_glob_of_many_stars():
    assert not capped(matches, "a" * 200 + "b-", ["**a" * 40 + "b", "*a" * 40 + "b"])


@pytest.mark.parametrize("piece", ["  if not", "("])
def test_source_that_the_parser_cannot_recover_from(piece):
    text = "def f(a):\n  " + piece * (100_000 // len(piece))
    assert "limit" in capped(lambda: parse("a.py", text).why, mebibytes=2000, seconds=5)


@pytest.mark.parametrize(("piece", "times"), [("a|", 7900), ("x=(", 100_000)])
def test_a_shell_command_that_the_parser_cannot_recover_from(piece, times):
    assert capped(calls_in, "pytest; " + piece * times, mebibytes=700, seconds=6) == []


def test_a_large_sound_shell_command_is_still_parsed():
    script = "cat >notes.txt <<'END'\n" + "a | a line\n" * 10_000 + "END\npytest"
    assert [call.program for call in calls_in(script)] == ["cat", "pytest"]


def test_a_large_sound_file_is_still_parsed():
    assert isinstance(parse("a.py", "".join(f"def f{n}(a):\n    return a + {n}\n" for n in range(10_000))), Found)


@pytest.mark.parametrize(
    ("target", "piece", "times"),
    [
        ("change-rb", b"return 7 if n ", 5000),
        ("change-rb", b"if n == 7 ", 20_000),
        ("change-Makefile", b"build:\n", 20_000),
        ("change-ci.yml", b"true\n", 20_000),
        ("change-Makefile", b"\tpytest -x || :\n", 20_000),
        ("change-Makefile", b"@echo ", 50_000),
        ("change-Makefile", b"echo pytest ", 20_000),
        ("change-ci.yml", b"  continue-on-error: true\n", 10_000),
        ("change-ci.yml", b"exit 0\n", 10_000),
        ("change-ci.yml", b"<skipTests>true\n", 40_000),
        ("client-settings", b" /* a", 50_000),
        ("keys", b"\n", 500_000),
    ],
)
def test_a_piece_that_is_repeated(target, piece, times):
    """`capped` fails a case that runs out of time, and the target one that gives an unsound answer."""
    capped(lambda: TARGETS[target].run(piece * times) and None, seconds=12)
