"""Finds a tree's browser suites, which stand beside its other tests."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from shlex import quote

from msgspec import structs

from couldfail.core.change import FileChange
from couldfail.core.globs import is_within
from couldfail.core.roles import Role, family_of, role_of
from couldfail.runners import django, pytest
from couldfail.runners.node_project import _binary, _reached, _upwards, manager, manifest_of, scripts_of
from couldfail.runners.python_env import python_command
from couldfail.runners.runner import Project

MAX_SUITES = 8
_FILES_SAMPLED = 20
_MAX_DEPTH = 4

_HINT = re.compile(r"playwright|cypress|wdio|nightwatch|testcafe|protractor|codecept|e2e|browser|ui_?tests")
_PLAYWRIGHT = re.compile(r"playwright(?:[.-]([\w.-]+?))?\.config(?:\.([\w-]+))?\.[cm]?[jt]s")
_NOT_RUN = {
    "Cypress": r"cypress\.(config\.[cm]?[jt]s|json)",
    "WebdriverIO": r"wdio\.conf\.[cm]?[jt]s",
    "Nightwatch": r"nightwatch\.(conf\.[cm]?[jt]s|json)",
    "TestCafe": r"\.testcaferc\.(c?js|json)",
    "Protractor": r"protractor\.conf\.js",
    "CodeceptJS": r"codecept\.conf\.[cm]?[jt]s",
}
_SAMPLES = re.compile(r"(^|/)(node_modules|vendor|third_party|examples?|_*fixtures_*|testdata|templates?|benchmarks)/")
_RUNS_PLAYWRIGHT = re.compile(r"\bplaywright(?:@\S+)?\s+test\b([^;&|]*)")
_OTHER_RUNNER = re.compile(r"\b(vitest|jest|mocha|cypress|pytest|eslint)\b|\s--test\b")
_IN_A_CONTAINER = re.compile(r"\b(docker|podman|supabase)\b")
_NOT_A_PLAIN_RUN = re.compile(r"\s(--(ui|headed|debug|update-snapshots|list|last-failed|only-changed|shard)|-u)\b")
_BUILDS = re.compile(r"(?<!serve)(?<!-s)(?<!node)\sbuild\b(?![/.])")
_SCRIPT_NAMES = ("test:e2e", "e2e", "test", "test:playwright", "playwright")
_TEST_DIR = re.compile(r"""\btestDir\s*:\s*['"`]([^'"`$]+)['"`]""")
_LOOKS_OUTSIDE = re.compile(r"\.\./|\.\.['\"`\s]|--filter|\s-[FCw]\s|\b(turbo|nx|workspace)\b")
_TAKES_FIXTURES = re.compile(r"playwright|async\s*\(\s*\{")
_PYTHON_FOLDER = re.compile(
    r"(?:.*?/)??(?:(?:tests?[_-])?(?:e2e|playwright)(?:[_-]?tests?)?|(?:browser|ui)_?tests|tests?[_/](?:browser|ui))(?=/)"
)
_USES_PLAYWRIGHT = re.compile(r"^\s*(from|import) playwright\b|^\s*(async )?def test\w*\([^)]*\bpage\b", re.M)
_PYTHON_MANIFESTS = ("pyproject.toml", "manage.py", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt")
_MAKE_RULE = re.compile(r"^([\w-]+):(?!=).*\n((?:\t.*(?:\n|\Z))+)", re.M)


@dataclass(frozen=True)
class BrowserSuite:
    tool: str
    dir: str
    family: str
    command: str | None = None
    """None for one that couldfail does not run."""
    why_not: str | None = None
    id: str = "browser"
    folders: tuple[str, ...] = ()
    """Those of its tests, where they are known."""
    builds: bool = False
    """Whether the command builds what is served."""
    is_confined: bool = False
    """Whether it serves an application in its own folder, which only code of its family can reach from outside."""
    is_collected: bool = False
    """Whether the folder's ordinary suite runs these tests."""
    plain_command: str | None = None
    """For a tree that no longer has the script."""
    other_applications: tuple[str, ...] = ()

    recipe: str = ""
    """The scripts or the Makefile's rules that its command runs."""
    is_rewritten: bool = False
    """Whether the base has another recipe. The file that holds it then counts among the suite's settings."""

    def as_seen(self, changes: Iterable[FileChange]) -> list[FileChange]:
        """Without the changes to other suites' tests, each of which would cost it a run."""
        recipe = posixpath.join(self.dir, "package.json" if self.family == "javascript" else "Makefile")
        own = (change for change in changes if not change.role.test_side or self._holds(change))
        return [structs.replace(c, role=Role.HARNESS) if self.is_rewritten and c.path == recipe else c for c in own]

    def _holds(self, change: FileChange) -> bool:
        """Whether this change is to its tests, their helpers or its settings."""
        path = change.path
        if change.role is Role.HARNESS and is_within(path, self.dir):
            name = posixpath.basename(path).lower()
            if self.tool.lower() in name or (name == "conftest.py" and family_of(path) == self.family):
                return True
        if not change.role.test_side or not any(is_within(path, each) for each in self.folders or (self.dir,)):
            return False
        is_shared = change.role is Role.TEST and self.family == "javascript"
        return not is_shared or (
            family_of(path) == self.family and bool(_TAKES_FIXTURES.search(change.old + change.new))
        )

    def may_serve(self, path: str) -> bool:
        if any(is_within(path, folder) for folder in self.other_applications):
            return False
        return not self.is_confined or is_within(path, self.dir) or family_of(path) == self.family


def detect_browser_suites(project: Project) -> list[BrowserSuite]:
    """`project` is the whole tree. A file is read only where some path hints at such a suite."""
    paths = [path for path in filter(_HINT.search, project.paths) if not _SAMPLES.search(path)]
    paths.sort(key=lambda path: (path.count("/"), len(path), path))
    found = [*_by_settings(project, [p for p in paths if p.count("/") <= _MAX_DEPTH]), *_in_python(project, paths)]
    found.sort(key=lambda suite: suite.command is None)
    too_many = f"only {MAX_SUITES} browser suites are run"
    found[MAX_SUITES:] = [replace(s, command=None, why_not=s.why_not or too_many) for s in found[MAX_SUITES:]]
    return with_ids(found)


def apart_from(suite: BrowserSuite, others: Iterable[BrowserSuite], uses: Collection[str]) -> BrowserSuite:
    """A folder beside its own with a browser suite of its own is another application, unless it `uses` that package."""
    folders = (other.dir for other in others if other.dir not in uses)
    beside = (each for each in folders if not (is_within(each, suite.dir) or is_within(suite.dir, each)))
    return replace(suite, other_applications=tuple(beside))


def with_ids(suites: list[BrowserSuite]) -> list[BrowserSuite]:
    named: dict[str, BrowserSuite] = {}
    for suite in suites:
        stem = "browser" if suite.tool == "Playwright" else suite.tool.lower()
        is_alone = sum(other.tool == suite.tool for other in suites) == 1
        stem += "" if is_alone or not suite.dir else "-" + re.sub(r"[^\w-]+", "-", suite.dir)
        name = next(name for n in range(1, len(suites) + 1) if (name := stem + f"-{n}" * (n > 1)) not in named)
        named[name] = replace(suite, id=name)
    return list(named.values())


def runs_only_playwright(project: Project, command: str) -> bool:
    scripts = scripts_of(manifest_of(project, project.dir))
    text = "\n".join(_reached({**scripts, " ": command}, " "))
    return bool(_RUNS_PLAYWRIGHT.search(text)) and not _OTHER_RUNNER.search(text)


def builds(project: Project, command: str) -> bool:
    scripts = scripts_of(manifest_of(project, project.dir))
    return any(_BUILDS.search(body) for body in _reached({**scripts, " ": command}, " "))


def _by_settings(project: Project, paths: list[str]) -> Iterator[BrowserSuite]:
    taken: set[str] = set()
    for path in paths:
        folder, name = posixpath.split(path)
        tool = next((tool for tool, pattern in _NOT_RUN.items() if re.fullmatch(pattern, name)), None)
        settings = _PLAYWRIGHT.fullmatch(name)
        variant = settings and (settings[1] or settings[2])
        if not (tool or settings) or variant in ("base", "shared", "common"):
            continue
        home = next(
            (each for each in _upwards(folder) if posixpath.join(each, "package.json") in project.paths), folder
        )
        if tool:
            yield BrowserSuite(tool, home, "javascript", why_not=f"couldfail does not run {tool} ({path})")
        elif variant and (home in taken or not re.fullmatch(r"e2e|local|dev|test", variant)):
            # Such a file is often meant for a deployed site.
            why = f"{path} is not the usual settings file, and runs only if the contract names its command"
            yield BrowserSuite(f"Playwright-{re.sub(r'[.]', '-', variant)}", home, "javascript", why_not=why)
        else:
            taken.add(home)
            yield _playwright(replace(project, dir=home), path, is_default=folder == home and not variant)


def _playwright(project: Project, path: str, *, is_default: bool) -> BrowserSuite:
    settings, text = posixpath.relpath(path, project.dir or "."), project.read_text(path) or ""
    plain = f"{_binary(project, 'playwright')} test" + ("" if is_default else f" -c {quote(settings)}")
    script = _script_for(project, settings, is_default=is_default)
    command = f"{manager(project)} run {quote(script)}" if script else plain
    folders = (posixpath.normpath(posixpath.join(posixpath.dirname(path), each)) for each in _TEST_DIR.findall(text))
    has_product = any(role_of(file) is Role.SOURCE and "/" in file for file in project.files())
    return BrowserSuite(
        "Playwright",
        project.dir,
        "javascript",
        command,
        folders=tuple("" if folder == "." else folder for folder in folders),
        builds=builds(project, command),
        is_confined=has_product
        and not _LOOKS_OUTSIDE.search(text + project.text("package.json").partition("pendencies")[0]),
        plain_command=plain,
        recipe="\n".join(_reached(scripts_of(manifest_of(project, project.dir)), script or "")),
    )


def _script_for(project: Project, settings: str, *, is_default: bool) -> str | None:
    """One that runs this suite and no other, unattended. Any but a usual name may be meant for a deployed site."""
    scripts = scripts_of(manifest_of(project, project.dir))
    for name in (name for name in (*_SCRIPT_NAMES, "test:integration", "e2e:test") if name in scripts):
        text = "\n".join(_reached(scripts, name))
        run = _RUNS_PLAYWRIGHT.search(text)
        if not run or _OTHER_RUNNER.search(text) or _IN_A_CONTAINER.search(text) or _NOT_A_PLAIN_RUN.search(run[1]):
            continue
        named = re.search(r"""\s(?:-c|--config)[\s=]+['"]?([^\s'"]+)""", run[1])
        if posixpath.normpath(named[1]) in (settings, posixpath.dirname(settings)) if named else is_default:
            return name
    return None


def _in_python(project: Project, paths: list[str]) -> Iterator[BrowserSuite]:
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        if path.endswith(".py") and (folder := _PYTHON_FOLDER.match(path)) and role_of(path).test_side:
            by_folder.setdefault(folder[0], []).append(path)
    for name, files in by_folder.items():
        tests = [posixpath.basename(path) for path in files if role_of(path) is Role.TEST]
        if tests and any(_USES_PLAYWRIGHT.search(project.read_text(path) or "") for path in files[:_FILES_SAMPLED]):
            homes = (replace(project, dir=each) for each in _upwards(name))
            home = next((each for each in homes if any(map(each.has, _PYTHON_MANIFESTS))), project)
            yield _python_suite(home, name, tests)


def _python_suite(project: Project, folder: str, tests: list[str]) -> BrowserSuite:
    inner, python = posixpath.relpath(folder, project.dir or "."), python_command(project)
    usual = [name for name in tests if re.fullmatch(r"test_.*|.*_test\.py", name)]
    pattern = "*test*.py" if len(usual) < len(tests) else None
    if django.detect(project):
        command = f"{python} manage.py test --noinput {quote(inner)}" + (f" -p {quote(pattern)}" if pattern else "")
    else:
        options = f" -o {quote(f'python_files={pattern}')}" if pattern else ""
        command = f"{python} -m pytest {quote(inner)}{options}"
    if not (django.detect(project) or pytest.detect(project)) and "unittest" in project.text(f"{inner}/{tests[0]}"):
        command = f"{python} -m unittest discover -s {quote(inner)} -p {quote(pattern or 'test*.py')}"
    if "build" in scripts_of(manifest_of(project, project.dir)):
        command = f"{manager(project)} run build && {command}"
    target, recipe = _make_target(project.text("Makefile"), posixpath.basename(folder))
    settings = "\n".join(map(project.text, ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")))
    return BrowserSuite(
        "Playwright",
        project.dir,
        "python",
        f"make {target}" if target else command,
        folders=(folder,),
        is_collected=not pattern and not is_left_out(inner, settings),
        plain_command=command,
        recipe=recipe,
    )


def is_left_out(folder: str, settings: str) -> bool:
    """Whether pytest's settings keep it from collecting this folder."""
    name = re.escape(posixpath.basename(folder))
    if re.search(rf"(--ignore(-glob)?[= ]\S*|norecursedirs\s*=\s*(\[[^\]]*|.*))\b{name}\b", settings):
        return True
    listed = re.search(r"^testpaths\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", settings, re.M)
    roots = [posixpath.normpath(root) for root in re.findall(r"[\w./*-]+", listed[1])] if listed else []
    return bool(roots) and not any(root == "." or "*" in root or is_within(folder, root) for root in roots)


def _make_target(makefile: str, folder: str) -> tuple[str, str]:
    """The project's own way to build and then run these tests, with its rules. Both are empty if it has none."""
    rules = {rule[1]: rule[0] for rule in _MAKE_RULE.finditer(makefile)}
    for name, rule in rules.items():
        recipe = rule.partition("\n")[2]
        if re.search(rf"(pytest|manage\.py test|unittest)\b.*\b{re.escape(folder)}\b", recipe):
            whole = "".join(rules.get(word, "") for word in re.findall(r"[\w-]+", rule))
            is_unattended = not re.search(r"--(headed|ignore|base-url)|PWDEBUG|\bmigrate\b", whole)
            if is_unattended and not _IN_A_CONTAINER.search(whole):
                return name, whole
    return "", ""
