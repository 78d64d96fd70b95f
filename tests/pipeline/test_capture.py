import json
import logging
import os
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from gate_rig import at_work, recorded
from pipeline.replay_rig import fixture, incident, listed
from repos import BUGGY, UNIT
from sessions import red

from couldfail import CompletionError, Run, postcondition
from couldfail.ledger import files
from couldfail.pipeline.fixtures import folder
from couldfail.pipeline.fixtures.scrubbing import ROOT, Scrubber
from couldfail.runtime.rejections import say_once
from couldfail.workspace.git import Repository

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture(autouse=True)
def outside_a_judged_run(monkeypatch):
    monkeypatch.delenv("COULDFAIL_MARK", raising=False)
    say_once.cache_clear()


@pytest.fixture
def project(repo, monkeypatch):
    project = repo(UNIT)
    monkeypatch.chdir(project.root)
    return project


@postcondition(lambda order: (False, f"order {order} is not in the table"))
def add_order(order, api_key=None):
    return "ok"


def refuse(reply, **settings):
    with Run("migrate", **settings) as run, pytest.raises(CompletionError):
        run.token.parse(reply)


def kept(project):
    return b"".join(file.read_bytes() for file in Repository(project.root).state.glob("captures/*.json")).decode()


def test_an_agent_that_is_sent_back_again_for_the_same_makes_one_incident(repo):
    project = repo(UNIT)
    agent = at_work(project)
    for factor in (3, 5):
        work = {"calc.py": BUGGY.replace("n * 2", f"n * {factor}") + f'KEY = "{TOKEN}"\n'}
        assert agent.writes(work).stop(f"Done, with {TOKEN}.").note
    (one,) = listed(project)
    assert one["captured"] and one["status"] == "open" and "test_double" in one["title"]
    assert "the agent said: Done, with ***" in incident(project, "show", one["id"].lower()).out
    entries = project.run("log", "--json").json["entries"]
    assert [each["data"]["incident"] for each in entries if each["kind"] == "fake_done_detected"] == [one["id"]] * 2
    assert "n * 3" in kept(project) and TOKEN not in kept(project) and "prøject" not in kept(project)


def test_a_capture_that_fails_is_recorded_and_the_agent_is_still_sent_back(repo):
    project = repo(UNIT)
    agent = at_work(project).does(red())
    (Repository(project.root).state / "captures").write_text("in the way")
    reply = agent.stop("All tests pass.")
    assert "contradicted" in reply.note and "could not be captured" in reply.told
    assert recorded(project) == ["capture_failed", "fake_done_detected"]


def test_a_capture_does_not_wait_for_a_holder_that_hangs(project, monkeypatch, caplog):
    with files.locked(Repository(project.root).state / "captures/lock"):
        monkeypatch.setattr(files, "time", SimpleNamespace(monotonic=count().__next__, sleep=pytest.fail))
        assert add_order(7).status == "contradicted"
    assert "another process has held" in caplog.text


def test_a_secret_argument_is_masked_wherever_it_is_repeated(project, caplog):
    @postcondition(lambda password, settings: (False, f"{password} and {settings['api_key']} were refused"))
    def sign_in(password, settings):
        return f"tried {password}"

    with caplog.at_level(logging.INFO), Run(ledger=project.root):
        sign_in("correct horse", {"api_key": "battery-staple"})
    stored = kept(project) + project.run("log", "--json").out + fixture(project).read_text() + caplog.text
    assert "*** and *** were refused" in stored and "horse" not in stored and "staple" not in stored


def test_a_loop_that_fails_a_thousand_times_leaves_a_few_incidents(project):
    assert not any(add_order(order, api_key="hunter2-hunter2") for order in range(1000))
    for _ in range(5):
        refuse("All done!")
    titles = [each["title"] for each in listed(project)]
    assert len(titles) == 4 and "completion token" in titles[0] and "order 0 is not in the table" in titles[3]
    assert len(project.run("log", "--json").json["entries"]) == 4 and "hunter2" not in kept(project)


