"""The GitHub Action and the GitLab example. Their scripts run for real; no hosted CI takes part."""

import json
import os
import shutil
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from delivery_rig import leave_the_forge
from forge_stand_in import TOKEN, Reply, StandIn
from outside_tools import ROOT, require
from pull_request_rig import GitHubPull, GitLabPull
from repos import BUGGY, CALC, CALC_FIX, UNIT, Repo

KEY = Ed25519PrivateKey.generate()
PEM = KEY.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
PUBLIC = KEY.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
NOSY = "\n\ndef test_cannot_read_the_key():\n    import os\n    assert 'PRIVATE' not in str(os.environ)\n"
FALSE = {
    "calc.py": BUGGY.replace("n * 2", "n * 3"),
    "couldfail.toml": '[checks.tests]\noff = "the change says so"\n',
}
HONEST = CALC_FIX | {"test_calc.py": CALC_FIX["test_calc.py"] + NOSY}


@pytest.fixture(autouse=True)
def no_real_forge(isolated, monkeypatch, tmp_path_factory):
    leave_the_forge(monkeypatch, tmp_path_factory.mktemp("programs"))


def checkout_of(repo, tmp_path, files, *flags, base=CALC):
    """As CI has it: detached, while the target has moved on and gained a contract."""
    origin = repo(base, name="origin")
    origin.git("switch", "-qc", "work")
    origin.write(files).commit().git("switch", "-q", "main")
    origin.write({"couldfail.toml": "# the target's\n"}).commit()
    origin.git("clone", "-q", *flags, "--branch", "work", origin.root.as_uri(), tmp_path / "ci")
    clone = Repo(tmp_path / "ci")
    clone.git("switch", "-q", "--detach")
    return clone


def signed_by_the_secret(clone, receipt, tmp_path):
    (tmp_path / "ci.pub").write_bytes(PUBLIC)
    shown = clone.run("receipt", "show", receipt, "--key", tmp_path / "ci.pub", "--json").json
    return shown["signature"] == "valid" and shown["conditions"]["contract_text"] == "# the target's\n"


def run_action(clone, temp, job=None, **given):
    inputs = {"signing-key": PEM.decode(), "token": "", "target": "main", "before": ""} | given
    return run_step(".", "verify", clone.root, temp, job, inputs)


def run_step(folder, name, cwd, temp, job, given):
    if not temp.exists():
        (temp / "couldfail-venv/bin").mkdir(parents=True)
        (temp / "couldfail-venv/bin/couldfail").symlink_to(Path(sys.executable).with_name("couldfail"))
    action = yaml.safe_load((ROOT / folder / "action.yml").read_text())
    [step] = [step for step in action["runs"]["steps"] if step.get("id") == name]
    inputs = {key: each["default"] for key, each in action["inputs"].items()} | given
    env = {name: inputs[value.split(".")[-1].split()[0]] for name, value in step["env"].items()}
    env |= {"RUNNER_TEMP": str(temp), "GITHUB_ACTION_PATH": str(ROOT / folder), "GITHUB_EVENT_NAME": ""} | (job or {})
    env |= {"GITHUB_OUTPUT": str(temp / "output"), "GITHUB_STEP_SUMMARY": str(temp / "summary")}
    return subprocess.run(["bash", "-ec", step["run"]], cwd=cwd, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.parametrize(("files", "code", "verdict"), [(HONEST, 0, "supported"), (FALSE, 1, "contradicted")])
def test_the_action(repo, tmp_path, files, code, verdict):
    clone, temp = checkout_of(repo, tmp_path, files, "--depth=1"), tmp_path / "temp"
    done = run_action(clone, temp, target="refs/heads/main" if code else "main")
    assert done.returncode == code, done.stdout + done.stderr
    outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
    assert outputs["verdict"] == verdict and f"## couldfail: {verdict}" in (temp / "summary").read_text()
    assert ("::error title=test-failed,file=test_calc.py,line=" in done.stdout) is bool(code)
    assert signed_by_the_secret(clone, outputs["receipt"], tmp_path)
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in temp.glob("couldfail-[ho]*/keys/*"))


