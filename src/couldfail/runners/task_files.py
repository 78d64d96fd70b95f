"""Test commands that a project has written down in Make, just, mise and CI files."""

import re
import tomllib
from collections.abc import Iterator

from couldfail.runners.project import Project

_TEST_TASK = re.compile(r"(unit[-_]?|run[-_]?)?(tests?|check|spec)([-_:][\w:-]+)?")
_TEST_COMMAND = re.compile(
    r"\b(pytest|unittest|manage\.py test|tox|nox|jest|vitest|mocha|node --test|go test|gotestsum"
    r"|cargo (test|nextest)|rspec|phpunit|dotnet test|ctest|(npm|pnpm|yarn|bun)( run)? test\S*"
    r"|(make|just|mise run) (test|check)\S*|(mvnw?|gradlew?) .*(test|verify|check))\b"
)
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
            tasks = list(tomllib.loads(project.text(file)).get("tasks", {}))
        except (ValueError, TypeError, RecursionError):
            tasks = re.findall(r"^\[tasks\.\"?([\w:-]+)", project.text(file), re.M)
        yield from ((f"mise run {task}", file) for task in tasks if _TEST_TASK.fullmatch(str(task)))


def _ci_steps(project: Project) -> Iterator[tuple[str, str]]:
    for file in filter(_CI_FILE.fullmatch, project.files()):
        for line in project.text(file).replace("\\\n", " ").split("\n"):
            step = line.strip().removeprefix("- ")
            if _TEST_COMMAND.search(step) and not _NOT_A_RUN.search(step):
                command = " ".join(re.sub(r"^(run|script|command):", "", step).split())
                yield command[1:-1] if command[0] == command[-1] and command[0] in "'\"" else command, file
