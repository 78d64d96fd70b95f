"""Acceptance files that `task open` puts aside."""

import shutil

import pytest
from gate_rig import AS_A_PERSON
from repos import BUGGY, CALC, FIXED

from couldfail.checks.command import pin_files
from couldfail.checks.command.acceptance import files_to_hold
from couldfail.core.errors import UsageError
from couldfail.core.kinds.command import CommandSpec

SCRIPT = "#!/usr/bin/env python3\nimport calc\nimport figures\n\nassert calc.add(2, 3) == figures.SUM\n"
TEST = "import calc\n\n\ndef test_add(five):\n    assert calc.add(2, 3) == five\n"
CONFTEST = "import pytest\n\n\n@pytest.fixture\ndef five():\n    return 5\n"


def lay_out(folder):
    folder.mkdir(parents=True)
    for name, text in {
        "add.py": SCRIPT,
        "figures.py": "SUM = 5\n",
        "test_add.py": TEST,
        "conftest.py": CONFTEST,
    }.items():
        (folder / name).write_text(text)
    return folder


def test_they_hold_wherever_they_lay_and_whatever_becomes_of_them(repo, contract, tmp_path):
    project = repo({"calc.py": BUGGY, ".gitignore": "/exam/\n"})
    folders = [lay_out(tmp_path / name) for name in ("far away", "home/mine", "beside", "plan")]
    folders += [lay_out(project.root / name) for name in ("acceptance", "exam")]
    (tmp_path / "beside/run.sh").write_text('python "$(dirname "$0")/add.py"\n')
    runs = {
        "absolute": f"python '{tmp_path}/far away/add.py'",
        "executed": f"{tmp_path}/far\\ away/add.py",
        "suite": f'pytest -q "{tmp_path}/far away/test_add.py::test_add"',
        "home": "python ~/mine/add.py",
        "variable": 'python "$HOME/mine/add.py"',
        "folder": f"pytest -q {tmp_path}/beside",
        "moved_there": "cd acceptance && python add.py",
        "shell": f"sh {tmp_path}/beside/run.sh",
        "above": "python ../beside/add.py",
        "by_the_contract": "python add.py",
        "uncommitted": "./acceptance/add.py",
        "ignored": "python exam/add.py",
    }
    file = tmp_path / "plan/task.toml"
    file.write_text(contract({name: {"run": run, "acceptance": True} for name, run in runs.items()}))
    env = AS_A_PERSON | {"HOME": str(tmp_path / "home")}
    opened = project.run("task", "open", "t", "--contract", file, env=env)
    assert opened.code == 0, opened

    for folder in folders:
        (folder / "figures.py").write_text("SUM = -1\n")
        (folder / "test_add.py").write_text("def test_add():\n    pass\n")
    answer = project.write({"figures.py": "SUM = -1\n"}).verify("--task", "t", env=env)
    assert {name: answer.outcome(name) for name in runs} == dict.fromkeys(runs, "contradicted")
    assert all("assert" in answer.check(name)["summary"] for name in runs), answer

    for folder in folders:
        shutil.rmtree(folder)
    answer = project.write({"calc.py": FIXED}).verify("--task", "t", env=env)
    assert (answer.code, answer.json["rung"]) == (0, "verified"), answer


def test_without_a_task_an_outside_script_is_taken_as_it_is(judged, tmp_path):
    script = lay_out(tmp_path / "beside") / "add.py"
    answer = judged({}, {"calc.py": FIXED}, it={"run": f"python {script}", "acceptance": True})
    assert answer.outcome("it") == "supported"
    assert str(script) in answer.check("it")["evidence"]["acceptance"]["not_held"]


def held(project, run, **keys):
    return set(files_to_hold(CommandSpec(run=run, acceptance=True, **keys), project.root, project.root))


def test_only_the_checks_own_files_are_held(repo, tmp_path):
    project = repo(CALC)
    outside = lay_out(tmp_path / "desk")
    assert held(project, f"python {outside}/add.py") == {
        f"{outside}/{n}" for n in ("add.py", "figures.py", "conftest.py")
    }
    assert held(project, "true", files=f"{outside}/t*.py") == {f"{outside}/{n}" for n in ("test_add.py", "conftest.py")}
    assert len(held(project, "true", files=str(outside))) == 4
    assert held(project, "pytest") == {"test_calc.py"}
    project.write({"package.json": '{"scripts": {"accept": "node check-sum.js"}}', "check-sum.js": "require('./a')"})
    assert held(project, "npm run accept") == {"package.json", "check-sum.js"}
    assert held(project, f"/usr/bin/env python calc.py --selftest && grep -q x {outside}/add.py > /dev/null") == set()


def test_what_cannot_be_held_is_refused(repo, tmp_path, monkeypatch):
    project = repo(CALC)
    for run in ("python acceptance/gone.py", f"sh {tmp_path}/gone.sh", f"pytest {tmp_path}/gone.py"):
        with pytest.raises(UsageError, match="gone"):
            held(project, run)
    with pytest.raises(UsageError, match="gone"):
        held(project, "true", files="gone/*.json")
    monkeypatch.setattr(pin_files, "MAX_HELD_BYTES", 10)
    with pytest.raises(UsageError, match="limit"):
        held(project, "true", files=str(lay_out(tmp_path / "desk")))
