"""Pins are pasted into real files, and real runners must pass each on the base and fail it on the work."""

import os
import re
import subprocess
import sys

import pytest
from msgspec.structs import replace
from outside_tools import node_modules, require

from couldfail.runners.pinning import pinning_test
from couldfail.runners.replay import Pin

PYTHON = """
class Short(ValueError): pass
class Cart:
    def __init__(self): self.items = []
    def add(self, item): self.items += [item] * (1 + WORK)
def split(cents, ways=3): return [cents - WORK, 0, 0]
def label(text): return text + "!" * WORK
def is_free(): return 1 if WORK else True
def pair(): return 1, WORK
def refuse(): raise (Short if WORK else ValueError)("no")
def explain(): raise Short(f"no {WORK}")
def greet(): print("hello", WORK)
def survive(): return 1 / (1 - WORK)
async def fetch(): return {"a": WORK}
async def deny():
    if not WORK: raise KeyError
"""
PYTHON_PINS = [
    Pin("split(cents=1, ways=3)", ("from shop import split",), expected="[1, 0, 0]"),
    Pin("shop.label('it\"s')", ("import shop",), expected="'it\"s'"),
    Pin("label('a')", ("from shop import label, split",), expected="'a'"),
    Pin("is_free()", ("from shop import is_free",), expected="True"),
    Pin("pair()", ("from shop import pair",), subject="result[0], result[1]", expected="(1, 0)"),
    Pin("cart.add('a')", ("from shop import Cart",), ("cart = Cart()",), "cart.items", "['a']"),
    Pin("refuse()", ("from shop import refuse",), raises="ValueError"),
    Pin("explain()", ("from shop import Short, explain",), subject="str(result)", expected="'no 0'", raises="Short"),
    Pin("greet()", ("from shop import greet",), ("print('noise')",), expected="'hello 0\\n'", printed=True),
    Pin("survive()", ("from shop import survive",)),
    Pin("fetch()", ("from shop import fetch",), expected="{'a': 0}", is_async=True),
    Pin("deny()", ("from shop import deny",), raises="KeyError", is_async=True),
]
METHOD = "    def test_old(self):\n        self.assertEqual(label, 'taken')\n"
PYTHON_FILES = {
    "function": (
        "test_old[a::b]",
        'from shop import split\nlabel = "taken"\n\ndef test_old():\n    assert label == "taken"\n',
    ),
    "plain_class": ("TestOld::test_old", "class TestOld:\n  def test_old(self):\n    assert 1\n"),
    "marked": ("test_old", "import pytest\n@pytest.mark.asyncio\nasync def test_old(): pass\n"),
    "case": (
        "Old::test_old",
        f"import unittest\nlabel = 'taken'\nclass Base(unittest.TestCase): pass\nclass Old(Base):\n{METHOD}",
    ),
    "case_async": (
        "Old::test_old",
        "from unittest import IsolatedAsyncioTestCase as Case\nclass Old(Case):\n\tasync def test_old(self):\n\t\tself.assertTrue(1)\n",
    ),
    "case_django": (
        "Old::test_old",
        f"from django.test import SimpleTestCase\nlabel = 'taken'\nclass Old(SimpleTestCase):\n{METHOD}",
    ),
}
ASYNCIO_PLUGIN = """
import asyncio, inspect
def pytest_pyfunc_call(pyfuncitem):
    if pyfuncitem.get_closest_marker("asyncio"):
        asyncio.run(pyfuncitem.obj(*map(pyfuncitem.funcargs.get, inspect.signature(pyfuncitem.obj).parameters)))
        return True
"""
DJANGO = "from django.conf import settings; settings.configure(); from django.core import management as m; m.execute_from_command_line()"

