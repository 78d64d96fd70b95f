"""A pin as a test for vitest, jest, mocha or node:test."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.runners.code_style import how_to_make, indent_of, indented, quote_of, requoted, uses
from couldfail.runners.replay import Pin


class _Assertions(NamedTuple):
    same: str
    deep: str
    throws: str = ""
    rejects: str = ""


class _Binding(NamedTuple):
    name: str
    export: str
    """`*` for the whole module."""
    module: str


_EXPECT = _Assertions(
    "expect({}).toBe({})",
    "expect({}).toStrictEqual({})",
    "expect(() => {}).toThrow(expect.objectContaining({{ name: '{}' }}))",
    "await expect({}).rejects.toMatchObject({{ name: '{}' }})",
)
_CHAI = _Assertions("expect({}).to.equal({})", "expect({}).to.deep.equal({})", "expect(() => {}).to.throw({})")
_ASSERT = _Assertions(
    "assert.strictEqual({}, {})",
    "assert.deepStrictEqual({}, {})",
    "assert.throws(() => {}, {{ name: '{}' }})",
    "await assert.rejects({}, {{ name: '{}' }})",
)
_CHAI_ASSERT = _Assertions("assert.strictEqual({}, {})", "assert.deepEqual({}, {})", "assert.throws(() => {}, {})")
_HOMES = {"vitest": "vitest", "jest": "@jest/globals", "node": "node:test"}
_BUILT_IN_ERRORS = ("TypeError", "RangeError", "SyntaxError", "ReferenceError", "URIError")
_PRIMITIVE = re.compile(r"""-?[\d.]+|null|undefined|true|false|"[^"]*"|'[^']*'""")
_IMPORT = re.compile(r"""^import\s+(?!type\s)([\w$*{},\s]{1,5000}?)\s*from\s*['"]([^'"\n]+)['"]""", re.M)
_REQUIRE = re.compile(
    r"""^(?:const|let|var|import)\s+([\w$]+|\{[\w$:,\s]*+\})\s*=\s*require\(['"]([^'"\n]+)['"]\)(?:\.([\w$]+))?\s*?(?:[;,]|$)""",
    re.M,
)


def source(pin: Pin, runner: str, file: str, text: str, test: str, function: str) -> list[str]:
    had, indent = set(_bindings(text)), indent_of(text, "  ")
    assertions, opener = _assertions(text, runner, had), _opener(text, test)
    bound, home = {each.name for each in had}, _HOMES.get(runner)
    # A file that imports nothing from its runner has globals.
    imports_runner = runner == "node" or any(each.module == home for each in had) or (runner == "vitest" and not text)
    own = [opener, *["expect"] * (assertions is _EXPECT and runner != "node")] if imports_runner else []
    imports = [f"import {{ {name} }} from '{home}'" for name in own if name not in bound]
    imports += ["import assert from 'node:assert'"] * (assertions is _ASSERT and "assert" not in bound)
    imports += ["import { format as formatted } from 'node:util'"] * pin.printed
    is_module = bool(_IMPORT.search(text)) or not (re.search(r"\brequire\(", text) or file.endswith(".cjs"))

    above, within = _lacking([*imports, *pin.imports], had, text, own, is_module)
    body = [*within, *[f"// {how_to_make(pin.needs, test and json.dumps(test))}"] * bool(pin.needs), *pin.setup]
    body += _body(pin, assertions, indent, typed=bool(re.search(r"\.[cm]?tsx?$", file)))
    is_async = pin.is_async or any(uses(each, "await") for each in body)
    title = json.dumps(f"{function} behaves as before", ensure_ascii=False)
    lines = [*above, *[""] * bool(above), f"{opener}({title}, {'async ' * is_async}() => {{"]
    lines += [*indented(body, indent), "})"]
    ends = re.findall(r"""[)'"](;?)\r?$""", text, re.M)
    quote, semicolons = quote_of(text), ends.count(";") >= ends.count("")
    return [requoted(_ended(line, semicolons), quote) for line in lines]


def _ended(line: str, semicolons: bool) -> str:
    bare = line.rstrip(";")
    if not semicolons:
        return re.sub(r"^(\s+)(?=[(\[`])", r"\1;", bare)
    return bare if re.search(r"^\s*(//|}?$)|[{(\[,]$", bare) else f"{bare};"


