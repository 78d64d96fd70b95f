"""Each input goes past its limit through the command line, with little memory and little processor time."""

import gzip
import io
import json
import zipfile

import pytest
from limits_rig import capped, sparse
from proof_rig import in_process
from repos import UNIT

pytestmark = pytest.mark.usefixtures("no_collector")

HUGE = 5 * 2**30
NO_TESTS = '[checks.tests]\noff = "not the point"\n'


def bomb(start=b"", mebibytes=1100):
    return gzip.compress(start) + gzip.compress(b" " * 2**20) * mebibytes


def zip_that_claims(size):
    with zipfile.ZipFile(held := io.BytesIO(), "w") as archive:
        archive.writestr("a", "x")
        archive.filelist[0].file_size = size
    return held.getvalue()


def aliases():
    return "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def answer(folder, name, content, words):
    """A number stands for a file of that size."""
    content = content() if callable(content) else content
    if isinstance(content, int):
        sparse(folder / name, content)
    else:
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    said = in_process(folder, *words)
    return said.code, said.out + said.err


NAMED = {
    "contract file": ("verify --contract ../in", HUGE, "4 MiB"),
    "contract text": ("verify --contract ../in", lambda: "#" * 1_000_001, "1,000,000 characters"),
    "contract depth": ("verify --contract ../in", "a = " + "[" * 10**5, "nested"),
    "contract's dotted keys": ("verify --contract ../in", "a." * 10**5 + "a = 1", "nested"),
    "report": ("results ../in", HUGE, "256 MiB"),
    "packed report": ("results ../in", lambda: bomb(b"<testsuite>"), "256 MiB"),
    "XML depth": ("results ../in", "<testsuite>" * 10**5, "100 levels"),
    "TAP depth": ("results ../in", lambda: "".join(f"{'    ' * n}# Subtest: a\n" for n in range(500)), "100 levels"),
    "JSON depth": ("results ../in", '{"testResults":' + "[" * 10**5, "nested"),
    "agent's report": ("audit --text ../in", HUGE, "1 MiB"),
    "transcript's record": ("audit ../in", 100 * 2**20, "limit"),
    "receipt": ("receipt check ../in", HUGE, "256 MiB"),
    "key file": ("receipt check ../in --key ../in", HUGE, "1 MiB"),
    "export": ("log import ../in", HUGE, "limit|not an export"),
    "task's contract": ("task open T --contract ../in", HUGE, "4 MiB"),
    "lesson": ("lesson import ../in", HUGE, "MiB"),
    "reporter's conditions": ("prove no-repro --run true --reporter ../in", HUGE, "MiB"),
}


@pytest.mark.parametrize("name", NAMED)
def test_a_named_file(name, repo):
    words, content, message = NAMED[name]
    code, said = capped(answer, repo(UNIT).root, "../in", content, words.split(), mebibytes=1200)
    assert code in (2, 3) and any(part in said for part in message.split("|")), said


ARTEFACTS = {
    "size": ("a.bin", "", HUGE, "4 GiB|4.0 GiB"),
    "parsed size": ("a.json", "", lambda: json.dumps(["x" * 65 * 2**20]), "64"),
    "depth": ("a.json", "", "[" * 10**5 + "]" * 10**5, "nested"),
    "YAML": ("a.yaml", "", lambda: "a: " + "x" * 5 * 2**20, "4"),
    "YAML's aliases": ("a.yaml", "schema = { type = 'object' }", aliases, "limit"),
    "gzip": ("a.gz", "", bomb, "unpacks to more"),
    "zip": ("a.zip", "", lambda: zip_that_claims(2**31 - 1), "unpacks to more"),
    "schema": ("s.json", "schema = 's.json'", lambda: json.dumps({"title": "x" * 9 * 2**20}), "8 MiB"),
    "schema's aliases": ("s.yaml", "schema = 's.yaml'", aliases, "2,000,000 values"),
}


@pytest.mark.parametrize("name", ARTEFACTS)
def test_an_artefact(name, repo):
    path, keys, content, message = ARTEFACTS[name]
    work = repo({".gitignore": "a.*\ns.*\n", "couldfail.toml": f"{NO_TESTS}[checks.file]\npath = '{path}'\n{keys}"})
    code, said = capped(answer, work.root, path, content, ["verify"], mebibytes=1200, seconds=30)
    assert code in (2, 3) and any(part in said for part in message.split("|")), said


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
    code, said = capped(answer, work.root, "a.py", content, words.split(), mebibytes=1200)
    assert code in (2, 3) and message in said, said
