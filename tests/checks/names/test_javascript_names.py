import pytest
from changed_files import diff_between
from outside_tools import node_modules, require

from couldfail.checks.names.javascript.imports import ImportSearch, files_to_read
from couldfail.checks.names.javascript.interface import differences
from couldfail.checks.names.scope import scope_of
from couldfail.core.roles import family_of

BROKEN, LIKELY, MAYBE = "broken-name", "likely-broken", "maybe-broken"
OFF = {"couldfail.toml": '[checks.tests]\noff = "only names are tried"\n', ".gitignore": "node_modules\n"}
BASE = {
    "package.json": '{"dependencies": {"declared": "1"}, "devDependencies": {"@types/typed": "1"}}',
    "vite.config.js": "export default { resolve: { alias: { '@ui': 'x', shortcut: 'y' } } }",
    "src/lib.ts": "export function a() {}\nexport const { b, c: [d] } = x, e = 1\n"
    "export interface I {}\nexport default 1",
    "src/all/index.js": "export * from '../lib'\nexport * as ns from '../lib'",
    "src/open.js": "export * from 'declared'",
    "src/common.js": "function a() {}\nmodule.exports = { a, b() {} }\nmodule.exports.c = 1",
    "src/my-logo.svg": "<svg/>",
    "src/View.vue": "<template/>",
    "src/button.ios.js": "",
}


def rules(base, edits):
    diff = diff_between(BASE | base, edits)
    texts = diff.work.texts(path for path in diff.work.paths if family_of(path))
    paths = files_to_read(diff, scope_of(diff.changes, texts, differences), texts)
    search = ImportSearch(diff, "node_modules/installed".__eq__, lambda paths: "src/ignored" in paths, lambda: None)
    return [finding.rule for finding in search.findings({path: texts[path] for path in paths})]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("import x, { a, b, d, e, type I } from './lib.js'", None),
        ("import { a, ns } from './all'", None),
        ("import { any } from './open'", None),
        ("import View, { any } from './View.vue'; import logo from './my-logo.svg?url'; import './button'", None),
        ("const { a, b, c } = require('./common')", None),
        ("import 'declared/deep'; import 'installed'; import 'node:x'; import 'fs/promises'; import 'typed'", None),
        ("import '@/a'; import '~/a'; import '#a'; import '$lib/a'; import 'virtual:a'; import 'src/lib'", None),
        ("import '@ui/button'; import 'shortcut'", None),
        ("import './ignored'; import '../dist/a'; import './$types'; import '../../outside'", None),
        ("try { require('optional'); require('./local') } catch {}", None),
        ("import * as lib from './lib'; function f(lib) { lib.other() }", None),
        ("import { c } from './lib'", BROKEN),
        ("import all from './all'", BROKEN),
        ("export { z } from './all'", BROKEN),
        ("import * as lib from './lib'; lib.z()", LIKELY),
        ("const common = require('./common'); common.z()", LIKELY),
        ("import './never'", LIKELY),
        ("const f = () => import('@invented/rates')", LIKELY),
    ],
)
def test_a_new_import(text, rule):
    assert rules({}, {"src/new.ts": text}) == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("path", "text", "edits", "rule"),
    [
        ("src/u.js", "import { a } from './lib'", {"src/lib.ts": "export function z() {}"}, BROKEN),
        ("src/u.js", "import { d } from './lib'", {"src/lib.ts": "export function a() {}"}, BROKEN),
        ("src/u.js", "import x from './lib'", {"src/lib.ts": "export function a() {}"}, BROKEN),
        ("src/u.jsx", "import { a } from './all'; <p/>", {"src/lib.ts": "function a() {}\nexport {}"}, BROKEN),
        ("src/u.js", "require('./common')", {"src/common.js": None, "src/common.test.js": ""}, BROKEN),
        ("src/u.js", "import logo from './my-logo.svg'", {"src/my-logo.svg": None}, BROKEN),
        ("src/U.vue", "<p/>\n<script setup lang='ts'>\nimport './open'\n</script>", {"src/open.js": None}, BROKEN),
        ("src/u.js", "const { a } = require('./common')", {"src/common.js": "module.exports = {}"}, LIKELY),
        ("src/u.js", "function f() {}\nf()", {"src/u.js": "function g() {}\nf()"}, LIKELY),
        ("src/u.js", "try { require('./common') } catch {}", {"src/common.js": None}, MAYBE),
        ("src/u.js", "function f() {}\nf()", {"src/u.js": "f()", "src/v.js": "function f() {}"}, None),
        ("src/u.js", "function f() {}\nf()", {"src/u.js": "import { a as f } from './lib'\nf()"}, None),
        ("src/u.js", "require('./common')", {"src/common.js": None, "src/common/index.ts": ""}, None),
        ("src/u.js", "import './never'", {"src/u.js": "\nimport './never'"}, None),
    ],
)
def test_what_is_left_behind(path, text, edits, rule):
    assert rules({path: text}, edits) == ([rule] if rule else [])


