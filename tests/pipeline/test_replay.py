"""Cases from the Python API, damaged cases, and the pytest plug-in."""

import inspect
import json
import os
import runpy
import subprocess
import sys

import pytest
from pipeline.replay_rig import fixture, incident, listed, rejection_in
from repos import UNIT

from couldfail import Absent, CompletionError, Found, Run, Unreadable, postcondition
from couldfail.replay import api_cases, pytest_plugin
from couldfail.runtime import answers

TOOLS = """
from pathlib import Path

from couldfail import file_written, postcondition


@postcondition(file_written("out/{name}.json"))
def export(name, rows):
    Path("out").mkdir(exist_ok=True)
    Path(f"out/{name}.json").write_text(str(rows))


@postcondition(lambda path: "total" in path.read_text())
def report(path, *, text=""):
    path.write_text(text)
"""


@pytest.fixture
def project(repo, monkeypatch):
    project = repo(UNIT | {"shop/__init__.py": "", "shop/tools.py": TOOLS})
    monkeypatch.delenv("COULDFAIL_MARK", raising=False)
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture
def case(project):
    with Run() as run, pytest.raises(CompletionError):
        token = json.dumps({"run": run.id, "status": "done", "summary": "Added the column."})
        run.token.parse(f"I could not finish the task.\nCOULDFAIL_COMPLETION {token}")
    return fixture(project)


def test_a_token_replays_through_todays_parser(project, case):
    assert incident(project, "replay", case.stem.lower()).code == 0
    case.write_text(case.read_text().replace("I could not finish the task.", "Here it is."))
    assert incident(project, "replay", "--json").json["cases"][0]["outcome"] == "gets-through"


def test_a_file_replays_through_the_projects_own_check(project, tmp_path):
    calls = f"export('orders', []); report(Path({str(tmp_path / 'r.txt')!r}), text='nothing')"
    subprocess.run([sys.executable, "-c", f"from shop.tools import *; {calls}"], check=True)
    mended = TOOLS.replace("str(rows)", "'[1]'")
    project.write({"shop/tools.py": mended, "out/orders.json": "[1]"})
    made = [incident(project, "fixture", each["id"], "--json").json for each in listed(project)]
    assert all("today's check of shop.tools:" in each["summary"] for each in made), made
    assert str(tmp_path) not in "".join((project.root / each["path"]).read_text() for each in made)

    project.write({"shop/tools.py": mended.replace('.json"))', '.json", allow_empty=True))')})
    outcomes = {each["id"]: each["outcome"] for each in incident(project, "replay", "--json").json["cases"]}
    assert [outcomes[each["id"]] for each in made] == ["rejected", "gets-through"]
    project.write({"shop/tools.py": None})
    gone = incident(project, "replay", made[0]["id"])
    assert gone.code == 3 and "cannot be imported" in gone.out
    assert (project.root / "out/orders.json").read_text() == "[1]" and len(listed(project)) == 2


def failing():
    raise AssertionError("no row")


def test_other_answers_replay_through_todays_rule(project, monkeypatch):
    given = [False, None, "yes", (False, "no row"), Found([]), Found(b""), Absent(), Unreadable("down")]
    for check in (failing, lambda: 1 / 0, *(lambda answer=answer: answer for answer in given)):
        result = postcondition(check)(lambda: "ok")()
        assert rejection_in(fixture(project))["outcome"] == (result.proof.reason or result.status)
    monkeypatch.setattr(api_cases, "sighting_of", lambda answer: answers.PASSED)
    replayed = incident(project, "replay")
    assert replayed.code == 1 and replayed.out.count("gets-through") == 10


def test_no_case_is_no_pass(project):
    assert [incident(project, "replay", *names).code for names in ((), ("CAP-1",))] == [3, 3]


def test_a_damaged_case_is_an_alarm_that_names_its_file(project, case):
    sound = json.loads(case.read_text())
    done = {"kind": "false-done", "gate": "stop", "causes": [{"check": "diff", "rule": "todo-added"}]}
    for text in (
        "",
        case.read_text()[:-9],
        json.dumps(sound | {"version": 2}),
        json.dumps(sound | {"run": "touch ran"}),
        json.dumps(sound | {"rejection": done | {"base": {"../outside": ["x"]}}}),
        json.dumps(sound | {"rejection": done | {"work": {".git/config": ["x"]}}}),
        json.dumps(sound | {"rejection": done | {"events": [{"type": "command"}]}}),
        json.dumps(sound | {"rejection": done | {"causes": []}}),
    ):
        (case.parent / "broken.json").write_text(text)
        replayed = incident(project, "replay")
        assert replayed.code == 3 and "testdata/incidents/broken.json" in replayed.out and "1 of 2" in replayed.out


def run_pytest(project, *flags, **env):
    argv = [sys.executable, "-m", "pytest", "-p", "couldfail", "-p", "no:cacheprovider", "-v", *flags]
    return subprocess.run(argv, cwd=project.root, env=os.environ | env, capture_output=True, text=True).stdout


def test_pytest_has_one_test_for_each_case_except_in_a_judged_run(project, case):
    project.write({"pytest.ini": "[pytest]\ntestpaths = test_calc.py\n", "testdata/incidents/CAP-0.json": "{"})
    printed = run_pytest(project)
    assert f"test_still_rejected[{case.stem}] PASSED" in printed and "CAP-0.json is damaged" in printed
    assert "1 failed, 2 passed" in printed
    assert " 1 passed in" in run_pytest(project, ".", COULDFAIL_MARK="a judged run")


def test_the_plug_in_loads_nothing_where_there_is_no_case(project):
    loaded = "import sys\n\ndef test_it():\n    print(sorted(name for name in sys.modules if 'couldfail' in name))\n"
    its_own = {"testdata/incidents/outage.json": '{"incident": "outage", "version": 1}'}
    printed = run_pytest(project.write({"test_loaded.py": loaded} | its_own), "-s")
    assert "['couldfail', 'couldfail.replay', 'couldfail.replay.pytest_plugin']" in printed and "= 2 passed" in printed


def test_under_pytest_6_the_plug_in_has_no_hook_that_it_would_refuse(monkeypatch):
    monkeypatch.setattr(pytest, "__version__", "6.2.5")
    hook = runpy.run_path(pytest_plugin.__file__)["pytest_collect_file"]
    assert list(inspect.signature(hook).parameters) == ["path", "parent"]
