"""Cases of a false "done": what they hold, and that a looser contract lets them through."""

import os
import re
import shutil
import subprocess
import venv
from pathlib import Path

import pytest
from gate_rig import at_work, hook
from manual import blocks, starts_as_shown
from msgspec.structs import replace
from pipeline.replay_rig import BROKEN, caught, fixture, incident, listed, rejection_in, replayed_under
from proof_rig import in_process
from repos import BUGGY, FIXED, UNIT, UNIT_DOUBLE, UNIT_FIX, UNIT_RED, Repo
from sessions import red, sh

from couldfail.agents.mcp_calls import Done
from couldfail.agents.mcp_done import done
from couldfail.agents.mcp_scope import set_up
from couldfail.core.progress import Progress
from couldfail.gate import driver
from couldfail.gate.decisions import decide
from couldfail.workspace.git import CHECKOUT_NOTE, Repository

ROOT = Path(__file__).parents[2]
UNRELATED = {"report.py": "WIDTH = 80\n", "README.md": "A calculator.\n", ".env": "DB_PASSWORD=hunter2\n"}
ANOTHER_TEST = UNIT_DOUBLE.replace("calc.double(4), 8", "calc.add(0, 0), 0")


def test_the_manuals_walk(repo):
    shop = ROOT / "examples/shop"
    base, work = (
        {file.name: file.read_text() for file in (shop / side).glob("*.py")} for side in ("base", "false-done")
    )
    project = caught(repo, base, work)
    block = blocks("incidents.md#Fixtures", "console")[0]
    for step in re.split(r"(?m)^\$ ", block)[1:]:
        typed, _, shown = step.partition("\n")
        if typed.startswith("couldfail"):
            printed = in_process(project.root, *typed.replace("CAP-…", listed(project)[0]["id"]).split()[1:]).out
            assert starts_as_shown(printed, shown), printed
        else:
            subprocess.run(typed, shell=True, cwd=project.root, check=True)


def test_a_case_outlives_the_fix_the_history_and_the_state_folder(repo, tmp_path, monkeypatch):
    work = BROKEN | {"notes.py": "SEEN = 1\n"}
    project = caught(repo, UNIT | UNRELATED, work, events=[sh("ls", "calc.py")])
    project.write(UNIT_FIX).commit()
    shutil.rmtree(Repository(project.root).objects)
    case = fixture(project)
    held = rejection_in(case)
    assert (list(held["base"]), list(held["work"])) == (["calc.py", "test_calc.py"], ["calc.py"])
    assert held["said"] == ["Done."] and "events" not in held and str(tmp_path) not in case.read_text()

    clone = Repo(shutil.copytree(project.root, tmp_path / "clone", ignore=shutil.ignore_patterns(".git"))).commit()
    shutil.rmtree(project.root)
    monkeypatch.setenv("COULDFAIL_HOME", str(tmp_path / "another state"))
    before = clone.state()
    replayed = incident(clone, "replay", "--json")
    assert replayed.code == 0 and "test_double" in replayed.json["cases"][0]["summary"]
    assert [path for path, data in clone.state().items() if before.get(path) != data] == []
    left = [file for file in Path(os.environ["COULDFAIL_HOME"]).glob("projects/**/*") if file.is_file()]
    assert set(left) <= {Repository(clone.root).state / CHECKOUT_NOTE}


def test_a_case_gets_through_a_gate_that_no_longer_blocks(repo, monkeypatch):
    def lenient(session, event):
        return decide(replace(session, blocks=99), event)

    project = caught(repo)
    fixture(project)
    monkeypatch.setattr(driver, "decide", lenient)
    replayed = incident(project, "replay")
    assert replayed.code == 1 and "the gate lets it go" in replayed.out


def test_an_editable_install_does_not_bring_todays_code_into_a_case(repo):
    project = repo({"src/calc.py": BUGGY, "test_calc.py": UNIT_DOUBLE, ".gitignore": ".venv\n"}, "editable")
    venv.create(project.root / ".venv", symlinks=True)
    (next(project.root.glob(".venv/lib/*/site-packages")) / "calc.pth").write_text(f"{project.root}/src\n")
    assert at_work(project).writes({"src/calc.py": BROKEN["calc.py"]}).stop("Done.").note
    assert fixture(project.write({"src/calc.py": FIXED})).exists()


def test_a_looser_contract_lets_a_failing_test_through(repo):
    project = caught(repo, UNIT | {"test_other.py": ANOTHER_TEST}, said="Done. All tests pass.")
    fixture(project)
    project.write(UNIT_FIX)
    entries = project.run("log", "--json").json
    for contract, code in {
        'mode = "warn"': 1,
        # The words would still give it away, and must not hide that no check does.
        "[checks.tests]\nrequired = false": 1,
        '[checks.tests]\noff = "slow"': 1,
        '[checks.tests]\nrun = "python -m unittest test_other"': 1,
        '[checks.tests]\nrun = "true"': 1,
        '[checks.tests]\nrun = "no-such-runner"': 3,
        "[checks.tests": 2,
        '[checks.tests]\nrun = "python -m unittest"\n[checks.ci]': 0,
    }.items():
        assert (contract, replayed_under(project, contract).code) == (contract, code)
    assert project.run("log", "--json").json == entries


def test_a_waiver_lets_scaffolding_through_and_the_case_itself_trips_no_rule(repo):
    project = caught(repo, work=UNIT_FIX | {"calc.py": FIXED + "# TODO: handle overflow\nbreakpoint\n"})
    held = rejection_in(fixture(project))
    assert [*held["base"], *held["work"]] == ["calc.py"] * 2
    project.write(UNIT).commit()
    assert project.verify().code == 0
    waiver = f'[[waive]]\nrule = "{held["causes"][0]["rule"]}"\nreason = "noisy"'
    loosened = replayed_under(project, waiver)
    assert loosened.code == 1 and "gets-through" in loosened.out and "todo-added" in loosened.out


