"""Mutates `core/` and runs `tests/core` on each mutant: `python -m benchmarks.core_mutants [MODULE]...`.

It fails if a mutant survives that survivors.toml does not explain. The source files are not touched.
"""

import ast
import os
import resource
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

import pytest

from benchmarks.core_mutants.edits import mutants_of

ROOT = Path(__file__).parents[2]
CORE = ROOT / "src/couldfail/core"
TESTS = ROOT / "tests/core"
CPU_SECONDS, MEMORY_BYTES = 60, 3 * 2**30
_TESTED_IN = {"globs": "contract", "sequential": "statistics", "report": "verdict"}


def tests_of(module: str) -> list[str]:
    """As few files as will do, since they take a second each to start."""
    name = module.partition("/")[0]
    own = TESTS / f"test_{_TESTED_IN.get(name, name)}.py"
    if name in ("contract", "contract_text", "kinds"):
        return [str(TESTS / "test_kinds.py"), str(TESTS / "test_contract.py")]
    return [str(own if own.exists() else TESTS / "test_small_parts.py")]


def start(path: Path, tree: ast.Module, tests: list[str]) -> int:
    if child := os.fork():
        return child
    try:
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        unchanged = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return compile(tree, path, "exec") if loader.path == str(path) else unchanged(loader, name)

        SourceFileLoader.get_code = get_code
        flags = ["-x", "--noconftest", "--assert=plain", "--tb=no", "-p", "no:cacheprovider", "-o", "addopts="]
        os._exit(pytest.main([*flags, *tests]))
    finally:
        os._exit(1)


def survivors(module: str, enums: dict[str, list[str]], tally: Counter[str]) -> Iterator[tuple[int, str]]:
    path, tests = CORE / f"{module}.py", tests_of(module)
    if os.waitpid(start(path, ast.parse(path.read_text()), tests), 0)[1]:
        raise SystemExit(f"the tests of {module} fail without a mutant")
    running: dict[int, tuple[int, str]] = {}

    def reap(leave: int) -> Iterator[tuple[int, str]]:
        while len(running) > leave:
            child, status = os.wait()
            tally["mutants"] += 1
            yield from [running.pop(child)][: not status]

    for mutant in mutants_of(path.read_text(), enums):
        running[start(path, mutant.tree, tests)] = mutant.line, f"{module}:{mutant.scope}: {mutant.change}"
        yield from reap((os.cpu_count() or 1) - 1)
    yield from reap(0)


def enums_in_core() -> dict[str, list[str]]:
    classes = (node for path in CORE.rglob("*.py") for node in ast.parse(path.read_text()).body)
    return {
        node.name: [ast.unparse(line.targets[0]) for line in node.body if isinstance(line, ast.Assign)]
        for node in classes
        if isinstance(node, ast.ClassDef) and "StrEnum" in map(ast.unparse, node.bases)
    }


def main(modules: list[str]) -> int:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # Once here, in place of once for each mutant.
    for name in ("msgspec", "jsonschema", "scipy.stats", "hypothesis.strategies"):
        import_module(name)
    reasons = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text())["harmless"]
    every = sorted(path.relative_to(CORE).with_suffix("").as_posix() for path in CORE.rglob("[a-z]*.py"))
    enums, tally = enums_in_core(), Counter[str]()
    for module in modules or every:
        for line, name in survivors(module, enums, tally):
            known = (each["kind"] for each in reasons if any(fnmatchcase(name, one) for one in each["mutants"]))
            tally[kind := next(known, "unexplained")] += 1
            if kind == "unexplained":
                print(f"{name} (line {line})", flush=True)
    print(", ".join(f"{number} {kind}" for kind, number in tally.items()))
    return 1 if tally["unexplained"] else 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
