"""The workspaces of npm, pnpm, Yarn and Bun, with turbo or nx above them, and packages that only lie side by side."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from shlex import quote

from couldfail.core.globs import matches
from couldfail.core.roles import family_of, named_as_tests
from couldfail.runners import node_project
from couldfail.runners.families import javascript
from couldfail.runners.node_project import manifest_of, scripts_of, table
from couldfail.runners.runner import Project
from couldfail.runners.workspaces.package import Package, folders_up, nearest

MANIFESTS: tuple[str, ...] = ("package.json", "project.json")
IMPORT = javascript.IMPORT
_DEPENDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_ALIAS = re.compile(r'"([^"\s]+?)(?:/\*)?"\s*:\s*\[\s*"([^"\s]+)"')
_LISTED = re.compile(r"^packages:(\s*\[[^\]]*\]|(?:.*\n)(?:(?:[ \t#-].*)?(?:\n|\Z))*)", re.M)
_TEST_ALL = re.compile(
    r"turbo (?:run )?test|nx (?:run-many|affected) (?:-t|--targets?)[ =]test|lerna run test"
    r"|pnpm (?:run )?(?:-r|--recursive)(?: --[\w=-]+)* (?:run )?test|npm (?:run )?test (?:-ws|--workspaces)"
    r"|yarn workspaces (?:run|foreach(?: -[\w-]+)*(?: run)?) test"
)
_HOW_NOT_WHAT = re.compile(
    r"(?: +--(?:all|affected|if-present|parallel|stream|continue|no-bail|no-cache|concurrency|workspace-concurrency"
    r"|output-style|output-logs|ui)(?:[ =][\w%]+)?)*"
)
_PREPARES = re.compile(r"\b(?:build|compile|generate|codegen|lint|type-?check|check-types)\b")
_TESTS = re.compile(r"test|spec|jest|mocha|\bcd ")
_PICKS_SOME = re.compile(
    r"\s(?:--filter|-F|--prefix|-C|--cwd|-w|--workspace|--scope|--projects?|-p)[ =]|\b(?:cd|workspace) "
)


def packages(project: Project, folders: Collection[str]) -> Iterator[Package]:
    tracked = {folder for path in project.paths for folder in folders_up(path)}
    aliases = list(_aliases(project, folders))
    for folder in folders:
        manifest, own = manifest_of(project, folder), replace(project, dir=folder)
        name, scripts = str(manifest.get("name", "")), scripts_of(manifest)
        entries = (posixpath.normpath(posixpath.join(folder, entry)) for entry in _entries(manifest))
        untracked = (_outermost_untracked(entry, tracked) for entry in entries if _is_built(project, entry, tracked))
        outputs = tuple(sorted({path for path in untracked if path.startswith(folder and f"{folder}/")}))
        build = next((script for script in ("build", "compile") if script in scripts and outputs), None)
        yield Package(
            folder,
            "javascript",
            name,
            tuple(filter(None, [name, *(alias for alias, home in aliases if home == folder)])),
            tuple(each for key in _DEPENDS for each in table(manifest.get(key))),
            build and _run(own, build),
            outputs,
            tuple(_run(own, script) for script in _before_tests(own, name) if script in scripts),
        )


def _run(project: Project, script: str) -> str:
    return f"{node_project.manager(project)} run {quote(script)}"


def _entries(manifest: dict[str, object]) -> Iterator[str]:
    pending = [manifest.get(key) for key in ("main", "module", "types", "bin", "exports")]
    for value in pending:
        if isinstance(value, str):
            # A pattern stands for its folder.
            yield posixpath.dirname(value.partition("*")[0]) if "*" in value else value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value


def _is_built(project: Project, entry: str, tracked: Collection[str]) -> bool:
    endings = ("", ".js", ".ts", ".tsx", ".mjs", ".cjs", ".json")
    is_elsewhere = entry == "." or entry.startswith(("/", "..")) or "node_modules" in entry.split("/")
    return not is_elsewhere and not any(f"{entry}{ending}" in tracked for ending in endings)


def _outermost_untracked(path: str, tracked: Collection[str]) -> str:
    return [folder for folder in folders_up(path) if folder not in tracked][-1]


def _aliases(project: Project, folders: Collection[str]) -> Iterator[tuple[str, str | None]]:
    """The `paths` of TypeScript's settings, by which nx's projects import each other."""
    for folder in folders:
        for name in ("tsconfig.json", "tsconfig.base.json"):
            text = project.text(posixpath.join(folder, name)).partition('"paths"')[2].partition("}")[0]
            for alias, target in _ALIAS.findall(text):
                home = nearest(posixpath.normpath(posixpath.join(folder, target)).lstrip("/"), folders)
                if home != folder:
                    yield alias, home


def _before_tests(package: Project, name: str) -> list[str]:
    """The package's own tasks that turbo or nx would run first."""
    for folder in folders_up(package.dir):
        for file, keys in (("turbo.json", ("tasks", "pipeline")), ("nx.json", ("targetDefaults",))):
            try:
                text = re.sub(r"^\s*//.*", "", replace(package, dir=folder).text(file), flags=re.M)
                settings = table(json.loads(text or "{}"))
            except (ValueError, RecursionError):
                continue  # The tool itself would refuse it, and the tests may still run.
            tasks = {task: value for key in keys for task, value in table(settings.get(key)).items()}
            first = table(tasks.get(f"{name}#test") or tasks.get("test")).get("dependsOn")
            if isinstance(first, list):
                return [task for task in first if isinstance(task, str)]
    return []


