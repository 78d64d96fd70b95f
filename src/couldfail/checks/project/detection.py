"""The checks that a tree has. These are pure functions of its files."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from couldfail.checks.project.files import SETTINGS, files_to_read
from couldfail.checks.project.scripts import MANIFEST, Step, joined, package_scripts, steps_in, text_of
from couldfail.checks.project.sources import Written, written_calls
from couldfail.checks.project.tools import BY_NAME, JAVASCRIPT, PYTHON, TOOLS, Kind, Tool, is_idle, reporting, tool_for
from couldfail.checks.routine.deployments import deploys
from couldfail.core.globs import is_within
from couldfail.core.roles import family_of, role_of
from couldfail.runners.node_project import manager
from couldfail.runners.runner import Project

DJANGO, ALEMBIC = "django", "alembic"

_TYPES_SCRIPT = re.compile(
    r"((test|lint|check|ci)[:-])?(type[:-]?checks?|check[:-]?types?|types?|tsc?|typescript|ts[:-]?check)"
)
_LINT_SCRIPT = re.compile(r"((test|check|ci)[:-])?(es)?lint([:-](check|ci|js|ts|eslint|css|styles?))?|check")
_PREPARES = re.compile(
    r"typegen|codegen|\bgenerate\b|svelte-kit sync|astro sync|nux[it] prepare|paraglide|contentlayer|^(lingui|relay)"
)
_DOES_NOTHING = re.compile(r"(echo|printf|true|:|exit|cd|set|export|test|\[\[?)( |$)")
_UNSAFE = {
    "needs Docker": r"\b(docker|podman)(-compose)? ",
    "keeps running": r"--watch(?!=false)|^(tsc|rollup|webpack|vite|tsup|babel|sass)\b.* -w( |$)|^nodemon ",
    "publishes or installs": r"\b(publish|semantic-release|release-it|gh-pages|sentry-cli|git (push|commit))( |$)"
    r"|^(sudo|eas) |^(npm|pnpm|yarn|bun) (ci|i|install|add)( |$)",
    "changes a database": r"\bmigrat(e|ions?:(run|latest|up))\b|\b(db|drizzle-kit)[ :](push|seed|reset)",
    "packages an application": r"^(electron-builder|electron-forge|tauri|cap|react-native) ",
}


class Check(Struct, frozen=True, kw_only=True):
    name: str
    """That of its tool, or of its script."""
    kind: Kind
    family: str
    dir: str
    words: tuple[str, ...]
    source: str
    """The file that it was found in."""
    id: str = ""
    before: tuple[str, ...] = ()
    """Commands that generate what it reads."""
    env: tuple[tuple[str, str], ...] = ()
    files: tuple[str, ...] | None = None
    """As `Written.files`."""
    script: tuple[Step, ...] = ()
    """Where `words` run a script of the package: what that starts."""
    refusal: str = ""
    """Why it is never run."""

    @property
    def tool(self) -> Tool | None:
        return None if self.script else BY_NAME.get(self.name)

    @property
    def checks_types(self) -> bool:
        tools = (tool_for(step.words) for step in self.script)
        return self.kind is Kind.TYPES or any(tool and tool.kind is Kind.TYPES for tool in tools)

    @property
    def command(self) -> str:
        # The tools of JavaScript expand patterns themselves, and further than a shell does.
        is_pattern = re.compile(r"[\w./*-]+").fullmatch if self.family != JAVASCRIPT else lambda _: None
        own = " ".join(word if is_pattern(word) else shlex.quote(word) for word in self.words)
        return " && ".join((*self.before, own))


def detect(project: Project) -> list[Check]:
    """Of the whole tree, in the order in which they run."""
    paths = files_to_read(project.paths)
    found = [*_migrations(project, paths), *_of_tools(project, paths)]
    for path in paths:
        if posixpath.basename(path) == MANIFEST:
            found += _of_package(project, posixpath.dirname(path))
    found.sort(key=lambda check: (check.dir, check.family != PYTHON, list(Kind).index(check.kind)))
    seen, named = Counter[str](), []
    for check in found:
        name = re.sub(r"[^\w-]+", "-", f"{check.name}-{check.dir}").strip("-")
        seen[name] += 1
        named.append(replace(check, id=name if seen[name] == 1 else f"{name}-{seen[name]}"))
    return named


def targets_of(check: Check, paths: Iterable[str]) -> list[str]:
    """The files and folders that its command names, from the repository's root. With none, it reads its folder."""
    start = check.tool.call.count(" ") + 1 if check.tool else len(check.words)
    pairs = zip(check.words[start - 1 :], check.words[start:], strict=False)
    operands = (
        word for flag, word in pairs if not re.match(r"-c$|--(config|exclude|extend|ignore|rcfile)[\w-]*$", flag)
    )
    named = {joined(check.dir, word) for word in operands if not word.startswith("-")}
    code = [path for path in paths if family_of(path) == check.family] if named else []
    return sorted(each for each in named if any(is_within(path, each) for path in code))


