"""A project's migration command, and the files that decide what it makes."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from couldfail.core.roles import Role, family_of, role_of
from couldfail.databases.signs import folders_up_from
from couldfail.runners.python_env import python_command
from couldfail.runners.runner import Project

_IN_A_FOLDER = re.compile(r"(^|/)(migrations?|migrate|alembic|drizzle|prisma)/")
_BESIDE = (
    r"(^|/)(alembic\.ini|knexfile\.\w+|(drizzle|prisma)\.config\.\w+|\.sequelizerc|\.env.*|package\.json|pyproject\.toml"
    r"|[^/]*[.-]lock(\.\w+)?|[^/]*\.(prisma|db3?|sqlite3?))$"
)
_LIKE_ONE = re.compile(r"\.sql$|(^|/)(versions/[^/]+|\d{3,}[_-][^/]*|meta/_journal\.json)$")
"""A tool's settings may put migrations into any folder, and `0007_ab_test.py` is no test."""
_IMPORTED = r"""^\s*(?:from|import) +([\w.]+)(?![^\n]*["'])|(?:from|require\(|import\() *["']([.@~#$])"""
_MANIFESTS = ("pyproject.toml", "package.json", "setup.py", "requirements.txt")


@dataclass(frozen=True)
class Migrator:
    command: str
    dir: str
    """Where the command runs, from the repository's root."""
    by_tests: bool = False
    """The test runner makes and migrates a database by itself."""
    reads_code: bool = False
    """The schema does not come from migration files alone."""


def is_migration(path: str) -> bool:
    return bool(_IN_A_FOLDER.search(path)) and not role_of(path).test_side


def detect(project: Project) -> Migrator | None:
    """In the folder, else in the nearest one above it."""
    for folder in folders_up_from(project.dir):
        if found := next(_migrators_in(replace(project, dir=folder.rstrip("/")), project.dir), None):
            return found
    return None


def _migrators_in(project: Project, start: str) -> Iterator[Migrator]:
    here, python = project.dir, python_command(project)

    def has(pattern: str) -> bool:
        return any(map(re.compile(pattern).fullmatch, project.files()))

    def script(name: str) -> str | None:
        return next(filter(project.has, (f"{name}.{end}" for end in ("js", "ts", "cjs", "mjs", "json"))), None)

    if "django" in project.text("manage.py").lower():
        yield Migrator(f"{python} manage.py migrate --noinput", here, by_tests=True)
    if "current_app" in project.text("migrations/env.py"):
        yield Migrator(f"{python} -m flask db upgrade", here)
    if project.has("alembic.ini") or "[tool.alembic]" in project.text("pyproject.toml"):
        yield Migrator(f"{python} -m alembic upgrade head", here)
    inner = (posixpath.relpath(path, here or ".") for path in project.paths if path.endswith("/alembic.ini"))
    for folder in (
        posixpath.dirname(path) for path in inner if here == start and re.fullmatch(r"(\w+/){1,2}alembic\.ini", path)
    ):
        # One with a manifest is another project's.
        if not role_of(f"{folder}/env.py").test_side and not any(project.has(f"{folder}/{n}") for n in _MANIFESTS):
            yield Migrator(f"{python} -m alembic upgrade head", posixpath.join(here, folder))
    package = project.text("package.json")
    if '"prisma"' in package and has(r"(prisma/(schema/)?)?[^/]+\.prisma|prisma\.config\.\w+"):
        is_pushed = not has(r"(.+/)?migrations/[^/]+/migration\.sql")
        yield Migrator("prisma db push" if is_pushed else "prisma migrate deploy", here, reads_code=is_pushed)
    if script("drizzle.config"):
        is_pushed = not has(r".+/(meta/_journal\.json|migration\.sql)")
        yield Migrator("drizzle-kit push --force" if is_pushed else "drizzle-kit migrate", here, reads_code=is_pushed)
    if knexfile := script("knexfile"):
        # A knexfile need not have settings for tests.
        has_test = re.search(r"\btest\W? *:", project.text(knexfile))
        yield Migrator(f"knex migrate:latest --env {'test' if has_test else 'development'}", here)
    if '"sequelize-cli"' in package:
        yield Migrator("sequelize-cli db:migrate", here)
    if '"node-pg-migrate"' in package:
        yield Migrator("node-pg-migrate up", here)
    if own := re.search(r'"((db:)?migrate(:up|:latest)?|migration:run)"\s*:', package):
        yield Migrator(f"npm run {own[1]}", here, reads_code=True)


def inputs_of(migrator: Migrator, paths: Collection[str], read: Callable[[list[str]], Mapping[str, str]]) -> list[str]:
    """The files on which the schema depends: all but tests and docs, if a migration loads the project's code."""
    migrations = [path for path in paths if is_migration(path)]
    if migrations and not migrator.reads_code:
        migrations += (path for path in paths if _LIKE_ONE.search(path) and not is_migration(path))
        # Alembic's env.py always imports the models, which an upgrade does not use.
        texts = read([path for path in migrations if family_of(path) and not path.endswith("/env.py")])
        imported = {
            (python or script).partition(".")[0]
            for text in texts.values()
            for python, script in re.findall(_IMPORTED, text, re.M)
        }
        own = {"", *"@~#$", *(part.removesuffix(".py") for p in paths if p.endswith(".py") for part in p.split("/"))}
        if imported.isdisjoint(own - {"alembic", "django", "typing", "sqlalchemy"}):
            return [*migrations, *filter(re.compile(_BESIDE).search, paths)]
    return [p for p in paths if _LIKE_ONE.search(p) or not (role_of(p).test_side or role_of(p) is Role.DOCS)]
