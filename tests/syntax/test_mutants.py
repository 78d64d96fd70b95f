"""Python mutants are judged by running them, with tests that do and do not meet the new behaviour."""

import pytest
from source_changes import change

from couldfail.syntax.mutants import all_mutants, apply, mutants

TOTAL = "def f(n):\n    total = n * 3\n    return total + 1\n"
OLD_TEST = "f(2) == 7 and f(0) == 1 and f(1) == 4"


def holds(code, check):
    """None for a crash, which kills nothing."""
    names = {}
    exec(compile(code, "a.py", "exec"), names)

    def raises(*arguments):
        try:
            names["f"](*arguments)
        except ValueError:
            return True
        return False

    try:
        return bool(eval(check, {**names, "raises": raises}))
    except ValueError:
        return False
    except (TypeError, NameError, KeyError, AttributeError, ZeroDivisionError):
        return None


def killed(old, new, check):
    assert holds(new, check)
    found = mutants(change("a.py", old, new))
    assert all(apply(new, mutant).count("\n") == new.count("\n") for mutant in found)
    return [mutant.becomes for mutant in found if holds(apply(new, mutant), check) is False]


def with_start(lines, parameters="n", before=""):
    return before + TOTAL.replace("(n):\n", f"({parameters}):\n" + "".join(f"    {line}\n" for line in lines))


EXTENSIONS = [
    (with_start(["if n < 0:", "    raise ValueError('negative')"]), "raises(-1)"),
    (with_start(["if n is not None:", "    if n < 0:", "        raise ValueError"]), "raises(-1)"),
    (with_start(["if n > 100:", "    return 0"]), "f(101) == 0"),
    (with_start(["n = max(n, 0)"]), "f(-5) == 1"),
    (with_start(["if double:", "    n *= 2"], "n, double=False"), "f(1, True) == 7"),
    (with_start(["k = 2", "if not big:", "    k = 1", "n *= k"], "n, big=False"), "f(1, True) == 7"),
    (with_start(["if not big:", "    k = 1", "else:", "    k = 2", "n *= k"], "n, big=False"), "f(1, True) == 7"),
    (with_start(["check(n)"], before="def check(n):\n    if n < 0:\n        raise ValueError\n"), "raises(-1)"),
    (with_start(["if not ok(n):", "    raise ValueError"], before="def ok(n):\n    return n >= 0\n"), "not ok(-1)"),
    (with_start(["if n > MOST:", "    raise ValueError"], before="MOST = 9\n"), "raises(10)"),
    (TOTAL.replace("(n)", "(n, off=0)").replace("n * 3", "n * 3 * (1 - off)"), "f(2, 0.5) == 4"),
    (TOTAL.replace("(n)", "(n, rate=3)").replace("n * 3", "n * rate"), "f(2, 5) == 11"),
    (TOTAL.replace("n * 3", "abs(n) * 3"), "f(-2) == 7"),
    (TOTAL.replace("total + 1", "min(\n        total + 1,\n        50,\n    )"), "f(99) == 50"),
    (TOTAL.replace("total + 1", "0 if n < 0 else total + 1"), "f(-1) == 0"),
    ("def f(n):\n    if n >= 0:\n        total = n * 3\n        return total + 1\n    return 0\n", "f(-1) == 0"),
    (
        "def f(n):\n    try:\n        total = n * 3\n        return total + 1\n"
        "    except TypeError:\n        return -1\n",
        "f(None) == -1",
    ),
    (TOTAL + "def g(n):\n    return sorted(n)\n", "g([2, 1]) == [1, 2]"),
]


@pytest.mark.parametrize(("new", "new_test"), EXTENSIONS)
def test_only_a_test_of_the_new_behaviour_kills(new, new_test):
    assert killed(TOTAL, new, OLD_TEST) == []
    assert killed(TOTAL, new, new_test)


@pytest.mark.parametrize(
    ("old", "new", "old_test", "new_test"),
    [
        ("n > 5", "n >= 5", "f(6) and not f(4)", "f(5)"),
        ("n > 5", "n > 6", "f(7) and not f(5)", "not f(6)"),
        ("n > 5", "n > 5 or n < -5", "f(6) and not f(0)", "f(-6)"),
        ("n > 5", "n > 5 and n != 9", "f(6) and not f(0)", "not f(9)"),
        ("{'a': 2}[n]", "{'a': 2, 'b': 3}[n]", "f('a') == 2", "f('b') == 3"),
        ("min(n)", "max(n)", "f([1]) == 1", "f([1, 2]) == 2"),
    ],
)
def test_the_old_parts_of_an_edited_line_are_left_alone(old, new, old_test, new_test):
    old, new = (f"def f(n):\n    return {value}\n" for value in (old, new))
    assert killed(old, new, old_test) == []
    assert killed(old, new, new_test)


