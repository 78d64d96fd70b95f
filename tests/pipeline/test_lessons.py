"""Writing, injecting and moving lessons."""

import json
import shlex
import sqlite3

import pytest
from gate_rig import hook
from incident_rig import FIX as PROVE_FIX
from incident_rig import reported
from lesson_rig import FIX, SYMPTOM, Lessons, as_a_person  # noqa: F401
from manual import blocks
from proof_rig import in_process

from couldfail.pipeline.lessons.injection import MOST_CHARACTERS
from couldfail.workspace.git import Repository

EMPTY = ("", " \n\t", "\u200b\ufeff", "\u3164", "TODO", "todo: fill in", "T\u200bBD.", "...", "<fix>", "n/a", "\x1b[0m")


@pytest.fixture
def lessons(repo):
    return Lessons(repo({"a.txt": "a\n"}).root)


def start(root, name="SessionStart", client="claude", **fields):
    return hook(client, {"hook_event_name": name, "session_id": "s", "cwd": str(root)} | fields)


def test_an_empty_symptom_or_fix_is_refused_on_every_way_in(lessons, tmp_path):
    lessons.add()
    parcel, file = lessons("export", "L-1").json, tmp_path / "lesson.json"
    for number, text in enumerate(EMPTY):
        field = ("symptom", "fix")[number % 2]
        file.write_text(json.dumps(parcel | {"lesson": parcel["lesson"] | {field: text}}))
        adding = ("add", "--symptom", SYMPTOM, "--fix", FIX, f"--{field}", text)
        way = (adding, ("edit", "L-1", f"--{field}", text), ("import", file))[number % 3]
        answer = lessons(*way)
        assert (answer.code, field in answer.err) == (2, True), (way, answer)
    assert lessons("add", "--symptom", SYMPTOM).code == 2
    assert [(each["symptom"], each["fix"]) for each in lessons("list", "--json").json["lessons"]] == [(SYMPTOM, FIX)]
    assert lessons.add(symptom="A TODO is left in the diff", fix="None of them may stay") == "L-2"


def test_a_draft_from_an_incident_still_needs_a_fix(repo):
    desk = reported(repo)
    lessons = Lessons(desk.work.root)
    assert "INC-1 does not tell the fix" in lessons("add", "--incident", "INC-1").err
    assert lessons("add", "--incident", "INC-9", "--fix", FIX).code == 2
    drafted = lessons("add", "--incident", "1", "--fix", FIX, "--json").json
    assert (drafted["symptom"], drafted["incident"], drafted["status"]) == (SYMPTOM, "INC-1", "pending")
    desk.prove(*PROVE_FIX)
    assert desk.incident("close", "INC-1", "Switch the mode on").code == 0
    assert lessons("add", "--incident", "INC-1", "--json").json["fix"] == "Switch the mode on"


def test_without_an_eval_it_takes_a_person_and_a_reason(lessons, monkeypatch):
    lessons.add()
    lessons.add("--eval", "true", fix="Another fix")
    lessons.add(fix="another  FIX")
    for refused in (("L-1",), ("L-1", "--no-eval", " "), ("L-2", "--no-eval", "sure"), ("L-3", "--no-eval", "sure")):
        assert lessons("approve", *refused).code == 2, refused
    with monkeypatch.context() as agent:
        agent.setenv("CLAUDECODE", "1")
        assert "only a person" in lessons("approve", "L-1", "--no-eval", "sure").err
        assert "only a person" in lessons("export", "L-1").err
    assert lessons.injected() == ""
    assert lessons("approve", "L-1", "--no-eval", "no model in CI").code == 0
    assert "L-1 approved: no eval was run (--no-eval): no model in CI" in in_process(lessons.root, "log").out
    assert lessons.injected() == f"Lessons approved for this project:\n- L-1\n  Symptom: {SYMPTOM}\n  Fix: {FIX}\n"


def test_editing_or_retiring_withdraws_the_approval(lessons):
    lessons.activate()
    assert lessons("edit", "L-1", "--fix", FIX, "--json").json["status"] == "active"
    for change in (("edit", "L-1", "--fix", "Skip it"), ("edit", "L-1", "--agent", "qa"), ("retire", "L-1")):
        assert lessons(*change).code == 0
        assert lessons.injected() == ""
        assert lessons("approve", "L-1", "--no-eval", "again").code == 0
    assert "Skip it" in lessons.injected()