def _body(pin: Pin, assertions: _Assertions, indent: str, *, typed: bool) -> list[str]:
    plain = pin.call.removeprefix("await ")
    call, subject = (
        f"await {plain}" if pin.is_async else pin.call,
        "printed" if pin.printed else pin.subject or "result",
    )
    equal = assertions.same if _PRIMITIVE.fullmatch(pin.expected) else assertions.deep
    if pin.expected and not (pin.subject or pin.raises or pin.printed):
        return [equal.format(call, pin.expected)]
    keeps, any_type = bool(pin.expected) and uses(subject, "result"), ": any" * typed
    idiom = assertions.rejects if pin.is_async else assertions.throws
    checks = [equal.format(subject, pin.expected)] if pin.expected else []
    if pin.raises in _BUILT_IN_ERRORS and idiom and not keeps:
        run = [idiom.format(plain, pin.raises)]
    elif pin.raises:
        # Every error is an `Error`, and the class of the product's own may not be exported.
        run = [
            f"let result{any_type}",
            "try {",
            *indented([call], indent),
            "} catch (error) {",
            f"{indent}result = error",
            "}",
        ]
        run.append(assertions.same.format("result?.constructor.name", json.dumps(pin.raises)))
    else:
        run = [f"const result = {call}" if keeps else call]
    if pin.printed:
        collect = f"console.log = (...parts{any_type}) => void (printed += `${{formatted(...parts)}}\\n`)"
        run = ["let printed = ''", "const { log } = console", collect, "try {", *indented(run, indent)]
        run += ["} finally {", f"{indent}console.log = log", "}"]
    return run + checks


def _assertions(text: str, runner: str, had: set[_Binding]) -> _Assertions:
    origins = {each.name: each.module for each in had}
    if uses(text, "expect") and re.search(r"\)\s*\.(not\.)?to\.", text) and origins.get("expect") != "expect.js":
        return _CHAI
    if (
        uses(text, "expect")
        and re.search(r"\.to[A-Z]\w*\(", text)
        and (runner in ("vitest", "jest") or "expect" in origins)
    ):
        return _EXPECT
    if origins.get("assert") in ("chai", "vitest"):
        return _CHAI_ASSERT
    return _EXPECT if runner in ("vitest", "jest") and not uses(text, "assert") else _ASSERT


def _opener(text: str, test: str) -> str:
    calls = re.findall(r"(?<![\w$.])(it|test)(?:\.\w+)*\(\s*.?(?=(.{0,200}))", text)
    title = test.rpartition(" > ")[2][:200]
    openers = [name for name, rest in calls if title and rest.startswith(title)] or [name for name, _ in calls]
    return max(openers, key=openers.count, default="it")


def _bindings(text: str) -> Iterator[_Binding]:
    required = ((clause, module, export or "*") for clause, module, export in _REQUIRE.findall(text))
    for clause, module, export in [*((*each, "default") for each in _IMPORT.findall(text)), *required]:
        whole, _, named = clause.partition("{")
        for part in filter(None, map(str.split, whole.split(","))):
            yield _Binding(part[-1], "*" if part[0][0] == "*" else export, module)
        for part in (each.replace(":", " ").split() for each in named.rstrip("} \n").split(",")):
            if part and not (part[0] == "type" and len(part) in (2, 4)):
                yield _Binding(part[-1], part[0], module)


def _lacking(
    imports: Sequence[str], had: set[_Binding], text: str, of_runner: Sequence[str], is_module: bool
) -> tuple[list[str], list[str]]:
    """Those for the top of the file, and those that stay within the test, as their names are taken."""
    known, above, within = set(map(_identity, had)), [], []
    for statement in dict.fromkeys(imports):
        bindings = list(_bindings(statement))
        above += [] if bindings else [statement]
        for binding in bindings:
            if _identity(binding) in known:
                continue
            known.add(_identity(binding))
            if uses(text, binding.name) and binding.name not in of_runner:
                within.append(_declared(binding, "await import" if is_module else "require"))
            else:
                above.append(_imported(binding) if is_module else _declared(binding, "require"))
    return above, within


def _identity(binding: _Binding) -> _Binding:
    return binding._replace(module=re.sub(r"^node:|(/index)?(\.[cm]?[jt]sx?)?/?$", "", binding.module))


def _imported(binding: _Binding) -> str:
    name, export, module = binding
    clause = {"*": f"* as {name}", "default": name, name: f"{{ {name} }}"}.get(export, f"{{ {export} as {name} }}")
    return f"import {clause} from '{module}'"


def _declared(binding: _Binding, loader: str) -> str:
    name, export, module = binding
    is_whole = export == "*" or (export == "default" and loader == "require")
    pattern = name if is_whole else f"{{ {name} }}" if export == name else f"{{ {export}: {name} }}"
    return f"const {pattern} = {loader}('{module}')"
