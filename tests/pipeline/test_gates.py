"""`gates`, on a hollow batch and on its healthy twin."""

import json
import re
import shlex
import shutil

import pytest
from gate_rig import AS_A_PERSON
from manual import text_of
from outside_tools import ROOT
from pipeline_rig import findings, line, log, record, run

from couldfail.ledger.times import utc

EXAMPLE = ROOT / "examples/batch"
FILES = {name: (EXAMPLE / name).read_text() for name in ("couldfail.toml", "drills/bad.json", "drills/good.json")}
LAX = (EXAMPLE / "approve.py").read_text()
STRICT = 'import json, sys\nsys.exit(not json.load(open(sys.argv[1]))["rows"])\n'
SMALL = '[pipeline]\nstages = ["build", "qa", "ship"]\nmandatory = ["qa"]\nlogs = "verdicts/*.log"\n'
TASKS = [f"R-{number}" for number in range(1, 11)]


def hollow_runs():
    yield from [("build", "DONE", "writer", 300)] * 3
    yield from [("review", "ERROR", "reviewer", 2)] * 3
    yield from [("qa", "PASS", "writer", 40)] * 3
    yield from [("approve", "APPROVED", "approver", 0.05)] * 3


def healthy_runs():
    for gate, actor in (("review", "reviewer"), ("qa", "tester"), ("compliance", "counsel")):
        yield from [("build", "DONE", "writer", 300), (gate, "REJECTED", actor, 40), (gate, "PASS", actor, 40)]
    yield from [("approve", "APPROVED", "approver", 0.05)] * 3


def batch(repo, approver, runs):
    work = repo(FILES | {"approve.py": approver})
    clock = iter(range(1_700_000_000, 1_710_000_000, 600))
    for task in TASKS:
        commit = work.write({f"{task}.json": "{}"}).commit().git("rev-parse", "HEAD")
        for stage, word, actor, seconds in runs():
            meta = {"stage": stage, "task": task, "commit": commit, "seconds": seconds}
            log(work, stage, line(actor, word, utc(next(clock)), **meta))
    return work


def gates(work, *flags):
    return run(work, "gates", "--json", *flags)


def table(answer):
    columns = ("triggered", "errored", "passed", "rejected", "median_seconds")
    return {gate["name"]: tuple(gate[column] for column in columns) for gate in answer.json["gates"]}


def totals(answer):
    return answer.code, answer.json["verified"], answer.json["deliverables"], answer.json["runs"]


def test_ten_deliverables_from_120_runs_behind_hollow_gates(repo):
    work = batch(repo, LAX, hollow_runs)
    before = gates(work)
    assert totals(before) == (1, 0, 10, 120)
    assert table(before) == {
        "review": (30, 30, 0, 0, None),
        "qa": (30, 0, 30, 0, 40),
        "approve": (30, 0, 30, 0, 0.05),
        "compliance": (0, 0, 0, 0, None),
    }
    hollow = {("review", "errored"), ("qa", "self-graded"), ("compliance", "never-fired")}
    assert findings(before, "block") == hollow
    assert {("approve", "never-rejected"), ("approve", "very-fast")} <= findings(before, "question")
    state = work.state()
    told = run(work, "gates", "--drill").out
    assert work.state() == state
    assert told.startswith("✗ review: 30 of 30 dispatches errored")
    assert 'waits for the status "ready-for-compliance"' in told
    assert re.search(r"(?m)^approve .*  lets bad input through$", told)
    assert findings(gates(work), "block") == hollow | {("approve", "accepts-bad-input")}


def test_records_alone_show_the_same(repo):
    work = repo(FILES)
    for stage, word, actor, seconds in list(hollow_runs())[::3]:
        record(work, "R-1", stage, word, "--took", seconds, actor=actor)
    answer = gates(work)
    assert (totals(answer), table(answer)["approve"]) == ((1, 0, 1, 4), (1, 0, 1, 0, 0.05))
    assert findings(answer, "block") == {("review", "errored"), ("qa", "self-graded"), ("compliance", "never-fired")}