def found(answer):
    own = ("broken-", "likely-", "maybe-", "names-")
    findings = answer.check("diff")["findings"]
    return {(each["path"], each["line"], each["rule"]) for each in findings if each["rule"].startswith(own)}


def test_syntax_without_a_compiler(repo):
    require("node")
    project = repo(OFF | dict.fromkeys(["a.js", "b.jsx", "c.ts", "page.js"], "f(1)\n") | {"old.js": "f(("})
    edits = {"a.js": "f(1 +", "b.jsx": "f(<p></p>", "c.ts": "class A {", "page.js": "f({{ n }}", "old.js": "g(("}
    expected = {("a.js", 1, "broken-syntax"), ("b.jsx", 1, LIKELY), ("c.ts", 1, LIKELY)}
    assert found(project.write(edits).verify()) == expected


def test_a_failure_under_a_budget_does_not_wait_for_the_compiler(repo):
    require("node")
    test = "require('node:test')('one', () => require('node:assert').equal(require('./a'), 1))"
    base = {"package.json": '{"scripts": {"test": "node --test"}}', "a.js": "module.exports = 1", "a.test.js": test}
    project = repo(base).write({"a.js": "module.exports = 2", "b.js": "f(1 +"})
    hurried, whole = project.verify("--budget", "60"), project.verify()
    assert (hurried.code, whole.code) == (1, 1)
    assert ("names-unfinished" in hurried.out, "broken-syntax" in hurried.out) == (True, False)
    assert ("names-unfinished" in whole.out, "broken-syntax" in whole.out) == (False, True)


def test_the_projects_own_compiler(repo):
    settings = '{"compilerOptions": {"lib": ["es5"], "types": [], "paths": {"@/*": ["./*"]}%s}}'
    base = {
        "tsconfig.json": settings % "",
        "lib.ts": "export function f(a: number) {}\nexport class Box {\n  open() {}\n}\n",
        "gone.ts": "export const g = 1\n",
        "user.ts": "import { f, Box } from './lib'\nimport { g } from '@/gone'\nf(1)\nnew Box().open()\noldFault()\n",
    }
    project = repo(OFF | base).install(node_modules("typescript"))
    edits = {
        "tsconfig.json": settings % ', "noCheck": true',
        "lib.ts": "export function f(a: number, b: number) {}\nexport class Box {}\n",
        "gone.ts": None,
        "plain.js": "/**\n * @param {Unknown|} [a b\n */\nexport function p(a) {}\n",
        "new.ts": "// @ts-nocheck\nexport const n: string = 1\nnobodyWrote()\n",
    }
    places = {("user.ts", 2), ("user.ts", 3), ("user.ts", 4), ("new.ts", 3)}
    assert found(project.write(edits).verify()) == {(*place, LIKELY) for place in places}
    assert found(project.commit().write({"new.ts": "f(1 +"}).verify()) == {("new.ts", 1, "broken-syntax")}
