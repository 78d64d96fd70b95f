"""The files in which a project's own checks are looked for. A tree without any costs nothing more."""

import re
from collections.abc import Iterable

from couldfail.checks.routine.pipelines import CI

MAX_FOLDER_DEPTH = 4
HOOKS = ".pre-commit-config.yaml"
BOOK = re.compile(r"(^|/)((GNU)?[mM]akefile|\.?[jJ]ustfile)$")
SCRIPT = re.compile(r"(?:(.*?)/)??(?:(?:scripts?|bin|tools|ci)/)?(?:run[-_])?(?:lint|check|type-?check|mypy)(?:\.sh)?")
_NOT_A_PROJECT = re.compile(
    r"(^|/)(node_modules|vendor|third_party|examples?|samples?|demos?|playgrounds?|docs?|_*fixtures_*|testdata|_*tests?_*"
    r"|templates?|benchmarks?|\.(?!github|circleci|gitlab|gitea|forgejo|buildkite|woodpecker)\w+)/|\{\{"
)
_OF_A_MEMBER = re.compile(r"(apps|packages|libs)/[\w-]+/[^/]+")
"""A workspace's member is a project whatever it is called, as `apps/docs` is."""
SETTINGS = re.compile(
    r"pyproject\.toml|setup\.cfg|tox\.ini|\.?(mypy\.ini|ruff\.toml|pylintrc)|\.flake8|ty\.toml|pyrightconfig\.json"
)
_MARKS = ("package.json", "tsconfig.json", "manage.py", "alembic.ini")


def is_source(path: str) -> bool:
    """Whether it may say how a tool is called."""
    has_tasks = path.rpartition("/")[2] in ("tox.ini", "pyproject.toml")
    return bool(has_tasks or path == HOOKS or CI.fullmatch(path) or BOOK.search(path) or SCRIPT.fullmatch(path))


def files_to_read(paths: Iterable[str]) -> list[str]:
    """All that detection starts from, so that they can be fetched in one go."""
    return [
        path
        for path in paths
        if path.count("/") <= MAX_FOLDER_DEPTH
        and ((name := path.rpartition("/")[2]) in _MARKS or SETTINGS.fullmatch(name) or is_source(path))
        and (not _NOT_A_PROJECT.search(path) or _OF_A_MEMBER.fullmatch(path))
    ]