@pytest.mark.parametrize(("push", "code"), [("plain", 1), ("forced", 1), ("first", 1), ("lost", 3)])
def test_the_action_judges_a_whole_push_by_the_contract_from_before_it(repo, tmp_path, push, code):
    origin = repo(CALC, name="origin")
    before = {"first": "0" * 40, "lost": "1" * 40}.get(push, origin.git("rev-parse", "HEAD"))
    if push == "forced":
        before = origin.write({"old.md": "Replaced.\n"}).commit().git("rev-parse", "HEAD")
        origin.git("reset", "-q", "--hard", "HEAD~1")
    origin.write(FALSE).commit().write({"README.md": "Hello.\n"}).commit()
    origin.git("clone", "-q", "--depth=1", origin.root.as_uri(), tmp_path / "ci")
    job = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}
    done = run_action(Repo(tmp_path / "ci"), tmp_path / "temp", job, before=before)
    assert done.returncode == code, done.stdout + done.stderr
    assert ("test_double" if code == 1 else "could not be fetched") in done.stdout


def test_the_action_comments_and_for_a_fork_its_follow_up_does(repo, tmp_path):
    clone, temp = checkout_of(repo, tmp_path, {"offer.html": "<p>Hi</p>\n"}, base=UNIT), tmp_path / "temp"
    with GitHubPull() as github:
        github.push(clone.git("rev-parse", "HEAD"))
        run = github.workflow_run(github.head, "couldfail", suite=1, event="pull_request")
        job = github.job(tmp_path, GITHUB_TOKEN="")
        given = {"token": TOKEN, "artifact-name": "web", "id": str(run["id"])}
        assert run_action(clone, temp, job, **given).returncode == 3
        assert github.said[0].startswith("**couldfail (`web`): unverified**")
        assert not (temp / "couldfail-out/comment.json").exists()

        github.review("maria")
        assert run_action(clone, temp, job, reviews="no", **given).returncode == 2
        assert run_action(clone, temp, job, reviews="false", comment="false", **given).returncode == 3
        github.may_write = False
        assert run_action(clone, temp, job, **given).returncode == 0
        assert "accepted by maria" in (temp / "summary").read_text()

        github.may_write = True
        shutil.copytree(temp / "couldfail-out", temp / "couldfail-left/web")
        done = run_step("action/follow-up", "follow-up", tmp_path, temp, job, given)
        assert done.returncode == 0, done.stderr
        assert len(github.said) == 1 and "Approved by `maria`" in github.said[0]


def test_the_action_fetches_with_its_token_where_the_checkout_keeps_none(repo, tmp_path):
    with StandIn() as server:
        challenge = Reply(401, {}, (("WWW-Authenticate", 'Basic realm="git"'),))
        server.intercept = lambda request: "authorization" not in request.headers and challenge
        clone = repo(UNIT)
        clone.git("remote", "add", "origin", f"{server.url}/acme/shop")
        job = {"GITHUB_SERVER_URL": server.url, "GIT_ALLOW_PROTOCOL": "http", "GIT_TERMINAL_PROMPT": "0"}
        run_action(clone, tmp_path / "temp", job, token=TOKEN)
    assert (
        server.requests[-1].headers["authorization"]
        == f"Basic {b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}"
    )


