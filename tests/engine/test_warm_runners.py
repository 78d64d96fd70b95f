"""A fork must give what a new start would, or refuse. Each state here edits something that the runner has loaded."""

import pytest
from repos import UNIT, UNIT_FIX
from runner_rig import project
from warm_rig import rig_for

from couldfail.runners.usage import key
from couldfail.runners.warm import can_stay_warm

SHOP = """
import functools, json, os

RATE = 2
with open(os.path.join(os.path.dirname(__file__), "prices.json")) as file:
    PRICES = json.load(file)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


def at_import():
    return 1


FLOOR = at_import()


@logged
def total(number, extra=0):
    return number * RATE * PRICES["a"] * FLOOR + extra


class Page:
    def text(self):
        with open("page.html") as file:
            return file.read().strip()
"""
TESTS = """
import os, tempfile, unittest
from shop import Page, total

STATE = []


class T(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(3), 6)

    def test_page(self):
        self.assertEqual(Page().text(), "old")

    def test_is_fresh(self):
        self.assertEqual(STATE, [])
        STATE.append(1)
        for folder in (".", tempfile.gettempdir()):
            os.mkdir(os.path.join(folder, "left-by-a-fork"))
"""
FILES = {"shop.py": SHOP, "prices.json": '{"a": 1}', "page.html": "old", "test_shop.py": TESTS}
FAILING = "\n    def test_new(self):\n        self.fail()\n"
STATES = [
    ({}, []),
    ({"shop.py": SHOP.replace("+ extra", "+ extra + 1")}, ["test_total"]),
    ({"shop.py": SHOP.replace("    return number", "    number += 0\n\n    return number")}, []),
    ({"shop.py": SHOP.replace(".strip()", ".upper()")}, ["test_page"]),
    ({"page.html": "new"}, ["test_page"]),
    ({"test_shop.py": TESTS.replace("(3), 6", "(3), 7")}, ["test_total"]),
    ({"test_shop.py": TESTS + FAILING}, ["test_new"]),
    ({"shop.py": SHOP.replace("RATE = 2", "RATE = 3")}, "shop.py has changed outside its functions"),
    ({"shop.py": SHOP.replace("extra=0", "extra=1")}, "shop.py has changed outside its functions"),
    ({"shop.py": SHOP.replace("return 1", "return 2")}, "shop.py: at_import may have run at start-up"),
    ({"shop.py": SHOP.replace("function(*args)", "0")}, "shop.py: logged may have run at start-up"),
    ({"shop.py": SHOP.replace("return file.read", "yield file.read")}, "shop.py: text cannot be replaced"),
    ({"prices.json": '{"a": 2}'}, "it has read prices.json"),
    ({"json.py": "raise SystemExit"}, "json.py is new or gone"),
    ({"page.html": None}, "page.html is new or gone"),
    ({}, []),
]


@pytest.fixture(autouse=True)
def nothing_shared(shared_folder, monkeypatch):
    monkeypatch.delenv("COULDFAIL_WRITABLE", raising=False)


@pytest.mark.parametrize(
    "settings", [{}, {"pytest.ini": "[pytest]", "conftest.py": "import shop"}], ids=["unittest", "pytest"]
)
def test_a_fork_never_runs_stale_code(repo, settings, no_collector):
    with rig_for(repo(FILES | settings)) as rig:
        assert rig.start(), rig.pool.why_not
        assert [rig.forked(files, ["test_shop.py"]) for files, _ in STATES] == [answer for _, answer in STATES]
        mutant = {"shop.py": SHOP.lstrip().replace("number * RATE", "number + RATE")}
        assert [rig.forked({}, ["test_shop.py"], edits=edits) for edits in (mutant, {})] == [["test_total"], []]
        if settings:
            assert (
                rig.forked({"conftest.py": "import shop\nshop.RATE = 0"}, ["test_shop.py"]) == "it has read conftest.py"
            )
        # What one runner refuses, a new one takes.
        run = rig.pool.run(rig.job({"prices.json": '{"a": 2}'}, ["test_shop.py"]))
        assert [case.name for case in run.red] == ["T::test_total"] and len(rig.pool.processes) == 2


def test_loaded_tests_are_imported_again_only_if_nothing_holds_on_to_them(repo):
    child = "from .test_shop import T\n\n\nclass Child(T):\n    pass\n"
    files = {name: text for name, text in FILES.items() if name != "test_shop.py"}
    files |= {"t/__init__.py": "", "t/test_shop.py": TESTS, "t/test_child.py": child, "t/test_own.py": TESTS}
    with rig_for(repo(files)) as rig:
        rig.start()
        assert (
            rig.forked({"t/test_shop.py": TESTS + FAILING}, ["t/test_shop.py"])
            == "t/test_child.py imports t/test_shop.py"
        )
        patched = TESTS.replace("STATE = []", "STATE = []\nos.environ['A'] = '1'")
        assert (
            rig.forked({"t/test_own.py": patched}, ["t/test_own.py"]) == "t/test_own.py has changed outside its tests"
        )
        assert rig.forked({"t/test_added.py": TESTS + FAILING}, ["t/test_added.py"]) == ["test_new"]


