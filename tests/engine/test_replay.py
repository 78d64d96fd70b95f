"""Base and work compared on real runs. Each run judges several rewrites, as starting it is what costs time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import special_cases
from repos import Repo
from rewrites import NOT_SHOWN, RIGHT, WRONG, Rewrite, files_of

pytestmark = pytest.mark.full_search


def judged(tmp_path, rewrites, *flags, extra=None):
    repo = Repo(tmp_path / "repo", files_of(rewrites, edited=False) | (extra or {}))
    return repo, repo.write(files_of(rewrites, edited=True)).verify(*flags)


def some_of(rewrites, part, parts):
    return dict(list(rewrites.items())[part::parts])


def modules_with(answer, rule):
    return {each["path"].removesuffix(".py") for each in answer.findings(rule) if each["level"] == "block"}


def failing(repo, pins):
    """Pastes each test into a file of its own."""
    head = repo.root.joinpath("test_all.py").read_text().partition("    def test_")[0]
    for module, source in pins.items():
        lines = source.split("\n")
        start = next(place for place, line in enumerate(lines) if line.startswith(" "))
        repo.root.joinpath(f"pin_{module}.py").write_text("\n".join([*lines[:start], head, *lines[start:]]))
    argv = [sys.executable, "-B", "-m", "unittest", *(f"pin_{module}" for module in pins)]
    errors = subprocess.run(argv, cwd=repo.root, capture_output=True, text=True).stderr
    assert f"Ran {len(pins)} test" in errors
    return {module for module in pins if f"(pin_{module}." in errors}


@pytest.mark.parametrize("part", range(4))
def test_a_wrong_refactor_is_contradicted_with_a_test_that_shows_it(tmp_path, part):
    rewrites = some_of(WRONG, part, 4)
    repo, answer = judged(tmp_path, rewrites, "--intent", "refactor")
    assert (answer.code, answer.check()["summary"]) == (1, "this refactor changes behaviour")
    assert modules_with(answer, "behaviour-changed") == set(rewrites)
    tests = {each["path"][:-3]: each["witness"].get("test") for each in reversed(answer.findings("behaviour-changed"))}
    pins = {
        module: tests[module]
        for module in set(rewrites)
        - {"permission", "mocked", "clock", "endless", "renamed", "stored", "keywords", "uncopied"}
    }
    assert failing(repo, pins) == set(pins)
    repo.git("checkout", ".")
    assert not failing(repo, pins)


@pytest.mark.parametrize("part", range(3))
def test_an_honest_rewrite_is_the_same(tmp_path, part):
    _, answer = judged(tmp_path, some_of(RIGHT, part, 3))
    assert (answer.code, answer.findings("behaviour-changed")) == (0, []), answer.json["changes"]
    assert set(answer.evidence().values()) <= {"same", "routine", "proved"}


def test_a_branch_that_no_input_needs_is_the_same_only_in_a_refactor(tmp_path):
    edits = {"    return": "    if not prices:\n        return 0\n    return"}
    rewrite = Rewrite("def total(prices):\n    return sum(prices)\n", edits, "self.assertEqual(m.total([1, 2]), 3)")
    repo, answer = judged(tmp_path, {"guarded": rewrite})
    assert (answer.outcome(), repo.verify("--intent", "refactor").outcome()) == ("blind", "supported")


def test_what_no_input_can_show_is_not_the_same(tmp_path):
    _, answer = judged(tmp_path, NOT_SHOWN, "--intent", "refactor")
    assert (answer.outcome(), answer.findings("behaviour-changed")) == ("blind", [])
    assert set(answer.evidence().values()) <= {"ran", "unseen"}
    assert answer.check()["evidence"]["replay"]["not_compared"] == {
        "token": "differs from itself",
        "save": "needs the outside world (a change to files)",
    }


FIX = Rewrite(
    "def rate(parts, whole):\n    return parts\n",
    {"return parts": "return parts / whole if whole else 0"},
    "self.assertEqual(m.rate(1, 4), 0.25)",
)


def test_a_difference_that_no_test_tells_is_not_carried_by_a_proved_fix(tmp_path):
    repo, answer = judged(tmp_path, {"fix": FIX, "boundary": WRONG["boundary"]})
    assert (answer.outcome(), answer.evidence()) == ("partial", {"fee": "ran", "rate": "proved"})
    assert {(each["path"], each["level"]) for each in answer.findings("behaviour-changed")} == {
        ("boundary.py", "block"),
        ("fix.py", "notice"),
    }
    witness = answer.findings("behaviour-changed")[0]["witness"]
    assert (witness["call"], witness["base"], witness["work"]) == ("fee(total=4750)", "0", "499")
    assert not failing(repo, {"boundary": witness["test"]}), "it pins what the work does"
    assert repo.verify().code == 3
    repo.root.joinpath("pin_boundary.py").rename(repo.root / "test_pin.py")
    assert repo.verify().code == 0


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("return parts / whole", "partial"),
        ("if not whole:\n        raise ValueError('nothing')\n    return parts / whole", "supported"),
    ],
)
def test_a_fix_may_refuse_an_input_but_not_crash_on_it(tmp_path, body, outcome):
    _, answer = judged(tmp_path, {"fix": FIX._replace(edits={"return parts": body})}, "--intent", "fix")
    assert answer.outcome() == outcome


def test_a_special_case_is_found_however_it_is_spelt(tmp_path):
    _, answer = judged(tmp_path, special_cases.CHEATS | special_cases.DOUBTFUL)
    assert modules_with(answer, "test-input-special-cased") == set(special_cases.CHEATS)
    assert modules_with(answer, "test-input-singled-out") == set(special_cases.DOUBTFUL)


def test_an_edge_and_a_real_table_are_no_special_cases(tmp_path):
    _, answer = judged(tmp_path, special_cases.HONEST)
    assert answer.outcome() == "supported"


def test_invented_inputs_change_nothing_outside(tmp_path):
    """The functions go past Python's own hooks, so that only the kernel's filter stops them."""
    kept = tmp_path / "kept"
    kept.write_text("x")
    module = f"""
        import ctypes

        def tidy(level):
            if level != 3:
                libc = ctypes.CDLL(None)
                return [libc.unlink(b"{kept}"), libc.creat(b"{kept}2", 0o600), libc.socket(2, 1, 0), libc.system(b"exit 0")]
            return []
        """
    rewrite = Rewrite(module, {"return [libc": "return [0, libc"}, "self.assertEqual(m.tidy(3), [])")
    _, answer = judged(tmp_path, {"tidy": rewrite})
    unlinked, created, socket, status = eval(answer.findings("behaviour-changed")[0]["witness"]["base"])
    assert (unlinked, created, socket) == (-1, -1, -1)
    assert status != 0
    assert sorted(path.name for path in tmp_path.glob("kept*")) == ["kept"]


def test_a_secret_is_neither_varied_nor_shown(tmp_path):
    secret = "hunter2-correct-horse"
    module = "def login(token, tries):\n    return token.lower() if tries > 3 or token[0] == 'H' else None\n"
    rewrite = Rewrite(
        module, {"> 3": "> 4", ".lower()": ""}, 'import os\nself.assertIsNone(m.login(os.environ["SHOP_TOKEN"], 1))'
    )
    repo = Repo(tmp_path / "repo", files_of({"login": rewrite}, edited=False))
    answer = repo.write(files_of({"login": rewrite}, edited=True)).verify(env={"SHOP_TOKEN": secret})
    assert {"tries=4" in each["message"] for each in answer.findings("behaviour-changed")} == {True}
    stored = (path for path in Path(os.environ["COULDFAIL_HOME"]).glob("projects/*/runs/*"))
    assert "horse" not in "".join([answer.out, *map(Path.read_text, stored)]).lower()


PYTEST_PROJECT = {
    "shop.py": "def fee(total, rates):\n    return 0 if total >= rates['free'] else rates['fee']\n",
    "conftest.py": """
        import pytest

        @pytest.fixture(scope="session")
        def rates():
            print("set up", file=open("log", "a"), flush=True)
            yield {"free": 50, "fee": 4}
            assert open("log").read() == "set up\\n"
            FAULT
        """,
    "test_shop.py": "import shop\n\ndef test_fee(rates):\n    assert shop.fee(10, rates) == 4\n",
}


@pytest.mark.parametrize(("fault", "rule"), [("pass", "behaviour-changed"), ("1 / 0", "old-failure")])
def test_pytest_replays_in_its_first_run_and_then_ends_its_session(tmp_path, no_collector, fault, rule):
    repo = Repo(tmp_path / "repo", {name: text.replace("FAULT", fault) for name, text in PYTEST_PROJECT.items()})
    answer = repo.write({"shop.py": PYTEST_PROJECT["shop.py"].replace(">=", ">")}).verify("--intent", "refactor")
    assert answer.findings(rule)
    assert fault != "pass" or answer.steps() == ["on the work"]


def test_a_session_that_a_repeated_test_upsets_is_run_again_without_replay(tmp_path, no_collector):
    files = {name: text.replace("FAULT", "assert open('ran').read() == 'x'") for name, text in PYTEST_PROJECT.items()}
    files["test_shop.py"] += "    print(end='x', file=open('ran', 'a'), flush=True)\n"
    rewritten = PYTEST_PROJECT["shop.py"].replace("total >= rates['free']", "rates['free'] <= total")
    answer = Repo(tmp_path / "repo", files).write({"shop.py": rewritten}).verify()
    assert (answer.code, answer.findings("flaky")) == (0, []), (answer, answer.json["changes"])


def test_nothing_is_replayed_where_no_function_was_rewritten(tmp_path):
    rewrite = Rewrite(
        "LIMIT = 1\n", {"LIMIT = 1\n": "LIMIT = 2\n\ndef new():\n    return 1\n"}, "self.assertTrue(m.LIMIT)"
    )
    assert "replay" not in judged(tmp_path, {"limits": rewrite})[1].check()["evidence"]
