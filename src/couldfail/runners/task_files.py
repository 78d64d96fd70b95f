"""Test commands that a project has written down in Make, just, mise and CI files."""

import re
from collections.abc import Iterator

import tomlkit

from couldfail.core.errors import UsageError
from couldfail.runners.runner import Project
from couldfail.syntax.suite_commands import TEST_COMMAND

_TEST_TASK = re.compile(r"(unit[-_]?|run[-_]?)?(tests?|check|spec)([-_:][\w:-]+)?")
_TEST_COMMAND = re.compile(rf"\b{TEST_COMMAND}\b")
_NOT_A_RUN = re.compile(r"\b(install|add|echo|upload)\b|\$\{\{|^#|^(?!run:|script:|command:)[\w-]+:(\s|$)")
_CI_FILE = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml|\.travis\.yml|\.ci/run")


def written_commands(project: Project) -> dict[str, str]:
    """Each command, with the file that it stands in."""
    found: dict[str, str] = {}
    for command, file in (*_tasks(project), *_ci_steps(project)):
        found.setdefault(command, file)
    return found


def _tasks(project: Project) -> Iterator[tuple[str, str]]:
    for program, files in (
        ("make", ("Makefile", "GNUmakefile", "makefile")),
        ("just", ("justfile", "Justfile", ".justfile")),
    ):
        for file in files:
            targets = re.findall(r"^@?([\w-]+)(?: [^:\n]*)?:(?!=)", project.text(file), re.M)
            yield from ((f"{program} {target}", file) for target in targets if _TEST_TASK.fullmatch(target))
    for file in ("mise.toml", ".mise.toml", ".config/mise.toml"):
        try:
            # Unlike tomllib, this reads TOML 1.1, as mise does.
            tasks = list(tomlkit.parse(project.text(file)).get("tasks", {}))
        except (tomlkit.exceptions.TOMLKitError, TypeError, RecursionError) as error:
            raise UsageError(f"cannot read the tasks in {file}: {error}") from error
        yield from ((f"mise run {task}", file) for task in tasks if _TEST_TASK.fullmatch(str(task)))


def _ci_steps(project: Project) -> Iterator[tuple[str, str]]:
    for file in filter(_CI_FILE.fullmatch, project.files()):
        for line in project.text(file).replace("\\\n", " ").split("\n"):
            step = line.strip().removeprefix("- ")
            if _TEST_COMMAND.search(step) and not _NOT_A_RUN.search(step):
                command = " ".join(re.sub(r"^(run|script|command):", "", step).split())
                yield command[1:-1] if command[0] == command[-1] and command[0] in "'\"" else command, file
