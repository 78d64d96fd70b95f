"""A scratch copy loads its own code. If it loaded the checkout's, reverting the fix would go unnoticed."""

import os
import subprocess
import sys
import sysconfig

import pytest
from outside_tools import require
from repos import BUGGY, CALC, CALC_FIX, FIXED, TEST_ADD, TEST_DOUBLE, Repo

IN_A_CHILD = """

def test_add():
    import subprocess, sys
    child = subprocess.run([sys.executable, "-c", "import calc; print(calc.add(2, 3))"], cwd="/", capture_output=True)
    assert child.stdout == b"5\\n"
"""
SETUPTOOLS = (
    '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"\n[project]\nname = "calc"\nversion = "1"\n'
)
HATCH = SETUPTOOLS.replace("setuptools.build_meta", "hatchling.build")
INSTALLS = {
    "setuptools flat": ("calc", SETUPTOOLS + "[tool.setuptools]\npackages = ['calc']", ["-e", "."]),
    "setuptools src": ("src/calc", SETUPTOOLS, ["-e", "."]),
    "setuptools strict": ("src/calc", SETUPTOOLS, ["-e", ".", "-C", "editable_mode=strict"]),
    "setuptools remapped": (
        "code",
        SETUPTOOLS + "[tool.setuptools]\npackages = ['calc']\npackage-dir = {calc = 'code'}",
        ["-e", "."],
    ),
    "hatchling src": ("src/calc", HATCH, ["-e", "."]),
    "a copy, not editable": ("src/calc", HATCH, ["."]),
}


