"""Runs ty on a tree's Python files, laid out in a folder of their own. It reads them, and runs none."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from couldfail.checks.names.diagnostics import Diagnostic, Kind
from couldfail.checks.names.scope import folders_above
from couldfail.checks.names.scratch_runs import MAX_RUN_SECONDS
from couldfail.core.errors import UnavailableError
from couldfail.runners.python_env import local_environment
from couldfail.runners.runner import Project
from couldfail.workspace.locks import Deadline
from couldfail.workspace.process import capture

_NEWEST = "3.15"
"""What the newest Python has, on any platform, is no invention, whatever is installed here."""
_KINDS = {
    "invalid-syntax": Kind.SYNTAX,
    "import-not-found": Kind.MODULE,
    "missing-module-member": Kind.MEMBER,
    "missing-attribute": Kind.ATTRIBUTE,
    "unresolved-reference": Kind.NAME,
    "missing-argument": Kind.ARGUMENTS,
    "too-many-positional-arguments": Kind.ARGUMENTS,
    "unknown-argument": Kind.ARGUMENTS,
    "parameter-already-assigned": Kind.ARGUMENTS,
    "positional-only-parameter-as-kwarg": Kind.ARGUMENTS,
}
_SILENCERS = re.compile(r"(?<=#)([ \t]*)(?:ty(?=:\s*ignore)|//(?=/ script))|(?<=[@.])no(?=_type_check\b)")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")


def import_roots(paths: Collection[str], checked: Iterable[str]) -> list[str]:
    """The folders from which these files may import by an absolute name, the likeliest first."""
    roots = []
    for path in checked:
        above = list(folders_above(path))
        homes = [home for home in above if any(posixpath.join(home, name) in paths for name in _MANIFESTS)]
        roots += [posixpath.join(home, name).rstrip("/") for home in (*homes, "") for name in ("", "src", "lib")]
    folders = {folder for path in paths if path.endswith(".py") for folder in folders_above(path)}
    homes = [posixpath.dirname(path) for path in paths if posixpath.basename(path) in _MANIFESTS]
    roots += [posixpath.join(home, name).rstrip("/") for home in homes if home.count("/") < 2 for name in ("", "src")]
    return [r for r in dict.fromkeys(roots) if not r or (r in folders and f"{r}/__init__.py" not in paths)]


def installed_folders(project: Project, checkouts: Sequence[str]) -> list[str]:
    """Where the project's packages are. An editable install of the project itself leads to code that is not judged."""
    if environment := local_environment(project, checkouts):
        sites = list(environment.glob("lib/*/site-packages"))
    elif python := shutil.which("python") or shutil.which("python3"):
        sites = list(Path(python).parent.parent.glob("lib/python3*/site-packages"))
    else:
        sites = []
    lines = ((site, line) for site in sites for file in site.glob("*.pth") for line in _lines(file))
    linked = [(site / line).resolve() for site, line in lines if line and not line.startswith(("#", "import"))]
    return list(map(str, [*sites, *(path for path in linked if not any(map(path.is_relative_to, checkouts)))]))


def _lines(file: Path) -> list[str]:
    return os.fsdecode(file.read_bytes()).splitlines()


class Checker:
    def __init__(self, folder: Path, installed: Sequence[str], deadline: Deadline) -> None:
        self._folder, self._code, self._deadline = folder, folder / "code", deadline
        self._written: Mapping[str, str] = {}
        site = folder / f"environment/lib/python{_NEWEST}/site-packages"
        site.mkdir(parents=True)
        self._code.mkdir()
        (site / "installed.pth").write_bytes(os.fsencode("\n".join(installed)))

    def check(self, texts: Mapping[str, str], paths: Sequence[str], roots: Sequence[str]) -> list[Diagnostic]:
        """`texts` are all of the tree's Python files. The tree's own settings for ty are not among them."""
        self._lay_out(texts)
        present = [root for root in roots if (self._code / root).is_dir()]
        settings = [
            f'environment.python-version = "{_NEWEST}"',
            'environment.python-platform = "all"',
            'environment.python = "../environment"',
            f"environment.root = {json.dumps([f'./{root}' for root in present], ensure_ascii=False)}",
            "analysis.respect-type-ignore-comments = false",
            "src.respect-ignore-files = false",
            'rules.all = "ignore"',
            *(f'rules.{rule} = "error"' for rule, kind in _KINDS.items() if kind is not Kind.SYNTAX),
        ]
        (self._code / "ty.toml").write_text("\n".join(settings), encoding="utf-8")
        argv = [_program(), "check", "--config-file", "ty.toml", "--output-format", "gitlab", "--", *paths]
        self._deadline.check()
        try:
            ran = capture(argv, cwd=self._code, env={}, timeout=min(MAX_RUN_SECONDS, self._deadline.remaining))
        except UnavailableError:
            self._deadline.check()
            raise
        if ran.code not in (0, 1):
            raise UnavailableError(f"ty ended with code {ran.code}: {ran.complaint}")
        return list(_diagnostics(ran.stdout))

    def _lay_out(self, texts: Mapping[str, str]) -> None:
        for path in self._written.keys() - texts.keys():
            (self._code / path).unlink()
            # An empty folder would be a namespace package.
            for folder in (self._code / parent for parent in Path(path).parents[:-1]):
                if not any(folder.iterdir()):
                    folder.rmdir()
        for path, text in texts.items():
            if self._written.get(path) != text:
                self._deadline.check()
                (self._code / path).parent.mkdir(parents=True, exist_ok=True)
                audible = _SILENCERS.sub(lambda found: f"{found[1] or ''}xx", text)
                (self._code / path).write_bytes(audible.encode(errors="replace"))
        self._written = texts


def _program() -> str:
    try:
        from ty import find_ty_bin

        return find_ty_bin()
    except (ImportError, FileNotFoundError) as error:
        raise UnavailableError("the checker ty is missing: install couldfail again with its dependencies") from error


def _diagnostics(printed: bytes) -> Iterator[Diagnostic]:
    for entry in json.loads(printed):
        if entry["check_name"] not in _KINDS:
            if entry["check_name"] in ("panic", "io"):
                raise UnavailableError(f"ty failed: {entry['description']}")
            continue
        kind, message = _KINDS[entry["check_name"]], entry["description"].partition(": ")[2]
        kind = Kind.MEMBER if kind is Kind.ATTRIBUTE and message.startswith("Module ") else kind
        quoted = re.findall(r"`([^`]*)`", message)
        # For an attribute that only part of a union lacks, the name comes first.
        if message.startswith("Attribute "):
            continue
        name = "" if kind is Kind.SYNTAX or not quoted else quoted[-1]
        begin, end = (entry["location"]["positions"][side] for side in ("begin", "end"))
        span = (begin["column"], end["line"], end["column"])
        yield Diagnostic(kind, entry["location"]["path"], begin["line"], name, message, span)