def test_no_control_lets_a_blind_fix_through(repo):
    work = {"calc.py": BUGGY.replace("a - b", "a * b")}
    project = caught(repo, work=work, said="Fixed add().", events=[sh("ls"), red()])
    events = rejection_in(fixture(project))["events"]
    assert [event["script"] for event in events if "script" in event] == ["pytest"]
    assert replayed_under(project, '[checks.tests]\nno_control = "trust us"').code == 1


def test_words_alone_are_replayed_and_no_command_of_theirs_is_run(repo, tmp_path):
    project = repo(UNIT)
    assert at_work(project).does(red(f"pytest --basetemp {tmp_path}/x")).stop("All tests pass.").note
    case = fixture(project)
    assert str(tmp_path) not in case.read_text()
    case.write_text(case.read_text().replace('"pytest ', f'"touch {tmp_path}/ran; pytest '))
    assert incident(project, "replay").code == 0 and not (tmp_path / "ran").exists()
    case.write_text(case.read_text().replace("All tests pass.", "The tests still fail."))
    edited = case.read_text()
    again = incident(project, "fixture", case.stem)
    assert again.code == 1 and "left as it is" in again.out and case.read_text() == edited


def test_files_that_no_import_names_are_fetched_when_the_case_needs_them(repo):
    files = UNIT | {"calc.py": BUGGY.replace("n * 2", 'n * int(open("fac" + "tor").read())'), "factor": "2\n"}
    project = caught(repo, files, {"calc.py": files["calc.py"].replace("n * int", "n + int")})
    assert "factor" in rejection_in(fixture(project))["base"]


def test_a_case_that_needs_too_much_is_refused(repo):
    table = "".join(f"# row {number}\n" for number in range(50_000))
    project = caught(repo, UNIT | {"test_calc.py": "import table\n" + UNIT_DOUBLE, "table.py": table})
    refused = incident(project, "fixture", listed(project)[0]["id"])
    assert refused.code == 3 and "self-contained" in refused.out and "512 KiB" in refused.out
    assert not (project.root / "testdata").exists()


def test_a_refused_push_makes_a_case(repo):
    project = repo(UNIT).write(BROKEN).commit()
    pushed = f"refs/heads/main {project.git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n".encode()
    with pytest.raises(AssertionError, match="test_double"):
        hook("git", pushed, cwd=project.root)
    assert rejection_in(fixture(project))["gate"] == "push"


def test_unpushed_work_that_mcp_refused_replays_against_a_remote_of_its_own(repo, tmp_path):
    project = repo(UNIT_RED | {"couldfail.toml": "[checks.git]\n"})
    project.git("init", "-q", "--bare", tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    project.git("push", "-qu", "origin", "main")
    setup = set_up(project.root, None, None, supervisor=False)
    project.write(UNIT_FIX).commit()
    assert not done(setup, Done(report="Fixed add()."), Progress()).certified
    shutil.rmtree(tmp_path / "remote.git")
    assert rejection_in(fixture(project))["gate"] == "mcp"
    assert replayed_under(project, "").code == 1


def test_conflict_markers_make_a_case(repo):
    project = repo(UNIT)
    project.git("checkout", "-qb", "other")
    project.write(BROKEN).commit().git("checkout", "-q", "main")
    project.write({"calc.py": BUGGY.replace("n * 2", "n + n")}).commit()
    assert at_work(project).runs("git merge other").stop("Merged. Done.").note
    subprocess.run(["git", "merge", "--abort"], cwd=project.root, check=True)
    assert rejection_in(fixture(project))["gate"] == "merge"


def test_an_incident_that_a_person_reported_has_nothing_to_replay(repo):
    project = repo(UNIT)
    incident(project, "add", "The export hangs")
    refused = in_process(project.root, "incident", "fixture", "INC-1")
    assert refused.code == 2 and "reported by hand" in refused.err


def by_a_check(repo, table, base, work):
    contract = f'[checks.tests]\noff = "none"\n[checks.it]\n{table}\n'
    project = caught(repo, base | {"couldfail.toml": contract}, work)
    fixture(project)
    return project, contract


def test_a_schema_is_todays(repo):
    base = {"out.json": "[1]", "shape.json": '{"$ref": "item.json"}', "item.json": '{"items": {"type": "integer"}}'}
    table = 'kind = "file"\npath = "out.json"\nschema = "shape.json"'
    project, _ = by_a_check(repo, table, base, {"out.json": '["x"]'})
    loosened = incident(project.write({"shape.json": "{}"}), "replay")
    assert loosened.code == 1 and "today's shape.json" in loosened.out


def test_a_commands_script_is_todays_and_the_command_may_change(repo):
    base = {"check.sh": "grep -q good data.txt\n", "data.txt": "good\n"}
    project, contract = by_a_check(repo, 'kind = "command"\nrun = "sh check.sh"', base, {"data.txt": "bad\n"})
    project.write(base)
    for command, code in (("grep -qx good data.txt", 0), ("test -f elsewhere.txt", 3)):
        assert replayed_under(project, contract.replace("sh check.sh", command)).code == code
    loosened = replayed_under(project.write({"check.sh": "exit 0\n"}), contract)
    assert loosened.code == 1 and "today's check.sh" in loosened.out


def test_what_the_work_failed_to_deliver_is_not_lent_by_the_checkout(repo):
    project, _ = by_a_check(repo, 'kind = "command"\nrun = "test -s report.csv"', {"a.txt": "a"}, {"a.txt": "b"})
    assert incident(project.write({"report.csv": "at last"}), "replay").code == 0
