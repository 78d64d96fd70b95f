"""Python's projects, in a uv workspace or side by side."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import replace

from couldfail.core.globs import matches
from couldfail.core.roles import Role, role_of
from couldfail.runners.python_tests import configures_pytest
from couldfail.runners.runner import Project
from couldfail.runners.workspaces.package import Package, nearest

MANIFESTS: tuple[str, ...] = ("pyproject.toml", "setup.py", "manage.py")
IMPORT = re.compile(r"^[ \t]*(?:from|import) +(\w+)", re.M)
_NAME = re.compile(r"""\bname\s*=\s*["']([\w.-]+)""")
_REQUIRED = re.compile(r"""(?:^|["'])([A-Za-z][\w.-]*)(?=\s*[\["'=<>~!@;])""", re.M)
_IS_A_PROJECT = re.compile(r"^\s*\[(project|tool\.poetry|build-system)\]", re.M)
_TEST_PATHS = re.compile(r"^\s*testpaths\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", re.M)
_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


def packages(project: Project, folders: Collection[str]) -> Iterator[Package]:
    modules: dict[str | None, set[str]] = {}
    for path in (path for path in project.paths if path.endswith(".py") and role_of(path) is Role.SOURCE):
        folder = nearest(path, folders)
        inside = path.removeprefix(f"{folder}/").removeprefix("src/")
        modules.setdefault(folder, set()).add(inside.partition("/")[0].removesuffix(".py"))
    for folder in folders:
        text = "\n".join(map(replace(project, dir=folder).text, ("pyproject.toml", "setup.py")))
        name = _NAME.search(text)
        declared = tuple(_normal(each) for each in _REQUIRED.findall(text))
        yield Package(
            folder, "python", _normal(name[1]) if name else "", tuple(sorted(modules.get(folder, ()))), declared
        )


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def members(project: Project) -> list[str]:
    text = project.text("pyproject.toml")
    if "workspace" not in text:
        return []
    try:
        table = tomllib.loads(text)["tool"]["uv"]["workspace"]
        return [*map(str, table.get("members", ())), *(f"!{pattern}" for pattern in table.get("exclude", ()))]
    except (tomllib.TOMLDecodeError, KeyError, TypeError, AttributeError, RecursionError):
        return []  # Its folders are then found as any others are, and the runner reports a broken file.


def runs_member(outer: Project, member: Project, runner: str) -> bool:
    folder = posixpath.relpath(member.dir, outer.dir or ".")
    if member.has("manage.py") and runner == "unittest":
        return False
    is_project = outer.has("setup.py") or outer.has("manage.py") or _IS_A_PROJECT.search(outer.text("pyproject.toml"))
    is_member = matches(folder, members(outer))
    if not any(map(member.has, MANIFESTS)) or (is_project and not is_member):
        return True
    if named := _TEST_PATHS.search("\n".join(map(outer.text, _SETTINGS))):
        paths = [posixpath.normpath(path) for path in re.findall(r"[\w./*-]+", named[1])]
        depth = folder.count("/") + 1
        return any(path == "." or matches(folder, ["/".join(path.split("/")[:depth])]) for path in paths)

    return (configures_pytest(outer) or outer.has("conftest.py")) and not configures_pytest(member)