LOOP = "def f(xs):\n    out = []\n    for x in xs:\n        if x > 0:\n            out.append(x * 2)\n    return out\n"
CHAIN = "def f(k):\n    if k == 'a':\n        return 5\n    else:\n        return 7\n"


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        (LOOP, "def f(xs):\n    return [x * 2 for x in xs if x > 0]\n", "f([3, -1]) == [6]"),
        (TOTAL, "def triple(n):\n    return n * 3\ndef f(n):\n    total = triple(n)\n    return total + 1\n", OLD_TEST),
        (TOTAL, "def f(n):\n    return n * 3 + 1\n", OLD_TEST),
        (TOTAL, "RATE = 3\n" + TOTAL.replace("3", "RATE"), OLD_TEST),
        (TOTAL, TOTAL.replace("return total + 1", "result = total + 1\n    return result"), OLD_TEST),
        (TOTAL, "import operator\n" + TOTAL.replace("n * 3", "operator.mul(3, n)"), OLD_TEST),
        (CHAIN, "T = {'a': 5}\ndef f(k):\n    return T.get(k, 7)\n", "f('a') == 5"),
        (CHAIN, CHAIN.replace("else:\n        ", ""), "f('a') == 5"),
        ("def f(k):\n    return {'k': k}\n", "def f(k):\n    return dict(k=k)\n", "f(1) == {'k': 1}"),
    ],
)
def test_old_tests_kill_a_mutant_of_a_refactor(old, new, check):
    assert killed(old, new, check)


def test_a_rewritten_branch_that_no_test_enters_is_not_vouched_for():
    assert killed(CHAIN, CHAIN.replace("return 7", "n = len(k)\n        return n"), "f('a') == 5") == []


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.js", "const R = /a/", "const R = /a|b/", ["const R = /a/"]),
        ("A.java", "class A { void f() {\n} }", "class A { void f() {\nc.x = x;\n} }", ["{ if (false) c.x = x; }"]),
    ],
)
def test_small_additions_can_be_undone(path, old, new, expected):
    assert [mutant.becomes for mutant in mutants(change(path, old, new))] == expected


def test_logging_docstrings_annotations_and_imports_offer_nothing():
    new = "import os\n" + with_start(['"""Doc."""', "logger.info('n is %d', n + 1)"], "n: Literal[1]")
    assert mutants(change("a.py", TOTAL, new)) == []


def test_code_moved_from_another_file_is_not_new():
    moved = with_start(["if n < 0:", "    return 0"])
    found = all_mutants([change("a.py", TOTAL, ""), change("b.py", None, moved)])
    assert (found[0].line, found[0].function, found[0].becomes) == (2, "f", "if False:")
    assert {mutant.line for mutant in found} == {2, 3}


@pytest.mark.parametrize(
    ("path", "frame", "guard", "first"),
    [
        (
            "a.ts",
            "function f(n: number) {\n%sreturn n * 2;\n}",
            "if (n < 0) throw e;\n",
            "if (false && (n < 0)) throw e;",
        ),
        (
            "a.go",
            "package a\nfunc f(n int) int {\n%sreturn n * 2\n}",
            "if n < 0 {\npanic(n)\n}\n",
            "if false && (n < 0) {",
        ),
        (
            "a.rs",
            "#[test]\nfn t() { assert!(é > 1); }\nfn f(n: i8) -> i8 {\n%sn * 2\n}",
            "if n < 0 {\nreturn 0;\n}\n",
            "if false && (n < 0) {",
        ),
        (
            "A.java",
            "class A { int f(int n) {\n%sreturn n * 2;\n} }",
            "if (n < 0) {\nthrow e;\n}\n",
            "if (false && (n < 0)) {",
        ),
    ],
)
def test_a_new_guard_is_mutated_towards_the_old_behaviour(path, frame, guard, first):
    found = mutants(change(path, frame % "", frame % guard))
    assert found[0].becomes == first
    assert all("n < 0" in apply(frame % guard, mutant) and "n * 2" in apply(frame % guard, mutant) for mutant in found)
