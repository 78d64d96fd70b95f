"""Files go past their limits through the command line, with little memory and little processor time."""

import gzip
import json
import re

import pytest
from limits_rig import capped, sparse
from outside_tools import ROOT
from proof_rig import in_process
from repos import UNIT

pytestmark = pytest.mark.usefixtures("no_collector")

HUGE = 5 * 2**30
EXPORT = b'{"type": "couldfail-ledger", "version": 1, "project": "a", "head": null}\n'
NO_TESTS = '[checks.tests]\noff = "not the point"\n'


def bomb(start=b"", mebibytes=1100):
    return gzip.compress(start) + gzip.compress(b" " * 2**20) * mebibytes


def deep_tap():
    return "TAP version 14\n" + "".join(f"{'    ' * n}ok 1\n{'    ' * n}1..1\n" for n in range(500, -1, -1))


def long_record():
    capture = min(ROOT.glob("tests/transcripts/captures/claude/*/*.jsonl")).read_bytes()
    return bomb(capture + b'{"type": "user", "message": ', 60)


def aliases():
    return "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def answer(folder, name, content, words):
    """A number stands for a file of that size, which may be given with its start."""
    content = content() if callable(content) else content
    if isinstance(content, int):
        sparse(folder / name, content)
    elif isinstance(content, tuple):
        sparse(folder / name, *content)
    else:
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    said = in_process(folder, *words)
    return said.code, said.out + said.err


NAMED = {
    "contract file": ("verify --contract ../in", HUGE, "4 MiB"),
    "contract text": ("verify --contract ../in", lambda: "#" * 1_000_001, "1,000,000 characters"),
    "contract depth": ("verify --contract ../in", "a = " + "[" * 10**5, "nested"),
    "contract's dotted keys": ("verify --contract ../in", "a." * 10**5 + "a = 1", "1,000 levels"),
    "report": ("results ../in", HUGE, "256 MiB"),
    "packed report": ("results ../in", lambda: bomb(b"<testsuite>"), "256 MiB"),
    "XML depth": ("results ../in", "<testsuite>" * 10**5 + "</testsuite>" * 10**5, "100 levels"),
    "TAP depth": ("results ../in", deep_tap, "100 levels"),
    "JSON depth": ("results ../in", '{"testResults":' + "[" * 10**5, "nested"),
    "agent's report": ("audit --text ../in", HUGE, "1 MiB"),
    "transcript's record": ("audit --json ../in", long_record, "limit of 48"),
    "receipt": ("receipt check ../in", HUGE, "256 MiB"),
    "key file": ("receipt check ../in --key ../in", HUGE, "1 MiB"),
    "export": ("log import ../in", (HUGE, EXPORT), "512 MiB"),
    "task's contract": ("task open T --contract ../in", HUGE, "4 MiB"),
    "lesson": ("lesson import ../in", HUGE, "1 MiB"),
    "reporter's conditions": ("prove no-repro --run true --reporter-env ../in", HUGE, "4 MiB"),
}


@pytest.mark.parametrize("name", NAMED)
def test_a_named_file(name, repo):
    words, content, message = NAMED[name]
    code, said = capped(answer, repo(UNIT).root, "../in", content, words.split(), mebibytes=1700)
    assert code in (2, 3) and message in said, said


ARTEFACTS = {
    "size": ("a.bin", "", HUGE, "4 GiB"),
    "parsed size": ("a.json", "", lambda: json.dumps(["x" * 65 * 2**20]), "64 MiB"),
    "depth": ("a.json", "", "[" * 10**5 + "]" * 10**5, "nested"),
    "YAML": ("a.yaml", "", lambda: "a: " + "x" * 5 * 2**20, "4 MiB"),
    "YAML's aliases": (
        "a.yaml",
        "schema = { additionalProperties = { type = 'string' } }",
        aliases,
        "2,000,000 values",
    ),
    "gzip": ("a.gz", "", bomb, "unpacks to more"),
    "schema": ("s.json", "schema = 's.json'", lambda: json.dumps({"title": "x" * 9 * 2**20}), "8 MiB"),
    "schema's aliases": ("s.yaml", "schema = 's.yaml'", aliases, "2,000,000 values"),
}


@pytest.mark.parametrize("name", ARTEFACTS)
def test_an_artefact(name, repo):
    path, keys, content, message = ARTEFACTS[name]
    work = repo({".gitignore": "a.*\ns.*\n", "couldfail.toml": f"{NO_TESTS}[checks.file]\npath = '{path}'\n{keys}"})
    code, said = capped(answer, work.root, path, content, ["verify"], mebibytes=1200, seconds=30)
    assert code == 3 and re.search(f"file: unverified .*{message}", said), said


SOURCES = {
    "untracked file": ("verify", HUGE, "4 GiB"),
    "changed file": ("verify --json", lambda: "a = 1\n" * 2**19, "larger than 2 MiB"),
    "syntax tree": ("verify --json", "a = " + "[" * 10**5 + "]" * 10**5, "3,000 levels"),
    "linted file": ("lint --json", 17 * 2**20, "16 MiB"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_file(name, repo):
    words, content, message = SOURCES[name]
    work = repo({"couldfail.toml": NO_TESTS})
    assert message in capped(answer, work.root, "a.py", content, words.split(), mebibytes=1200)[1]
