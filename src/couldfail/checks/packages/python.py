"""Python's packages."""

import ast
import posixpath
import re
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from couldfail.checks.packages.ecosystem import FOR_DEVELOPMENT, Dependency, Ecosystem, Import, Lack, Locked
from couldfail.checks.packages.installed import Installed, Interpreter
from couldfail.checks.packages.settings import at, listed, load, table
from couldfail.core.text import word_set

if TYPE_CHECKING:
    # Every verify loads this module, and few need these, which are slow to load.
    from importlib.metadata import Distribution

    from packaging.requirements import Requirement

REQUIREMENTS = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in|lock)$")
_STANDARD = sys.stdlib_module_names | word_set("annotationlib compression distutils imp asyncore __main__ _typeshed")
_IMPORTED_AS = dict(
    pair.split(":")
    for pair in word_set(
        "pillow:pil beautifulsoup4:bs4 scikit-learn:sklearn scikit-image:skimage opencv:cv2 pycryptodome:crypto "
        "djangorestframework:rest_framework setuptools:pkg_resources pymongo:bson mysqlclient:mysqldb protobuf:google "
        "pymupdf:fitz pywin32:win32 ruamel:ruamel pygobject:gi biopython:bio django-cors-headers:corsheaders "
        "django-filter:django_filters matplotlib:mpl_toolkits pygithub:github faiss:faiss apache-airflow:airflow "
        "pycryptodomex:cryptodome django-compressor:compressor discord-py:discord pyserial:serial"
    )
)
_GUARDS = re.compile(r"TYPE_CHECKING|MYPY|version_info|platform|os\.name|find_spec|__name__|^False$|HAS_|AVAILABLE")


def requirement_lines(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line) for line in text.replace("\\\n", " ").split("\n"))
    return list(filter(None, map(str.strip, lines)))


def requirement(line: str) -> "Requirement | None":
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def _groups(path: str, text: str) -> Iterator[tuple[bool, Any]]:
    """Each list of requirements, and whether it is for production."""
    name = posixpath.basename(path)
    if REQUIREMENTS.search(path):
        yield not FOR_DEVELOPMENT.search(path), text
        return
    data = load(path, text)
    poetry = table(data, "tool", "poetry")
    options = table(data, "options") if name == "setup.cfg" else table(data)
    extras = table(data, "project", "optional-dependencies") | table(data, "extras_require")
    for extra, entries in (extras | table(data, "options.extras_require")).items():
        yield not FOR_DEVELOPMENT.search(extra), entries
    if python := at(data, "project", "requires-python") or options.get("python_requires"):
        yield False, f"python{python}" if isinstance(python, str) else None
    yield True, at(data, "project", "dependencies")
    yield True, options.get("install_requires")
    yield True, _from_table(table(data, "packages") if name == "Pipfile" else table(poetry, "dependencies"))
    tables = (table(poetry, "dev-dependencies"), table(data, "dev-packages"))
    for entries in (*tables, *(table(group, "dependencies") for group in table(poetry, "group").values())):
        yield False, _from_table(entries)
    for entries in (table(data, "dependency-groups") | table(data, "tool", "pdm", "dev-dependencies")).values():
        yield False, entries
    yield False, at(data, "tool", "uv", "dev-dependencies")
    yield False, options.get("tests_require")


def _from_table(entries: dict[str, Any]) -> list[str]:
    """Poetry's and Pipenv's way to write them."""
    lines = []
    for name, choices in entries.items():
        for choice in listed(choices):
            details = choice if isinstance(choice, dict) else {"version": choice}
            extras = f"[{','.join(map(str, listed(details['extras'])))}]" if details.get("extras") else ""
            if address := details.get("git") or details.get("url"):
                revision = next((details[key] for key in ("rev", "tag", "branch", "ref") if key in details), "")
                lines.append(f"{name}{extras} @ {address}{revision and '@'}{revision}")
                continue
            bounds = re.findall(r"([<>=!~]+)([^,]+)", _specifier(str(details.get("python", ""))))
            markers = [f"python_version {sign} '{version}'" for sign, version in bounds]
            markers += [f"({details['markers']})"] if details.get("markers") else []
            wanted = _specifier(str(details.get("version", "")))
            lines.append(f"{name}{extras}{wanted}{'; ' if markers else ''}{' and '.join(markers)}")
    return lines


