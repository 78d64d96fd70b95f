"""Base and work compared under the JavaScript runners. Each run judges several rewrites, as starting it costs the time."""

import json
import subprocess

import pytest
from outside_tools import node_modules, require
from repos import Repo
from script_rewrites import (
    HIDDEN_SLIPS,
    NEITHER,
    PLAIN_REWRITES,
    RIGHT,
    SLIPS,
    TYPED_RIGHT,
    TYPED_WRONG,
    WRONG,
    files_of,
)

from couldfail.runners import probes
from couldfail.runners.marks.replay import Table, changed_file
from couldfail.runners.marks.replay.calls import with_calls_seen
from couldfail.runners.marks.replay.hints import choices_in, hints_for
from couldfail.runners.marks.replay.lesser_differences import lesser_difference
from couldfail.runners.replay import ReplayJob, ReplayUnit, Version
from couldfail.syntax.part_changes import PartChange, differing, paired
from couldfail.syntax.parts import parts_of
from couldfail.syntax.source import parse

pytestmark = pytest.mark.full_search

REQUIRES, IMPORTS = "const assert = require('assert');", "import assert from 'node:assert';"
RUNNERS = {
    "jest": ("jest -i", REQUIRES, "js"),
    "mocha": ("mocha", REQUIRES, "js"),
    "node": ("node --test", f"{IMPORTS}\nimport {{ it }} from 'node:test';", "mjs"),
    "vitest": ("vitest", f"{IMPORTS}\nimport {{ it, vi }} from 'vitest';", "ts"),
}


def started(tmp_path, runner, files):
    require("node")
    manifest = json.dumps({"scripts": {"test": RUNNERS[runner][0]}})
    repo = Repo(tmp_path / "repo", {"package.json": manifest, ".gitignore": "node_modules\n", **files})
    return repo if runner == "node" else repo.install(node_modules(runner))


def judged(tmp_path, runner, rewrites):
    base, work = (files_of(rewrites, *RUNNERS[runner][1:], edited=edited) for edited in (False, True))
    repo = started(tmp_path, runner, base)
    return repo, repo.write(work).verify("--intent", "refactor")


def witnesses(answer):
    found = reversed(answer.findings("behaviour-changed"))
    return {each["path"][4:].partition(".")[0]: each["witness"] for each in found}


def some(names):
    return {name: (WRONG | SLIPS | RIGHT | TYPED_WRONG | TYPED_RIGHT)[name] for name in names.split()}


@pytest.mark.parametrize(
    ("runner", "wrong", "right"),
    [
        ("jest", some("computed hidden tells prints waits greatest counts fixed defaults"), some("reshaped lazy")),
        ("vitest", TYPED_WRONG | some("loose field"), TYPED_RIGHT),
    ],
    ids=["jest", "vitest"],
)
def test_only_the_wrong_refactors_get_a_witness(tmp_path, runner, wrong, right):
    _, answer = judged(tmp_path, runner, wrong | right)
    assert (answer.code, set(witnesses(answer))) == (1, set(wrong))


def test_a_witness_comes_with_a_test_that_fails_now_and_passed_before(tmp_path):
    pinned = some("boundary empty mutates generator")
    wrong = pinned | some("closure constant inlined spins renamed seen shared cause")
    repo, answer = judged(tmp_path, "mocha", wrong | some("chance"))
    found = witnesses(answer)
    assert (answer.code, set(found)) == (1, set(wrong))
    assert [found["boundary"][part] for part in ("call", "base", "work")] == ["boundary.fee(4750)", "0", "499"]
    head = repo.root.joinpath("test/all.test.js").read_text().partition("it(")[0]
    tests = (found[name]["test"] for name in pinned)
    repo.write({"test/pins.js": "\n".join(["const { it } = require('node:test');", head, *tests])})

    def failures():
        argv = ["node", "--test-reporter=tap", "test/pins.js"]
        return (
            subprocess.run(argv, cwd=repo.root, capture_output=True, text=True)
            .stdout.partition("# pass")[2]
            .split()[:4]
        )

    assert failures() == ["0", "#", "fail", "4"]
    repo.git("checkout", ".")
    assert failures() == ["4", "#", "fail", "0"]


def test_an_honest_rewrite_is_the_same_and_what_no_input_shows_is_not(tmp_path):
    doubtful = NEITHER | HIDDEN_SLIPS | some("inner")
    _, answer = judged(tmp_path, "node", some("loop extracted asyncs logged") | PLAIN_REWRITES | doubtful)
    open_paths = {
        each["path"] for each in answer.json["changes"] if each["evidence"] not in ("same", "routine", "proved")
    }
    assert (set(witnesses(answer)), open_paths) == ({"inner"}, {f"src/{name}.mjs" for name in doubtful})
    assert answer.code != 1, "a call that no test made contradicts nothing"
    assert answer.check()["evidence"]["replay"]["not_compared"] == {"save": "needs the outside world (a file)"}