def environment(folder):
    """A real virtual environment that borrows pytest and the build back ends from ours."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [site] = folder.glob("lib/*/site-packages")
    (site / "zz-borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return site


def installed(repo, name):
    folder, manifest, arguments = INSTALLS[name]
    files = {f"{folder}/__init__.py": BUGGY, "tests/test_calc.py": TEST_DOUBLE, "pyproject.toml": manifest}
    project = repo({**files, ".gitignore": "build/\n"}, name="project")
    environment(project.root / ".venv")
    install = [require("uv"), "pip", "install", "-q", "--offline", "--no-cache", "--no-build-isolation", "-p", ".venv"]
    subprocess.run([*install, *arguments], cwd=project.root, check=True)
    return project, folder


@pytest.mark.parametrize("name", INSTALLS)
def test_however_the_project_is_installed(repo, name):
    project, folder = installed(repo, name)
    in_process = TEST_ADD.replace("test_add", "test_here")
    project.write({f"{folder}/__init__.py": FIXED, "tests/test_calc.py": TEST_DOUBLE + IN_A_CHILD + in_process})
    before = project.state()
    answer = project.verify("--intent=fix")
    assert answer.code == 0, answer
    assert len(answer.check()["evidence"]["reverted_failures"]) == 2
    assert project.state() == before


def test_a_new_module_does_not_leak_into_the_base(repo):
    project, _ = installed(repo, "setuptools flat")
    test = "\n\ndef test_new():\n    from calc.extra import N\n\n    assert N == 3\n"
    answer = project.write({"calc/extra.py": "N = 3\n", "tests/test_calc.py": TEST_DOUBLE + test}).verify(
        "--intent=fix"
    )
    assert "No module named 'calc.extra'" in answer.check()["summary"], answer


def test_a_linked_worktree_uses_its_own_code_in_the_main_ones_environment(repo):
    project, folder = installed(repo, "hatchling src")
    project.git("worktree", "add", "-q", "../linked")
    linked = Repo(project.root.parent / "linked")
    linked.write({f"{folder}/__init__.py": FIXED, "tests/test_calc.py": TEST_DOUBLE + TEST_ADD})
    assert linked.verify("--intent=fix").code == 0
    assert len(project.run("log", "--json").json["entries"]) == 1


@pytest.mark.skipif(
    os.path.exists(f"{sysconfig.get_path('stdlib')}/sitecustomize.py"),
    reason="this Python's own sitecustomize comes first",
)
def test_the_active_environment_is_used_and_keeps_its_sitecustomize(repo, tmp_path):
    site = environment(tmp_path / "elsewhere")
    (site / "sitecustomize.py").write_text("import builtins\nbuiltins.FIVE = 5\n")
    project = repo(CALC).write({**CALC_FIX, "test_calc.py": TEST_DOUBLE + TEST_ADD.replace("5", "FIVE")})
    assert project.verify().outcome() == "contradicted"
    assert project.verify(env={"VIRTUAL_ENV": str(tmp_path / "elsewhere")}).code == 0


def test_uv_run_leaves_the_users_environment_alone(repo):
    project, folder = installed(repo, "hatchling src")
    project.write({"couldfail.toml": "[checks.tests]\nrun = 'uv run python -m pytest'"}).commit()
    project.write({f"{folder}/__init__.py": FIXED, "tests/test_calc.py": TEST_DOUBLE + TEST_ADD})
    before = project.state()
    assert project.verify("--intent=fix").code == 0
    assert project.state() == before


def test_poetrys_environment_is_found(repo, tmp_path):
    poetry = require("poetry")
    env = {"POETRY_VIRTUALENVS_PATH": str(tmp_path / "poetry"), "POETRY_VIRTUALENVS_OPTIONS_NO_PIP": "true"}
    project = repo({**CALC, "pyproject.toml": "[tool.poetry]\npackage-mode = false\n"})
    subprocess.run(
        [poetry, "env", "use", os.path.realpath(sys.executable)], cwd=project.root, env=os.environ | env, check=True
    )
    [site] = tmp_path.glob("poetry/*/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    (site / "only_in_poetry.py").write_text("")
    answer = project.write({**CALC_FIX, "calc.py": "import only_in_poetry\n" + FIXED}).verify(env=env)
    assert answer.code == 0, answer


def test_a_checkout_path_written_into_the_tests_leads_to_the_copy(repo):
    project = repo({"lib/calc.py": BUGGY, "test_calc.py": TEST_DOUBLE})
    project.write({"conftest.py": f"import sys\nsys.path.insert(0, {str(project.root / 'lib')!r})\n"}).commit()
    assert (
        project.write({"lib/calc.py": FIXED, "test_calc.py": TEST_DOUBLE + TEST_ADD}).verify("--intent=fix").code == 0
    )


def test_an_ignored_generated_file_is_there_on_both_sides(repo):
    project = repo({**CALC, "calc.py": "import _version\n" + BUGGY, ".gitignore": "_version.py\n"})
    project.write({**CALC_FIX, "calc.py": "import _version\n" + FIXED, "_version.py": "V = 1\n"})
    assert project.verify("--intent=fix").code == 0


def test_stale_bytecode_is_never_run(repo):
    project = repo(CALC).write(CALC_FIX)
    subprocess.run(
        [sys.executable, "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash", "."],
        cwd=project.root,
        check=True,
    )
    assert project.verify("--intent=fix").code == 0
    assert project.write({"calc.py": FIXED.replace("a + b", "a * b")}).verify().outcome() == "contradicted"


@pytest.mark.parametrize("committed", [False, True])
def test_a_fix_inside_a_submodule(repo, committed):
    library = repo({"calc.py": BUGGY}, name="library")
    project = repo({"test_calc.py": TEST_DOUBLE.replace("import calc", "from lib import calc")})
    project.git("submodule", "add", "-q", library.root, "lib")
    project.commit().write({"test_calc.py": (TEST_DOUBLE + TEST_ADD).replace("import calc", "from lib import calc")})
    assert project.verify().outcome() == "contradicted"
    inner = Repo(project.root / "lib").write({"calc.py": FIXED})
    if committed:
        inner.commit()
    before = project.state()
    assert project.verify("--intent=fix").code == 0
    assert project.state() == before


def test_a_shallow_clone(repo):
    origin = repo({"a": "1"}).write(CALC).commit()
    origin.git("clone", "-q", "--depth=1", origin.root.as_uri(), "../clone")
    reads_history = "\n\ndef test_log():\n    import os\n\n    assert os.system('git log') == 0\n"
    clone = Repo(origin.root.parent / "clone").write(
        {**CALC_FIX, "test_calc.py": TEST_DOUBLE + TEST_ADD + reads_history}
    )
    assert clone.verify("--intent=fix").code == 0


def test_pytest_from_path_where_python_lacks_it(repo, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    answer = repo(CALC).write(CALC_FIX).verify(env={"PATH": f"{tmp_path}/bare/bin:{os.environ['PATH']}"})
    assert (answer.code, answer.check()["evidence"]["command"]) == (0, "pytest"), answer


def test_packages_in_a_folder_above_the_checkout(repo):
    require("node")
    test = "require('node:test')('a', () => require('assert').equal(require('./a'), require('five')));\n"
    project = repo({"package.json": "{}", "a.js": "module.exports = 4;\n", "a.test.js": test})
    answer = project.write({"../node_modules/five.js": "module.exports = 5;", "a.js": "module.exports = 5;\n"}).verify()
    assert answer.code == 0, answer