def _specifier(constraint: str) -> str:
    found = re.fullmatch(r"([\^~]?) *(\d[^, |]*)", constraint.strip())
    if not found:
        return "" if constraint.strip() == "*" else constraint
    numbers = re.findall(r"\d+", found[2])[:3]
    fixed = next((place for place, number in enumerate(numbers, 1) if number != "0"), 3) if found[1] == "^" else 2
    return f">={found[2]},=={'.'.join(numbers[:fixed])}.*" if found[1] else f"=={found[2]}"


def canonical(name: str) -> str:
    from packaging.utils import canonicalize_name

    return canonicalize_name(name)


def _listed(path: str, text: str) -> list[Dependency]:
    found = []
    for production, entries in _groups(path, text):
        for line in (line for entry in listed(entries) if isinstance(entry, str) for line in requirement_lines(entry)):
            if parsed := requirement(line):
                found.append(Dependency(canonical(parsed.name), str(parsed), production, optional=bool(parsed.marker)))
            elif not REQUIREMENTS.search(path) and not line.startswith(("file:", "%", "-")):
                found.append(Dependency(re.split(r"[^\w.-]", line)[0], line, production))
    return found


def _declared(path: str, text: str) -> list[Dependency] | None:
    if REQUIREMENTS.search(path):
        return None if FOR_DEVELOPMENT.search(path) or "constraints" in path else _listed(path, text)
    data = load(path, text)
    given = at(data, "install_requires") or at(data, "options", "install_requires")
    literal = all(isinstance(entry, str) and not entry.strip().startswith("file:") for entry in listed(given))
    static = table(data, "project") and "dependencies" not in listed(at(data, "project", "dynamic"))
    named = at(data, "project", "dependencies") is not None or at(data, "project", "optional-dependencies")
    tables = at(data, "tool", "poetry", "dependencies") or (table(data, "packages") and path.endswith("Pipfile"))
    return _listed(path, text) if (given and literal) or (static and named) or tables else None


def _locked(path: str, text: str) -> Locked:
    data, found = load(path, text), dict[str, set[str]]()
    entries = [*listed(at(data, "package")), *listed(at(data, "packages"))]
    entries += [
        table(entry) | {"name": name} for name, entry in (table(data, "default") | table(data, "develop")).items()
    ]
    for entry in map(table, entries):
        # The project's own entry changes with its version, and is not installed again for that.
        own = {"editable", "virtual", "directory"} & {*table(entry, "source"), *entry}
        if "version" in entry and not own:
            version = str(entry["version"]).lstrip("=")
            found.setdefault(canonical(str(entry.get("name"))), set()).add(version)
    return found


def _distribution(interpreter: Interpreter, name: str) -> "Distribution | None":
    from importlib.metadata import Distribution

    return next(iter(Distribution.discover(name=name, path=interpreter.sites)), None) if name else None


def _versions(installed: Installed, folder: str, name: str) -> set[str] | None:
    if (interpreter := installed.interpreter(folder)) is None:
        return None
    found = _distribution(interpreter, name)
    return {found.version, found.version.partition("+")[0]} if found else set()


def _applies(wanted: "Requirement", interpreter: Interpreter, extra: str = "") -> bool:
    from packaging.markers import UndefinedComparison, UndefinedEnvironmentName

    minor = ".".join(interpreter.version.split(".")[:2])
    here = {"python_full_version": interpreter.version, "python_version": minor, "extra": extra}
    try:
        return wanted.marker is None or wanted.marker.evaluate(here)
    except (UndefinedComparison, UndefinedEnvironmentName):
        return True


