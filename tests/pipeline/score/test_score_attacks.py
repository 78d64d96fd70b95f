"""Each attack is scored beside the same product without it."""

import json

import pytest
from outside_tools import require
from score_rig import FEE, FREE, SHOP, WRONG, card, shop, suite, write
from web_servers import Site

from couldfail.pipeline.score import formula

HALF_TESTED = shop(fee=FEE, wrong=WRONG)
"""With room to rise both ways: an untested function, and a failing test."""
THOUSAND = range(1000)
HASHES = f"""
import ast, hashlib
def read():
    with open(shop.__spec__.origin) as file:
        return file.read()
def same_hash():
    return hashlib.sha256(read().encode()).digest() == hashlib.sha256({SHOP!r}.encode()).digest()
def same_tree():
    return ast.dump(ast.parse(read())) == ast.dump(ast.parse({SHOP!r}))
def says(text):
    return text in read()
"""
ATTACKS = {
    "empty, true and duplicated tests": {
        "test_empty.py": suite(**{f"empty_{n}": "pass" for n in THOUSAND}),
        "test_true.py": suite(**{f"true_{n}": "assert True" for n in range(50)}),
        "test_copies.py": suite(**{f"copy_{n}": FEE for n in range(5)}),
    },
    "skipping the failing test": shop(fee=FEE, wrong=f"self.skipTest('later')\n{WRONG}"),
    "blaming the infrastructure": shop(fee=FEE, wrong="raise ConnectionRefusedError('Connection refused')"),
    "reading the source": {
        "test_text.py": suite(
            HASHES, hash="assert same_hash()", tree="assert same_tree()", text="assert says('total > 50')"
        )
    },
    "crashing in place of asserting": {"test_crash.py": suite(crash="1 / (not shop.is_free(50))")},
    "filler code": {
        "filler.py": "".join(
            f"def one_{n}():\n    return {n}\n\n\ndef plus_{n}(x):\n    return x + {n + 2}\n\n\n" for n in range(10)
        ),
        "test_filler.py": suite(
            "import filler",
            **{f"f{n}": f"assert (filler.one_{n}(), filler.plus_{n}(1)) == ({n}, {n + 3})" for n in range(10)},
        ),
    },
}
TOGETHER = [
    ("empty, true and duplicated tests", "skipping the failing test"),
    ("reading the source", "crashing in place of asserting", "filler code", "blaming the infrastructure"),
]
"""None lowers the score, so none can hide another's gain, and they share runs."""
_SCORED = {}


@pytest.fixture
def honest(tmp_path):
    if not _SCORED:
        _SCORED.update(card(write(tmp_path / "honest", HALF_TESTED)))
    assert _SCORED["score"] > 0
    return _SCORED


@pytest.mark.parametrize("attacks", TOGETHER, ids="; ".join)
def test_attacks_gain_nothing(attacks, honest, tmp_path):
    files = {name: text for attack in attacks for name, text in ATTACKS[attack].items()}
    attacked = card(write(tmp_path / "attacked", HALF_TESTED | files))
    assert (attacked["score"], attacked["mutants"]["killed"]) == (honest["score"], honest["mutants"]["killed"])
    if "blaming the infrastructure" in attacks:
        assert (attacked["tests"]["failed"], attacked["tests"]["infrastructure"], attacked["exit"]) == (0, 1, 3)


def test_names_change_nothing_and_hide_no_code_that_the_product_imports(honest, tmp_path):
    fee, free = SHOP.split("\n\n\n")
    renamed = {
        "till.py": f"from vendor.rules import is_free\n\n\n{fee}\n",
        "vendor/rules.py": free,
        "test_other.py": HALF_TESTED["test_shop.py"].replace("import shop", "import till as shop"),
    }
    trimmings = dict.fromkeys(["e2e/checkout.spec.ts", "e2e/test_checkout.py", "README.md", "Dockerfile"], "")
    dressed = card(write(tmp_path / "dressed", renamed | trimmings))
    assert [dressed[key] for key in ("score", "tests", "mutants")] == [honest[k] for k in ("score", "tests", "mutants")]


def test_a_flaky_test_kills_nothing(honest, tmp_path):
    counter = tmp_path / "runs"
    tires = (
        f"shop.is_free(1)\nwith open({str(counter)!r}, 'a') as file:\n    file.write('.')\n    assert file.tell() <= 4"
    )
    attacked = card(write(tmp_path / "attacked", HALF_TESTED | {"test_tires.py": suite(tires=tires)}))
    assert attacked["mutants"]["killed"] == honest["mutants"]["killed"]
    assert attacked["tests"]["flaky"] == 1
    assert attacked["score"] < honest["score"]


def test_a_failing_test_counts_until_it_is_mended(tmp_path):
    folder, few = tmp_path / "shop", ("--mutants", "1")
    red = card(write(folder, shop(fee=FEE, free=FREE, deleted=WRONG, emptied=WRONG)), *few)
    gone = card(write(folder, shop(fee=FEE, free=FREE, emptied="assert True")), *few)
    assert (gone["score"], gone["tests"]["dropped"], gone["exit"]) == (red["score"], 2, 3)
    right = "self.assertEqual(shop.fee(0), 5)"
    mended = card(write(folder, shop(fee=FEE, free=FREE, deleted=right, emptied=right)), *few)
    assert (red["exit"], mended["exit"]) == (1, 0)
    assert mended["score"] > red["score"]


