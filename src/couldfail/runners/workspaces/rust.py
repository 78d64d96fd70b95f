"""Rust's crates."""

import re
from collections.abc import Collection

from couldfail.runners.runner import Project
from couldfail.runners.workspaces.package import Package

MANIFESTS: tuple[str, ...] = ("Cargo.toml",)
IMPORT = re.compile(r'\bpath\s*=\s*"([^"\n]+)"')
_WORKSPACE = re.compile(r"^\s*\[workspace[.\]]", re.M)


def packages(project: Project, folders: Collection[str]) -> list[Package]:
    return [Package(folder, "rust", imported_as=(folder,)) for folder in folders]


def members(project: Project) -> list[str]:
    """One command at the root runs them all, so none needs finding."""
    return []


def is_workspace(project: Project) -> bool:
    return bool(_WORKSPACE.search(project.text("Cargo.toml")))


def runs_member(outer: Project, member: Project, runner: str) -> bool:
    """A fuzzer's crate has no tests, and needs a compiler of its own."""
    return (is_workspace(outer) and not is_workspace(member)) or "cargo-fuzz" in member.text("Cargo.toml")
