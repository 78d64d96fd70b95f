import itertools
import json
import re
import tomllib

import jsonschema
import pytest
from outside_tools import ROOT

from couldfail.core.contract import FILE_NAME, USUAL_TASK_FILES, Needs, Waiver, apply_waivers
from couldfail.core.contract_text import json_schema, parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.globs import is_within, matches
from couldfail.core.kinds.common import is_port
from couldfail.core.report import Finding, Level

FULL = """
schema = 1
[checks.tests]
run = "python -m pytest"
needs = [5432, "db:6379", "psql", "$TOKEN", "DATABASE_URL", "env:lower"]
env = { DEBUG = true, WORKERS = 2 }
timeout = 30
[checks.web]
kind = "tests"
dir = "./web/"
when = ["web/**"]
needs = { ports = [80], programs = ["node"] }
required = false
[checks.diff]
[[waive]]
rule = "todo-added"
path = "docs/**"
reason = "The roadmap lists open work."
"""
MISTAKES = [
    ("[checks.tests]\nrunn = 'x'", "unknown key 'runn' in [checks.tests]; did you mean 'run'?"),
    ("[check.tests]", "did you mean 'checks'?"),
    ("[checks.test]", 'Did you mean kind = "tests"?'),
    ("[checks.tests]\nneeds = { port = [1] }", "did you mean 'ports'?"),
    ("[checks.tests]\noff = true", "off: needs a reason in words"),
    ("[checks.tests]\nno_control = ' '", "no_control: needs a reason in words"),
    ("[checks.tests]\ntimeout = '5m'", "timeout: expected a number, got text"),
    ("[checks.tests]\ntimeout = 0", "timeout: expected a number > 0"),
    ("[checks.tests]\nrun = ''", "run: must not be empty"),
    ("[[waive]]\nrule = 'todo-added'", "missing key 'reason'"),
    ("[waive]\nrule = 'x'", "double brackets"),
    ("schema = 2", "this couldfail reads schema = 1"),
    ("[checks]\ntests = 'pytest'", "must be a table"),
]
BEYOND_THE_SCHEMA = [
    ("[checks.tests]\ndir = '../other'", "inside the repository"),
    ("[checks.tests]\nrun = 'x'\nreport = '/tmp/r.xml'", "inside the repository"),
    ("[checks.tests]\nreport = 'r.xml'", "report needs a run command"),
    ("[checks.tests]\nneeds = ['db:99999']", "not a port"),
    ("[checks.tests]\nrun = 'go\u00a0test'", "no-break space"),
    ("[checks.tests\n", "not valid TOML"),
    ("[checks.tests]\nrun = \u201cpytest\u201d", "only straight quotes"),
    ("a = " + "[" * 5000, "nested too deeply"),
]


def test_a_full_contract():
    contract = parse_contract(FULL, "c.toml")
    tests, web = contract.checks["tests"], contract.checks["web"]
    assert tests.needed() == Needs(("5432", "db:6379"), ("psql",), ("TOKEN", "DATABASE_URL", "lower"))
    assert tests.variables_set() == {"DEBUG": "true", "WORKERS": "2"}
    assert (web.kind, web.dir, web.required, web.needed().ports) == ("tests", "web", False, (80,))


@pytest.mark.parametrize(("text", "message"), [*MISTAKES, *BEYOND_THE_SCHEMA], ids=lambda text: text[:30])
def test_a_mistake_is_named_in_one_line(text, message):
    with pytest.raises(UsageError) as raised:
        parse_contract(text, "c.toml")
    assert str(raised.value).startswith("c.toml: ")
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_the_published_schema_is_current_and_agrees_with_the_parser():
    schema = json.loads((ROOT / "docs/contract.schema.json").read_text())
    assert schema == json.loads(json.dumps(json_schema())), "run `make schema`"
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    validator.validate(tomllib.loads(FULL))
    assert [text for text, _ in MISTAKES if validator.is_valid(tomllib.loads(text))] == []


def test_a_waiver_covers_only_its_rule_and_path():
    places = [("todo-added", "docs/a/b.md"), ("todo-added", "src/docs.py"), ("stub-added", "docs/a.py")]
    findings = [Finding(rule, Level.BLOCK, path, 1, "") for rule, path in places]
    judged = apply_waivers(findings, parse_contract(FULL, "c.toml").waive)
    assert [finding.level for finding in judged] == ["notice", "block", "block"]
    assert judged[0].waived == "The roadmap lists open work."


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("web/**", "web/a/b.js", "website/a.js"),
        ("web", "web/a.js", "a/web/a.js"),
        ("*.py", "a.py", "a/b.py"),
        ("./a\\?.py", "a/b.py", "a/bc.py"),
        ("/a/", "a/b", "ab"),
        ("X", "X", "a"),
        ("**/*.py", "a.py", "a.pyc"),
        ("app/[id].tsx", "app/[id].tsx", "app/i.tsx"),
    ],
)
def test_globs(pattern, inside, outside):
    assert (matches(inside, [pattern]), matches(outside, [pattern])) == (True, False)


