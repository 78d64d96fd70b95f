"""Forms of a contract that a user would guess."""

import tomllib

import jsonschema
import pytest
from repos import FIXED

from couldfail.core.contract_text import json_schema, parse_contract
from couldfail.core.errors import UsageError


def test_durations_with_a_unit_and_commands_as_lists():
    text = '[checks.ci]\nwait = "10m"\n[checks.command]\nrun = ["grep", "a b", "c"]\ntimeout = "90s"\n'
    checks = parse_contract(text, "it").checks
    assert (checks["ci"].wait, checks["command"].timeout, checks["command"].run) == (600, 90, "grep 'a b' c")
    jsonschema.validate(tomllib.loads(text), json_schema())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('run = ["ruff check", "mypy"]', "run: expected text"),
        ('run = "x"\ntimeout = "soon"', "timeout: expected a number"),
        ('run = "x"\nexpect = "ok"', "use contains"),
    ],
)
def test_what_cannot_be_understood_is_refused(keys, message):
    with pytest.raises(UsageError, match=message):
        parse_contract(f"[checks.command]\n{keys}", "it")


def test_bash_syntax_and_a_file_as_the_control(judged):
    search = {"run": "grep -n pdb calc.py", "expect": "none"}
    answer = judged(
        {"bad.txt": "import pdb\n", "good.txt": "import os\n"},
        {"calc.py": FIXED},
        piped="set -o pipefail; python -m py_compile calc.py | cat",
        bad=search | {"control": "bad.txt"},
        good=search | {"control": "good.txt"},
    )
    assert answer.outcomes == {"piped": "supported", "bad": "supported", "good": "blind"}, answer