def _migrations(project: Project, paths: Sequence[str]) -> Iterator[Check]:
    for path in paths:
        folder, name = posixpath.split(path)
        if name == "alembic.ini" and "current_app" in text_of(project, joined(folder, "env.py")):
            tool, words, folder = ALEMBIC, "python -m flask db check", posixpath.dirname(folder)
        elif name == "alembic.ini":
            tool, words = ALEMBIC, "alembic check"
        elif (
            name == "manage.py"
            and "django" in text_of(project, path).lower()
            and any(each.endswith("migrations/__init__.py") and is_within(each, folder) for each in project.paths)
        ):
            # It runs Django's system checks first, and refuses conflicting migrations.
            tool, words = DJANGO, "python manage.py makemigrations --check --dry-run --noinput"
        else:
            continue
        yield Check(name=tool, kind=Kind.MIGRATIONS, family=PYTHON, dir=folder, words=tuple(words.split()), source=path)


def _from_step(step: Step, tool: Tool, source: str) -> Check:
    return Check(
        name=tool.name,
        kind=tool.kind,
        family=tool.family,
        dir=step.folder,
        words=reporting(tool, step.words),
        source=source,
        env=tuple((name, value) for name, value in step.env if name not in ("PATH", "HOME")),
    )


def _is_computed(step: Step) -> bool:
    return any(re.search(r"\$[\w({]|`", word) for word in (*step.words[1:], step.folder)) or step.folder.startswith(
        ("..", "/")
    )


def _of_tools(project: Project, paths: Sequence[str]) -> list[Check]:
    """Outside JavaScript. The first file that calls a tool on a folder says how, and settings alone come last."""
    found: list[Check] = []
    tolerated: list[Check] = []
    for written in written_calls(project, paths):
        for step in written.steps:
            tool = tool_for(step.words)
            if not tool or tool.family == JAVASCRIPT or (tool.formats and not written.enforced) or _is_computed(step):
                continue
            check = _with_targets(project, _from_step(step, tool, written.source), written)
            if step.tolerated or "--exit-zero" in step.words:
                tolerated.append(check)
            elif not is_idle(tool, step.words) and not _is_covered(project, check, found):
                found.append(check)
    called = [each for each in found if each.family == PYTHON and not BY_NAME[each.name].formats]
    for path in sorted(paths, key=lambda path: path.count("/")):
        folder, name = posixpath.split(path)
        text = f"{name}\n{text_of(project, path)}" if SETTINGS.fullmatch(name) else ""
        for tool in (tool for tool in TOOLS if text and tool.settings and re.search(tool.settings, text, re.M)):
            check = _with_targets(project, _from_step(Step(tuple(tool.call.split()), folder), tool, path), None)
            others = [replace(each, source="") for each in (*found, *tolerated)]
            # Where the project calls one tool of a kind, another's settings are left over, or are for an editor.
            is_replaced = any(each.kind is tool.kind and is_within(folder, each.dir) for each in called)
            if not _is_covered(project, check, others) and not is_replaced:
                found.append(check)
    return found


def _is_covered(project: Project, check: Check, found: Sequence[Check]) -> bool:
    """One file may call a tool several times, on other folders or with other rules."""
    for each in (each for each in found if each.name == check.name):
        if each.source == check.source:
            if (each.dir, each.words, each.files) == (check.dir, check.words, check.files):
                return True
        elif each.dir == check.dir or any(
            is_within(target, check.dir) or is_within(check.dir, target)
            for target in targets_of(each, project.paths) or [each.dir]
        ):
            return True
    return False