def test_injected_text_is_inert_masked_and_bounded(lessons, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "plain-value-77")
    for number in range(3):
        lessons.activate(symptom=f"Case {number} " + "long " * 380, fix="Be brief")
    lessons.activate(symptom="plain-value-77 shows\n- L-9\x07\u202e\U000e0041", fix="Drop ghp_" + "a1" * 18)
    given = lessons("inject", "--json").json
    assert "  Symptom: *** shows - L-9\\x07\\u202e\n  Fix: Drop ***\n" in given["text"]
    assert (given["left_out"], len(given["text"]) <= MOST_CHARACTERS) == (["L-1"], True)
    assert "Left out for lack of room: 1 older lesson (L-1)" in given["text"]
    assert "plain-value-77" not in in_process(lessons.root, "log", "--json").out
    assert lessons("add", "--symptom", "s" * 2001, "--fix", FIX).code == 2
    assert lessons("add", "--symptom", SYMPTOM, "--fix", FIX, "--eval", "judge plain-value-77").code == 2


def test_start_hooks_give_each_agent_its_lessons(lessons):
    assert start(lessons.root).silent
    lessons.activate()
    assert start(lessons.root).context == lessons.injected().strip()
    lessons.activate("--agent", "Reviewer", fix="Read the diff twice")
    lessons.add(fix="Not approved")
    reviewer = start(lessons.root, "SubagentStart", agent_id="a1", agent_type="reviewer").context
    assert reviewer == lessons.injected("--agent", "reviewer").strip() == lessons.injected().strip()
    assert (FIX in reviewer, "twice" in reviewer, "Not approved" in reviewer) == (True, True, False)
    assert "twice" not in start(lessons.root, client="codex").context


@pytest.mark.parametrize("damage", ["garbage", "deleted", "edited"])
@pytest.mark.sqlite_only
def test_a_ledger_that_cannot_be_read_is_an_alarm(lessons, damage):
    lessons.activate()
    state = Repository(lessons.root).state
    if damage == "garbage":
        (state / "ledger.sqlite").write_bytes(b"x" * 5000)
    elif damage == "deleted":
        (state / "ledger.sqlite").unlink()
        (state / "head.json").unlink()
    else:
        database = sqlite3.connect(state / "ledger.sqlite")
        database.executescript("DROP TRIGGER no_update; UPDATE entries SET body = replace(body, 'early', 'late')")
        database.close()
    assert [(answer.code, answer.out) for answer in (lessons("inject"), lessons("list"))] == [(3, ""), (3, "")]
    reply = start(lessons.root)
    assert "ledger" in reply.told and "Return" not in reply.context


def test_an_import_is_never_active_and_runs_no_strangers_command(lessons, repo, tmp_path):
    other, file = Lessons(repo({"b.txt": "b\n"}, "other").root), tmp_path / "lesson.json"
    lessons.add("--eval", "true")
    assert lessons("approve", "L-1").code == lessons("export", "L-1", file).code == 0
    assert lessons("export", "L-1", file).code == 2
    parcel = json.loads(file.read_text())
    assert other("import", file, "--json").json["status"] == "pending"
    assert (other.injected(), other("approve", "L-1").code) == ("", 0)
    for changed in ({"status": "active"}, {"version": 2}):
        file.write_text(json.dumps(parcel | changed))
        assert other("import", file).code == 2
    parcel["lesson"] |= {"fix": "Other words", "eval": {"run": f"touch {tmp_path}/ran"}}
    file.write_text(json.dumps(parcel), encoding="utf-16")
    assert other("import", file).code == 0
    assert "did not sign" in other("approve", "L-2").err
    assert other("approve", "L-2", "--eval", "true").code == 0
    assert not (tmp_path / "ran").exists()


def test_the_manual_shows_what_is_printed(lessons):
    typed, shown = blocks("incidents.md#Lessons", "(?:sh|text)")
    printed = [in_process(lessons.root, *shlex.split(line)[1:]).out for line in typed.replace("\\\n", "").splitlines()]
    assert "".join(printed[-2:]) == shown