def members(project: Project) -> list[str]:
    named = manifest_of(project, project.dir).get("workspaces")
    named = named.get("packages") if isinstance(named, dict) else named
    listed = _LISTED.search(project.text("pnpm-workspace.yaml"))
    by_pnpm = (
        re.findall(r"""(?:^\s*-|[\[,])\s*["']?([^\s"',\]]+)""", re.sub("#.*", "", listed[1]), re.M) if listed else []
    )
    by_lerna = re.findall(r'"([^"]+)"', "".join(re.findall(r'"packages"\s*:\s*\[([^\]]*)', project.text("lerna.json"))))
    by_npm = map(str, named) if isinstance(named, list) else ()
    return [*by_npm, *by_pnpm, *by_lerna, *["**"] * project.has("nx.json")]


def only_calls_members(project: Project) -> bool:
    """Whether its `test` script does nothing but run each member's."""
    scripts = scripts_of(manifest_of(project, project.dir))
    script = scripts.get("test", "").strip()
    start = _TEST_ALL.match(script)
    return bool(
        start and _HOW_NOT_WHAT.fullmatch(script, start.end()) and scripts.keys().isdisjoint(("pretest", "posttest"))
    )


def runs_member(outer: Project, member: Project, runner: str) -> bool:
    if not node_project.has_own_tests(member):
        return True
    commands = re.split(r"&&|;|\n", whole := node_project.test_script(outer))
    script = "\n".join(each for each in commands if not _PREPARES.search(each) or _TESTS.search(each))
    if node_project.FANS_OUT.search(script):
        words = {posixpath.basename(member.dir), str(manifest_of(member, member.dir).get("name", member.dir))}
        is_named = any(re.search(rf"(?<![\w!-]){re.escape(word)}(?![\w-])", script) for word in words)
        return is_named or not _PICKS_SOME.search(script) or bool(re.search(r"[*!]", script))
    settings = [name for name in outer.files() if re.fullmatch(r"(vite|vitest|jest)\.(config|workspace)\.\w+", name)]
    texts = [*settings, *map(outer.text, settings), json.dumps(manifest_of(outer, outer.dir).get("jest"))]
    if re.search(r"""\b(projects|workspace)["']?\s*[:.,]""", text := "\n".join(texts)):
        return _is_listed(outer, member, text)
    return bool(whole and not _has_tests_outside(outer))


def _is_listed(outer: Project, member: Project, settings: str) -> bool:
    """Settings that lead to no member at all compute their list, which is then taken to be complete."""
    paths = [path.split("/") for path in re.findall(r"""["'`](?:<rootDir>/|\./)?([^"'`\s]{1,200})["'`]""", settings)]

    def is_named(folder: str) -> bool:
        return matches(folder, {"/".join(path[: folder.count("/") + 1]) for path in paths})

    inner = {posixpath.dirname(path) for path in outer.files() if path.endswith("/package.json")}
    return is_named(posixpath.relpath(member.dir, outer.dir or ".")) or not any(map(is_named, inner))


def _has_tests_outside(outer: Project) -> bool:
    """A script at a root with no tests of its own is there to run those of its members."""
    files = outer.files()
    inner = {posixpath.dirname(path) for path in files if posixpath.basename(path) in MANIFESTS} - {""}
    tests = [*named_as_tests(files), *(path for path in files if path.startswith(("test/", "tests/", "__tests__/")))]
    return any(family_of(path) == "javascript" and nearest(path, inner) is None for path in tests)