def _with_targets(project: Project, check: Check, written: Written | None) -> Check:
    """Some tools have to be told what to read."""
    if written and written.files is not None:
        return replace(check, files=written.files)
    settings = "\n".join(
        text_of(project, joined(check.dir, name)) for name in ("pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini")
    )
    is_told = check.name == "mypy" and re.search(
        r"(?m)^\[(tool\.)?mypy\]\n(?:(?!\[).*\n)*?(files|packages|modules) *=", settings
    )
    if check.name not in ("mypy", "pylint", "black", "isort") or is_told or {"-p", "-m", "--package"} & {*check.words}:
        return check
    if targets_of(check, project.paths) or any(
        not word.startswith("-") for word in check.words[1 + len(BY_NAME[check.name].flags.split()) :]
    ):
        return check
    files = Project(project.checkout, check.dir, project.paths, project.read_text).files()
    packages = (
        file for file in files if re.fullmatch(r"(src/)?\w+/__init__\.py", file) and not role_of(file).test_side
    )
    return replace(check, words=(*check.words, *(sorted(map(posixpath.dirname, packages)) or ["."])))


def _of_package(project: Project, folder: str) -> list[Check]:
    scripts, source = package_scripts(project, folder), joined(folder, MANIFEST)
    found: dict[tuple[str, ...], Check] = {}
    is_delegated = False
    for name in sorted(scripts, key=len):
        kind = Kind.TYPES if _TYPES_SCRIPT.fullmatch(name) else Kind.LINT if _LINT_SCRIPT.fullmatch(name) else None
        if not (kind := Kind.BUILD if name == "build" else kind):
            continue
        steps = [s for s in steps_in(project, f"npm run {name}", folder) if not _DOES_NOTHING.match(s.text)]
        if any(step.fans_out for step in steps):
            is_delegated |= kind is not Kind.LINT and _has_members(project, folder)
            steps = [step for step in steps if tool_for(step.words) and kind is not Kind.BUILD]
        known = {check.name for check in found.values()}
        if kind is not Kind.BUILD and any(tool_for(step.words) for step in steps):
            found |= {(c.dir, *c.words): c for c in _calls_of_tools(steps, source) if c.name not in known}
        elif name not in ("check", "types", "type", "ts") and any(not step.tolerated for step in steps):
            program = manager(Project(project.checkout, folder, project.paths, project.read_text))
            words = (program, "run", name)
            found[words] = Check(
                name=name,
                kind=kind,
                family=JAVASCRIPT,
                dir=folder,
                words=words,
                source=source,
                script=tuple(steps),
                refusal=_refusal(steps),
            )
    checks = list(found.values())
    settings = text_of(project, joined(folder, "tsconfig.json"))
    is_checked = is_delegated or any(check.checks_types and not check.refusal for check in checks)
    manifests = text_of(project, source) + text_of(project, MANIFEST)
    if settings and not is_checked and '"typescript"' in manifests and not _has_components(project, folder):
        call = ("tsc", "-b") if '"references"' in settings else ("tsc", "--noEmit")
        checks.append(_from_step(Step(call, folder), BY_NAME["tsc"], joined(folder, "tsconfig.json")))
    return checks


def _has_members(project: Project, folder: str) -> bool:
    """Without any, a call such as `nx build` hands the types to no package that has a check of its own."""
    manifests = (path for path in files_to_read(project.paths) if posixpath.basename(path) == MANIFEST)
    return any(is_within(path, folder) and path != joined(folder, MANIFEST) for path in manifests)


def _has_components(project: Project, folder: str) -> bool:
    """Plain `tsc` cannot read these, so each new import of one would be an error."""
    return any(path.endswith((".vue", ".svelte", ".astro")) and is_within(path, folder) for path in project.paths)


def _calls_of_tools(steps: Sequence[Step], source: str) -> Iterator[Check]:
    """Each by itself, so that an old error of the first does not hide a new one of the second."""
    before: list[Step] = []
    for step in steps:
        if (tool := tool_for(step.words)) is None:
            before += [step] if _PREPARES.search(step.text) else []
        elif tool.family == JAVASCRIPT and not (step.tolerated or is_idle(tool, step.words) or _is_computed(step)):
            first = tuple(shlex.join(each.words) for each in before if each.folder == step.folder)
            yield replace(_from_step(step, tool, source), before=first, refusal=_refusal(before))


def _refusal(steps: Sequence[Step]) -> str:
    for step in steps:
        text = " ".join((*step.launchers, step.text)) if "docker" in step.launchers else step.text
        does = next((does for does, pattern in _UNSAFE.items() if re.search(pattern, text)), None)
        if does or (deploys(text) and not re.search(r"--dry-run|\b(build|types)\b", text)):
            return f"`{' '.join(text.split()[:4])}` {does or 'deploys'}"
    return ""