def test_a_wrong_choice_names_the_right_ones():
    with pytest.raises(UsageError, match="mode: must be 'block' or 'warn'"):
        parse_contract('mode = "WARN"', "couldfail.toml")


def test_a_suite_may_keep_a_name_that_a_later_kind_took():
    text = '[checks.ci]\nkind = "tests"\nrun = "make ci"\n'
    assert parse_contract(text, "c.toml").checks["ci"].kind == "tests"
    jsonschema.validate(tomllib.loads(text), json_schema())


def test_a_waiver_of_one_test_covers_no_other_finding():
    findings = [Finding("rule", Level.BLOCK, None, None, "", test) for test in ("Cart::test_a", "test_b", None)]
    narrowed = {"test": "test_a"}, {"path": "?*"}, {}
    covered = [[Waiver(rule="rule", reason="why", **keys).covers(each) for each in findings] for keys in narrowed]
    assert covered == [[True, False, False], [False] * 3, [True] * 3]


def test_what_lies_within_a_folder():
    assert [is_within(path, "a") for path in ("a", "a/b", "ab", "b/a", "A")] == [True, True, False, False, False]
    assert is_within("a", "")


def test_any_one_of_several_patterns_is_enough():
    assert [matches("a", patterns) for patterns in (["a", "b"], ["b"], [])] == [True, False, False]
    waiver = Waiver(rule="rule", reason="why", path=("a", "b"), test="X")
    assert [waiver.covers(Finding("rule", Level.BLOCK, "b", 1, "", test)) for test in ("X", None)] == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "#" * 1_000_001,
        "a = " + "9" * 5000,
        "schema = true",
        "checks = 1",
        "pipeline = 1",
        "waive = [1]",
        "checks.a.kind = []",
        "pipeline.stages = ['a']\nchecks.diff.stage = 'b'",
        *(f"board.tasks = {path}" for path in ("'/a'", "'../a'", "'..\\a'", '"\\u0000"')),
    ],
    ids=lambda text: text[:40],
)
def test_a_contract_of_the_wrong_shape_is_refused(text):
    with pytest.raises(UsageError):
        parse_contract(text, "c.toml")


def test_a_key_of_too_many_parts_is_refused_before_it_is_parsed():
    for dots, refusal in ((1000, "unknown key|too deeply"), (1001, "1,000 levels")):
        with pytest.raises(UsageError, match=refusal):
            parse_contract("a." * dots + "a = 1.5", "c.toml")


def test_the_files_that_are_looked_for():
    assert (FILE_NAME, *USUAL_TASK_FILES) == (
        "couldfail.toml",
        "tasks.md",
        "TASKS.md",
        "Tasks.md",
        ".great_cto/tasks.md",
    )


def test_globs_agree_with_their_regular_expressions():
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    paths = ["".join(letters) for size in range(5) for letters in itertools.product("ab/", repeat=size)]
    for pattern in ("".join(parts).strip("/") for parts in itertools.product(["", "a", "/", "*", "**", "?"], repeat=3)):
        expression = re.sub(r"\*\*/|\*\*|\*|\?", lambda found: meanings[found[0]], pattern) + "(?:/.*)?"
        assert [matches(path, [pattern]) for path in paths] == [bool(re.fullmatch(expression, each)) for each in paths]


@pytest.mark.parametrize(
    "text",
    [
        "schema = HEXADECIMAL",
        "[checks.x]\nkind = HEXADECIMAL",
        "[checks.tests]\nneeds = ['db:DECIMAL']",
        "[checks.x]\nkind = 'http'\nurl = 'http://a:DECIMAL/'",
    ],
)
def test_a_number_that_python_cannot_convert_is_refused(text):
    with pytest.raises(UsageError):
        parse_contract(text.replace("HEXADECIMAL", "0x" + "f" * 4000).replace("DECIMAL", "9" * 5000), "couldfail.toml")


def test_a_port_has_fewer_than_100_digits():
    assert (is_port("80".zfill(99)), is_port("80".zfill(100))) == (True, False)
