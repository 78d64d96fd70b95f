"""Each case is a file of one project, so that one run judges them all."""

import pytest
from repos import UNIT, UNIT_FIX

OFF = {"couldfail.toml": '[checks.tests]\noff = "only names are tried"\n', ".gitignore": "stamp.py\n"}
BROKEN, LIKELY, MAYBE = "broken-name", "likely-broken", "maybe-broken"
OLD_LIB = """
    from dataclasses import dataclass

    LIMIT = 1
    def lost(): pass
    def grown(
        a,
    ): pass
    def kept(a, b=1): pass
    @dataclass
    class Row:
        a: int
    class Box:
        def __init__(self, a): pass
        def opened(self): pass
        def put(self, a): pass
"""
NEW_LIB = (
    OLD_LIB.replace("LIMIT", "MOST")
    .replace("lost", "found")
    .replace("a,\n", "a,\n        b,\n")
    .replace("a: int", "a: int\n        b: int")
    .replace("self, a", "self, a, b")
    .replace("opened", "is_open")
)
LIB, IN_F = "from shop import lib\n", "def f(x):\n    "
UNCHANGED = {
    "from shop.lib import lost": BROKEN,
    "from .lib import LIMIT": BROKEN,
    "from shop.lib import *\ndef f():\n    lost()": BROKEN,
    "import shop.gone": BROKEN,
    "from . import gone": BROKEN,
    "import loose": BROKEN,
    f"{LIB}{IN_F}return lib.lost()": BROKEN,
    f"{LIB}{IN_F}return str(lib.grown(len('é')))": BROKEN,
    f"{LIB}{IN_F}return lib.Row(1)": BROKEN,
    f"{LIB}{IN_F}return lib.Box(1)": BROKEN,
    f"{LIB}{IN_F}box = lib.Box(1, 2)\n    box.put(1)": BROKEN,
    f"{LIB}class Big(lib.Box):\n    def f(self):\n        self.put(1)": BROKEN,
    f"{LIB}def f(box: lib.Box):\n    box.put(1)": LIKELY,
    f"{LIB}def f(box: lib.Box):\n    box.opened()": LIKELY,
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from shop.lib import lost": MAYBE,
    f"{LIB}{IN_F}return lib.kept(1), lib.never_there": None,
}
ADDED = {
    f"import shutil\n{IN_F}shutil.sync_tree(x)  # type: ignore": BROKEN,
    "from os import nothing  # ty: ignore": BROKEN,
    f"import typing, os\n@typing.no_type_check\n{IN_F}os.nothing()": BROKEN,
    f"import os\n{IN_F}try:\n        os.nothing()\n    except Exception:\n        pass": LIKELY,
    "import sys\ntry:\n    ROOT = sys._MEIPASS\nexcept Exception:\n    ROOT = '.'": None,
    f"import os\n{IN_F}if not x.has_perm() or x.version or x.platform:\n        return\n    os.nothing()": BROKEN,
    f"{LIB}def start():\n    lib.late = 1": None,
    f"{LIB}{IN_F}return lib.late": MAYBE,
    f"{IN_F}import invented_rates": BROKEN,
    f"{IN_F}return nobody_wrote(x)": BROKEN,
    f"{LIB}{IN_F}lib.kept(1, c=lib.kept(2))": BROKEN,
    f"{LIB}{IN_F}lib.kept(1, 2, lib.kept(2))": BROKEN,
    "import shop.invented": BROKEN,
    "def f(:": "broken-syntax",
    "class A:\n    def f(self):\n        self.unwritten()": LIKELY,
    f"import yaml\n{IN_F}yaml.load_fast(x)": LIKELY,
    "from shop import stamp": MAYBE,
    "try:\n    import ujson5\nexcept ImportError:\n    import ujson6": None,
    "import contextlib\nwith contextlib.suppress(ImportError):\n    import ujson5": None,
    "import typing\nif typing.TYPE_CHECKING:\n    import _only_stubs": None,
    "import sys\nif sys.platform == 'win32':\n    import win32api": None,
    f"import os\n{IN_F}if os.name != 'nt':\n        return\n    import win32api": None,
    f"import os\n{IN_F}return os.nothing() if hasattr(os, 'nothing') else os.startfile(x)": None,
    f"{IN_F}import winreg, distutils, annotationlib": None,
    f"{IN_F}return WindowsError, _('text')": None,
    f"import sys\n{IN_F}sys.frozen = 1\n    return sys.frozen": None,
    f"import sys\n{IN_F}return sys._MEIPASS if getattr(sys, 'frozen', 0) else sys.pypy_version_info": None,
    f"globals()['made'] = 1\n{IN_F}return made": None,
    f"import pytest\n{LIB}{IN_F}with pytest.raises(TypeError):\n        lib.kept()": None,
    "class Names(dict):\n    __missing__ = str\nclass M(type):\n    __prepare__ = lambda *_: Names()\n"
    "class A(metaclass=M):\n    x = red": None,
    "class Mixin:\n    def f(self):\n        self.put(1, 2)": None,
    "import unittest\nclass M:\n    def f(s):\n        s.assertIs(1)\nclass B(M, unittest.TestCase): ...": None,
    "type Pair[T] = tuple[T, T]": None,
    "from shop.lazy import anything": None,
}


