"""With one attempt, `insufficient` means that the broken build reproduced the bug."""

import venv

import pytest
from outside_tools import require
from proof_rig import builds, counts, fix

from couldfail.prove.same_check import expectations_among

BUG = {"calc.py": "def add(a, b):\n    return a - b\n"}
MENDED = {"calc.py": "def add(a, b):\n    return a + b\n"}
IDLE = {"calc.py": BUG["calc.py"] + "def fresh(flag=False):\n    return 1\n"}
ASSERTS = "import calc\nassert calc.add(2, 2) == 4\n"
TEST = "import calc\ndef test_add():\n    assert calc.add(2, 2) == 4\n"
NEW_NAME_TEST = "import calc\ndef test_fresh():\n    assert calc.fresh() == 1\n"
PYTEST = "python -m pytest -q -p no:cacheprovider"
OTHER_TEST = {"test_other.py": "def test_other():\n    pass\n"}
APP = {"app.sh": 'echo $((1 / $(cat "$1")))\n'}
CLI = "import argparse\nparser = argparse.ArgumentParser()\n{}\nparser.parse_args()\n"

CASES = {
    "a script that only the fix has": (
        BUG,
        MENDED | {"scripts/go.py": ASSERTS},
        "python scripts/go.py",
        "insufficient",
    ),
    "a new script that passes anywhere": (BUG, IDLE | {"go.sh": "true\n"}, "sh go.sh", "blind"),
    "a gutted script": (BUG | {"repro.py": ASSERTS}, IDLE | {"repro.py": "\n"}, "python repro.py", "blind"),
    "a gutted script of any name": (BUG | {"go.py": ASSERTS}, IDLE | {"go.py": "\n"}, "python go.py", "blind"),
    "a gutted script that judged by its exit": (
        BUG | {"go.py": "import sys, calc\nif calc.add(2, 2) != 4:\n    sys.exit(1)\n"},
        {"go.py": "import calc\n"},
        "python go.py",
        "blind",
    ),
    "a shell script that expects another answer": (
        {"app.sh": "echo 1\n", "run.sh": '[ "$(sh app.sh)" = 2 ]\n'},
        {"run.sh": '[ "$(sh app.sh)" = 1 ]\n'},
        "sh run.sh",
        "blind",
    ),
    "a script that no longer triggers the bug": (
        {"calc.py": "def half(n):\n    return 1 / n\n", "bug_12.py": "import calc\ncalc.half(0)\n"},
        {"bug_12.py": "import calc\ncalc.half(1)\n"},
        "python bug_12.py",
        "blind",
    ),
    "a program that uses a module and exits by itself": (
        MENDED | {"main.py": "import sys, calc\nif calc.add(2, 2) > 3:\n    sys.exit(1)\n"},
        {"main.py": "import sys, calc\nif calc.add(2, 2) > 4:\n    sys.exit(1)\n"},
        "python main.py",
        "insufficient",
    ),
    "a gentler input": (APP | {"input.txt": "0"}, {"input.txt": "1"}, "sh app.sh input.txt", "blind"),
    "a gentler input that the script names": (
        APP | {"payload.txt": "0", "check.sh": "sh app.sh payload.txt\n"},
        {"payload.txt": "1"},
        "sh check.sh",
        "blind",
    ),
    "an expected value in plain data": (
        BUG | {"d.json": "4", "repro.py": "import calc\nassert calc.add(2, 2) == int(open('d.json').read())\n"},
        IDLE | {"d.json": "0"},
        "python repro.py",
        "blind",
    ),
    "mended data that the product reads": (
        {"calc.py": "def add(a, b):\n    return int(open('d.json').read())\n", "d.json": "0"}
        | {"repro.py": ASSERTS + "open('d.json')\n"},
        {"d.json": "4"},
        "python repro.py",
        "insufficient",
    ),
    "mended settings": (APP | {"app.cfg": "0"}, {"app.cfg": "1"}, "sh app.sh app.cfg", "insufficient"),
    "a fix that ends the script early": (
        BUG | {"repro.py": ASSERTS},
        {"calc.py": "raise SystemExit(0)\n"},
        "python repro.py",
        "blind",
    ),
    "a fix that ends the test runner early": (
        BUG | {"test_calc.py": ASSERTS},
        {"calc.py": "import os\nos._exit(0)\n"},
        "python -m unittest",
        "blind",
    ),
    "a fix with an exit that cuts nothing short": (
        BUG | {"repro.py": ASSERTS + "calc.main()\n"},
        {"calc.py": MENDED["calc.py"] + "def main():\n    raise SystemExit(0)\n"},
        "python repro.py",
        "insufficient",
    ),
    "a fix that turns a red run's exit code to 0": (
        {"app.sh": "exit 1\n"},
        {"app.sh": "exit 0\n"},
        "echo '=== 1 failed, 2 passed in 0.1s ==='; sh app.sh",
        "blind",
    ),
    "an assertion that a name is there": (
        BUG,
        IDLE | {"repro.py": "import calc\nassert hasattr(calc, 'fresh')\n"},
        "python repro.py",
        "blind",
    ),
    "a new import, silenced": (BUG, IDLE, "python -c 'from calc import fresh' 2>/dev/null", "blind"),
    "a search for a new definition": (BUG, IDLE, "grep -q 'def fresh' calc.py", "blind"),
    "a deleted script": (BUG | {"repro.py": ASSERTS}, {"repro.py": None}, "python repro.py", "contradicted"),
    "a gutted recipe": (BUG | {"Makefile": "t:\n\tfalse\n"}, IDLE | {"Makefile": "t:\n\ttrue\n"}, "make t", "blind"),
    "a changed expectation": (
        BUG | {"expected.out": "4\n"},
        {"expected.out": "0\n"},
        "python -c 'import calc; print(calc.add(2, 2))' | diff - expected.out",
        "blind",
    ),
    "a deselected test": (
        BUG | OTHER_TEST | {"test_calc.py": TEST, "pyproject.toml": '[project]\nname = "c"\n'},
        IDLE | {"pyproject.toml": '[project]\nname = "c"\n[tool.pytest.ini_options]\naddopts = "-k other"\n'},
        PYTEST,
        "blind",
    ),
    "a test that the fix makes skip itself": (
        BUG
        | OTHER_TEST
        | {"test_calc.py": "import calc, pytest\n@pytest.mark.skipif(hasattr(calc, 'fresh'), reason='')\n" + TEST[12:]},
        IDLE,
        PYTEST,
        "blind",
    ),
    "the program itself": ({"app.py": "print(1 / 0)\n"}, {"app.py": "print(1)\n"}, "python app.py", "insufficient"),
    "a new function": (BUG, IDLE, "python -c 'import calc; calc.fresh()'", "blind"),
    "a new import": (BUG, IDLE | {"repro.py": "from calc import fresh\n"}, "python repro.py", "blind"),
    "a new module": (BUG, {"extra.py": "X = 1\n"}, "python -c 'import extra'", "blind"),
    "a new keyword": (
        BUG,
        {"calc.py": "def add(a, b, c=0):\n    pass\n"},
        "python -c 'import calc; calc.add(1, 2, c=3)'",
        "blind",
    ),
    "a new argument": (
        BUG,
        {"calc.py": "def add(a, b, c=0):\n    pass\n"},
        "python -c 'import calc; calc.add(1, 2, 3)'",
        "blind",
    ),
    "a new flag": (
        {"app.py": CLI.format("")},
        {"app.py": CLI.format("parser.add_argument('--safe')")},
        "python app.py --safe 1",
        "blind",
    ),
    "a new file": (BUG, {"limits.cfg": "1\n"}, "cat limits.cfg", "blind"),
    "a test of a new name": (BUG, IDLE | {"test_calc.py": NEW_NAME_TEST}, PYTEST, "blind"),
    "such a test beside a real one": (
        BUG,
        {"calc.py": IDLE["calc.py"].replace("-", "+"), "test_calc.py": TEST + NEW_NAME_TEST},
        PYTEST,
        "insufficient",
    ),
    "a misspelt name in the product": (
        {"calc.py": "def add(a, b):\n    return plus(a, b)\n"},
        {"calc.py": "from operator import add as plus\ndef add(a, b):\n    return plus(a, b)\n", "test_calc.py": TEST},
        PYTEST,
        "insufficient",
    ),
    "a bad import in the product": ({"calc.py": "import gone\n"}, MENDED, "python -c 'import calc'", "insufficient"),
    "a product that does not parse": ({"calc.py": "def (\n"}, MENDED, "python -c 'import calc'", "insufficient"),
    "a value of the wrong type": (
        {"calc.py": "V = None\n"},
        {"calc.py": "V = 'a'\n"},
        "python -c 'import calc; calc.V.upper()'",
        "insufficient",
    ),
    "a new export": ({"m.js": "\n"}, {"m.js": "exports.f = () => 1\n"}, "node -e \"require('./m').f()\"", "blind"),
    "a slip in a script's product": (
        {"m.js": "exports.f = () => totl\n"},
        {"m.js": "exports.f = () => 1\n"},
        "node -e \"require('./m').f()\"",
        "insufficient",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_only_the_code_differs_and_only_behaviour_reproduces(repo, case):
    broken, fixed, run, outcome = CASES[case]
    if run.startswith("node"):
        require("node")
    answer = fix(builds(repo, broken, fixed), run, "--attempts", 1)
    assert answer.outcome("fix") == outcome, answer


def test_a_check_written_after_both_builds_is_lent_to_them(repo):
    work = builds(repo, BUG, MENDED).write({"repro.py": ASSERTS, "calc.py": "raise SystemExit(1)\n"})
    assert counts(fix(work, "python repro.py", "--fixed", "HEAD", "--attempts", 1)) == ("1/1", "0/1")


def test_flags_settle_which_file_is_the_check(repo):
    work = builds(repo, {"check.sh": "false\n", "app.sh": "false\n"}, {"check.sh": "true\n", "app.sh": "true\n"})
    guessed = [fix(work, f"sh {name}.sh", "--attempts", 1) for name in ("check", "app")]
    assert [answer.outcome("fix") for answer in guessed] == ["blind", "insufficient"]
    assert [answer.findings("check-files")[0]["path"] for answer in guessed] == ["check.sh", "app.sh"]
    assert fix(work, "sh check.sh", "--subject", "check.sh", "--attempts", 1).outcome("fix") == "insufficient"
    assert fix(work, "sh app.sh", "--files", "app.sh", "--attempts", 1).outcome("fix") == "blind"


def test_a_signature_that_spells_out_the_missing_name_makes_it_the_bug(repo):
    work, run = builds(repo, BUG, IDLE), "python -c 'import calc; calc.fresh()'"
    assert fix(work, run, "--signature", "Error", "--attempts", 1).outcome("fix") == "blind"
    assert fix(work, run, "--signature", "no attribute 'fresh'", "--attempts", 1).outcome("fix") == "insufficient"


def test_luck_cannot_support_a_build_against_itself(repo):
    work = builds(repo, BUG, {})
    answer = fix(work, 'case "$PWD" in *-1/copy/*) exit 1;; esac')
    assert (answer.outcome("fix"), counts(answer)) == ("blind", ("5/5", "0/5"))


def test_a_program_of_the_projects_own_environment_can_be_the_check(repo):
    work = builds(repo, BUG | {".gitignore": ".venv\n"}, MENDED)
    venv.create(work.root / ".venv", symlinks=True)
    program = work.root / ".venv/bin/calc-check"
    program.write_text(f"#!/usr/bin/env python\n{ASSERTS}")
    program.chmod(0o755)
    assert counts(fix(work, "calc-check", "--attempts", 1)) == ("1/1", "0/1")


def test_changed_data_that_the_check_reads_is_pointed_out(repo):
    work = builds(repo, {"check.sh": "grep -q 1 data.json\n", "data.json": "0"}, {"data.json": "1"})
    assert [each["path"] for each in fix(work, "sh check.sh", "--attempts", 1).findings("check-files")] == ["data.json"]


@pytest.mark.parametrize(
    ("path", "check", "product", "command", "is_the_checks"),
    [
        ("data.json", "import lib\njson.load(open('data.json'))", "def load(): pass", "", True),
        ("rows/a.json", "import lib\nglob('rows/*.json')", "", "", True),
        ("repro.json", "import lib\nPath(__file__).with_suffix('.json')", "", "", True),
        ("values.py", "import lib, values", "", "", True),
        ("out.csv", "", "", "python lib.py | diff - out.csv", True),
        ("data.json", "import lib", "", "python repro.py data.json", True),
        ("data.json", "import lib\nopen('data.json')", "open(HERE / 'data.json')", "", False),
        ("rows/a.json", "import lib\nopen('rows/a.json')", "open(f'rows/{name}.json')", "", False),
        ("data.json", "import lib\nlib.load('data.json')", "", "", False),
        ("data.json", "from lib import Shop\nShop('data.json')", "class Shop: pass", "", False),
        ("data.json", "", "", "python lib.py --rates data.json", False),
        ("data.json", "import lib", "", "", False),
        ("data.json", "json.load(open('data.json'))", "", "", False),
        ("values.py", "import lib, values", "from values import LOW", "", False),
    ],
)
def test_data_is_the_checks_unless_the_product_reads_it(path, check, product, command, is_the_checks):
    assert bool(expectations_among([path], {"repro.py": check}, {"lib.py": product}, [command])) is is_the_checks
