"""Follows a script through Make, just, package scripts and shell files, down to the programs that it starts."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from couldfail.checks.command.recipes import recipe, recipes_called
from couldfail.checks.packages.settings import SettingsError, load, table
from couldfail.checks.routine.targets import scripts_of
from couldfail.runners.runner import Project
from couldfail.syntax.launchers import program_of
from couldfail.syntax.shell import Call, calls_in

MANIFEST = "package.json"
MAX_CALLS = 2_000
MAX_DEPTH = 20

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently", "conc")
_FANS_OUT = re.compile(
    r"(turbo|nx|lerna|wsrun)( |$)|(npm|pnpm|yarn|bun) (.* )?"
    r"(workspaces?|-ws?|-r|-F|--(recursive|filter|workspaces?))([ =]|$)"
)
_ASSIGNED = re.compile(r"""(?:^|[\s;&])([A-Z_][A-Z\d_]*)=("[^"$`\n]*"|'[^'\n]*'|[\w./:,=@+-]*)(?=\s|;|$)""")


class Step(NamedTuple):
    words: tuple[str, ...]
    folder: str
    """From the repository's root."""
    env: tuple[tuple[str, str], ...] = ()
    launchers: tuple[str, ...] = ()
    tolerated: bool = False
    """The script goes on, and passes, if it fails."""

    @property
    def text(self) -> str:
        return " ".join((program_of(self.words[0]), *self.words[1:]))

    @property
    def fans_out(self) -> bool:
        """It runs the scripts of other packages, which are detected by themselves."""
        return bool(_FANS_OUT.match(self.text))


def joined(folder: str, path: str) -> str:
    whole = posixpath.normpath(posixpath.join(folder, path))
    return "" if whole == "." else whole


def text_of(project: Project, path: str) -> str:
    return (path in project.paths and project.read_text(path)) or ""


def package_scripts(project: Project, folder: str) -> dict[str, str]:
    """None for a manifest that does not parse, which its package manager cannot read either."""
    try:
        scripts = table(load(MANIFEST, text_of(project, joined(folder, MANIFEST))), "scripts")
    except SettingsError:
        return {}
    return {name: body for name, body in scripts.items() if isinstance(body, str)}


def steps_in(project: Project, script: str, folder: str) -> list[Step]:
    return list(_Follower(project).steps(script, folder, ()))


class _Follower:
    def __init__(self, project: Project) -> None:
        self._project, self._calls = project, 0

    def steps(self, script: str, folder: str, above: tuple[str, ...]) -> Iterator[Step]:
        if script in above or len(above) > MAX_DEPTH:
            return
        env = {name: value.strip("\"'") for name, value in _ASSIGNED.findall(script)}
        plain = re.sub(r"\$npm_execpath\b", "npm", re.sub(r"(?s)\$\{\{.{0,500}?\}\}", "$CI", script))
        plain = re.sub(r'"?\$(@|\{@\}|\*)"?', "", plain)
        plain = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda use: env.get(use[1] or use[2], use[0]), plain)
        calls = [call for call in calls_in(plain) if call.words and not call.captured]
        for call, after in zip(calls, [*calls[1:], Call(())], strict=False):
            self._calls += 1
            if self._calls > MAX_CALLS:
                return
            # A script that changes to a computed folder nearly always goes to its project's root.
            here = folder if re.search(r"[$`~]", call.folder) else joined(folder, call.folder)
            for flag, value in zip(call.launchers, call.launchers[1:], strict=False):
                here = joined(here, value) if flag == "--directory" else here
            tolerated = after.overrules == "||" and after.always_passes
            for step in self._followed(call, here, (*above, script)):
                yield step._replace(env=tuple((env | dict(step.env)).items()), tolerated=step.tolerated or tolerated)

    def _followed(self, call: Call, folder: str, above: tuple[str, ...]) -> Iterator[Step]:
        step = Step(call.words, folder, launchers=call.launchers)
        is_elsewhere = any(word.startswith("docker") for word in call.launchers)
        inner = None if step.fans_out or is_elsewhere else self._inner(call, folder)
        if inner is None:
            yield step
        for script, place in inner or ():
            yield from self.steps(script, place, above)

    def _inner(self, call: Call, folder: str) -> list[tuple[str, str]] | None:
        """The scripts that it runs, each with its folder. None for a program that does the work itself."""
        if call.program in _SEVERAL:
            names = package_scripts(self._project, folder)
            found = []
            for word in call.operands:
                pattern = re.sub(r"^(npm|pnpm|yarn|bun):|\(!.*\)$| .*", "", word)
                matching = [f"npm run {name}" for name in names if fnmatchcase(name, pattern)]
                found += [word] if " " in word and call.program.startswith("conc") else matching
            return [(script, folder) for script in found]
        books, targets = recipes_called(call)
        if book := next((path for each in books if (path := joined(folder, each)) in self._project.paths), None):
            text, place = text_of(self._project, book), posixpath.dirname(book)
            if call.program not in _MANAGERS:
                recipes = scripts_of(book, text)
                # Each line has a shell of its own.
                return [(line, place) for name in targets for line in recipes.get(name, "").split("\n") if line]
            rest = call.words[call.words.index(targets[0]) + 1 :] if targets else ()
            if targets and (body := recipe(book, text, targets[0])) is not None:
                lines = body.split("\n")
                if passed := [word for word in rest if word not in ("--", "--if-present", "--silent", "-s")]:
                    lines[-1] += " " + " ".join(passed)
                return [(line, place) for line in lines]
            if targets and call.program != "npm" and targets[0] not in ("install", "i", "add", "publish", "ci"):
                return [(" ".join((targets[0], *map(repr, rest))), place)]
        file = next(iter(call.operands), "") if call.program in ("sh", "bash", "source", ".") else call.words[0]
        text = text_of(self._project, joined(folder, file)) if "/" in file or file.endswith(".sh") else ""
        return [(text, folder)] if text and (file.endswith(".sh") or re.match(r"#!.*sh\b", text)) else None
