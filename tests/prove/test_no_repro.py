import json
import shutil
from pathlib import Path

import pytest
from limits_rig import capped
from outside_tools import ROOT
from proof_rig import in_process
from repos import Repo

GREEN = {"check.sh": 'test -z "$LOSE_LINES"\n'}
FEW = ("--rate", "70%")
"""Three clean runs rule it out."""


def no_repro(work, run, *flags, reporter=None):
    file = work.root.parent / "reporter.txt"
    file.write_text(reporter or "")
    given = ("--reporter-env", file) if reporter else ()
    return in_process(work.root, "prove", "no-repro", "--json", "--run", run, *given, *flags)


def summary(answer):
    return answer.check("no-repro")["summary"]


def test_a_suite_that_misbehaves_only_under_a_variable_that_containers_set(tmp_path, monkeypatch):
    monkeypatch.delenv("IN_CONTAINER", raising=False)
    shutil.copytree(ROOT / "examples/spool", tmp_path / "spool")
    work = Repo(tmp_path / "spool").commit()
    before = work.state()
    asked = ("prove", "no-repro", "--json", "--run", "python -m unittest", "--attempts", 2)

    on_the_host = work.run(*asked)
    assert (on_the_host.code, on_the_host.outcome("no-repro")) == (3, "blind"), on_the_host
    assert [(each["path"], each["line"]) for each in on_the_host.findings("unset-variable")] == [("spool.py", 9)]

    as_reported = work.run(*asked, "--reporter-env", "container.txt")
    assert (as_reported.code, work.state()) == (1, before), as_reported
    assert "IN_CONTAINER" in summary(as_reported)
    assert "a line was lost" in summary(as_reported)


def test_a_file_past_the_limits_on_parsing_may_hide_a_branch(repo):
    work = repo(GREEN | {"odd.sh": "echo $LOSE_LINES\n" + "a |\n" * 25_000})

    def asked():
        answer = no_repro(work, "sh check.sh", *FEW, reporter="TZ=Asia/Tokyo\n")
        return answer.code, summary(answer)

    code, said = capped(asked, mebibytes=2000)
    assert code == 3 and "odd.sh takes more to parse than the limit" in said, said


def test_enough_clean_runs_under_the_reporters_variables_support_it(repo):
    answer = no_repro(repo(GREEN), "sh check.sh", "--attempts", 20, reporter="TZ=Asia/Tokyo\n")
    evidence = answer.check("no-repro")["evidence"]
    assert (answer.code, evidence["clean"], evidence["applied"]) == (0, 20, ["TZ"]), answer
    assert "at most 14%" in summary(answer)