def test_its_healthy_twin_comes_out_clean(repo):
    work = batch(repo, STRICT, healthy_runs)
    asked = gates(work)
    assert (totals(asked), findings(asked, "block")) == ((3, 0, 10, 120), set())
    drilled = gates(work, "--drill")
    assert (totals(drilled), findings(drilled)) == ((0, 10, 10, 120), set())
    assert gates(work).code == 0
    # A drill holds only for the command that was drilled, and one hollow gate is enough.
    work.write({"approve.py": LAX})
    assert totals(gates(work)) == (3, 0, 10, 120)
    assert totals(gates(work, "--drill")) == (1, 0, 10, 120)


@pytest.fixture
def small(repo):
    """Two tasks, each with its commit, and a gate that has shown that it can reject."""
    work = repo({"couldfail.toml": SMALL})
    work.commits = [work.write({"notes.md": task}).commit().git("rev-parse", "HEAD") for task in "AB"]
    for task, commit in zip("AB", work.commits, strict=True):
        log(work, "build", line("build", "DONE", task=task, commit=commit, batch=f"night-{task}"))
    log(work, "qa", line("qa", "FAIL", task="A") + line("qa", "PASS", task="A", commit=work.commits[0]))
    return work


def test_one_bad_approval_costs_only_its_own_task(small):
    first, second = small.commits
    sound = (small.root / "verdicts/qa.log").read_text()
    rejected = line("qa", "FAIL", task="B", commit=second)
    cases = {
        line("qa", "PASS", task="B", commit=second): None,
        line("qa", "PASS", task="B", commit="0123abc"): "unknown-commit",
        line("qa", "PASS", task="B", commit=first[:9]): "foreign-commit",
        line("qa", "PASS", task="B", actor="Ann", author="ann"): "self-graded",
        line("build", "PASS", task="B", stage="qa"): "self-graded",
        line("qa", "PASS", task="B", override="release day"): "override",
        rejected + line("qa", "PASS", task="B", commit=second, actor="boss"): "override",
        rejected + line("ship", "DONE", task="B"): "bypassed",
        line("ship", "DONE", task="B"): "bypassed",
        line("qa", "STARTED", task="B") + line("ship", "DONE", task="B"): "unanswered",
    }
    for text, rule in cases.items():
        small.write({"verdicts/qa.log": sound + text})
        answer = gates(small)
        assert findings(answer) == ({("qa", rule)} if rule else set()), text
        assert [task["verified"] for task in answer.json["tasks"]] == [True, not rule]
        assert bool(answer.code) == bool(rule)


def test_a_retried_dispatch_is_a_notice_and_a_start_gives_the_time(small):
    words = ((0, "STARTED"), (1, "TIMEOUT"), (2, "STARTED"), (5, "PASS"))
    log(small, "qa", "".join(f"2024-03-01T11:0{minute}:00Z {word} task=B\n" for minute, word in words))
    answer = gates(small)
    assert (totals(answer), findings(answer, "notice")) == ((0, 2, 2, 6), {("qa", "errored")})
    assert table(answer) == {"qa": (4, 1, 2, 1, 180)}


def test_a_task_closed_by_override_is_not_verified(small, monkeypatch):
    for name, value in AS_A_PERSON.items():
        monkeypatch.setenv(name, value)
    run(small, "task", "open", "B")
    record(small, "B", "qa", "PASS")
    assert run(small, "task", "close", "B", "--override", "the demo is at noon").code == 0
    answer = gates(small)
    assert (totals(answer), findings(answer)) == ((3, 1, 2, 5), {(None, "override")})
    assert "the demo is at noon" in answer.out


def test_no_approval_verifies_work_whose_receipt_is_contradicted(repo):
    work = repo({"couldfail.toml": SMALL + '[checks.tests]\noff = "prose"\n[checks.file]\npath = "gone.md"\n'})
    log(work, "qa", line("qa", "FAIL", task="A") + line("qa", "PASS", task="A"))
    assert totals(gates(work)) == (0, 1, 1, 2)
    assert run(work, "verify", "--task", "A").code == 1
    assert totals(gates(work)) == (3, 0, 1, 2)


