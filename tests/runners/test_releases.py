"""Each runner at its newest release and at an old one. COULDFAIL_RELEASES names the folder to install them in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from build_samples import (
    CALC,
    CALC_TEST,
    CART_TEST,
    PACKAGE,
    gradle_project,
    maven_project,
    put_on_path,
    with_java_test,
)
from outside_tools import require
from repos import UNIT, UNIT_ADD
from runners.test_verify_with_each_runner import COMMON, PROJECTS, REQUIRES, Project, both_ways
from runners.test_verify_with_each_runner import package as manifest

FOLDER = os.environ.get("COULDFAIL_RELEASES", "")
pytestmark = pytest.mark.skipif(not FOLDER, reason="COULDFAIL_RELEASES is not set")

MOCHA = "const assert = require('assert');\n" + REQUIRES + "it('double', () => assert.equal(calc.double(4), 8));\n"
SAMPLES = PROJECTS | {
    "mocha": Project(
        {**manifest("mocha calc.test.js"), **COMMON, "calc.test.js": MOCHA},
        "calc.js",
        "calc.test.js",
        "it('add', () => {\n  assert.equal(calc.add(2, 3), 5);\n});\n",
    ),
    "nose2": Project(UNIT | {"requirements.txt": "nose2\n"}, "calc.py", "test_calc.py", UNIT_ADD),
    **{
        name: Project(
            PACKAGE | {"couldfail.toml": f"[checks.tests]\nrun = '{run}'"},
            "src/calc.py",
            "tests/test_calc.py",
            UNIT_ADD,
        )
        for name, run in (("tox", "tox -e py"), ("nox", "nox -s tests"))
    },
}
RELEASES = {
    "pytest": ("pip", "pytest", "pytest==6.2.5"),
    "django": ("pip", "django", "django==3.2.25"),
    "nose2": ("pip", "nose2", "nose2==0.12.0"),
    "tox": ("pip", "tox", "tox==4.11.4"),
    "nox": ("pip", "nox", "nox==2022.11.21"),
    "jest": ("npm", "jest@latest", "jest@27"),
    "vitest": ("npm", "vitest@latest", "vitest@1"),
    "mocha": ("npm", "mocha@latest", "mocha@8"),
    "node": ("conda", "nodejs", "nodejs=18"),
    "go": ("conda", "go-nocgo", "go-nocgo=1.20"),
    "cargo": ("conda", "rust", "rust=1.75"),
}


def installed(how, package):
    folder = Path(FOLDER, "".join(letter if letter.isalnum() else "-" for letter in package))
    if not (folder / "installed").exists():
        if how == "pip":
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            command = [folder / "bin/python", "-m", "pip", "install", "-q", package]
        elif how == "npm":
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "package.json").write_text("{}")
            command = [require("npm"), "install", "--silent", "--no-audit", "--no-fund", package]
        else:
            alone = ["--no-deps"] if package.startswith(("maven", "gradle")) else []
            command = [require("micromamba"), "create", "-yq", "-p", folder, "-c", "conda-forge", *alone, package]
        subprocess.run(command, check=True, cwd=folder if how == "npm" else None, timeout=240)
        (folder / "installed").touch()
    return folder


@pytest.mark.parametrize(
    ("name", "how", "package"), [(name, how, each) for name, (how, *both) in RELEASES.items() for each in both]
)
def test_a_release(repo, monkeypatch, name, how, package):
    folder, project = installed(how, package), repo(SAMPLES[name].files, "project")
    if package.endswith("@latest"):
        put_on_path(monkeypatch, installed("conda", "nodejs") / "bin")
    if how == "npm":
        project.install(folder / "node_modules")
    put_on_path(monkeypatch, folder / "bin")
    both_ways(project, SAMPLES[name])


@pytest.mark.parametrize("package", ["maven", "maven=3.6", "gradle", "gradle=7"])
def test_a_release_of_a_build_tool(repo, monkeypatch, tmp_path, package):
    put_on_path(monkeypatch, installed("conda", package) / "bin")
    monkeypatch.setenv("GRADLE_USER_HOME", str(tmp_path / "gradle"))
    files = maven_project() if package.startswith("maven") else gradle_project()
    project, source = repo(files, "my project"), files[CALC]

    broken = project.write({CALC: source.replace("n * 2", "n * 3")}).verify()
    assert [(each["test"], each["line"]) for each in broken.findings("test-failed")] == [
        (f"{CART_TEST}::CartTest::Pairs::total", 7)
    ], broken

    fixed = project.write({CALC: source.replace("a - b", "a + b"), CALC_TEST: with_java_test(files)}).verify()
    assert (fixed.code, fixed.evidence()) == (0, {"Calc.add": "proved"}), fixed
    assert [run["counts"]["total"] for run in fixed.check()["evidence"]["runs"]][:2] == [3, 1]

    new = source.replace("Calc {", "Calc {\n    static int three(int n) { return n * 3; }")
    test = with_java_test(files, "    @Test void three() { Calc.three(1); }\n")
    only_new = project.write({CALC: new, CALC_TEST: test}).verify("--intent=fix")
    assert (only_new.outcome(), only_new.check()["control"]["outcome"]) == ("blind", "missed"), only_new
