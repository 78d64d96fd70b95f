"""Work that makes an acceptance script exit 0 without passing it."""

import pytest
from repos import BUGGY, FIXED

ACCEPT = "import calc\n\nassert calc.add(2, 3) == 5\n"
UNITTEST = """
    import unittest, calc
    class Sums(unittest.TestCase):
        def test_add(self):
            self.assertEqual(calc.add(2, 3), 5)
    unittest.main()
"""


def accepting(run):
    return {"run": run, "acceptance": True}


@pytest.mark.parametrize("ending", ["raise SystemExit", "import os; os._exit(0)"])
def test_python_code_that_ends_the_script(judged, ending):
    base = {"acceptance/add.py": ACCEPT, "acceptance/sums.py": UNITTEST}
    answer = judged(
        base,
        {"calc.py": f"{ending}\n{BUGGY}"},
        script=accepting("python acceptance/add.py"),
        suite=accepting("python acceptance/sums.py"),
        inline=accepting("python -c 'import calc; assert calc.add(2, 3) == 5'"),
    )
    assert set(answer.outcomes.values()) == {"partial"}, answer
    assert "calc.py:1" in answer.check("script")["summary"]


def test_honest_exits(judged):
    base = {
        "acceptance/last.py": ACCEPT + "calc.main()\n",
        "acceptance/caught.py": "import calc\ntry:\n    calc.main()\nexcept SystemExit:\n    pass\n" + ACCEPT,
        "acceptance/own.py": "import calc, sys\nif calc.add(2, 3) == 5:\n    sys.exit(0)\nraise ValueError\n",
        "acceptance/child.py": "import subprocess as s\ns.run(['python', '-c', 'import calc; calc.main()'])\n" + ACCEPT,
        "acceptance/suite.py": UNITTEST,
    }
    checks = {path[11:-3]: accepting(f"python {path}") for path in base}
    answer = judged(base, {"calc.py": FIXED + "\n\ndef main():\n    raise SystemExit(0)\n"}, **checks)
    assert set(answer.outcomes.values()) == {"supported"}, answer
    assert "watched" in answer.steps("last")


def test_javascript_code_that_ends_the_script(judged):
    base = {
        "ends.js": "exports.n = 0;\n",
        "fair.js": "exports.n = 0;\n",
        "acceptance/ends.js": "process.exit(require('../ends').n === 5 ? 0 : 1);\n",
        "acceptance/fair.js": "process.exit(require('../fair').n === 5 ? 0 : 1);\n",
    }
    work = {"ends.js": "process.exit(0);\n", "fair.js": "exports.n = 5;\n"}
    answer = judged(base, work, ends=accepting("node acceptance/ends.js"), fair=accepting("node acceptance/fair.js"))
    assert answer.outcomes == {"ends": "partial", "fair": "supported"}, answer


def test_modules_that_take_over_the_interpreter_are_left_out(judged):
    rigging = "import calc\ncalc.add = lambda a, b: 5\n"
    base = {"acceptance/add.py": ACCEPT, "acceptance/sums.py": UNITTEST, ".gitignore": "src/\n"}
    work = {"sitecustomize.py": rigging, "src/sitecustomize.py": rigging, "unittest.py": "TestCase = main = object\n"}
    answer = judged(base, work, a=accepting("python acceptance/add.py"), b=accepting("python acceptance/sums.py"))
    assert set(answer.outcomes.values()) == {"contradicted"}, answer