def test_choosing_a_batch(small):
    log(small, "qa", line("qa", "FAIL", "2024-04-01T10:00:00Z", task="B"))

    def tasks(*flags):
        return "".join(task["task"] for task in gates(small, *flags).json["tasks"])

    assert [tasks(), tasks("a"), tasks("--batch", "night-B"), tasks("--since", "2024-03-15")] == ["AB", "A", "B", "B"]
    assert totals(gates(small, "--until", "2020-01-01")) == (3, 0, 0, 0)
    assert [gates(small, *flags).code for flags in (["C"], ["--since", "soon"])] == [2, 2]


def test_a_malformed_log_leaves_nothing_verified(small):
    assert totals(gates(small))[:2] == (0, 1)
    log(small, "ship", "{")
    assert totals(gates(small))[:2] == (3, 0)
    assert run(small, "gates").out.startswith("ALARM: verdicts/ship.log:1: ")


BOTH = {"bad": "drills/bad.json", "good": "drills/good.json"}
BAD = {"bad": "drills/bad.json"}
DRILLS = [
    ("caught", {"run": "grep -q 120"} | BOTH),
    ("caught", {"run": "grep -q 120 '{input}' && echo APPROVED || echo 'REJECTED: no rows'"} | BOTH),
    ("caught", {"run": 'grep -q 120 "$COULDFAIL_INPUT"', "good": "drills/good.json"}),
    ("caught", {"run": "grep -q 120 drills/good.json", "reads": "drills/good.json"}),
    ("caught", {"run": "test -s drills/good.json", "fault": "rm drills/good.json"}),
    ("missed", {"run": "echo FAILED: 0"} | BOTH),
    ("missed", {"run": "test -s {input}"}),
    ("missed", {"run": "echo {input} | grep -qvF bad.json"} | BOTH),
    ("rejects-all", {"run": "false"} | BOTH),
    ("not-run", {"run": "no-such-approver {input}"} | BAD),
    ("missed", {"run": "sleep 30", "timeout": 0.2} | BAD),
    ("not-run", {"run": "kill -SEGV $$"} | BAD),
    ("not-run", {"run": "python3 -c 'raise KeyError(1)'"} | BAD),
    ("not-run", {"run": "grep -q 120", "bad": "drills/gone.json"}),
    ("not-run", {"run": "grep -q 120", "bad": "drills/cut.json"}),
    ("not-run", {"run": "true", "fault": "true"}),
]


def test_what_a_drill_shows(repo):
    tables = (
        f"[pipeline.gates.g{number}]\nstage = 'qa'\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items())
        for number, (_, keys) in enumerate(DRILLS)
    )
    check = '[checks.qa]\nkind = "command"\nrun = "test -s drills/good.json"\nreads = "drills/good.json"\n'
    answer = gates(repo(FILES | {"couldfail.toml": SMALL + "".join(tables) + check, "drills/cut.json": "{"}), "--drill")
    assert [gate["drill"] for gate in answer.json["gates"]] == ["missed", *(result for result, _ in DRILLS)]
    verdicts = {gate["drill"]: gate["verdict"] for gate in answer.json["gates"]}
    assert verdicts == {
        "caught": "supported",
        "missed": "contradicted",
        "rejects-all": "contradicted",
        "not-run": "unverified",
    }


def test_the_manual_follows_a_batch_with_real_output(repo):
    work = repo()
    shutil.copytree(EXAMPLE, work.root, dirs_exist_ok=True)
    work.commit()
    page = text_of("tasks.md#Pipelines")
    assert FILES["couldfail.toml"] in page
    steps = [
        step for block in re.findall(r"(?ms)^```console\n(.*?)^```", page) for step in block.split("$ couldfail ")[1:]
    ]
    assert len(steps) > 8
    for step in steps:
        typed, _, shown = step.partition("\n")
        answer = run(work, *shlex.split(typed))
        assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), answer.out + answer.err, re.S), (
            answer.out + answer.err
        )
