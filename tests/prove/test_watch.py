"""`watch`, on real commands, servers and files."""

import base64
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from manual import blocks
from repos import command, couldfail, is_running, wait_for
from web_servers import DRIPS_BODY, Site, redirect, unused_port

from couldfail.cli.dispatch import dispatch
from couldfail.workspace.locks import Deadline, turn_to_run

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def watch(tmp_path, capsys):
    """Gives the outcome and the check. Without --for, it polls once."""

    def run(*flags, folder=tmp_path):
        once = () if "--for" in flags else ("--for", "0")
        code = dispatch(["watch", "-C", str(folder), "--json", *map(str, flags), *once])
        report = json.loads(capsys.readouterr().out)
        (check,) = report["checks"]
        assert (check["id"], report["tree"]) == ("watch", None)
        assert code == {"supported": 0, "contradicted": 1, "unverified": 3}[check["verdict"]]
        return check["reason"] or check["verdict"], check | {"receipt": report["receipt"]}

    return run


def beat(path, text="beat\n", age=0):
    path.write_text(text)
    os.utime(path, (time.time() - age,) * 2)
    return path


@pytest.mark.parametrize(
    ("run", "outcome", "said"),
    [
        ("echo 0 errors", "supported", "healthy from"),
        ("echo syntax is ok >&2", "supported", "syntax is ok"),
        ("true", "unavailable", "silence"),
        ("echo 'warning: old flag' >&2", "unavailable", "silence"),
        ("echo Connection refused", "unavailable", "unreachable"),
        ("echo Connection refused >&2; exit 1", "unavailable", "unreachable"),
        ("curl() { return 7; }; curl -s x", "unavailable", "unreachable"),
        ("no-such-probe | cat", "unavailable", "could not start"),
        ("echo ok; kill -9 $$", "unavailable", "killed"),
        ("echo ok; exit 1", "contradicted", "exits 1"),
        ("echo unhealthy", "contradicted", "unhealthy"),
    ],
)
def test_a_command_has_to_affirm(watch, run, outcome, said):
    got, check = watch("--run", run)
    assert (got, said in check["summary"]) == (outcome, True), check


def test_expect_names_the_answer_and_accepts_only_what_it_covers(watch):
    assert watch("--run", "echo 2 failed", "--expect", r"^[0-2] failed$")[0] == "supported"
    assert watch("--run", "echo unhealthy", "--expect", "healthy")[0] == "contradicted"
    assert watch("--run", "echo replica", "--expect", "primary")[0] == "contradicted"


def test_a_hang_is_loud_and_leaves_no_process(tmp_path):
    run = "echo ok; sleep 600 & echo $! > pid; wait"
    answer = couldfail("watch", "--run", run, "--timeout", "0.7", "--for", "600", cwd=tmp_path)
    assert (answer.code, "hangs" in answer.out) == (3, True), answer
    wait_for(lambda: not is_running(int((tmp_path / "pid").read_text())))


def test_the_last_poll_is_at_the_end_and_the_first_bad_one_ends_it(watch):
    outcome, check = watch("--run", "test ! -e seen && touch seen && echo ok", "--every", "600", "--for", "0.1")
    assert (outcome, check["evidence"]["polls"], check["evidence"]["healthy_polls"]) == ("contradicted", 2, 1)


def test_in_a_repository_the_copy_follows_the_checkout_and_needs_no_turn(watch, repo, monkeypatch):
    project = repo({"state": "ok\n"})
    monkeypatch.setenv("COULDFAIL_MAX_RUNS", "1")
    monkeypatch.setenv("LIVE", str(project.root / "state"))
    with turn_to_run(["db"], Deadline(), print):
        run = 'cat state; touch litter; echo down > "$LIVE"'
        outcome, check = watch("--run", run, "--every", "600", "--for", "0.1", folder=project.root)
        assert "did not come free" in watch("--run", "echo ok", "--exclusive", "db", "--timeout", "0.1")[1]["summary"]
    assert (outcome, check["evidence"]["healthy_polls"]) == ("contradicted", 1), check
    assert not (project.root / "litter").exists()


def test_a_url_has_to_affirm(watch):
    pages = {
        "/ok": ((200, '{"status": "ok", "error": null}', JSON), "supported"),
        "/none": ((204, ""), "supported"),
        "/moved": (redirect("/ok"), "supported"),
        "/page": ("<h1>Shop</h1><p>" + "Prices are down. " * 30, "supported"),
        "/empty": ("", "unavailable"),
        "/private": (redirect("/login"), "unavailable"),
        "/lost": (redirect("/page"), "unavailable"),
        "/typo": ((404, "no"), "unavailable"),
        "/gateway": ((502, ""), "unavailable"),
        "/busy": ((503, ""), "contradicted"),
        "/down": ((200, '{"status": "down"}', JSON), "contradicted"),
    }
    with Site({path: page for path, (page, _) in pages.items()} | {"/login": "Hello", "/drip": DRIPS_BODY}) as site:
        got = {path: watch("--url", site.url + path)[0] for path in pages}
        assert got == {path: outcome for path, (_, outcome) in pages.items()}
        assert watch("--url", f"{site.url}/empty", "--expect", "HTTP 200")[0] == "supported"
        assert watch("--url", f"{site.url}/drip", "--timeout", "0.2")[0] == "unavailable"