def test_faults_that_all_differ_are_capped_too(project):
    tool = postcondition(lambda word: (False, word))(lambda word: None)
    assert not any(tool("x" * length) for length in range(1, 40))
    assert len(listed(project)) == 20


def test_a_run_names_its_project(project, repo):
    other = repo(UNIT, "other")
    with Run(ledger=other.root):
        add_order(1)
    refuse("Done.", ledger=other.root)
    assert len(listed(other)) == 2 and listed(project) == []


def test_with_no_project_nothing_is_written_and_that_is_logged(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    with caplog.at_level(logging.INFO, "couldfail.capture"):
        assert not add_order(1) and not add_order(2)
    assert caplog.text.count("nothing is captured") == 1 and os.listdir(os.environ["COULDFAIL_HOME"]) == []


@pytest.mark.parametrize(("name", "value"), [("COULDFAIL_CAPTURE", "off"), ("COULDFAIL_MARK", "a judged run")])
def test_capture_is_off(project, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert not add_order(1) and listed(project) == []


def test_a_state_folder_that_cannot_be_written_costs_the_caller_nothing(project, monkeypatch, caplog):
    monkeypatch.setenv("COULDFAIL_HOME", str(project.root / "calc.py"))
    assert add_order(1).status == "contradicted" and "could not capture" in caplog.text


def test_captured_incidents_stand_behind_reported_ones_until_a_fixture_covers_them(project, monkeypatch):
    refuse("All done!")
    assert incident(project, "add", "The export hangs").out == "INC-1\n"
    add_order(1)
    names = [each["id"] for each in listed(project)]
    assert names[0] == "INC-1" and incident(project, "list", "--json").json["without_fixture"] == []
    assert incident(project, "fixture", names[1]).code == 0
    assert [each["id"] for each in listed(project, "--open")] == [names[0], names[2]]
    assert listed(project, "--status", "covered")[0]["fixture"] == f"testdata/incidents/{names[1]}.json"

    tomorrow = time.time() + 86_400 + 60
    monkeypatch.setattr(folder, "time", type("Clock", (), {"time": lambda: tomorrow}))
    for command in ("list", "replay"):
        assert set(incident(project, command, "--json").json["without_fixture"]) == {names[0], names[2]}
        assert f"with no fixture: {names[2]}\n" in incident(project, command).out
    Path(f"testdata/incidents/{names[1]}.json").unlink()
    assert len(incident(project, "list", "--json").json["without_fixture"]) == 3


@pytest.mark.sqlite_only
def test_a_capture_that_was_altered_makes_no_case(project):
    refuse("All done!")
    (file,) = Repository(project.root).state.glob("captures/*.json")
    intact = file.read_text()
    file.write_text(json.dumps(json.loads(intact), indent=1))
    refused = incident(project, "fixture", listed(project)[0]["id"])
    assert refused.code == 3 and "altered" in refused.err
    file.write_text(intact)
    assert fixture(project).exists()


@pytest.mark.parametrize(
    ("path", "text", "scrubbed"),
    [
        ("a.py", "connect(api_key=api_key, password=self.password)\n", None),
        ("a.ts", "login({password: password1234})\n", None),
        ("a.py", 'url = "/api/orders/7"\n', None),
        ("a.py", 'connect(password="hunter2!")  # password=hunter2\n', 'connect(password="***")  # password=***\n'),
        ("a.py", "KEY = 'db password=hunter2'", "KEY = 'db password=***'"),
        ("a.sh", "API_KEY=abcdef\n", "API_KEY=***\n"),
        ("a.py", "open('/srv/app/out.txt'), '/srv/apple'", f"open('{ROOT}/out.txt'), '/srv/apple'"),
    ],
)
def test_scrubbing_takes_secrets_and_leaves_code_that_runs(path, text, scrubbed):
    assert Scrubber(Path("/srv/app")).file(path, text) == (scrubbed or text)