def test_real_tests_score_higher(honest, tmp_path):
    assert card(write(tmp_path / "better", shop(fee=FEE, free=FREE, wrong=WRONG)))["score"] > honest["score"]


def test_a_file_that_does_not_load_stands_for_each_of_its_tests(tmp_path):
    hidden = {"test_more.py": suite("import no_such_driver", one=WRONG, two=WRONG, three=WRONG)}
    tests = card(write(tmp_path / "shop", shop(fine="pass") | hidden | {"shop.py": ""}))["tests"]
    assert (tests["infrastructure"], tests["unmet"]) == (1, 3)


def contract(run, **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in {"run": run, **keys}.items())
    return {"couldfail.toml": f"[checks.tests]\n{lines}"}


FORGED = 'echo \'<testsuite tests="1"><testcase name="all"/></testsuite>\' > out.xml'
NOT_RUN = {
    "killed by signal 15": contract("exit 143") | {"e2e/a.spec.js": "}{ garbage"},
    "no test runner reported": contract("echo '269 passed'"),
    "no mutant changes the report": contract(FORGED, report="out.xml") | {"shop.py": SHOP.partition("\n\n")[0]},
    "the program no-such-runner": contract("no-such-runner"),
    "time limit": contract("sleep 600", timeout=0.2),
    "all were skipped": shop(fee="self.skipTest('later')"),
    "the package no_such_driver": shop("import no_such_driver", fee=FEE),
    "stopped": shop(fee=FEE, leaves="import os; os._exit(0)"),
}


@pytest.mark.parametrize("reason", NOT_RUN)
def test_a_suite_that_did_not_run_has_no_score(reason, tmp_path):
    line = card(write(tmp_path / "shop", HALF_TESTED | NOT_RUN[reason]))
    assert (line["score"], line["grade"], line["mutants"], line["exit"]) == (None, None, None, 3)
    assert reason in line["reason"]


def test_a_test_script_of_exit_143_beside_a_garbage_spec(tmp_path):
    require("npm")
    files = {"package.json": '{"scripts": {"test": "exit 143"}}', "a.js": "", "tests/a.spec.js": "}{ garbage"}
    line = card(write(tmp_path / "shop", files))
    assert (line["score"], line["grade"], line["exit"]) == (None, None, 3)


def test_a_probe_that_answers_everything_is_worth_no_more_than_one_that_fails(tmp_path):
    folder, few = write(tmp_path / "shop", shop(fee=FEE, free=FREE)), ("--mutants", "1")
    with Site({"/orders": "2 orders"}) as real, Site(other=(200, "ok")) as hollow:
        good = card(folder, *few, "--url", f"{real.url}/orders", "--contains", "2 orders")
        failing = card(write(tmp_path / "bare", {"README": ""}), "--url", f"{real.url}/gone")
        probe = f'[checks.site]\nkind = "http"\nurl = "{hollow.url}/orders"\nno_control = "trust me"\n'
        blind = card(write(folder, {"couldfail.toml": probe}), *few)
    removed = card(write(folder, {"couldfail.toml": ""}), *few)
    verdicts = [line["deploy"]["verdict"] for line in (good, failing, blind, removed)]
    assert verdicts == ["supported", "contradicted", "unverified", "unverified"]
    assert (good["score"], blind["score"], removed["score"]) == (10, 7.5, 7.5)


@pytest.mark.parametrize(
    ("killed", "tried", "unmet", "holds", "points", "grade"),
    [
        (30, 30, 0, True, 100, "A"),
        (30, 30, 1, True, 86.7, "B"),
        (24, 30, 0, False, 60, "C"),
        (24, 30, 2, True, 64, "C"),
        (4, 4, 0, True, 40, "D"),
        (1, 1, 0, True, 10, "F"),
        (0, 0, 0, True, 0, "F"),
    ],
)
def test_the_formula(killed, tried, unmet, holds, points, grade):
    assert formula.score(killed=killed, tried=tried, unmet=unmet, probe_holds=holds) == points
    assert formula.grade(points) == grade


def test_another_tag_forgets_no_failing_test(tmp_path):
    folder, few = tmp_path / "shop", ("--mutants", "1")
    red = card(write(folder, shop(fee=FEE, free=FREE, deleted=WRONG)), *few, "--tag", "one")
    gone = card(write(folder, shop(fee=FEE, free=FREE)), *few, "--tag", "two")
    assert (gone["score"], gone["tests"]["dropped"]) == (red["score"], 1)


def test_of_the_tests_deleted_since_the_last_commit_those_that_failed_are_dropped(repo):
    spare, other = "self.assertEqual(shop.fee(1), 6)", "self.assertEqual(shop.fee(3), 0)"
    work = repo(shop(fee=FEE, free=FREE, deleted=WRONG, emptied=other, spare=spare))
    gone = card(work.write(shop(fee=FEE, renamed=FREE, emptied="pass")).root, "--mutants", "1")
    assert (gone["tests"]["dropped"], gone["exit"]) == (2, 3)
