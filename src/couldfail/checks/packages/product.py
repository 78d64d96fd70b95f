"""What the product in one tree names, imports and declares."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property

from couldfail.checks.diff.rule import Files
from couldfail.checks.packages.ecosystem import Dependency, Ecosystem
from couldfail.checks.packages.settings import SettingsError, at, load
from couldfail.core.globs import is_within
from couldfail.core.limits import refuse_past
from couldfail.core.roles import Role, family_of, role_of

MAX_FILES = 20_000

_BESIDE = re.compile(
    r"(docs?(_src)?|documentation|website|examples?|samples?|demos?|bench(es|marks?)?|(?i:changelog(\.d|s)?|release[-_]?notes))/"
)
_PROJECT = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml")
_NAMES_FILES = re.compile(r"\.(html?|j2|jinja2?|hbs|ejs|erb|njk|astro|s?css|less|webmanifest)$")
_STARTS = re.compile(
    r"(^|/)((docker|container|proc)file[^/]*|[^/]*\.(dockerfile|service)|(docker-)?compose[^/]*\.ya?ml|fly\.toml"
    r"|(app|render|serverless)\.ya?ml|vercel\.json|(uwsgi|supervisord?)\.\w+|[^/]*(entrypoint|start)\.sh)$"
    r"|(^|/)(k8s|kubernetes|helm|deploy)/.*\.ya?ml$",
    re.I,
)
_ENTRIES = {
    "package.json": ("main", "module", "bin", "exports", "scripts.start", "scripts.postinstall"),
    "pyproject.toml": ("project.scripts", "project.entry-points", "tool.poetry.scripts"),
}
_TOOLING = re.compile(r"(^|/)(\.[^/]+|scripts?|tools?|node_modules)/|(^|/)setup\.py$|^tasks\.py$|\.config\.\w+$")


class Product:
    def __init__(self, files: Files) -> None:
        self.files = files

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self.files.paths)

    def may_have(self, pattern: str) -> bool:
        """Whether a path, glob or dotted name may mean any of its files."""
        stem = re.split(r"[*?{]", pattern.removeprefix("./"))[0].strip("/")
        return any(stem in path or stem.replace(".", "/") in path for path in self.paths)

    def side_folder(self, path: str) -> str | None:
        """The folder of docs, examples or benchmarks that holds this file. Within a package there is none."""
        steps = path.split("/")
        for depth, name in enumerate(steps[:-1]):
            home = "".join(f"{step}/" for step in steps[:depth])
            if _BESIDE.fullmatch(f"{name}/") and (not home or any(home + each in self.paths for each in _PROJECT)):
                folder = home + name
                is_application = any(
                    f"{folder}/{each}.py" in self.paths for each in ("apps", "models", "views", "wsgi")
                )
                return None if is_application else folder
        return None

    @cached_property
    def texts(self) -> dict[str, str]:
        """Its code, templates and stylesheets."""
        paths = [path for path in self.files.paths if family_of(path) or _NAMES_FILES.search(path)]
        refuse_past("the project", len(paths), MAX_FILES, "files")
        return self.files.texts(filter(self.ships, paths))

    def ships(self, path: str) -> bool:
        return role_of(path) in (Role.SOURCE, Role.DATA) and not _TOOLING.search(path) and not self.side_folder(path)

    def names(self, path: str) -> bool:
        """Whether it has a string that may be this file's path."""
        name = posixpath.basename(path)
        quoted = re.compile(rf"""["'`(]([\w./@~${{}}-]{{0,200}}/)?{re.escape(name)}["'`)?#]""")
        lines = (line for text in self.texts.values() if name in text for line in text.split("\n") if name in line)
        return any(quoted.search(line) and not re.match(r"\s*(#(?!\[)|//(?!go:)|/?\*)", line) for line in lines)

    def starts(self, folder: str) -> bool:
        """Whether a deployment file or an entry point of a manifest leads into this folder."""
        return bool(
            re.search(
                rf"(?<![\w.@-])(?<!//){re.escape(posixpath.basename(folder))}(/|\.(?!com|org|net)\w)", self._starters
            )
        )

    @cached_property
    def _starters(self) -> str:
        paths = (path for path in self.files.paths if _STARTS.search(path) or posixpath.basename(path) in _ENTRIES)
        found = []
        for path, text in self.files.texts(path for path in paths if not self.side_folder(path)).items():
            keys = _ENTRIES.get(posixpath.basename(path))
            try:
                found += [repr(at(load(path, text), *key.split("."))) for key in keys] if keys else [text]
            except SettingsError:
                found.append(text)  # Any of it may be an entry point.
        return re.sub(r"(?m)^\s*#.*", "", "\n".join(found))

    def importers(self, ecosystem: Ecosystem, name: str) -> Iterator[str]:
        for path, text in self.texts.items():
            if name in text and family_of(path) == ecosystem.family:
                yield from (path for each in ecosystem.imports(path, text) if each.name == name)

    def users(self, ecosystem: Ecosystem, package: str, folder: str = "") -> Iterator[tuple[str, str]]:
        """Each file that cannot do without this package, and the name that it imports."""
        provided = cache(lambda word: ecosystem.provides(package, word))
        for path, text in self.texts.items():
            if family_of(path) == ecosystem.family and is_within(path, folder):
                words = re.findall(r"""(?:import|from|require)[ ("']+((?:@[\w.-]+/)?[\w-]+)""", text)
                if package in text or any(map(provided, words)):
                    imports = ecosystem.imports(path, text)
                    yield from ((path, each.name) for each in imports if not each.guarded and provided(each.name))

    def manifests(self, ecosystem: Ecosystem, path: str) -> dict[str, str]:
        """Those of the projects that this file lies in."""
        found = (each for each in self.files.paths if ecosystem.manifest.search(each))
        return self.files.texts(each for each in found if is_within(path, home_of(each)))

    def dependencies(self, ecosystem: Ecosystem, path: str) -> list[Dependency]:
        return [each for manifest in self.manifests(ecosystem, path).items() for each in ecosystem.listed(*manifest)]


def home_of(manifest: str) -> str:
    return re.sub(r"(^|/)requirements$", "", posixpath.dirname(manifest))