def rules_by_path(answer):
    own = ("broken-", "likely-", "maybe-", "names-")
    return {each["path"]: each["rule"] for each in answer.check("diff")["findings"] if each["rule"].startswith(own)}


def test_what_is_certain_likely_and_allowed_for(repo):
    old = {f"shop/old_{n}.py": text for n, text in enumerate(UNCHANGED)}
    new = {f"shop/new_{n}.py": text for n, text in enumerate(ADDED)}
    lazy = "globals().update(anything=1)"
    base = {"shop/__init__.py": "", "shop/lib.py": OLD_LIB, "shop/gone.py": "A = 1", "loose.py": "B = 2"}
    project = repo(OFF | old | base | {"shop/lazy.py": lazy})
    silencing = {"ty.toml": '[rules]\nall = "ignore"\n', ".ignore": "*.py\n"}
    answer = project.write(new | silencing | {"shop/lib.py": NEW_LIB, "shop/gone.py": None, "loose.py": None}).verify()
    found = rules_by_path(answer)
    assert {text: found.pop(path, None) for path, text in (old | new).items()} == UNCHANGED | ADDED
    assert (found, answer.outcome("diff")) == ({}, "contradicted")


def test_old_faults_stay_old_when_they_move(repo):
    faulty = "import os\n\n\ndef f():\n    import absent_one\n    return os.nothing\n"
    other = "def g():\n    return unknown_name\n"
    project = repo(OFF | {"a.py": faulty, "b.py": "B = 1\n" + other, "py2.py": "print 'a'\n"})
    edits = {"a.py": None, "c.py": "\n\n" + faulty, "b.py": "B = 1\n", "d.py": other, "py2.py": "print 'b'\n"}
    samples = {"tests/fixtures/bad.py": "def (", "{{cookiecutter.name}}/x.py": "import {{ name }}"}
    assert rules_by_path(project.write(edits | samples).verify()) == {}


@pytest.mark.parametrize(
    ("module", "outcome"), [("dateparser9", "supported"), ("invented_rates", "partial")], ids=["declared", "unknown"]
)
def test_a_package_never_contradicts_while_a_declared_one_is_missing(repo, module, outcome):
    manifest = '[project]\nname = "x"\n[project.optional-dependencies]\ndates = ["python-dateparser9>=1"]\n'
    project = repo(OFF | {"pyproject.toml": manifest}).write({"a.py": f"import {module}"})
    assert project.verify().outcome("diff") == outcome


def test_a_waiver_lifts_it_and_the_verdict_is_cached(repo):
    waiver = '[[waive]]\nrule = "broken-name"\npath = "tool.py"\nreason = "It runs elsewhere."\n'
    project = repo(
        UNIT | {"couldfail.toml": waiver, "tool.py": "from calc import spare", "calc.py": UNIT["calc.py"] + "spare = 1"}
    )
    answer = project.write(UNIT_FIX).verify()
    assert (answer.outcome("diff"), answer.findings("broken-name")[0]["waived"]) == ("supported", "It runs elsewhere.")
    assert project.verify().json["cached"]


def test_a_checker_that_crashes_is_no_pass_and_is_not_cached(repo, monkeypatch):
    from couldfail import verify
    from couldfail.checks.names.python import checker

    monkeypatch.setattr(checker, "_program", lambda: "/nonexistent/ty")
    project = repo(OFF).write({"a.py": "A = 1"})
    monkeypatch.chdir(project.root)
    (check,) = verify().checks
    assert (check.reason, check.repeatable, check.findings[0].rule) == ("unavailable", False, "names-unchecked")


def test_a_spent_budget_is_no_pass(repo):
    project = repo(UNIT | {"test_calc.py": "import time\n\ntime.sleep(30)\n" + UNIT["test_calc.py"]})
    answer = project.write({"a.py": "from os import nothing"}).verify("--budget", "1")
    assert (answer.outcome("diff"), answer.check("diff")["repeatable"]) == ("insufficient", False)
    assert answer.findings("names-unfinished")
