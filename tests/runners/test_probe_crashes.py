"""A crash of a probe is couldfail's own fault, whichever state it happens on."""

import re
from pathlib import Path

import pytest
from outside_tools import require
from repos import UNIT, UNIT_FIX

from couldfail.runners.plan import ProbePlan, RunFolder
from couldfail.runners.probe_crashes import probe_crash

BREAKS_THE_PROBE = "import sys\nsys.modules['_couldfail_probe.unittest_hook']._line = None\n"
NEW_MOCHA = {
    "package.json": '{"scripts": {"test": "node tools/mocha/bin/mocha.js"}}',
    "couldfail.toml": "[checks.tests]\nrun = 'node tools/mocha/bin/mocha.js'",
    "tools/mocha/bin/mocha.js": "",
}
ODD_CARGO = {
    "couldfail.toml": "[checks.tests]\nrun = 'cargo test'",
    "bin/cargo": "#!/bin/sh\necho not JSON\n",
}


@pytest.mark.parametrize(
    ("base", "work", "error"),
    [
        (UNIT | {"calc.py": BREAKS_THE_PROBE + UNIT["calc.py"]}, UNIT_FIX, "TypeError"),
        (UNIT, {"calc.py": BREAKS_THE_PROBE + UNIT["calc.py"]}, "TypeError"),
        (NEW_MOCHA, {"a.js": "exports.a = 1;"}, "Cannot find module"),
        (ODD_CARGO, {"a.rs": "fn a() {}"}, "JSONDecodeError"),
    ],
    ids=["on the base", "on the work", "javascript", "launcher"],
)
def test_it_is_reported_as_ours(repo, monkeypatch, base, work, error):
    require("node")
    project = repo(base)
    if "bin/cargo" in base:
        (project.root / "bin/cargo").chmod(0o755)
        monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=":")
    answer = project.write(work).verify()
    assert (answer.outcome(), answer.blocking()) == ("unavailable", set()), answer
    told = re.fullmatch(r"couldfail's own probe crashed.*; see (.*)", answer.check()["summary"])
    assert error in told[0]
    assert "probes/" in Path(told[1]).read_text()


@pytest.mark.parametrize(
    ("frames", "is_ours"),
    [
        (["f (/site/couldfail/runners/probes/js/jest.cjs:1:2)"], True),
        (["Array.map (<anonymous>)", "/site/couldfail/runners/probes/js/mocha.cjs:1:2"], True),
        (["f (/copy/a.js:1:2)", "/site/couldfail/runners/probes/js/mocha.cjs:1:2"], False),
        (["f (/copy/src/couldfail/runners/probes/js/jest.cjs:1:2)"], False),
    ],
)
def test_an_error_that_a_runner_prints_is_ours_if_it_starts_in_the_probe(tmp_path, frames, is_ours):
    output = "TypeError: x is not a function\n" + "".join(f"    at {frame}\n" for frame in frames)
    assert bool(probe_crash(RunFolder(tmp_path, ProbePlan(root="/copy", cache="")), output)) == is_ours


def test_a_traceback_that_a_runner_catches_and_prints(tmp_path):
    ours = '  File "/site/couldfail/runners/probes/python/_couldfail_probe/unittest_hook.py", line 7, in run\n    a.b\n'
    folder, error = RunFolder(tmp_path, ProbePlan(root="/copy", cache="")), "AttributeError: no b"
    assert probe_crash(folder, ours + error) == error
    assert probe_crash(folder, f'{ours}  File "/copy/a.py", line 1, in f\n    a.b\n{error}') is None
