"""Asks the project's own TypeScript compiler, in the sandbox, and keeps what it says of syntax, names and calls."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from couldfail.checks.diff.rule import Rule
from couldfail.checks.names.diagnostics import Diagnostic, Kind
from couldfail.checks.names.javascript.resolution import is_relative
from couldfail.checks.names.rules import LIKELY_BROKEN, MAYBE_BROKEN
from couldfail.checks.names.scope import Scope, folders_above, is_product
from couldfail.checks.names.scratch_runs import MAX_RUN_SECONDS
from couldfail.core.roles import role_of
from couldfail.engine.scratch import Scratch
from couldfail.workspace.trees import Tree

TYPED = (".ts", ".tsx", ".mts", ".cts")
PROGRAM = "node_modules/typescript/bin/tsc"
_SETTINGS = "tsconfig.couldfail.json"
_LINE = re.compile(r"^(?:(.+?)\((\d+),\d+\): )?error TS(\d+): (.*)", re.M)
_KINDS = {
    **dict.fromkeys((2304, 2552, 2662, 2663, 18004), Kind.NAME),
    **dict.fromkeys((2305, 2459, 2460, 2614, 2724), Kind.MEMBER),
    **dict.fromkeys((2339, 2551), Kind.ATTRIBUTE),
    **dict.fromkeys((2554, 2555), Kind.ARGUMENTS),
    **dict.fromkeys((2307,), Kind.MODULE),
    **dict.fromkeys(
        (1002, 1003, 1005, 1109, 1110, 1128, 1131, 1136, 1160, 1161, 1185, 1434, 17002, 17008), Kind.SYNTAX
    ),
}
SILENCER = re.compile(r"@ts-(?=ignore|nocheck|expect-error)")
_OPTIONS = {
    **dict.fromkeys(("noEmit", "allowJs", "checkJs", "skipLibCheck"), True),
    **dict.fromkeys(("composite", "incremental", "declaration", "declarationMap", "emitDeclarationOnly"), False),
    **dict.fromkeys(("isolatedDeclarations", "noCheck", "tsBuildInfoFile", "declarationDir"), None),
}
_SINCE = {"isolatedDeclarations": (5, 5), "noCheck": (5, 6)}
_WITHOUT_SETTINGS = {"target": "esnext", "module": "esnext", "moduleResolution": "bundler", "jsx": "preserve"}


class CompilerError(Exception):
    """It did not get as far as the code, as with settings that it refuses."""


def settings_for(path: str, paths: Collection[str]) -> str:
    """The nearest, or nothing."""
    names = ("tsconfig.app.json", "tsconfig.json", "jsconfig.json")
    files = (posixpath.join(folder, name) for folder in folders_above(path) for name in names)
    return next((file for file in files if file in paths), "")


def compile_in(scratch: Scratch, tree: Tree, program: str, settings: str, paths: Sequence[str]) -> list[Diagnostic]:
    for path, text in tree.texts(paths).items():
        # A test may call wrongly on purpose.
        if SILENCER.search(text) and not role_of(path).test_side:
            scratch.put(path, SILENCER.sub("@xx-", text).encode(errors="replace"))
    folder = posixpath.dirname(settings)
    package = json.loads((scratch.root / program).parent.with_name("package.json").read_bytes())
    version = tuple(map(int, re.findall(r"\d+", package["version"])[:2]))
    options = {name: value for name, value in _OPTIONS.items() if version >= _SINCE.get(name, ())}
    ambient = [path for path in tree.paths if path.endswith(".d.ts") and settings_for(path, tree.listing) == settings]
    own = {
        **({"extends": f"./{posixpath.basename(settings)}"} if settings else {}),
        "compilerOptions": options | {"rootDir": "/"} | ({} if settings else _WITHOUT_SETTINGS),
        "files": [posixpath.relpath(path, folder or ".") for path in dict.fromkeys([*paths, *ambient])],
        "include": [],
    }
    scratch.put(posixpath.join(folder, _SETTINGS), json.dumps(own).encode())
    argv = ["node", program, "--pretty", "false", "-p", posixpath.join(folder, _SETTINGS)]
    ran = scratch.run(f"cd {shlex.quote(os.fspath(scratch.root))} && {shlex.join(argv)}", MAX_RUN_SECONDS)
    if ran.stopped or (ran.code and not _LINE.search(ran.printed)):
        raise CompilerError(f"it met the limit on {ran.stopped}" if ran.stopped else ran.printed.strip()[-200:])
    return [each for each in diagnostics_in(ran.printed) if each.path in paths or each.kind is Kind.SYNTAX]


def diagnostics_in(printed: str) -> Iterator[Diagnostic]:
    for path, line, code, message in _LINE.findall(printed):
        if not path or re.search(r"[tj]sconfig[^/]*\.json$", path):
            raise CompilerError(message)
        if kind := _KINDS.get(int(code)):
            quoted = re.findall(r"'([^']*)'", message.partition(". Did you")[0])
            name = "" if kind is Kind.SYNTAX or not quoted else quoted[-1 if code in ("2305", "2614", "2724") else 0]
            name = quoted[1] if code in ("2459", "2460") else name
            yield Diagnostic(kind, path, int(line), name, message)


def rule_for(each: Diagnostic, scope: Scope, *, is_known: bool) -> Rule | None:
    """`is_known` where the base has the name in some file that is not the cause, as it does a page's global."""
    is_typed, was_lost = each.path.endswith(TYPED), each.name in scope.vanished
    if each.kind is Kind.MODULE:
        # Relative imports and packages are followed without the compiler, which leaves aliases.
        is_lost_alias = not is_relative(each.name) and each.name.rpartition("/")[2] in scope.vanished
        is_code_alias = re.fullmatch(r"[@~]/[\w/-]+", each.name)
        return LIKELY_BROKEN if is_lost_alias else MAYBE_BROKEN if is_code_alias else None
    if each.kind is Kind.ARGUMENTS:
        return LIKELY_BROKEN if is_typed else None
    if each.kind is Kind.ATTRIBUTE:
        is_of_a_module = "on type 'typeof import(" in each.message
        if is_typed and was_lost:
            return LIKELY_BROKEN
        return (LIKELY_BROKEN if is_typed and not is_known else MAYBE_BROKEN) if is_of_a_module else None
    if was_lost or (not is_known and is_typed and is_product(each.path)):
        return LIKELY_BROKEN
    return None if is_known and each.kind is Kind.NAME else MAYBE_BROKEN
