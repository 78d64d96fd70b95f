"""An installed couldfail, away from this source tree, has all that it needs."""

import shutil
import subprocess
import sys
import sysconfig

import pytest
from outside_tools import ROOT, require
from repos import CALC, CALC_FIX, Repo


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_it_installs_and_judges(repo, tmp_path, source):
    clone, environment = tmp_path / "clone", tmp_path / "environment"
    shutil.copytree(ROOT / "src", clone / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    Repo(clone).commit()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [site] = environment.glob("lib/*/site-packages")
    # pip and the dependencies are borrowed from ours, so that no network is needed.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    target = f"git+{clone.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", clone], check=True)
        [target] = clone.glob("dist/*.whl")
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([environment / "bin/python", "-m", "pip", "install", *options, target], check=True)

    require("node")
    web = {
        "web/package.json": "{}",
        "web/a.test.js": "require('node:test')('a', () => require('assert').ok(require('./a')));\n",
    }
    project = repo({**CALC, **web, "web/a.js": "module.exports = false;\n"})
    project.write({**CALC_FIX, "web/a.js": "module.exports = true;\n"})
    done = subprocess.run([environment / "bin/couldfail", "verify"], cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("fails on a broken state")) == (0, 2), done.stdout + done.stderr
    assert (site / "couldfail/py.typed").exists()