@pytest.mark.parametrize(
    ("run", "flags", "reporter", "outcome", "said"),
    [
        ("sh check.sh", ("--attempts", 2), "TZ=UTC", "insufficient", "takes 20 clean runs, 18 more"),
        ("sh check.sh", FEW, None, "blind", "LOSE_LINES (check.sh:1)"),
        ("sh check.sh", FEW, "LOSE_LINES=1", "contradicted", "1/1 runs failed"),
        ("false", FEW, None, "contradicted", "it reproduces"),
        ("sleep 600", ("--timeout", 0.3), "TZ=UTC", "contradicted", "it reproduces"),
        ("no-such-program", FEW, "TZ=UTC", "unavailable", "cannot find"),
        ("sh no-such-script.sh", FEW, "TZ=UTC", "unavailable", "no-such-script.sh"),
        ("python -c 'import no_such_package'", FEW, "TZ=UTC", "unavailable", "no_such_package"),
        ("sh check.sh", (*FEW, "--setup", "false"), "TZ=UTC", "unavailable", "setup"),
        ("echo other; false", (*FEW, "--signature", "lost"), "TZ=UTC", "blind", "without the signature"),
        ("echo lost; false", (*FEW, "--signature", "lost"), "TZ=UTC", "contradicted", "it reproduces"),
        ("sh check.sh", (*FEW, "--reached", "false"), "TZ=UTC", "blind", "--reached"),
        ("sh check.sh", (*FEW, "--reached", "true"), "TZ=UTC", "supported", "0/3 runs failed"),
        ("echo '=== 1 failed, 2 passed in 0.1s ==='", FEW, "TZ=UTC", "blind", "exits 0 though"),
        ("sh check.sh || true", FEW, "LOSE_LINES=1", "blind", "`|| true`"),
        ("sh check.sh 2>&1 | tail -3", FEW, "LOSE_LINES=1", "blind", "`| tail -3`"),
        ("sh check.sh; echo done", FEW, "LOSE_LINES=1", "blind", "`; echo done`"),
        ("sh check.sh && echo done", FEW, "TZ=UTC", "supported", "0/3"),
        ("sh check.sh || exit 1; echo done", FEW, "TZ=UTC", "supported", "0/3"),
        ("set -e; sh check.sh; echo done", FEW, "TZ=UTC", "supported", "0/3"),
        ("echo '=== 2 passed in 0.1s ===' | tail -1", FEW, "TZ=UTC", "blind", "wrecked"),
        ("{ sh check.sh && echo '=== 2 passed in 0.1s ==='; } | tail -1", FEW, "TZ=UTC", "supported", "0/3"),
        ("echo lost a line", (*FEW, "--signature", "lost"), "TZ=UTC", "blind", "prints the signature"),
        ("python -c 1/0; sh check.sh", FEW, "TZ=UTC", "blind", "ZeroDivisionError"),
        ("sh check.sh", (*FEW, "--env", "LOSE_LINES="), "LOSE_LINES=1", "blind", "LOSE_LINES not matched"),
        ("LOSE_LINES= sh check.sh", FEW, "LOSE_LINES=1", "blind", "LOSE_LINES not matched"),
        ("env -u LOSE_LINES sh check.sh", FEW, "LOSE_LINES=1", "blind", "LOSE_LINES not matched"),
        ("unset LOSE_LINES; sh check.sh", FEW, "LOSE_LINES=1", "blind", "LOSE_LINES not matched"),
        ("env -i sh check.sh", FEW, "LOSE_LINES=1", "blind", "LOSE_LINES not matched"),
        ("sh check.sh", FEW, "LOSE_LINES=***", "blind", "LOSE_LINES not matched"),
        ("sh check.sh", FEW, "LOSE_LINES=<redacted>", "blind", "LOSE_LINES not matched"),
        ("sh check.sh", FEW, "UNREAD_TOKEN=***\nHOSTNAME=abc\nSHLVL=9", "supported", "0/3 runs failed"),
    ],
)
def test_what_a_series_of_runs_shows(repo, run, flags, reporter, outcome, said):
    answer = no_repro(repo(GREEN), run, *flags, reporter=reporter)
    assert answer.outcome("no-repro") == outcome, answer
    assert said in summary(answer)


@pytest.mark.parametrize("name", ["BASH_ENV", "LD_PRELOAD", "NODE_OPTIONS", "PYTHONPATH", "PYTEST_ADDOPTS"])
def test_a_reporters_file_cannot_make_us_run_its_code(repo, name):
    answer = no_repro(repo(GREEN), "! env | grep -q planted", *FEW, reporter=f"{name}=/planted")
    assert answer.outcome("no-repro") == "blind", answer
    assert "not applied" in answer.findings("condition-differs")[0]["message"]


def test_a_reporters_value_is_never_expanded(repo, monkeypatch):
    monkeypatch.setenv("OURS", "private")
    answer = no_repro(repo(GREEN), 'sh check.sh && test "$THEIRS" != private', *FEW, reporter="THEIRS=${OURS}")
    assert answer.code == 0, answer


def test_what_the_reporter_did_not_have_is_unset(repo, monkeypatch):
    monkeypatch.setenv("HIDE_THE_BUG", "1")
    work = repo({"check.sh": 'test -n "$HIDE_THE_BUG"\n'})
    whole = no_repro(work, "sh check.sh", *FEW, reporter="PATH=/bin\nHOME=/root\n")
    assert (whole.code, whole.check("no-repro")["evidence"]["removed"].count("HIDE_THE_BUG")) == (1, 1), whole
    chosen = no_repro(work, "sh check.sh", *FEW, reporter="TZ=UTC")
    assert "HIDE_THE_BUG is set here" in chosen.findings("unreported-variable")[0]["message"]


def test_clean_runs_do_not_undo_a_failure_under_the_same_conditions(repo, tmp_path):
    work, once = repo(GREEN), f"! mkdir '{tmp_path}/failed' 2>/dev/null"
    outcomes = [no_repro(work, once, *FEW, reporter="TZ=UTC").outcome("no-repro") for _ in range(3)]
    assert outcomes == ["contradicted", "insufficient", "insufficient"]


def test_a_reporters_secret_reaches_the_run_and_nothing_that_is_stored(repo, tmp_path):
    secret = "correct-horse-battery"
    answer = no_repro(
        repo(GREEN), 'echo "got $SHOP_PASSWORD"; test -z "$SHOP_PASSWORD"', reporter=f"SHOP_PASSWORD={secret}"
    )
    shown = in_process(tmp_path, "receipt", "show", answer.json["receipt"], "--json")
    logs = "".join(log.read_text() for log in (Path(answer.json["receipt"]).parent.parent / "logs").iterdir())
    assert (answer.code, shown.json["conditions"]["proof"]["reporter"]["variables"]) == (1, {"SHOP_PASSWORD": "***"})
    assert "got ***" in logs
    assert secret not in answer.out + answer.err + shown.out + logs