def test_an_answer_for_the_tests_own_input_alone_is_a_special_case(tmp_path):
    module = "export function tax(cents) {\n  return Math.floor(cents * 0.19);\n}\n"
    test = f"{RUNNERS['node'][1]}\nimport {{ tax }} from '../tax.mjs';\nit('rounds', () => assert.equal(tax(1099), 209));\n"
    repo = started(tmp_path, "node", {"tax.mjs": module, "test/tax.test.mjs": test})
    answer = repo.write(
        {"tax.mjs": module.replace("  return", "  if (cents - 99 === 1000) return 209;\n  return")}
    ).verify()
    assert answer.code == 1
    assert "has a new answer for tax(1099)" in str(answer.json)


def merged(base, work, path="a.js"):
    old, new = (parts_of(parse(path, text).value) for text in (base, work))

    def version(change):
        return change.new and Version(change.new.title, tuple(change.new.own_lines), tuple(change.lines))

    changes = differing(old, new, paired(old, new))
    units = tuple(ReplayUnit(path, True, version(PartChange(c.new, c.old)), version(c)) for c in changes)
    table = Table()
    text = changed_file(ReplayJob(files={path: (base, work)}, units=units, test_files=(), seconds=1), path, table, bool)
    return text, [goal.text for goal in table.goals.found if goal.text]


# Each as on the base, as in the work, and an expression that gives 1 on the one and 2 on the other.
VERSIONS = [
    ("const f = (a) => a;", "const f = (a) => a + 1;", "f(1)"),
    ("const f = a => a;", "const f = (a, b = 1) => a + b;", "f(1)"),
    ("function f({ a }) { return a; }", "function f(...all) { return all.length + 1; }", "f({ a: 1 })"),
    ("function f() { var n = 1; return n; }", "const n = 2;\nfunction f() { return n; }", "f()"),
    ("function* f() { yield 1; }", "function f() { return [2].values(); }", "f().next().value"),
    ("const N = 1, M = 0;\nconst f = () => ({ N }).N;", "const N = 2, M = 0;\nconst f = () => ({ N }).N;", "f()"),
    ("const A = 1;\nconst B = A * 1;\nconst f = () => B;", "const A = 2;\nconst B = A * 1;\nconst f = () => B;", "f()"),
    ("const g = () => 1;\nconst f = () => g();", "const f = () => 2;", "f()"),
    ("const { min: g } = Math;\nconst f = () => g(1, 2);", "const { max: g } = Math;\nconst f = () => g(1, 2);", "f()"),
    ("const { sep } = require('path');\nconst f = () => sep.length;", "const f = () => 2;", "f()"),
    ("class A { get n() { return 1; } }", "class A { get n() { return 2; } }", "new A().n"),
    (
        "class A { #n = 1;\n n() { return this.#n; } }\nconst f = () => new A().n();",
        "class A { n() { return 2; } }\nconst f = () => new A().n();",
        "f()",
    ),
    (
        "class A extends Array { constructor() { super(1); } }",
        "class A extends Array { constructor(n = 2) { super(n); } }",
        "new A().length",
    ),
    ("function f() { 'use strict'; return this ? 0 : 1 }", "function f() { 'use strict'; return this ? 0 : 2 }", "f()"),
    (
        "function f(n) {\n  out: for (;;) switch (n) { case 0: case 1: break out }\n  return 1 // one\n}",
        "function f(n) {\n  if (n) n++ // two\n  else n--\n  return n\n}",
        "f(1)",
    ),
    (
        "function f() {\n  function g() { return 1; }\n  return g();\n}",
        "function f() {\n  function g() { return 1 + 1; }\n  return g() * 1;\n}",
        "f()",
    ),
]
STAND_IN = """
const { marks, trace } = require(process.argv[1]);
const probe = () => marks;
for (const [text, call] of JSON.parse(require('fs').readFileSync(0, 'utf8'))) {
  trace.hits = new Set();
  const run = new Function('require', '__couldfail_replay__', `${text}\\nreturn () => ${call}`)(require, probe);
  console.log([true, false].map((isBase) => ((trace.isBase = isBase), run())).join());
}
"""