JAVASCRIPT = """
const WORK = Number(process.env.WORK);
class Short extends Error {}
class Cart { items = []; add(item) { this.items.push(item); if (WORK) this.items.push(item); } }
const split = (cents) => [cents - WORK, 0, 0];
const label = (text) => text + "!".repeat(WORK);
const shape = () => (WORK ? { a: 1, b: undefined } : { a: 1 });
const refuse = () => { throw WORK ? new Short("no") : new Error("no"); };
const bound = () => { throw WORK ? new TypeError("no") : new RangeError("no"); };
const explain = () => { throw new Short(`no ${WORK}`); };
const greet = () => console.log("hello", WORK);
const survive = () => (WORK ? null : {}).a;
const fetchIt = async () => ({ a: WORK });
const deny = async () => { if (!WORK) throw new RangeError("no"); };
"""
EXPORTS = "{ Cart, split, label, shape, refuse, bound, explain, greet, survive, fetchIt, deny }"
JAVASCRIPT_PINS = [
    Pin("split(1, 3)", ("split",), expected="[1, 0, 0]"),
    Pin('label("it\'s")', ("label",), expected='"it\'s"'),
    Pin('shape(/"a"/)', ("shape",), expected="{ a: 1 }"),
    Pin('cart.add("a")', ("Cart",), ("const cart = new Cart();", "[{\n  a: 1\n}].pop()"), "cart.items", '["a"]'),
    Pin("refuse()", ("refuse",), raises="Error"),
    Pin("bound()", ("bound",), raises="RangeError"),
    Pin("explain()", ("explain",), subject="result.message", expected='"no 0"', raises="Short"),
    Pin("greet()", ("greet",), expected='"hello 0\\n"', printed=True),
    Pin("survive()", ("survive",)),
    Pin("fetchIt()", ("fetchIt",), expected="{ a: 0 }", is_async=True),
    Pin("deny()", ("deny",), raises="RangeError", is_async=True),
]
REQUIRES = "const { split } = require('./shop.cjs');\nconst label = 1;\n"
IMPORTS = 'import {\n  split,\n} from "./shop.mjs"\nconst label = 1\n'
JAVASCRIPT_FILES = {
    "jest": {
        "a.test.js": REQUIRES + "test('old', () => { expect(label).toBe(1); });",
        "b.test.js": "const assert = require('assert');\nit('old', () => assert.ok(1));",
    },
    "vitest": {
        "a.test.ts": IMPORTS + 'import { expect, it } from "vitest"\nit("old", () => expect(label).toBe(1))',
        "b.test.mjs": "import { assert, test } from 'vitest';\ntest('old', () => assert.ok(1));",
        "c.test.mjs": "import { test } from 'vitest';\ntest('old', ({ expect }) => expect(1).toBe(1));",
    },
    "mocha": {
        "a.test.mjs": IMPORTS + 'import { expect } from "./chai.mjs"\nit("old", () => { expect(label).to.equal(1) })',
        "b.test.cjs": REQUIRES + "const { ok } = require('assert');\nit('old', () => ok(label));",
    },
    "node": {
        "a.test.mjs": IMPORTS + 'import test from "node:test"\ntest("old", () => {})',
        "b.test.cjs": "const { it } = require('node:test');\nconst assert = require('assert/strict');\nit('old', () => {});",
    },
}


def pasted(pins, runner, file, text, test):
    for pin in pins:
        text += f"\n\n{pinning_test(pin, runner, file, text, test, 'Shop.price')}\n"
    return text


def on_both(folder, command):
    """What the runner prints on the base, where all has to pass, and on the work."""
    base, work = (
        subprocess.run(
            command, cwd=folder, env=os.environ | {"WORK": side, "NO_COLOR": "1"}, capture_output=True, text=True
        )
        for side in "01"
    )
    assert base.returncode == 0, base.stdout + base.stderr
    return work.stdout + work.stderr


@pytest.mark.parametrize("runner", ["pytest", "unittest", "django"])
def test_python_pins_pass_on_the_base_and_fail_on_the_work(tmp_path, runner):
    (tmp_path / "shop.py").write_text(f"import os\nWORK = int(os.environ['WORK'])\n{PYTHON}")
    (tmp_path / "conftest.py").write_text(ASYNCIO_PLUGIN)
    names = {"pytest": list(PYTHON_FILES)[:-1], "unittest": ["case", "case_async"], "django": ["case_django"]}[runner]
    for name in names:
        test, text = PYTHON_FILES[name]
        (tmp_path / f"test_{name}.py").write_text(pasted(PYTHON_PINS, runner, f"test_{name}.py", text, test))
    words = ["-c", DJANGO, "test"] if runner == "django" else ["-m", runner, *["--tb=no"] * (runner == "pytest")]
    output, pins = on_both(tmp_path, [sys.executable, *words]), len(PYTHON_PINS) * len(names)
    if runner == "pytest":
        assert f"{pins} failed, {len(names)} passed" in output
    else:
        assert len(re.findall(r"^(FAIL|ERROR): test_shop_price", output, re.M)) == pins


