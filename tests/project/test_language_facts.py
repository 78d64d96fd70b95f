"""Facts about a language live in its own module, so nothing else may spell its name or suffix."""

import ast

import pytest
from outside_tools import ROOT

from couldfail.checks.diff.languages import idioms_of
from couldfail.lint.languages import DIALECTS
from couldfail.syntax.languages import LANGUAGES
from couldfail.syntax.testcases.languages import LANGUAGES as FRAMEWORKS

SOURCE = ROOT / "src/couldfail"
SUFFIXES = tuple(suffix for language in LANGUAGES.values() for suffix in language.grammars)
NAMES = {*LANGUAGES, *(grammar for language in LANGUAGES.values() for grammar in language.grammars.values())}
# In a command line, `python` and `go` name programs.
ABOUT_PROGRAMS = {"shell", "launchers", "command_files", "rigged_commands"}
SHARED = [
    path
    for package in ("syntax", "checks/diff", "lint", "engine", "verification", "gate", "replay", "pipeline/score")
    for path in sorted((SOURCE / package).rglob("*.py"))
    if path.stem not in {*LANGUAGES, *ABOUT_PROGRAMS} and not path.match("languages/__init__.py")
]


def branches(text):
    """The lines that compare with a language's name or suffix, or list one."""
    found = set()
    for node in ast.walk(ast.parse(text)):
        tests_ending = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "endswith"
        if tests_ending or isinstance(node, ast.Compare | ast.MatchValue | ast.Dict | ast.Set | ast.Tuple | ast.List):
            for part in ast.walk(node):
                word = part.value if isinstance(part, ast.Constant) and isinstance(part.value, str) else ""
                if word in NAMES or word in SUFFIXES or (tests_ending and word.endswith(SUFFIXES)):
                    found.add(part.lineno)
    return sorted(found)


def test_shared_code_branches_on_no_language():
    assert SHARED
    assert [f"{path.relative_to(SOURCE)}:{line}" for path in SHARED for line in branches(path.read_text())] == []


@pytest.mark.parametrize(
    "line", ['name == "go"', 'name in ("tsx", "c")', 'path.endswith(".d.ts")', 'T = {"rust": 1}', 'S = [".java"]']
)
def test_a_branch_is_seen(line):
    assert branches(line) == [1]


def test_the_tables_agree():
    assert set(DIALECTS) <= set(LANGUAGES) == set(FRAMEWORKS)
    for language in LANGUAGES.values():
        assert len({id(idioms_of(f"a{suffix}")) for suffix in language.grammars}) == 1
