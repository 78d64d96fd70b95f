"""The variables that a project's own test script or `make test` sets for its runner."""

import re

from couldfail.runners.runner import Project

_SCRIPTS = tuple(
    f"{folder}{name}"
    for folder in ("scripts/", "script/", "bin/", "")
    for name in ("test.sh", "run_tests.sh", "run-tests.sh", "test")
)
_BOOKS = ("Makefile", "justfile", "Justfile")
_RECIPE = re.compile(r"^tests?\b(?![-.])[^:\n]*:(?!=).*\n((?:[ \t].*\n?)*)", re.M)
_SETS = re.compile(r"(?:^|(?<=[\s@]))([A-Z][A-Z0-9_]*)=([\"']?)([\w./:@,+-]+)\2(?=\s|$)")
# These would narrow the suite, or measure it.
_NOT_TAKEN = re.compile(r"PYTEST_.*|PYTHON(?!PATH$).*|COV.*|CI|PATH")


def script_variables(project: Project, runner: str) -> str:
    """To put before a command. `runner` is a pattern for its call. Only literal values are taken."""
    recipes = (recipe for book in _BOOKS for recipe in _RECIPE.findall(project.text(book)))
    for text in (*map(project.text, _SCRIPTS), *recipes):
        exported = []
        for line in (line.strip() for line in text.replace("\\\n", " ").split("\n")):
            if line.startswith("export "):
                exported.append(line)
            elif re.search(r"\b(docker|podman)\b", line):
                continue  # Its variables describe a container.
            elif (
                not line.startswith("#") and (call := re.search(rf"\b{runner}(\s|$)", line)) and " install " not in line
            ):
                found = {
                    name: value for each in (*exported, line[: call.start()]) for name, _, value in _SETS.findall(each)
                }
                return "".join(f"{name}={value} " for name, value in found.items() if not _NOT_TAKEN.fullmatch(name))
    return ""
