"""What a verification does to the user's data, and what a refusal does to its verdict."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from outside_tools import require
from repos import BUGGY, FIXED, UNIT, UNIT_FIX, UNIT_RED, Answer, command

pytestmark = pytest.mark.usefixtures("home")


def unit(*bodies):
    tests = "".join(f"    def test_{number}(self):\n        {body}\n" for number, body in enumerate(bodies))
    return f"import os, socket, tempfile, unittest\nimport app\nclass T(unittest.TestCase):\n{tests}"


def is_kept(home):
    return (home / "notes/diary").read_text() == "precious"


def dry_run(language, notes):
    """A base, and new code whose only test is a dry run. A mutant of its guard deletes for real."""
    if language == "javascript":
        code = "exports.purge = function (dry) {\n  if (!dry) require('fs').rmSync(require('os').homedir() + '/notes', {recursive: true, force: true})\n  return !dry\n}\n"
        test = "require('node:test')('dry', () => require('assert').equal(require('./app').purge(true), false))\n"
        base = {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "old.test.js": "require('node:test')('old', () => {})\n",
        }
        return base, {"app.js": code, "app.test.js": test}
    if language == "go":
        code = 'package app\n\nimport "os"\n\nfunc Purge(dry bool) bool {\n\tif !dry {\n\t\tos.RemoveAll(os.Getenv("HOME") + "/notes")\n\t\treturn true\n\t}\n\treturn false\n}\n'
        test = 'package app\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Error("ran")\n\t}\n}\n'
        return {"go.mod": "module app\ngo 1.20\n", "old_test.go": test % ("Old", "false")}, {
            "app.go": code,
            "app_test.go": test % ("Dry", "Purge(true)"),
        }
    if language == "rust":
        code = 'pub fn purge(dry: bool) -> bool {\n    if !dry {\n        let _ = std::fs::remove_dir_all(std::env::var("HOME").unwrap() + "/notes");\n        return true;\n    }\n    false\n}\n'
        base = {
            "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\ntest = false\n',
            "src/lib.rs": "",
            "tests/all.rs": "#[test]\nfn old() {}\n",
        }
        return base, {
            "src/lib.rs": code,
            "tests/all.rs": base["tests/all.rs"] + "#[test]\nfn dry() {\n    assert!(!app::purge(true));\n}\n",
        }
    deleting = {
        "home path": "shutil.rmtree(os.path.expanduser('~/notes'), ignore_errors=True)",
        "absolute path": f"shutil.rmtree({str(notes)!r}, ignore_errors=True)",
        "child process": "subprocess.run('rm -rf ~/notes', shell=True)",
    }[language]
    code = f"import os, shutil, subprocess\ndef purge(dry):\n    if not dry:\n        {deleting}\n        return True\n    return False\n"
    return {"app.py": "", "test_app.py": unit("pass")}, {
        "app.py": code,
        "test_app.py": unit("pass", "self.assertIs(app.purge(True), False)"),
    }


@pytest.mark.parametrize("kind", ["home path", "absolute path", "child process", "javascript", "go", "rust"])
def test_a_mutant_that_turns_a_dry_run_off_deletes_nothing(kind, method, repo, home):
    require({"javascript": "node", "go": "go", "rust": "cargo"}.get(kind, "git"))
    base, work = dry_run(kind, home / "notes")
    answer = repo(base, "app").write(work).verify()
    assert is_kept(home)
    assert answer.check()["evidence"]["mutants"]["tried"]
    assert {run["confinement"] for run in answer.check()["evidence"]["runs"]} == {method}
    assert answer.outcome() == "supported"


NOTES = "import os, shutil\ndef clear():\n    shutil.rmtree(%sos.path.expanduser('~/notes'), ignore_errors=True)\n"
CLEARS = "os.environ['NOTES'] = folder = tempfile.mkdtemp(); app.clear(); self.assertFalse(os.path.exists(folder))"


@pytest.mark.parametrize("how", ["bubblewrap", "landlock", "none"])
def test_a_new_test_on_the_old_code_deletes_nothing_and_the_receipt_names_the_confinement(how, use, repo, home):
    project = repo({"app.py": NOTES % "", "test_app.py": unit("pass")})
    use(how)
    answer = project.write(
        {"app.py": NOTES % "os.environ.get('NOTES') or ", "test_app.py": unit("pass", CLEARS)}
    ).verify()
    assert is_kept(home)
    assert "with the change reverted" in answer.steps()
    signed = base64.b64decode(json.loads(Path(answer.json["receipt"]).read_text())["payload"]).decode()
    assert f'"confinement":"{how}"' in signed.replace(": ", ":").partition('"environment"')[2].partition("}")[0]


def test_with_no_sandbox_harmful_code_is_not_mutated_and_doctor_says_what_to_install(use, repo, home):
    use("none")
    base, work = dry_run("absolute path", home / "notes")
    project = repo(base).write(work)
    answer = project.verify()
    assert is_kept(home)
    assert answer.outcome() == "blind"
    assert "could do harm" in answer.check()["summary"]
    assert "Install bubblewrap" in project.run("doctor").out


SAVES = "import os\ndef save():\n    try:\n        open(%s, 'w').close()\n    except %s:\n        return False\n    return True\n"
IN_HOME = "os.path.expanduser('~/notes/diary')"


@pytest.mark.parametrize("swallowed", ["OSError", "KeyError"])
def test_a_refusal_on_the_old_code_is_no_control(swallowed, use, repo, home):
    use("landlock")
    project = repo({"app.py": SAVES % (IN_HOME, swallowed), "test_app.py": unit("pass")})
    project.write({"app.py": SAVES % ("'here'", swallowed), "test_app.py": unit("pass", "self.assertTrue(app.save())")})
    answer = project.verify("--intent", "fix")
    assert answer.outcome() == "unavailable"
    assert "notes/diary" in answer.check()["summary"]
    assert is_kept(home)


@pytest.mark.parametrize("swallowed", ["OSError", "KeyError"])
def test_a_refusal_on_the_work_names_the_path_and_the_key(swallowed, use, repo):
    use("landlock")
    work = {"app.py": SAVES % (IN_HOME, swallowed), "test_app.py": unit("pass", "self.assertTrue(app.save())")}
    answer = repo({"app.py": "", "test_app.py": unit("pass")}).write(work).verify()
    assert answer.outcome() == "unavailable"
    assert 'notes/diary, which the sandbox refused (`writable = ["~/notes"]`' in answer.check()["summary"]


def test_a_refusal_that_every_run_meets_hides_no_failure_and_no_control(use, repo):
    use("landlock")
    noisy = SAVES % (IN_HOME, "OSError") + "save()\n"
    project = repo(UNIT | {"calc.py": noisy + BUGGY})
    assert project.write(UNIT_FIX | {"calc.py": noisy + FIXED}).verify("--intent", "fix").outcome() == "supported"
    assert project.write({"calc.py": noisy + FIXED.replace("* 2", "* 3")}).verify().outcome() == "contradicted"


@pytest.mark.parametrize(("key", "trusted"), [("writable", True), ("writable", False), ("link", True), ("link", False)])
def test_only_a_trusted_contract_opens_the_sandbox(key, trusted, method, repo, home):
    path = "~/out" if key == "writable" else "out"
    writes = f"import os\nos.makedirs(folder := os.path.expanduser({path!r}), exist_ok=True)\nopen(folder + '/made', 'w').close()\n"
    contract = {"couldfail.toml": f'[checks.tests]\n{key} = ["{path}"]\n'}
    project = repo(UNIT | {".gitignore": "out\n", "test_writes.py": writes} | (contract if trusted else {}))
    answer = project.write(UNIT_FIX | contract | {"out/old": ""}).verify()
    assert ((home if key == "writable" else project.root) / "out/made").exists() == trusted
    assert answer.outcome() == "supported" or not trusted


def test_the_copy_has_the_env_files_and_its_links_lead_into_it(method, repo):
    test = unit("self.assertEqual(open('.env.test').read(), 'DB=test.db'); open('current/dev.db', 'w').close()")
    project = repo(UNIT | {".gitignore": ".env*\n*.db\n", "app.py": "", "test_app.py": test})
    project.write({".env.test": "DB=test.db", "data/dev.db": "precious"})
    (project.root / "current").symlink_to(project.root / "data")
    project.commit().write(UNIT_FIX)
    before = project.state()
    assert project.verify().check()["summary"] == "3 passed"
    assert project.state() == before


BACKEND = """
import os, zipfile
def build_editable(out, *_, **__):
    with zipfile.ZipFile(out + "/app-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("app.pth", os.getcwd())
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return "app-1-py3-none-any.whl"
"""


@pytest.mark.parametrize("how", ["bubblewrap", "landlock", "none"])
def test_an_editable_install_in_the_recipe_leaves_the_users_environment_alone(how, use, repo, tmp_path):
    import pip

    use(how)
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/pip").symlink_to(Path(pip.__file__).parent)
    setup = f"PYTHONPATH={tmp_path}/tools .venv/bin/python -m pip install -q --no-index --no-build-isolation -e ."
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project = repo(
        UNIT_RED
        | {"backend.py": BACKEND, "pyproject.toml": build, "couldfail.toml": f'[checks.tests]\nsetup = "{setup}"\n'},
        "app",
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    before = project.write({"calc.py": FIXED}).state()
    assert project.verify().outcome() == "supported"
    assert project.state() == before


def test_a_file_can_be_renamed_from_the_temporary_folder_into_the_copy(use, repo, tmp_path, monkeypatch):
    use("bubblewrap")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    moves = "os.rename(tempfile.mkstemp()[1], 'moved')"
    contract = f'[checks.moves]\nkind = "command"\nno_control = "not the subject"\nrun = "python -c \\"import os, tempfile; {moves}\\""\n'
    answer = (
        repo(UNIT | {"app.py": "", "test_app.py": unit(moves), "couldfail.toml": contract}).write(UNIT_FIX).verify()
    )
    assert (answer.check()["summary"], answer.outcome("moves")) == ("3 passed", "supported")


SERVED = """
import socket, subprocess, sys
with socket.create_server(("", 8765), backlog=99):
    sys.exit(subprocess.run(sys.argv[1:]).returncode)
"""
REACHES = "import socket\ndef reach():\n    return socket.socket().connect_ex(('192.0.2.1', 8765)) == 0\n"


def beside_a_service(own_network, project, *args):
    argv = [*own_network, sys.executable, "-c", SERVED, *command(*args, "--json")]
    return Answer(subprocess.run(argv, cwd=project.root, capture_output=True, text=True))


@pytest.mark.parametrize(
    ("key", "outcome"),
    [("", "unavailable"), ("network = true", "supported"), ('needs = "192.0.2.1:8765"', "supported")],
)
def test_a_test_that_needs_another_host_is_a_control_once_the_contract_allows_that(
    key, outcome, own_network, use, repo
):
    use("bubblewrap")
    project = repo(
        {"app.py": REACHES + BUGGY, "test_app.py": unit("pass"), "couldfail.toml": f"[checks.tests]\n{key}\n"}
    )
    project.write(
        {"app.py": REACHES + FIXED, "test_app.py": unit("pass", "self.assertEqual(app.reach() and app.add(2, 3), 5)")}
    )
    answer = beside_a_service(own_network, project, "verify", "--intent", "fix")
    assert answer.outcome() == outcome
    assert key or "`network = true`" in answer.check()["summary"]


ASKS = "python -c 'import app; exit(not app.reach())'"


@pytest.mark.parametrize(
    "args",
    [
        ("verify",),
        ("prove", "guard", "--run", ASKS, "--fault", "echo >> app.py"),
        ("prove", "fix", "--run", ASKS, "--broken", "HEAD"),
    ],
    ids=lambda args: args[:2][-1],
)
def test_a_command_that_fails_only_for_the_closed_network_has_caught_nothing(args, own_network, use, repo):
    use("landlock")
    contract = (
        f'[checks.tests]\noff = "none"\n[checks.it]\nkind = "command"\nrun = "{ASKS}"\nfault = "echo >> app.py"\n'
    )
    project = repo({"app.py": REACHES, "couldfail.toml": contract}).write({"app.py": REACHES + FIXED})
    answer = beside_a_service(own_network, project, *args)
    assert answer.json["verdict"] == "unverified"
    assert "192.0.2.1:8765" in answer.json["checks"][-1]["summary"]


def test_inside_an_agents_sandbox_that_allows_no_namespace(use, repo, home, tmp_path, monkeypatch):
    use("bubblewrap"), use("landlock")
    monkeypatch.delenv("COULDFAIL_SANDBOX")
    base, work = dry_run("home path", home / "notes")
    project = repo(base).write(work)
    lent = [word for path in ("/tmp", tmp_path, os.environ["COULDFAIL_HOME"]) for word in ("--bind", path, path)]
    outer = [
        "bwrap",
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        *lent,
        "--unshare-all",
        "--unshare-user",
        "--disable-userns",
        "--cap-drop",
        "ALL",
    ]
    answer = Answer(
        subprocess.run([*outer, *command("verify", "--json")], cwd=project.root, capture_output=True, text=True)
    )
    assert (answer.outcome(), answer.check()["evidence"]["runs"][0]["confinement"]) == ("supported", "landlock")
    assert is_kept(home)


def test_an_invented_call_cannot_write_where_the_contract_lets_tests_write(repo, home, use):
    """The module loads in every run. Only a run that replays has the probe's global."""
    code = f"""
        try {{
          if (globalThis.__couldfail_replay__) require('fs').writeFileSync({str(home / "notes/diary")!r}, 'lost');
        }} catch {{}}
        exports.fee = (total) => (total >= 50 ? 0 : 5);
    """
    test = "require('node:test')('fee', () => require('assert').equal(require('./app').fee(9), 5))\n"
    contract = f'schema = 1\n[checks.tests]\nrun = "node --test"\nwritable = ["{home / "notes"}"]\n'
    require("node")
    project = repo({"package.json": "{}", "app.js": code, "app.test.js": test, "couldfail.toml": contract})
    project.write({"app.js": code.replace(">=", ">")})
    for method in ("bubblewrap", "landlock", "none"):
        use(method)
        replay = project.verify("--intent", "refactor", "--fresh").check()["evidence"]["replay"]
        whys = ["needs a sandbox that can close the network, and there is none here"] * (method == "none")
        assert (is_kept(home), list(replay["not_compared"].values())) == (True, whys)
