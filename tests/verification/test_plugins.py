"""The example package, really installed, with no edit of couldfail."""

import subprocess
import sys

import pytest
from outside_tools import ROOT

BASE = {"add.sh": "echo $(($1 - $2))\n", "test_add.sh": 'test "$(sh add.sh 2 3)" = 5\n'}
FIX = {"add.sh": "echo $(($1 + $2))\n"}
CONTRACT = {"couldfail.toml": '[checks.mode]\nkind = "shell.executable"\npath = "add.sh"\n'}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = ["install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", *install, ROOT / "examples/plugin"], check=True)
    return {"PYTHONPATH": str(folder)}


def test_an_outside_runner_gets_the_same_controls(repo, installed):
    project = repo(BASE).write(FIX)
    assert project.verify().check()["summary"] == "no tests found"
    answer = project.verify("--intent", "fix", env=installed)
    assert (answer.code, answer.check()["evidence"]["runner"], answer.check()["control"]["method"]) == (
        0,
        "shell",
        "revert",
    )
    assert project.commit().write(BASE).verify(env=installed).outcome() == "contradicted"


def test_an_outside_kind_decides_only_its_own_check_and_is_missed_when_absent(repo, installed):
    project = repo(BASE | CONTRACT).write(FIX)
    assert project.verify().outcome("mode") == "unavailable"
    answer = project.verify(env=installed)
    assert (answer.outcome("mode"), answer.outcome(), answer.code) == ("contradicted", "supported", 1)
    (project.write({"add.sh": "echo 0\n"}).root / "add.sh").chmod(0o755)
    answer = project.verify(env=installed)
    assert (answer.outcome("mode"), answer.code == 0) == ("supported", False)


@pytest.mark.parametrize(
    ("group", "code", "said"),
    [
        ("checks", "def it(*_): return 'supported'", "gave str, and no Evaluation"),
        ("checks", "raise RuntimeError('broken')", "does not load: RuntimeError: broken"),
        ("runners", "it = object()", "lacks NAME, FAMILY"),
    ],
)
def test_a_faulty_plugin_is_named_and_passes_nothing(repo, tmp_path, group, code, said):
    (tmp_path / "site/bad-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/bad-1.dist-info/METADATA").write_text("Name: bad\nVersion: 1\n")
    (tmp_path / "site/bad-1.dist-info/entry_points.txt").write_text(f"[couldfail.{group}]\nshell.executable = bad:it\n")
    (tmp_path / "site/bad.py").write_text(code)
    answer = repo(BASE | CONTRACT).write(FIX).verify(env={"PYTHONPATH": str(tmp_path / "site")})
    assert answer.code == 3 and said in answer.out + answer.err, answer
