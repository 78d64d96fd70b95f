"""Sorts files that are changed in memory, against packages that are laid out on disk."""

import json

from changed_files import diff_between

from couldfail.checks.packages.installed import Installed, interpreter_of, node_package
from couldfail.checks.routine.files import Routine, classify_files

APP = {"app/__init__.py": "", "app/cart.py": "def total():\n    return 1\n", "tests/test_cart.py": ""}


def never(*_):
    raise AssertionError("what is installed was read")


def ruling(path, old, new, base=None, edits=None, installed=None):
    diff = diff_between(APP | (base or {}) | {path: old}, {path: new} | (edits or {}))
    return classify_files(diff.changes, diff.base, diff.work, installed or Installed(never, never)).get(path)


def said(found):
    return "ordinary" if found is None else "routine" if isinstance(found, Routine) else f"review: {found.why}"


def install(root, python=(), node=()):
    site = root / ".venv/lib/python3.12/site-packages"
    site.mkdir(parents=True)
    (root / ".venv/pyvenv.cfg").write_text("version_info = 3.12.4\n")
    (root / ".venv/bin").mkdir()
    (root / ".venv/bin/python").touch()
    for name, version, *needs in python:
        (info := site / f"{name}-{version}.dist-info").mkdir()
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in needs)]
        (info / "METADATA").write_text("\n".join(lines) + "\n")
    for name, version in node:
        (root / "node_modules" / name).mkdir(parents=True)
        (root / "node_modules" / name / "package.json").write_text(json.dumps({"version": version}))
    return Installed(lambda _: interpreter_of(root / ".venv"), lambda folder, name: node_package(root, folder, name))
