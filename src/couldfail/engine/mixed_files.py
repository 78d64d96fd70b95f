"""Files that hold both the product and its tests' configuration, and how to take each part from another version."""

import configparser
import io
import json
import posixpath
import re
import tomllib
from typing import Any

from couldfail.runners.families import family_for
from couldfail.syntax import inline_tests

_TOML_TEST_KEYS = {
    "pyproject.toml": (("tool", "pytest"), ("tool", "coverage")),
    "Cargo.toml": (
        ("test",),
        ("dev-dependencies",),
        ("package", "autotests"),
        ("profile", "test"),
        ("workspace", "default-members"),
        *(("lib", key) for key in ("test", "doctest", "harness")),
    ),
}
_PACKAGE_TEST_KEYS = ("jest", "vitest", "mocha", "c8", "nyc")
_TEST_SCRIPT = re.compile(r"test|spec|jest|mocha")


def with_tests_of(path: str, code: str, tests: str) -> str:
    """`code` itself when the two agree on their tests, or when the file cannot be split."""
    name = posixpath.basename(path)
    try:
        if name in _TOML_TEST_KEYS:
            return _toml(code, tests, _TOML_TEST_KEYS[name])
        if name == "package.json":
            return _package(code, tests)
        if name == "setup.cfg":
            return _setup_cfg(code, tests)
    except (ValueError, RecursionError, configparser.Error):
        # A manifest that does not parse fails the run that reads it, which says more than we could.
        return code
    return inline_tests.graft(path, code, tests) if family_for(path).tests_in_source else code


def code_alone(path: str, text: str) -> str:
    return inline_tests.without_tests(path, text) if family_for(path).tests_in_source else with_tests_of(path, text, "")


def _at(table: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _toml(code: str, tests: str, places: tuple[tuple[str, ...], ...]) -> str:
    have, want = tomllib.loads(code), tomllib.loads(tests)
    differing = [keys for keys in places if _at(have, keys) != _at(want, keys)]
    if not differing:
        return code
    import tomlkit

    for keys in differing:
        table = have
        for key in keys[:-1]:
            table = table.setdefault(key, {})
        table.pop(keys[-1], None)
        if (value := _at(want, keys)) is not None:
            table[keys[-1]] = value
    return tomlkit.dumps({key: value for key, value in have.items() if value != {}})


def _package(code: str, tests: str) -> str:
    have, want = json.loads(code or "{}"), json.loads(tests or "{}")
    if not all(isinstance(part, dict) and isinstance(part.get("scripts", {}), dict) for part in (have, want)):
        return code
    scripts = [part.get("scripts", {}) for part in (have, want)]
    for_tests = {name for side in scripts for name, body in side.items() if _TEST_SCRIPT.search(f"{name} {body}")}
    merged = {key: value for key, value in have.items() if key not in _PACKAGE_TEST_KEYS}
    merged |= {key: want[key] for key in _PACKAGE_TEST_KEYS if key in want}
    if for_tests:
        merged["scripts"] = {name: body for name, body in scripts[0].items() if name not in for_tests}
        merged["scripts"] |= {name: body for name, body in scripts[1].items() if name in for_tests}
    return code if merged == have else json.dumps(merged, indent=2) + "\n"


def _setup_cfg(code: str, tests: str) -> str:
    section = "tool:pytest"
    have, want = configparser.ConfigParser(interpolation=None), configparser.ConfigParser(interpolation=None)
    have.read_string(code)
    want.read_string(tests)
    settings = [dict(parser[section]) if section in parser else None for parser in (have, want)]
    if settings[0] == settings[1]:
        return code
    have.remove_section(section)
    if settings[1] is not None:
        have[section] = settings[1]
    output = io.StringIO()
    have.write(output)
    return output.getvalue()