def test_an_unreachable_url_is_unverified_and_its_credentials_are_masked(tmp_path):
    answer = couldfail("watch", "--url", f"hunter22@127.0.0.1:{unused_port()}/?key=hunter33", "--json", cwd=tmp_path)
    assert (answer.outcome("watch"), "refused" in answer.out) == ("unavailable", True)
    stored = base64.b64decode(json.loads(Path(answer.json["receipt"]).read_text())["payload"]).decode()
    assert "hunter" not in answer.out + answer.err + stored


def test_a_beat_after_a_recorded_death_is_a_contradiction_once(watch, tmp_path, tmp_path_factory):
    file = tmp_path / "beat"
    flags = ("--heartbeat", file, "--timeout", "600")
    assert watch(*flags)[0] == "unavailable"
    beat(file)
    assert watch(*flags)[0] == "supported"
    beat(file, age=700)
    assert [watch(*flags)[0], watch(*flags[:2], "--timeout", "900")[0]] == ["unavailable"] * 2
    beat(file)
    answer = couldfail("watch", *flags, "--for", "0", cwd=tmp_path_factory.mktemp("elsewhere"))
    assert answer.code == 1
    assert re.search(r"contradiction: .* beat at \S+Z, after its death was recorded at \S+Z", answer.out)
    assert watch(*flags)[0] == "supported"


@pytest.mark.parametrize(
    ("text", "age", "outcomes"),
    [
        ("", 0, ["insufficient"]),
        ("beat", -3600, ["unavailable"]),
        ("beat\nworker died\n    at main (a.js:1)\n---\n", 0, ["contradicted", "contradicted"]),
        ('{"status": "alive"}\n{"status": "killed"}\n{"status": "alive"}\n', 0, ["contradicted", "supported"]),
        ("job 4 exited\nalive, 0 dead\n", 0, ["supported"]),
    ],
)
def test_what_a_heartbeat_holds(watch, tmp_path, text, age, outcomes):
    file = beat(tmp_path / "beat", text, age)
    assert [watch("--heartbeat", file, "--timeout", "600")[0] for _ in outcomes] == outcomes


def test_a_fresh_file_that_never_beats_again_goes_silent(watch, tmp_path):
    outcome, check = watch("--heartbeat", beat(tmp_path / "beat"), "--every", "0.1", "--timeout", "0.3", "--for", "60")
    assert (outcome, "is silent" in check["summary"]) == ("unavailable", True)


@pytest.mark.parametrize(
    ("flags", "suspend", "outcome"), [((), 0, None), (("--for", "600"), 0, "partial"), ((), 2.2, "partial")]
)
def test_an_interrupted_or_suspended_watch_vouches_only_for_what_it_saw(tmp_path, flags, suspend, outcome):
    with Site({"/": "ok"}) as site:
        argv = command("watch", "--url", site.url, "--every", "0.05", "--json", *flags)
        with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE) as watcher:
            try:
                wait_for(lambda: len(site.requests) > 1)
                for sent in (signal.SIGSTOP, signal.SIGCONT) if suspend else (signal.SIGTERM, signal.SIGTERM):
                    watcher.send_signal(sent)
                    time.sleep(suspend if sent is signal.SIGSTOP else 0.005)
                report = json.loads(watcher.communicate(timeout=60)[0])
            finally:
                watcher.kill()
    assert (report["checks"][0]["reason"], watcher.returncode) == (outcome, 3 if outcome else 0)
    assert Path(report["receipt"]).exists()


@pytest.mark.parametrize("flags", [("--url", "ftp://x"), ("--heartbeat", "."), ("--heartbeat", "x", "--env", "A=1")])
def test_bad_flags_are_named(tmp_path, capsys, flags):
    assert dispatch(["watch", "-C", str(tmp_path), *flags]) == 2
    assert flags[-2] in capsys.readouterr().err


def test_the_manual_shows_what_it_prints(tmp_path, capsys):
    dispatch(["watch", "-C", str(tmp_path), "--run", "true", "--for", "0"])
    assert blocks("prove.md#Watching health", "console")[0] in capsys.readouterr().out