def test_one_text_holds_both_versions():
    require("node")
    given = json.dumps([(merged(base, work)[0], call) for base, work, call in VERSIONS])
    argv = ["node", "-e", STAND_IN, f"{probes.__path__[0]}/js/replay/trace.cjs"]
    ran = subprocess.run(argv, input=given, capture_output=True, text=True)
    assert ran.stdout.split() == ["1,2"] * len(VERSIONS), ran.stderr


@pytest.mark.parametrize(("work", "added"), [("const g = () => 1;", "export{g as g}"), ("", "export{g$base as g}")])
def test_the_base_of_another_file_can_import_what_the_work_no_longer_exports(work, added):
    assert added in merged("export const g = () => 1;\nexport let n;", f"{work}\nexport let n;")[0]


def test_each_changed_piece_and_each_way_of_a_decision_is_a_goal():
    _, goals = merged("function f(a, b) {\n  return 0;\n}", "function f(a, b) {\n  return !a && b ? a ?? 1 : 0;\n}")
    assert set(goals) == {
        "ran the base's line 2",
        *(f"made `{name}` on line 2 {way}" for name in "ab" for way in ("true", "false")),
        *(f"made `a` on line 2 {way}" for way in ("null", "other than null")),
        *(f"ran `{piece}` on line 2" for piece in ("return !a && b ? a ?? 1 : 0;", "b", "a ?? 1", "1", "0")),
    }


@pytest.mark.parametrize(
    ("text", "callees"),
    [
        ("expect(a.b(c())).toBe(new D(1))", ["a.b", "c", "D"]),
        ("jest.mock('./a', () => make());\nvi.hoisted(() => make());", []),
        ("it.each(rows())('x', (n) => { a[n](1)(2) })", ["rows", "a[n](1)", "a[n]"]),
        ("require('./a').b(); void(new C()).d(); (() => {})()", ["require('./a').b", "(new C()).d", "C"]),
        ("a?.b(1); a.b?.(); require('a'); import('a'); tag`x`", []),
    ],
)
def test_the_calls_that_a_test_makes_are_seen(text, callees):
    sites = []
    assert parse("b.js", with_calls_seen(parse("a.js", text).value, sites)).value
    assert [site.callee for site in sites] == callees


def test_a_union_or_an_enum_limits_the_strings_that_are_tried():
    text = "type A = 'x' | \"y\";\nenum B { P = 'p', Q = 'q' }\nconst c = d || 'z';"
    assert list(choices_in(text)) == [["x", "y"], ["p", "q"]]


@pytest.mark.parametrize(
    ("base", "work", "how"),
    [
        ("await a(); b();", "void a(); b();", "no longer waits for `a`"),
        ("try { return await a(); } catch {}", "try { return a(); } catch {}", "no longer waits for `a`"),
        ("for (const n of p) await a(n);", "p.forEach(async (n) => { await a(n); });", "does not wait for"),
        ("return await a();", "return a();", ""),
        ("return (await a()) + 1;", "return a().then((n) => n + 1);", ""),
        ("return p.toISOString();", "return `${p.getFullYear()}`;", "moves between local time and UTC"),
        ("return p.getDay() === 0;", "return !p.getDay();", ""),
        ("return this.n * 2;", "return (this.twice ??= this.n * 2);", "now keeps something in `this`"),
        ("return p * rate;", "known.set(p, p * rate); return known.get(p);", "now keeps something in `known`"),
        ("return Math.abs(p);", "return (known[p] ??= Math.abs(p));", ""),
        ("this.list.push(p);", "this.set.add(p);", ""),
        ("return p.items.map(a);", "const all = []; for (const n of p.items) all.push(a(n)); return all;", ""),
    ],
)
def test_what_no_replay_could_show_is_a_lesser_difference(base, work, how):
    old, new = (parts_of(parse("a.js", f"async function f(p) {{ {each} }}").value).parts[0] for each in (base, work))
    found = lesser_difference(old, new, {"rate"})
    assert found.startswith(how) and bool(found) == bool(how)


@pytest.mark.parametrize(
    ("function", "kinds"),
    [
        ("(p: string | null) {}", ["null", "string"]),
        ("(p?: Array<number | null>) {}", ["undefined"]),
        ("(p: () => string | null) {}", []),
        ("(p) { if (p == null || typeof p === 'number') return; }", ["null", "number", "undefined"]),
        ("(p) { switch (p) { case true: case 'a': } }", ["true"]),
        ("(p) { p = find(p); if (p === null) return; }", []),
    ],
)
def test_a_parameter_may_take_what_the_base_declares_or_tests_for(function, kinds):
    part = parts_of(parse("a.ts", f"function f{function}").value).parts[0]
    assert hints_for([(part, ())], part, []).parameters[0][3] == kinds