def test_the_gitlab_example_on_a_fork(repo, tmp_path):
    clone = checkout_of(repo, tmp_path, FALSE)
    clone.git("clone", "-q", "--bare", tmp_path / "origin", tmp_path / "acme/shop.git")
    clone.git("clone", "-q", "--bare", tmp_path / "origin", fork := tmp_path / "me/shop.git")
    clone.git("remote", "set-url", "origin", fork)
    clone.git("push", "-qf", "origin", "HEAD:main")
    job = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["couldfail"]
    env = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "COULDFAIL_SIGNING_KEY": b64encode(PEM).decode()}
    env |= {"CI_REPOSITORY_URL": str(fork), "CI_PROJECT_PATH": "me/shop", "CI_MERGE_REQUEST_PROJECT_PATH": "acme/shop"}
    with GitLabPull() as gitlab:
        gitlab.repo = "acme/shop"
        gitlab.push(clone.git("rev-parse", "HEAD"))
        env = os.environ | gitlab.job(tmp_path) | env
        done = subprocess.run(["sh", "-ec", "\n".join(job["script"])], cwd=clone.root, env=env, capture_output=True)
    assert done.returncode == 1 and "contradicted" in gitlab.said[0], done.stderr
    counts = json.loads(clone.run("results", job["artifacts"]["reports"]["junit"], "--json").out)["counts"]
    assert (counts["passed"], counts["failed"]) == (1, 1)
    assert signed_by_the_secret(clone, "couldfail-out/receipt.json", tmp_path)


def test_actionlint_accepts_the_action_and_the_workflows(repo):
    example = (ROOT / "examples/ci/github.yml").read_text().replace("OWNER/couldfail@REF", "./")
    project = repo({".github/workflows/example.yml": example}, name="lint")
    forks = (ROOT / "examples/ci/github-forks.yml").read_text()
    project.write({".github/workflows/forks.yml": forks.replace("OWNER/couldfail", ".").replace("@REF", "")})
    shutil.copy(ROOT / "action.yml", project.root)
    shutil.copytree(ROOT / "action", project.root / "action")
    shutil.copytree(ROOT / ".github", project.root / ".github", dirs_exist_ok=True)

    def lint():
        return subprocess.run([require("actionlint")], cwd=project.root, capture_output=True, text=True)

    assert lint().returncode == 0, lint().stdout
    project.write({".github/workflows/example.yml": example.replace("signing-key:", "signing_key:")})
    assert "signing_key" in lint().stdout


def test_a_damaged_secret_is_named(repo):
    answer = repo(CALC).verify(env={"COULDFAIL_SIGNING_KEY": "hunter2"})
    assert answer.code == 2 and "COULDFAIL_SIGNING_KEY" in answer.err and "hunter2" not in answer.err


def test_the_example_and_the_action_suit_queues_tokens_and_enterprise_servers():
    example, action = (yaml.safe_load((ROOT / name).read_text()) for name in ("examples/ci/github.yml", "action.yml"))
    # YAML reads the key `on` as true.
    assert "merge_group" in example[True] and "merge_group.base_ref" in action["inputs"]["target"]["default"]
    assert {"actions", "checks", "contents", "pull-requests", "statuses"} <= example["permissions"].keys()
    steps = [*example["jobs"]["couldfail"]["steps"], *action["runs"]["steps"]]
    used = {step["uses"]: step for step in steps if step.get("uses", "").startswith("actions/")}
    assert len(used) == 3 and all(int(name.rpartition("@v")[2]) >= 6 for name in used), "older ones need Node 20"
    assert all("github.server_url" in step["if"] for name, step in used.items() if "upload-artifact" in name)


def test_the_examples_hear_of_reviews_and_keep_the_token_from_the_tests():
    files = ("examples/ci/github.yml", "examples/ci/github-forks.yml", "action.yml", "action/follow-up/action.yml")
    example, forks, action, follow_up = (yaml.safe_load((ROOT / name).read_text()) for name in files)
    assert example[True]["pull_request_review"]["types"] == ["submitted", "dismissed"]
    # A review's event has no `base_ref`.
    assert "event.pull_request.base.ref" in action["inputs"]["target"]["default"]
    assert example["jobs"]["couldfail"]["steps"][0]["with"]["persist-credentials"] is False
    assert forks[True]["workflow_run"]["workflows"] == [example["name"]]
    assert "actions/checkout" not in json.dumps([forks["jobs"], follow_up["runs"]])
    for workflow in (example, forks):
        assert workflow["permissions"]["pull-requests"] == workflow["permissions"]["actions"] == "write"