@pytest.fixture
def snapshot(repo):
    work = repo(GREEN | {"needs.txt": "leftpad\n", "app.py": ""})
    return work, in_process(work.root, "prove", "snapshot").json


def test_a_snapshot_of_this_very_machine_matches(snapshot):
    work, taken = snapshot
    answer = no_repro(work, "sh check.sh", *FEW, reporter=json.dumps(taken))
    assert answer.code == 0, answer
    assert "under the reporter's conditions" in summary(answer)


def test_what_no_run_can_change_is_listed_where_it_differs(snapshot):
    work, taken = snapshot
    taken["platform"] |= {"container": not taken["platform"]["container"], "system": "Plan9", "kernel": "0.1"}
    taken["tools"] |= {"python": "2.7.18", "php": "4.0"}
    others = [each for each in taken["packages"]["python"] if not each.startswith("msgspec@")]
    taken["packages"]["python"] = [*others, "msgspec@0.1", "leftpad@1.0", "their-editor@2.0"]
    answer = no_repro(work, "sh check.sh", *FEW, reporter=json.dumps(taken))
    evidence = answer.check("no-repro")["evidence"]
    assert answer.outcome("no-repro") == "blind", answer
    assert [each["name"] for each in evidence["unmatched"]] == ["platform", "place", "python", "leftpad", "msgspec"]
    assert {"kernel", "their-editor"} <= set(evidence["ignored"])


def test_a_snapshot_needs_no_repository_and_masks_secrets(tmp_path, monkeypatch):
    given = {
        "SHOP_TOKEN": ("hunter2", "***"),
        "DATABASE_URL": ("postgres://app:p@ss@db/shop", "postgres://app:***@db/shop"),
        "HOOK": ("https://example.invalid/?sig=abcdef&x=1", "https://example.invalid/?sig=***&x=1"),
        "PLAIN": ("a9Xk2Lq8Zp3Rt7Vb1Nm5Cd6", "***"),
        "USE_AUTH": ("1", "1"),
        "IN_CONTAINER": ("yes", "yes"),
    }
    for name, (value, _) in given.items():
        monkeypatch.setenv(name, value)
    assert in_process(tmp_path, "prove", "snapshot", "-o", "mine.json").code == 0
    taken = json.loads((tmp_path / "mine.json").read_text())
    assert {name: taken["variables"][name] for name in given} == {name: shown for name, (_, shown) in given.items()}
    assert (taken["version"], taken["root"], "python" in taken["tools"]) == (1, None, True)


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("HISTORY_LIMIT", "contradicted"), ("PROMPT_VERSION", "contradicted"), ("CURSOR_BATCH", "blind")],
)
def test_a_variable_is_not_dropped_for_looking_like_one_of_a_login(repo, name, outcome):
    work = repo({"check.sh": f"echo $((1 / ${{{name}:-1}}))\n"})
    assert no_repro(work, "sh check.sh", *FEW, reporter=f"{name}=0").outcome("no-repro") == outcome


def test_a_reporters_accents_reach_the_run_under_an_ascii_locale(repo, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    work = repo({"sent.env": "CITY=Zürich\n", "check.sh": 'test "$CITY" != Zürich\n'})
    answer = work.run("prove", "no-repro", "--run", "sh check.sh", "--reporter-env", "sent.env", "--json")
    assert answer.code == 1, answer


@pytest.mark.parametrize(
    ("run", "flags", "outcome"),
    [
        ("true", (), "blind"),
        ("python -c pass", (), "blind"),
        ("grep -q def cart.py", (), "blind"),
        ("python repro_idle.py", (), "blind"),
        ("python repro_caught.py", (), "blind"),
        ("true", ("--setup", "python cart.py"), "blind"),
        ("python repro.py", (), "supported"),
        ("python cart.py", (), "supported"),
        ("python -m json.tool rates.json", (), "supported"),
    ],
)
def test_the_check_must_notice_wrecked_code(repo, run, flags, outcome):
    files = {
        "cart.py": "def fee():\n    return 5\n",
        "rates.json": "{}",
        "repro.py": "import cart\nassert cart.fee() == 5\n",
        "repro_idle.py": "assert 5 == 5\n",
        "repro_caught.py": "try:\n    import repro\nexcept Exception:\n    pass\n",
    }
    answer = no_repro(repo(files), run, "--rate", "96%", "--attempts", 1, *flags, reporter="TZ=UTC")
    assert answer.outcome("no-repro") == outcome, answer
