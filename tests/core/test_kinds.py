"""What each kind of check takes, refuses and assumes. A key that is silently dropped would be a check not made."""

import msgspec
import pytest

from couldfail.core.contract import Needs, address_of
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.kinds.http import Build

URL, DIGEST = "url='http://h'", "ab" * 32
WITH_VALUES = "json jsonl ndjson toml yaml csv tsv"
LEAST = {"command": "run='x'", "file": "path='a'", "http": URL, "pipeline": "stages=['dev', 'QA gate']"}


def spec(kind, keys=""):
    """Keys are parted by `;`. Those that the kind needs are added, unless the text starts with `!`."""
    lines = keys.removeprefix("!").split("; ") + ([] if keys.startswith("!") else [LEAST.get(kind, "")])
    contract = parse_contract("\n".join([f"[{kind if kind == 'pipeline' else f'checks.{kind}'}]", *lines]), "c")
    return contract.pipeline or contract.checks[kind]


REFUSED = {
    "tests": {
        "unknown key": ["requird=false", "needs={prots=[1]}"],
        "inside the repo": ["dir='/a'", "dir='../a'", "dir='..\\a'", "run='x'; report='/a'", "run='x'; report='../a'"],
        "no-break": ["run='a\u00a0b'", "setup='a\u00a0b'"],
        "cannot set": ["env={''=1}", "env={'a=b'=1}", 'env={a="\\u0000"}', 'env={"\\u0000"=1}'],
        "needs a run": ["report='a'"],
        "not a port": ["needs='port:a'", "needs='h:0'", "needs='h:65536'"],
        "is kept": ["kind='git'"],
        "not in the stages": ["stage='dev'"],
        "reason in words": ["off=true", "off=' '", "no_control=true"],
        "timeout": ["timeout=0", "timeout=604801"],
    },
    "diff": {"is kept": ["kind='git'"]},
    "command": {
        "no output": ["expect='none'; contains='a'", "expect='none'; matches='a'"],
        "control goes with": ["control='a'"],
        "not both": ["expect='none'; control='a'; fault='b'"],
        "is the base": [f"acceptance=true; expect='none'; {key}='a'" for key in ("control", "fault", "reads")],
        "files goes with": ["files='a'"],
        "NUL": ['!run="\\u0000"', 'fault="\\u0000"', 'expect="none"; control="\\u0000"'],
        "no-break": ["fault='a\u00a0b'", "expect='none'; control='a\u00a0b'"],
        "regular expression": ["matches='('", "matches=['a', 'a{99999999999}']", f"matches='{'(' * 2000}'"],
        "run": ["!run=[]", "!run=['a b']", "!run=['a', 1]", "!run=1"],
    },
    "file": {
        "at least one": ["!path=[]"],
        "NUL": ['!path="\\u0000"'],
        "is a URL": ["!path=['a', 'http://h']", "schema='http://h'"],
        "whole repository": ["!path=['a', './']", "!path='a/..'", "!path='/'", "!path='~'"],
        "64 hex": ["sha256='ab'", f"sha256='{DIGEST}a'", "sha256='sha256:'"],
        "cannot describe": ["schema='s'; format='png'"],
        "regular expression": ["matches='('"],
        "min_": ["min_bytes=-1", "min_records=-1"],
    },
    "git": {"nor a URL": ["remote='-x'", 'remote="a\\n"'], "branch's name": ["branch='-x'", "branch='a b'"]},
    "ci": {
        "tokens are read": ["api='https://t@h'"],
        "an address": ["api='h'", "api='https://h?a'"],
        "owner/name": ["repo='a'", "repo='a/b c'"],
        "without quotes": ["required='true'", "required='false'"],
        "nor a URL": ["remote='-x'"],
        "wait": ["wait=-1", "wait=21601", "wait='soon'"],
    },
    "http": {
        "needs a url": ["!", "!routes='/a'"],
        "either a path": ["routes=['/a', {status=200}]", "routes=[{path='/', url='http://h'}]"],
        "unknown key": ["routes=[{path='/', contain='a'}]", "build={heder='a'}"],
        "applies to no route": ["status=200; routes=[{path='/', contains='a'}]"],
        "cannot have a": ["!url=['http://h', 'http://h?a']; routes='/a'"],
        "header's name": ["headers={'a b'='c'}"],
        "only with start": ["!url='http://h:{port}'"],
        "not a URL": ["!url='see http://h'", "build='ftp://h'"],
        "not a port": [f"!url='http://h:{port}'" for port in ("0", "65536", "a", "\u0663")],
        "build says": ["build='abcdef1'"],
        "build takes": [
            f"build={{{a}='/a', {b}='/b'}}" for a, b in [("path", "url"), ("header", "json"), ("json", "select")]
        ],
        "no effect": ["start_timeout=1", "setup='a'", "dir='a'", "copy='a'", "link='a'"],
        "no-break": ["!start='a\u00a0b'"],
        "on loopback": ["start='x'", "!start='x'; url=['/', 'http://localhost.example.com']"],
        "no dates": ["json={a=[1, 2020-01-01]}"],
        "status": ["status=199", "status=600"],
    },
    "pipeline": {
        "need run": [f"gates.dev.{key}='a'" for key in ("bad", "good", "reads", "fault")],
        "not both": [f"gates.dev={{run='x', fault='a', {key}='a'}}" for key in ("bad", "good")],
        "inside the repo": [f"gates.dev={{run='x', reads='{path}'}}" for path in ("/a", "a/../..")],
        "NUL": [
            'logs=["a", "\\u0000"]',
            'gates.dev.run="\\u0000"',
            *(f'gates.dev={{run="x", {key}="\\u0000"}}' for key in ("bad", "good", "reads", "fault")),
        ],
        "control character": ['!stages=["a\\n"]', 'gates."a\\n".stage="dev"'],
        "not in stages": ["mandatory='x'", "authors='x'"],
        "needs a stage": ["gates.x={}"],
        "guards another": ["gates.dev.stage='qa-gate'"],
        "no stage or gate": ["aliases.x='y'"],
        "named twice": ["!stages=['a', 'A']", "aliases.dev='qa_gate'"],
        "unknown key": ["mandatry='dev'", "gates.dev.rn='x'"],
        "stages": ["!stages=[]"],
    },
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_mistake_is_refused(kind):
    for message, tables in REFUSED[kind].items():
        for keys in tables:
            with pytest.raises(UsageError, match=message):
                spec(kind, keys)


@pytest.mark.parametrize(
    ("kind", "defaults"),
    [
        ("tests", {"all_green": False, "blind_spots": "notice", "timeout": 1200, "mutation_budget": 60, "dir": ""}),
        ("command", {"acceptance": False, "expect": "success", "timeout": 600}),
        ("file", {"allow_empty": False, "min_bytes": 0, "min_records": 0}),
        ("pr", {"merged": False, "timeout": 20, "needs_delivery": True}),
        ("ci", {"wait": 0, "needs_delivery": True}),
        ("http", {"json": False, "render": False, "build": False, "needs_delivery": True}),
    ],
)
def test_a_check_is_required_and_has_its_defaults(kind, defaults):
    expected = {"kind": kind, "required": True, "off": None, "no_control": None, "needs_delivery": False} | defaults
    assert {key: getattr(spec(kind), key) for key in expected} == expected


@pytest.mark.parametrize(
    ("kind", "keys", "attribute", "value"),
    [
        ("tests", "dir='a/./b/'; run='x'; report='../r'", "dir", "a/b"),
        ("command", "!run=['echo', 'a b']", "run", "echo 'a b'"),
        ("command", "fault=['a']; contains=['b']", "contains", ("b",)),
        ("command", "expect='none'; control=['a']", "control", "a"),
        ("command", "acceptance=true; files='a'; matches='a'", "acceptance", True),
        *(("command", f"timeout='2{unit}'", "timeout", 2 * n) for unit, n in {"ms": 0.001, "s": 1, "m": 60}.items()),
        *((kind, "timeout='1h'", "timeout", 3600) for kind in ("git", "pr", "ci", "http")),
        ("ci", "wait='2 min'; api='https://h'; repo='a/b'; remote='up'; branch='b'", "wait", 120),
        *(("file", f"schema='s'; format='{name}'", "format", name) for name in WITH_VALUES.split()),
        ("file", "!path='a.png'; format='png'", "format", "png"),
        ("command", "matches='(a)'; contains='1s'", "contains", "1s"),
        ("file", f"sha256=' SHA256:{DIGEST.upper()}'; schema='s'", "digest", DIGEST),
        ("http", "!start=['x']; start_timeout='1s'", "needs_delivery", False),
        ("http", "!start='x'; url='${B}'", "needs_delivery", False),
        ("http", "!url='http://localhost:1'", "needs_delivery", False),
        ("http", "!url=['http://localhost', '${SITE}']", "needs_delivery", True),
    ],
)
def test_what_a_key_comes_to(kind, keys, attribute, value):
    assert getattr(spec(kind, keys), attribute) == value


def test_needs_and_variables():
    suite = spec("tests", "env=['E']; needs=[1, 'h:2', 'port:3', 'tcp://h:4', 'env:a', 'var:b', 'variable:c', '$d', "
                 "'EF', 'program:G', 'bin:H', 'cmd:I', 'go', 'Go', 'GOod', 'env', 'bin', 'port']")  # fmt: skip
    programs, variables = ("G", "H", "I", "go", "Go", "GOod", "env", "bin", "port"), ("a", "b", "c", "d", "EF")
    assert suite.needed() == Needs(("1", "h:2", "3", "h:4"), programs, variables)
    assert (suite.variables_passed_on(), suite.variables_set()) == ((*variables, "E"), {})
    suite = spec("tests", "env={A=true, B='X'}; needs={programs=['go']}")
    assert (suite.variables_passed_on(), suite.variables_set()) == ((), {"A": "true", "B": "X"})
    assert suite.needed() == spec("tests", "needs='go'").needed() == Needs(programs=("go",))
    assert list(map(address_of, (1, "[::1]:65535", "\u0663"))) == [("localhost", 1), ("::1", 65535), None]


def test_the_jobs_that_ci_must_have_run():
    names = [spec("ci", f"required={given}").required_names() for given in ("true", "'a'", "['a', 'b']")]
    assert names == [(), ("a",), ("a", "b")]


def test_when_a_file_must_be_new():
    table = {"": (False, True), f"sha256='{DIGEST}'": (False, False), "produced=true": (True, True)}
    for keys, expected in (table | {"produced=false": (False, False)}).items():
        assert tuple(spec("file", keys).must_be_new(in_task=each) for each in (False, True)) == expected


@pytest.mark.parametrize(
    "expected", ["status=201", "select='a'", "contains='a'", "json={a=[1, 'b', 0.5]}", "location='/a'"]
)
def test_a_route_takes_the_checks_expectations_unless_it_has_its_own(expected):
    key = expected.partition("=")[0]
    check = spec("http", f"{expected}; render=true; routes=['/a', {{path='b', status=404, render=false}}]")
    plain, own = check.all_routes()
    assert (plain.url, plain.render, getattr(plain, key)) == ("http://h/a", True, getattr(check, key))
    assert (plain.reads_body, plain.statuses) == (key in ("select", "contains", "json"), (201,) * (key == "status"))
    assert (own.url, own.render, own.statuses, own.reads_body, own.location) == (
        "http://h/b",
        False,
        (404,),
        False,
        None,
    )


@pytest.mark.parametrize(
    ("keys", "urls"),
    [
        ("!url=['http://a/', 'http://b']; routes=['/x', 'y']", "http://a/x http://a/y http://b/x http://b/y"),
        ("!routes=['http://a', {url='http://b'}]", "http://a http://b"),
        ("routes=['http://a', '/go?to=http://b']", "http://a http://h/go?to=http://b"),
        ("!url='http://a?b'; headers={A='b'}", "http://a?b"),
        ("!start='x'", "http://127.0.0.1:{port}/"),
        ("!start='x'; url=['/a', '${B}']", "http://127.0.0.1:{port}/a ${B}"),
    ],
)
def test_every_route_is_asked_for(keys, urls):
    assert [route.url for route in spec("http", keys).all_routes()] == urls.split()


@pytest.mark.parametrize(
    ("keys", "source"),
    [
        ("", None),
        ("build=true", Build()),
        ("build='header: X-Commit '", Build(header="X-Commit")),
        ("build='commit'", Build(header="commit", json="commit")),
        ("build='meta[name]'", Build(select="meta[name]")),
        ("build='${V}/v'", Build(url="${V}/v")),
        ("build='http://v'", Build(url="http://v")),
        ("!url=['http://h/page', 'http://i']; build='/v'", Build(url="http://h/v")),
        ("!routes='http://h/page'; build='/v'", Build(url="http://h/v")),
        (
            "!url=['http://h/a', 'http://i']; routes='/b'; build={path='v', json='c'}",
            Build(url="http://h/a/v", json="c"),
        ),
    ],
)
def test_where_the_commit_is_looked_for(keys, source):
    assert spec("http", keys).build_source() == source


def test_stages_are_named_loosely():
    gates = "gates.lint={stage='dev', run='x', reads='a', bad='b'}; gates.dev={}"
    pipeline = spec("pipeline", f"logs='a'; mandatory='qa_GATE '; aliases.lint='l'; {gates}")
    assert (pipeline.stages_in(pipeline.mandatory), pipeline.stage_named("Dev")) == (("QA gate",), "dev")


def test_a_contracts_own_defaults_and_settings():
    def settings(text):
        return msgspec.structs.astuple(parse_contract(text, "c"))[:4]

    assert settings("") == (1, "block", 30, 3)
    assert settings("schema=1\nmode='warn'\nstop_budget=5\nmax_blocks=1") == (1, "warn", 5, 1)
    staged = parse_contract("pipeline.stages=['a']\nchecks.diff.stage='a'\nboard.tasks='t.md'", "c")
    assert (staged.checks["diff"].stage, staged.board.tasks) == ("a", "t.md")
