"""Which tests a change can affect, and their order."""

import math

import pytest
from warm_rig import rig_for

from couldfail.checks.suite.search import Search, progress
from couldfail.core.cases import Case, Results, Status
from couldfail.core.contract import SuiteSpec
from couldfail.engine.affected_tests import Candidate, affected, by_map
from couldfail.engine.changed_places import MAX_NAMING_FILES, add_readers, places_of
from couldfail.engine.importers import distances
from couldfail.engine.reach_map import KnownTest, ReachMap, known_tests
from couldfail.engine.suite_run import SuiteRun
from couldfail.runners.usage import key
from couldfail.workspace.changes import changes_between
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import Tree

LIB = """
LIMIT = 3


def direct():
    return 1


def in_a_child():
    return 2


def for_a_fixture():
    return 3


def registered(function):
    return function


class Box:
    def size(self):
        def inner():
            return 4

        return inner
"""
PROJECT = {
    "pytest.ini": "[pytest]",
    "lib.py": LIB,
    "user.py": "import lib\n\n\ndef capped():\n    return lib.LIMIT\n\n\n@lib.registered\ndef other():\n    return 0\n",
    "data.txt": "a",
    "tool.sh": "true",
    "test_a.py": """
        import subprocess, sys
        import pytest
        import lib

        INNER = lib.Box().size()

        @pytest.fixture(scope="module")
        def shared():
            return lib.for_a_fixture()

        def test_direct(): lib.direct()
        def test_inner(): INNER()
        def test_child(): subprocess.run([sys.executable, "-c", "import lib; lib.in_a_child()"], check=True)
        def test_script(): subprocess.run(["sh", "tool.sh"], check=True)
        def test_data(): open("data.txt").close()
        def test_first(shared): pass
        def test_second(shared): pass
    """,
    "test_b.py": "import user\n\ndef test_capped(): user.capped()\n",
    "test_c.py": "def test_nothing(): pass\n",
}


def test_a_run_maps_functions_files_children_and_what_runs_at_import(repo, monkeypatch, no_collector):
    monkeypatch.delenv("COULDFAIL_WRITABLE")
    project = repo(PROJECT)
    with rig_for(project) as rig:
        known = rig.executor.runner.map_of(rig.suite.command)

        def chosen(files):
            work = rig.tree(files)
            changes = changes_between(work.repository, rig.context.base.id, work.id)
            return [
                each.name or each.file
                for each in affected(changes, ["test_a.py", "test_b.py", "test_c.py"], work, known)
            ]

        def edit(old):
            return chosen({"lib.py": LIB.replace(old, f"{old} + 1")})

        assert edit("return 1") == ["test_a.py", "test_b.py"], "with no map, by imports"
        assert not rig.executor.run(rig.job({}, as_user=True)).red
        assert edit("return 1") == ["test_direct"]
        assert edit("return 2") == ["test_child"]
        assert sorted(edit("return 3")) == ["test_first", "test_second"]
        assert edit("return 4")[0] == "test_inner"
        assert edit("LIMIT = 3")[0] == "test_capped"
        assert {"test_a.py", "test_b.py"} <= {*edit("return function")} and "test_c.py" not in edit("return function")
        assert (chosen({"data.txt": "b"}), chosen({"tool.sh": "false"})) == (["test_data"], ["test_script"])
        assert chosen({"lib.py": f"import os\n{LIB}"}) == []
    project.git("worktree", "add", "-q", project.root.parent / "other")
    with rig_for(type(project)(project.root.parent / "other")) as rig:
        assert len(rig.executor.runner.map_of(rig.suite.command).tests()) == 9


def test_an_entry_of_a_frameworks_table_leads_to_the_tests_of_what_it_holds(repo, monkeypatch, no_collector):
    monkeypatch.delenv("COULDFAIL_WRITABLE")
    routes = 'import views\n\nROUTES = [\n    ("a/", views.listing),\n    ("b/", views.Page.as_view()),\n]\n'
    views = "def listing(): return 1\nclass Page:\n    def as_view(): return Page().get\n    def get(self): return 2"
    tests = """
        import importlib
        table = dict(getattr(importlib.import_module("rou" + "tes"), "ROU" + "TES"))
        def test_a(): table["a/"]()
        def test_b(): table["b/"]()
    """
    with rig_for(repo({"pytest.ini": "[pytest]", "routes.py": routes, "views.py": views, "test_x.py": tests})) as rig:
        assert not rig.executor.run(rig.job({}, as_user=True)).red
        for name in "ab":
            work = rig.tree({"routes.py": routes.replace(f'"{name}/"', '"c/"')})
            changes = changes_between(work.repository, rig.context.base.id, work.id)
            found = affected(changes, ["test_x.py"], work, rig.executor.runner.map_of(rig.suite.command))
            assert next(found).name == f"test_{name}"


def test_a_common_name_does_not_crowd_out_the_users_of_its_class(repo):
    form = "class Form:\n    value = 1\n"
    files = {f"a{n}.py": "def f(value): return value\n" for n in range(MAX_NAMING_FILES)}
    repository = Repository(repo(files | {"form.py": form, "view.py": "def show(): return Form()\n"}).root)
    base = Tree(repository, repository.line("rev-parse", "HEAD^{tree}"))
    work = base.with_entries({"form.py": base.stored("form.py", form.replace("1", "2"))})
    add_readers(places := places_of(changes_between(repository, base.id, work.id)), work)
    assert key("view.py", "show") in places.weights


