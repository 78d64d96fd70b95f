"""Picks the one session of tox or nox that runs the tests. A file that does not parse offers none."""

import ast
import configparser
import re
import tomllib
from typing import Any

from couldfail.runners.runner import Project

MAX_ENVIRONMENTS = 1000
_RUNS_TESTS = re.compile(r"\b(py\.?test|unittest|nose2|run_?tests)\b|(manage\.py|django(-admin)?)\W+test\b")
_USUAL_NAMES = ("tests", "test", "unit", "unit_tests", "unit-tests", "unittests", "pytest")
_OTHER_WORK = re.compile(r"lint|doc|typ(e|ing)|mypy|style|format|flake|bench|release|downstream|fuzz|stress|e2e|integ")
_UNSETTLED = re.compile(r"main|master|dev|latest|tip|head|nightly|pre|min|lowest|oldest")
_PYTHON = re.compile(r"py[\d.]*t?|3\.\d+t?")


def _toml(text: str, *keys: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}
    for key in keys:
        table = inner if isinstance(inner := table.get(key), dict) else {}
    return table


def needed_packages(project: Project) -> tuple[str, ...]:
    """Those that it needs on every platform."""
    listed = _toml(project.text("pyproject.toml"), "project").get("dependencies")
    lines = map(str, listed) if isinstance(listed, list) else project.text("requirements.txt").splitlines()
    return tuple(found[1] for line in lines if (found := re.fullmatch(r"(\w[\w.-]*)([ \[<>=!~][^;]*)?", line)))


def tox_environment(project: Project) -> str | None:
    listed, commands = _tox_settings(project)
    usual = next((name for name in _USUAL_NAMES if _RUNS_TESTS.search(commands.get(name, ""))), None)
    if not _RUNS_TESTS.search(commands.get("", "")):
        return usual
    # Factors such as `django52` bring in what the tests need, so those of one listed environment stay.
    matrix = [name.split("-") for name in _expanded(listed) if not _OTHER_WORK.search(name)]
    rows = [[part for part in row if not _PYTHON.fullmatch(part)] for row in matrix if any(map(_PYTHON.fullmatch, row))]
    if not rows:
        return usual or "py"
    return "-".join(["py", *min(reversed(rows), key=lambda row: (any(map(_UNSETTLED.search, row)), len(row)))])


def _tox_settings(project: Project) -> tuple[str, dict[str, str]]:
    """The list of environments, and the commands of each. Those that all share are under the empty name."""
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    toml = _toml(project.text("pyproject.toml"), "tool", "tox") or _toml(project.text("tox.toml"))
    try:
        ini.read_string(project.text("tox.ini") or str(toml.get("legacy_tox_ini", "")) or project.text("setup.cfg"))
    except configparser.Error:
        return "", {}
    commands = {
        name.partition(":")[2]: ini[name].get("commands", "") for name in ini if name.partition(":")[0] == "testenv"
    }
    if commands:
        lists = (ini.get(name, key, fallback="") for name in ("tox", "tox:tox") for key in ("envlist", "env_list"))
        return "\n".join(lists), commands
    named, listed = toml.get("env"), toml.get("env_list")
    tables = {"": toml.get("env_run_base"), **(named if isinstance(named, dict) else {})}
    commands = {name: str(table.get("commands")) for name, table in tables.items() if isinstance(table, dict)}
    return "\n".join(name for name in listed if isinstance(name, str)) if isinstance(listed, list) else "", commands


def _expanded(listed: str) -> list[str]:
    """Of a range such as `{310-314}`, only the ends."""
    waiting, names = re.findall(r"(?:[\w.-]|\{[^{}]*\})+", re.sub(r"#.*", "", listed))[::-1], list[str]()
    while waiting and len(names) < MAX_ENVIRONMENTS:
        name = waiting.pop()
        if group := re.search(r"\{([^{}]*)\}", name):
            choices = re.split(r",|(?<=\d)-(?=\d)", group[1])
            waiting += [name.replace(group[0], choice.strip(), 1) for choice in reversed(choices)]
        else:
            names.append(name.strip("-"))
    return names


def nox_session(noxfile: str) -> tuple[str, bool] | None:
    """Its name, and whether it lists interpreters."""
    try:
        functions = [node for node in ast.parse(noxfile).body if isinstance(node, ast.FunctionDef)]
    except (SyntaxError, ValueError, RecursionError):
        return None
    sessions = {}
    for function in functions:
        for decorator in function.decorator_list:
            if re.match(r"([\w.]+\.)?session\b", ast.unparse(decorator)):
                options = {each.arg: each.value for each in getattr(decorator, "keywords", ())}
                name = str(getattr(options.get("name"), "value", function.name))
                pythons = options.get("python") or options.get("py")
                # The usual names may leave the command to a helper.
                if name in _USUAL_NAMES or (_RUNS_TESTS.search(ast.unparse(function)) and not _OTHER_WORK.search(name)):
                    sessions[name] = pythons is not None and not isinstance(pythons, ast.Constant)
    chosen = next((name for name in (*_USUAL_NAMES, *sessions) if name in sessions), None)
    return (chosen, sessions[chosen]) if chosen else None
