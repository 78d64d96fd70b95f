"""A fingerprint of all that a run depends on besides its tree: variables, tools, installed and ignored files."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import couldfail
from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.kinds.common import RunSpec
from couldfail.core.settings import SANDBOX_VARIABLE, WRITABLE_VARIABLE
from couldfail.workspace.git import Repository
from couldfail.workspace.ignored import Policy, is_dependency, is_environment, stamps
from couldfail.workspace.loaded import Loaded
from couldfail.workspace.plugins import plugin_packages
from couldfail.workspace.state import digest, write_atomically
from couldfail.workspace.variables import inherited, lasting

_TOOLS = ("python", "python3", "node", "go", "cargo", "rustc", "java", "bwrap")


def policy_of(spec: RunSpec) -> Policy:
    return Policy(as_tuple(spec.copy), as_tuple(spec.link))


class Environment:
    def __init__(self, repository: Repository, ignored: Iterable[str], specs: Iterable[SuiteSpec]) -> None:
        self._root = repository.root
        self.ignored_entries = tuple(ignored)
        self._records = repository.state / "loaded"
        self._installed = repository.state / "installed"
        self._stamps: dict[Policy, dict[str, str]] = {}
        self.confinements: set[str] = set()
        """How the runs so far were confined."""
        self.specs = [SuiteSpec(), *specs]
        named = [name for spec in self.specs for name in spec.variables_passed_on()]
        variables = lasting(inherited(named), named)
        programs = [*_TOOLS, *(program for spec in self.specs for program in spec.needed().programs)]
        tools = [path for program in programs if (path := shutil.which(program))]
        self._variables = digest(variables, *map(os.environ.get, (SANDBOX_VARIABLE, WRITABLE_VARIABLE)))
        self._tools = digest(_changed_at([*tools, couldfail.__file__, *plugin_packages()]))

    def ignored(self, spec: RunSpec) -> Mapping[str, str]:
        """The ignored entries that a copy needs, with their stamps."""
        # An edit too deep for a stamp has to reach the copy too.
        begun = self._loaded.begun
        return {entry: digest(stamp, begun) for entry, stamp in self._stamped(spec).items()}

    def _stamped(self, spec: RunSpec) -> dict[str, str]:
        policy = policy_of(spec)
        if policy not in self._stamps:
            self._stamps[policy] = stamps(self._root, self.ignored_entries, policy)
        return self._stamps[policy]

    def note_installed(self, paths: Iterable[str]) -> None:
        """Only a run can tell which interpreter, packages and other files the suite uses. From then on they count."""
        paths, known = set(paths), self._known_installed()
        sites = {path for path in paths if path.startswith("/") and path.endswith(("site-packages", "dist-packages"))}
        if not sites <= set(known):
            write_atomically(self._installed, os.fsencode("\n".join(sorted({*known, *sites}))))
        ignored = tuple(f"{entry}/" for entry in self.ignored_entries)
        self._loaded.note(
            in_place=(path for path in paths if path.startswith("/")),
            copied=(f"{self._root}/{path}" for path in paths if path.startswith(ignored)),
        )

    @cached_property
    def _loaded(self) -> Loaded:
        """Worktrees with packages of their own share no results, so they need not look at each other's files."""
        entries = (f"{self._root}/{entry}" for entry in self._stamped(self.specs[0]))
        own = [path for path in entries if is_dependency(os.path.basename(path)) or is_environment(path)]
        return Loaded(self._records / digest(own)[:16])

    def describe(self) -> dict[str, str]:
        system = os.uname()
        return {
            "platform": f"{system.sysname} {system.release} {system.machine}",
            "python": sys.version.split()[0],
            "variables_sha256": self._variables,
            "tools_sha256": self._tools,
            "packages_sha256": digest(self._sites()),
            "ignored_files_sha256": digest([self._stamped(spec) for spec in self.specs]),
        }

    def for_receipt(self) -> dict[str, str]:
        return self.describe() | {"confinement": " and ".join(sorted(self.confinements)) or "nothing ran"}

    def fingerprint(self) -> str:
        return digest(self.describe(), self._loaded.begun)

    def installed_fingerprint(self, since_ns: int) -> str:
        """The same until something is installed after that time, whatever else runs have learnt meanwhile."""
        changed = [site for site in self._sites() if (site[1] or 0) > since_ns]
        return digest(self._tools, changed, self._loaded.begun)

    def _sites(self) -> list[tuple[str, int | None]]:
        entries = (self._root / entry for entry in self._stamped(self.specs[0]))
        environments = (folder for folder in entries if is_environment(str(folder)))
        sites = (str(site) for folder in environments for site in folder.glob("lib/*/site-packages"))
        return _changed_at([*sites, *self._known_installed()])

    def _known_installed(self) -> list[str]:
        return os.fsdecode(self._installed.read_bytes()).split("\n") if self._installed.exists() else []


def _changed_at(paths: Iterable[str]) -> list[tuple[str, int | None]]:
    return [(path, Path(path).stat().st_mtime_ns if os.path.exists(path) else None) for path in sorted(set(paths))]