DJANGO = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
    """,
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\n\n\nclass Item(models.Model):\n    pass\n",
    "shop/templates/page.html": "old",
    "shop/tests.py": """
        from django.template.loader import render_to_string
        from django.test import TransactionTestCase
        from shop.models import Item


        class T(TransactionTestCase):
            def test_rows(self):
                self.assertEqual(Item.objects.create().pk, 1)

            def test_first(self):
                self.assertEqual(render_to_string("page.html"), "old")

            def test_second(self):
                self.test_first()
    """,
}


def test_each_fork_has_djangos_database_as_it_was_made_and_the_map_sees_through_its_template_cache(repo):
    with rig_for(repo(DJANGO)) as rig:
        assert rig.start(), rig.pool.why_not
        assert rig.forked({}, ["shop/tests.py"], as_user=True) == []
        assert rig.forked({"shop/templates/page.html": "new"}, ["shop/tests.py"]) == ["test_first", "test_second"]
        tests = rig.executor.runner.map_of(rig.suite.command).tests()
        users = sorted(test.name for test in tests if key("shop/templates/page.html") in test.keys)
        assert users == ["T::test_first", "T::test_second"]


@pytest.mark.parametrize(
    ("start_up", "why"),
    [
        ("import threading, time\nthreading.Thread(target=time.sleep, args=(60,), daemon=True).start()", "a thread"),
        ("import socket\nPAIR = socket.socketpair()", "a connection"),
        ("import sqlite3\nDB = sqlite3.connect('a.db')\nDB.execute('create table a (b)')", "a database file"),
    ],
)
def test_a_runner_does_not_stay_with_what_forks_cannot_share(repo, start_up, why):
    with rig_for(repo(UNIT | {"calc.py": f"{start_up}\n{UNIT['calc.py']}"})) as rig:
        assert rig.start() is None and why in rig.pool.why_not
        run = rig.executor.run(rig.job({}, ["test_calc.py"]))
        assert len(run.cases) == 1 and not (run.forked or run.red)


def test_a_runner_over_the_memory_cap_is_ended(repo, monkeypatch):
    monkeypatch.setenv("COULDFAIL_WARM_MB", "1")
    with rig_for(repo(UNIT)) as rig:
        assert rig.start() is None and "COULDFAIL_WARM_MB" in rig.pool.why_not and not rig.pool.processes


def test_a_fork_that_hangs_is_ended_and_the_runner_stays(repo):
    with rig_for(repo(UNIT)) as rig:
        rig.start()
        endless = {"calc.py": UNIT["calc.py"].replace("return n * 2", "while True: pass")}
        assert rig.pool.run(rig.job(endless, ["test_calc.py"], timeout=0.3)).timed_out
        assert rig.forked({}, ["test_calc.py"]) == []


NOT_IN_A_FORK = """
import os, unittest
import calc

PID = os.getpid()


class P(unittest.TestCase):
    def test_same_process(self):
        self.assertEqual((calc.add(0, 0), PID), (0, os.getpid()))
"""


@pytest.mark.parametrize("flags", [[], ["--budget=60"]])
def test_a_new_test_that_fails_only_in_forks_is_neither_blamed_nor_a_control(repo, flags):
    rewritten = UNIT["calc.py"].replace("a - b", "a - b if a < 999 else 0")
    answer = repo(UNIT).write({"calc.py": rewritten, "test_pid.py": NOT_IN_A_FORK}).verify(*flags)
    assert answer.code == 3 and not answer.findings("test-failed") and answer.evidence()["add"] != "proved", answer


def test_a_fix_is_proved_with_two_starts(repo):
    answer = repo(UNIT).write(UNIT_FIX).verify()
    assert (answer.code, answer.evidence()) == (0, {"add": "proved"}), answer
    assert [run["step"] for run in answer.check()["evidence"]["runs"] if not run["warm"]] == ["on the work"]


@pytest.mark.parametrize(
    ("command", "stays"),
    [
        ("A=1 uv run python -m pytest -q tests", True),
        ("python tests/runtests.py", True),
        ("python gen.py && pytest", False),
        ("pytest | tee log", False),
        ("python -m tox", False),
        ("make test", False),
    ],
)
def test_only_a_lone_runner_stays(command, stays):
    assert can_stay_warm(command, project({})) is stays