@pytest.mark.parametrize("runner", JAVASCRIPT_FILES)
def test_javascript_pins_pass_on_the_base_and_fail_on_the_work(tmp_path, runner):
    files = JAVASCRIPT_FILES[runner]
    if runner != "node":
        (tmp_path / "node_modules").mkdir()
        (tmp_path / "node_modules" / runner).symlink_to(node_modules(runner) / runner)
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "shop.cjs").write_text(f"{JAVASCRIPT}module.exports = {EXPORTS};")
    (tmp_path / "shop.mjs").write_text(f"{JAVASCRIPT}export {EXPORTS};")
    (tmp_path / "chai.mjs").write_text(f"export * from '{node_modules('vitest')}/chai/index.js';")
    for file, text in files.items():
        shop = "./shop.cjs" if "require(" in text else "./shop.mjs"
        pins = [replace(pin, imports=(f'import {{ {pin.imports[0]} }} from "{shop}";',)) for pin in JAVASCRIPT_PINS]
        (tmp_path / file).write_text(pasted(pins, runner, file, text, "old"))
    pins = len(JAVASCRIPT_PINS) * len(files)
    words, expected = {
        "jest": (["node_modules/jest/bin/jest.js", "-i", "--transform={}"], f"{pins} failed, {len(files)} passed"),
        "vitest": (["node_modules/vitest/vitest.mjs", "run", "--no-isolate"], f"{pins} failed | {len(files)} passed"),
        "mocha": (["node_modules/mocha/bin/mocha.js", *files], f"{pins} failing"),
        "node": (["--test", "--test-reporter=tap", *files], f"# pass {len(files)}\n# fail {pins}"),
    }[runner]
    assert expected in on_both(tmp_path, [require("node"), *words])


def test_a_pytest_function_has_only_the_imports_that_the_file_lacks():
    text = 'from ..money import split\n\n@pytest.mark.django_db\ndef test_a(client, db):\n    assert split("a")\n'
    imports = ("from billing.money import Coin, split",)
    pin = Pin("split(Coin('a'), client)", imports, expected="[1]", needs=("client",))
    source = pinning_test(pin, "pytest", "src/billing/tests/test_money.py", text, "test_a", "split")
    assert re.sub(r"before_\w+", "before", source) == (
        "from billing.money import Coin\n\n\n@pytest.mark.django_db\ndef test_split_as_before(db):\n"
        '    # First make client as test_a does.\n    assert split(Coin("a"), client) == [1]'
    )


@pytest.mark.parametrize(
    ("text", "start", "check"),
    [
        ("class T(TestCase):\n    def test_a(self): pass", "    # In class T:", "self.assertEqual(f(), 1)"),
        ("class T(Imported):\n    def test_a(self): pass", "    # In class T:", "assert f() == 1"),
        ("class T:\n    def test_a(self): pass", "def test_f", "assert f() == 1"),
        ("class T(TestCase): ) not Python", "    # In class T:", "self.assertEqual(f(), 1)"),
    ],
)
def test_under_pytest_the_recorded_test_chooses_the_form(text, start, check):
    source = pinning_test(Pin("f()", expected="1"), "pytest", "test_a.py", text, "T::test_a", "f")
    assert source.startswith(start)
    assert source.endswith(check)


def test_javascript_follows_the_files_habits():
    pin = Pin('f("a", db)', ('import { f, g } from "../src/f.js";',), expected='["a"]', needs=("db",))
    text = "import { f } from '../src/f'\ntest('x', () => {\n\texpect(f()).toBe(1)\n})\nit('y', f)\nit('z', f)\n"
    assert pinning_test(pin, "jest", "test/f.test.ts", text, "group > x", "f") == (
        "import { g } from '../src/f.js'\n\ntest('f behaves as before', () => {\n"
        "\t// First make db as \"group > x\" does.\n\texpect(f('a', db)).toStrictEqual(['a'])\n})"
    )


def test_another_language_gets_no_test():
    assert pinning_test(Pin("f()"), "go", "a_test.go", "", "TestA", "f") == ""
