"""What a suite can reach, and how runs share a machine."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from repos import CALC, CALC_FIX, FIXED, TEST_ADD, TEST_DOUBLE, command, is_running, wait_for

pytestmark = pytest.mark.usefixtures("no_collector")


def doing(code):
    return {"test_side.py": f"import json, os, time\n\n\ndef test_side():\n    {code}\n"}


def test_a_suite_that_commits_and_pushes_harms_nothing(repo):
    remote = repo(name="remote")
    script = "echo x > calc.py.new; git add -A; git commit -m x; git tag t; git push origin HEAD:refs/heads/x"
    project = repo({**CALC, **doing(f"os.system('{script}')")}).write(CALC_FIX)
    project.git("remote", "add", "origin", remote.root)
    before = project.state()
    answer = project.verify()
    assert (answer.code, project.state() == before, remote.git("for-each-ref")) == (0, True, ""), answer
    assert "push" in answer.findings("remote-tried")[0]["message"]


@pytest.mark.parametrize(
    ("keys", "passed"),
    [
        ("", {}),
        ("env = ['OPENAI_API_KEY']", {"OPENAI_API_KEY": "x"}),
        ("env = { GEMINI_API_KEY = '${ORDINARY}-$COULDFAIL_SLOT' }", {"GEMINI_API_KEY": "x-0"}),
    ],
)
def test_children_get_no_git_agent_or_model_variables_unless_named(repo, tmp_path, keys, passed):
    names = [
        "GIT_AUTHOR_NAME",
        "GIT_INDEX_FILE",
        "CLAUDECODE",
        "CLAUDE_PROJECT_DIR",
        "CODEX_HOME",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
        "ORDINARY",
    ]
    dump = doing(f"json.dump(dict(os.environ), open('{tmp_path}/seen', 'w'))")
    project = repo({**CALC, **dump, "couldfail.toml": f"[checks.tests]\n{keys}"}).write(CALC_FIX)
    assert project.verify(env=dict.fromkeys(names, "x")).code == 0
    seen = json.loads((tmp_path / "seen").read_text())
    assert {name: seen[name] for name in names if name in seen} == {"ORDINARY": "x", **passed}
    assert "COULDFAIL_HOME" not in seen


def test_secrets_are_masked_in_all_that_is_stored(repo):
    secret = "hunter2-" + "f3a9" * 4
    work = doing("print(os.environ['DB_PASSWORD']); raise ValueError(os.environ['DB_PASSWORD'])")
    answer = repo(CALC).write(work).verify(env={"DB_PASSWORD": secret})
    assert answer.code == 1
    stored = [path for path in Path(os.environ["COULDFAIL_HOME"]).rglob("*") if path.is_file()]
    assert "ValueError" in Path(answer.check()["evidence"]["runs"][0]["log"]).read_text()
    assert [path for path in stored if secret.encode() in path.read_bytes()] == []
    assert secret not in answer.out


@pytest.mark.parametrize(
    ("keys", "limit"), [("exclusive = ['db']", "4"), ("", "1")], ids=["exclusive", "machine limit"]
)
def test_runs_take_turns(repo, tmp_path, keys, limit):
    hold = f"while not os.path.exists('{tmp_path}/go'): time.sleep(0.05)"
    alone = doing(f"os.mkdir('{tmp_path}/db')\n    {hold}\n    os.rmdir('{tmp_path}/db')")
    files = {**CALC, **alone, "couldfail.toml": f"[checks.tests]\n{keys}"}
    projects = [repo(files, name=name).write({"README.md": "x"}) for name in "ab"]
    env, said = os.environ | {"COULDFAIL_MAX_RUNS": limit}, tmp_path / "said"
    with said.open("ab") as log:
        runs = [subprocess.Popen(command("verify"), cwd=p.root, env=env, stderr=log) for p in projects]
    try:
        wait_for(lambda: (tmp_path / "db").exists() and "waiting for" in said.read_text())
        assert [run.poll() for run in runs] == [None, None]
    finally:
        (tmp_path / "go").touch()
    assert [run.wait() for run in runs] == [0, 0]


def gated(tmp_path, check="pass"):
    """An unrelated test that lasts until a file appears."""
    wait = f"open('{tmp_path}/pid', 'w').write(str(os.getpid()))\n    while not os.path.exists('{tmp_path}/go'): time.sleep(0.1)"
    return doing(f"{wait}\n    {check}")


def test_a_budget_gives_the_affected_tests_and_their_control(repo, tmp_path):
    project = repo({**CALC, **gated(tmp_path)}).write(CALC_FIX)
    answer = project.verify("--budget=8")
    assert (answer.outcome(), answer.check()["control"]["outcome"], answer.outcome("diff")) == (
        "insufficient",
        "caught",
        "supported",
    ), answer
    assert not is_running(int((tmp_path / "pid").read_text()))
    assert (
        project.write({"calc.py": FIXED.replace("a + b", "a * b")}).verify("--budget=200").outcome() == "contradicted"
    )
    (tmp_path / "go").touch()
    assert project.write(CALC_FIX).verify("--budget=200").code == 0


def test_the_rest_goes_on_detached_and_is_replaced_when_the_tree_changes(repo, tmp_path):
    late = "assert __import__('ca' + 'lc').double(0) == 0"
    project = repo({**CALC, **gated(tmp_path, late)}).write(CALC_FIX)

    def running_suite(other_than=None):
        return wait_for(
            lambda: (tmp_path / "pid").exists() and (pid := (tmp_path / "pid").read_text()) != other_than and pid
        )

    try:
        assert project.verify("--detach").outcome() == "insufficient"
        first = running_suite()
        project.verify("--detach")
        assert is_running(int(first))
        project.write({"calc.py": FIXED.replace("n * 2", "n + 4"), "test_calc.py": TEST_DOUBLE + TEST_ADD})
        tree = project.verify("--detach").json["tree"]
        running_suite(other_than=first)
        assert not is_running(int(first))
    finally:
        (tmp_path / "go").touch()
    [entry] = wait_for(
        lambda: [e for e in project.run("log", "--json").json["entries"] if e["verdict"] != "unverified"]
    )
    assert (entry["verdict"], entry["tree"]) == ("contradicted", tree)
    assert project.verify("--detach").json["cached"] is True