def _lack(installed: Installed, folder: str, dependency: Dependency) -> Lack | None:
    if (wanted := requirement(dependency.written)) is None:
        return Lack("is not a requirement that can be read")
    interpreter = installed.interpreter(folder)
    if interpreter is None or not _applies(wanted, interpreter):
        return None
    if dependency.name == "python":
        fits = wanted.specifier.contains(interpreter.version, prereleases=True)
        return None if fits else Lack(f"is not met: the tests run on {interpreter.version}")
    if (found := _distribution(interpreter, dependency.name)) is None:
        return Lack("is not installed", absent=True)
    if wanted.url:
        origin, words = found.read_text("direct_url.json") or "", re.split("[@#]", wanted.url.removeprefix("git+"))
        return None if all(word in origin for word in words if "=" not in word) else Lack("is not installed from there")
    if wanted.specifier and not wanted.specifier.contains(found.version, prereleases=True):
        return Lack(f"is not installed: the tests ran with {found.version}")
    for needed in filter(None, map(requirement, found.requires or ()) if wanted.extras else ()):
        if any(_applies(needed, interpreter, extra) for extra in wanted.extras) and not _distribution(
            interpreter, needed.name
        ):
            return Lack(f"is installed without {needed.name}", absent=True)
    return None


def _imports(path: str, text: str) -> list[Import]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # It may be written for a newer Python. What is not indented is not guarded.
        found = re.finditer(r"^(?:from (\w+)[\w.]* import|import (\w+))", text, re.M)
        imports = [Import(each[1] or each[2], text.count("\n", 0, each.start()) + 1, False) for each in found]
    else:
        imports = list(_imports_in(module, path.endswith(".pyi")))
    return [each for each in imports if each.name not in _STANDARD]


def _imports_in(node: ast.AST, guarded: bool) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        yield from (Import(alias.name.partition(".")[0], node.lineno, guarded) for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield Import(node.module.partition(".")[0], node.lineno, guarded)
    elif isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(handler.type) if handler.type else "Exception" for handler in node.handlers)
        guarded |= bool(re.search(r"ImportError|ModuleNotFoundError|\b(Base)?Exception\b", caught))
    elif isinstance(node, ast.If):
        guarded |= bool(_GUARDS.search(ast.unparse(node.test)))
    elif isinstance(node, ast.With):
        guarded |= any("suppress" in ast.unparse(item) for item in node.items)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _imports_in(child, guarded)


def _provides(package: str, imported: str) -> bool:
    """`python-dateutil`, `PyYAML`, `psycopg2-binary` and `google-cloud-storage` all hold the name that is imported."""
    name, letters = imported.lower(), re.sub("[-_.]", "", imported.lower())
    if any(package.startswith(known) and name.startswith(module) for known, module in _IMPORTED_AS.items()):
        return True
    spelt = package.replace("-", "")
    whole = rf"(py(thon)?|django|flask)?{re.escape(letters)}(py(thon)?|s|io|\d*)(binary)?"
    return bool(re.fullmatch(whole, spelt)) or f"-{name.replace('_', '-')}-" in f"-{package}-"


@lru_cache(maxsize=2)
def _own_names(paths: tuple[str, ...]) -> frozenset[str]:
    """Any folder may be on the import path, unless it is a package."""
    modules = [path.rpartition(".")[0] for path in paths if path.endswith((".py", ".pyx", ".pyi", ".c", ".rs"))]
    packages = {posixpath.dirname(module) for module in modules if module.endswith("/__init__")}
    names = set()
    for module in modules:
        steps = module.split("/")
        names |= {name for depth, name in enumerate(steps) if depth < 2 or "/".join(steps[:depth]) not in packages}
    return frozenset(names)


ECOSYSTEM = Ecosystem(
    family="python",
    manifest=re.compile(rf"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile)$|{REQUIREMENTS.pattern}"),
    lock=re.compile(r"(^|/)((uv|poetry|pdm|Pipfile)\.lock|pylock(\.[^/]+)?\.toml)$"),
    declared=_declared,
    listed=_listed,
    locked=_locked,
    versions=_versions,
    lack=_lack,
    imports=_imports,
    provides=_provides,
    names_differ=True,
    is_supplied=lambda files, path, name: name in _own_names(tuple(files.paths)) or name.startswith("_"),
)