def known(name, *functions, file="test_a.py", seconds=0.01, failed=False):
    return KnownTest(file, name, seconds, failed, b"".join(key("a.py", each) for each in functions))


@pytest.mark.parametrize("unused", [0, 9])
def test_the_likeliest_come_first(unused):
    tests = [
        known("slow", "common", seconds=30),
        known("quick", "common"),
        known("both", "common", "rare"),
        known("none", "other"),
        known("failed", "other", failed=True),
    ]
    weights = {key("a.py", name): 1.0 for name in ("common", "rare", *map(str, range(unused)))}
    assert [each.name for each in by_map(tests, weights, [])] == ["failed", "both", "quick", "slow"]


def test_a_like_name_counts_and_files_take_turns():
    tests = [known(f"t{n}", "f", file="t/test_cart.py") for n in range(9)] + [known("t", "f", file="t/test_z.py")]
    files = [each.file for each in by_map(tests, {key("a.py", "f"): 1.0}, ["shop/cart.py"])]
    assert 0 < files.index("t/test_z.py") < 9


def test_imports_are_followed_through_other_files():
    texts = {
        "src/shop/__init__.py": "from .cart import (\n  total,\n)",
        "src/shop/api.py": "from . import cart",
        "tests/test_api.py": "import os, shop.api as api",
        "tests/test_other.py": "import json",
        "web/list.ts": "import { a } from './cart.models'",
        "web/list.test.ts": "import x from '@/list'",
    }
    away = distances(texts, ["src/shop/cart.py", "web/cart.models.ts"])
    assert [away.get(path) for path in texts] == [1, 1, 2, None, 1, 2]


def case(name, status=Status.PASSED, file="test_a.py"):
    return Case(name=name, suite=file, file=file, status=status, seconds=1)


def test_parameters_share_a_row_and_a_runner_may_tell_only_files():
    cases = [case("t[1]"), case("t[2]", Status.FAILED), case("x", file="a.test.js"), case("y", file="a.test.js")]
    usage = {"test_a.py::t[1]": b"aaaa", "test_a.py::t[2]": b"aaaabbbb", "a.test.js": b"cccc"}
    rows = [(*test[:4], len(test.keys)) for test in known_tests(cases, usage)]
    assert rows == [("test_a.py", "t", 2, True, 8), ("a.test.js", "", 2, False, 4)]
    assert known_tests(cases, {}) == []


def test_a_whole_run_drops_tests_that_are_gone_and_a_failure_keeps_what_was_known(tmp_path):
    reach = ReachMap(tmp_path, SuiteSpec(), "pytest")
    reach.add([known("gone", "f"), known("kept", "f", "g")], b"", is_whole=True)
    reach.add([known("kept", "f", failed=True)], b"", is_whole=True)
    assert reach.tests() == [known("kept", "f", "g", failed=True)]
    next((tmp_path / "maps").iterdir()).write_bytes(b"no database" * 99)
    assert reach.tests() == [] and reach.at_import is None


def run_of(*cases):
    results = Results(format="pytest", cases=cases)
    return SuiteRun(
        results=results, exit_code=0, seconds=0, whole=False, log="", log_sha256="", tail="", confinement=""
    )


def test_batches_grow_and_say_what_remains():
    candidates = [Candidate(f"test_{n % 2}.py", f"t{n}", 0.1) for n in range(40)]
    search = Search(iter(candidates), ["test_edited.py"], is_warm=True)
    assert search.next_batch(math.inf) == {"test_edited.py": None, "test_0.py": ("t0",), "test_1.py": ("t1",)}
    search.note(run_of(case("t0", file="test_0.py"), case("t1", file="test_1.py")))
    assert sum(map(len, search.next_batch(math.inf).values())) == 9
    assert search.progress() == "2 affected tests passed; still to run: test_0.py, test_1.py (2 affected test files)"
    assert progress(3, 1, []) == "every affected test has run: 3 passed, and 1 failed for other reasons than the work"


def test_a_unit_keeps_its_evidence_until_something_that_its_test_uses_changes(repo):
    code = "def scale():\n    return 2\n\n\ndef unrelated():\n    return 1\n"
    test = "import unittest\nimport lib\n\n\nclass T(unittest.TestCase):\n    def test_{0}(self):\n        {1}\n"
    project = repo({"lib.py": code, "test_old.py": test.format("old", "self.assertTrue(lib.unrelated())")})
    code += "\n\ndef new(n):\n    return (n + 1) * scale()\n"
    project.write({"lib.py": code, "test_new.py": test.format("new", "self.assertEqual(lib.new(2), 3 * lib.scale())")})

    def mutants_run(files):
        answer = project.write(files).verify()
        return answer.evidence()["new"], any("lib.py" in step and "mutated" in step for step in answer.steps())

    assert mutants_run({}) == ("proved", True)
    assert mutants_run({"lib.py": code.replace("return 1", "one = 1\n    return one")}) == ("proved", False)
    assert mutants_run({"lib.py": code.replace("return 2", "return 0")})[1]
