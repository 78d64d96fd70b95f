"""Which of a workspace's targets a `cargo test` command covers, and which of them hold given files."""

import os
import tomllib
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any

Package = dict[str, Any]
Target = dict[str, Any]

_NAMED_KINDS = ("bin", "test", "example", "bench")
_TARGET_FLAGS = {"--lib", "--doc", "--all-targets"} | {f"--{kind}" for kind in _NAMED_KINDS}
_TARGET_FLAGS |= {"--bins", "--tests", "--examples", "--benches"}


def values(words: list[str], *options: str) -> list[str]:
    found = [word for before, word in pairwise(words) if before in options]
    for option in options:
        prefix = f"{option}=" if option.startswith("--") else option
        found += [word[len(prefix) :].lstrip("=") for word in words if word.startswith(prefix) and word != option]
    return found


def packages_of(workspace: dict[str, Any], flags: list[str]) -> list[Package] | None:
    """None where that cannot be told."""
    members: list[Package] = workspace.get("packages", [])

    def matching(*options: str) -> list[Package]:
        patterns = [spec.partition("@")[0] for spec in values(flags, *options)]
        return [package for package in members if any(fnmatchcase(package["name"], spec) for spec in patterns)]

    if "--workspace" in flags or "--all" in flags:
        excluded = matching("--exclude")
        return [package for package in members if package not in excluded] or None
    if values(flags, "-p", "--package"):
        return matching("-p", "--package") or None
    return [package for package in members if package["id"] in workspace.get("workspace_default_members", ())] or None


def runs_own_harness(package: Package, flags: list[str]) -> bool:
    manifest = tomllib.loads(Path(package["manifest_path"]).read_text(encoding="utf-8-sig"))
    tables = [manifest.get("lib", {}), *manifest.get("bin", ()), *manifest.get("test", ())]
    everything = any(word.startswith(("--all-targets", "--bench", "--example")) for word in flags)
    tables += [
        table for kind in ("bench", "example") for table in manifest.get(kind, ()) if everything or table.get("test")
    ]
    return any(table.get("harness") is False for table in tables)


def narrowed(packages: list[Package], flags: list[str], files: list[str]) -> list[list[str]]:
    """The flags to add for each run that the files need. `[[]]` is the project's command as it stands."""
    chosen = [(file, target) for file in files if os.path.isfile(file) for target in _holders(packages, file)]
    if not chosen:
        return []
    # Naming a target adds to the project's own choice, and overrides what the manifest leaves out.
    everyone = [target for package in packages for target in package["targets"]]
    runs: set[tuple[str, ...]] = set()
    for file, target in chosen:
        flag = _flag(target)
        namesakes = [other for other in everyone if _flag(other) == flag]
        if any(word.partition("=")[0] in _TARGET_FLAGS for word in flags):
            return [[]]
        if target["test"]:
            if any(other.get("required-features") or not other["test"] for other in namesakes):
                return [[]]
            runs.add(flag)
        if target["doctest"] and any(mark in Path(file).read_bytes() for mark in (b"```", b"~~~", b"#[doc", b"#![doc")):
            if not all(other["doctest"] for other in namesakes):
                return [[]]
            runs.add(("--doc",))
    return [list(run) for run in sorted(runs)]


def _flag(target: Target) -> tuple[str, ...]:
    kind = target["kind"][0]
    return (f"--{kind}", target["name"]) if kind in _NAMED_KINDS else ("--lib",)


def _holders(packages: list[Package], file: str) -> list[Target]:
    """The targets whose root is this file, else those whose root lies nearest above it."""
    targets = [target for package in packages for target in package["targets"] if target["kind"] != ["custom-build"]]
    if exact := [target for target in targets if os.path.realpath(target["src_path"]) == file]:
        return exact
    for folder in map(str, Path(file).parents if file.endswith(".rs") else ()):
        if near := [target for target in targets if os.path.dirname(os.path.realpath(target["src_path"])) == folder]:
            return near
        if os.path.isfile(os.path.join(folder, "Cargo.toml")):
            # A `#[path]` attribute can pull a file from anywhere in its package.
            return [target for target in targets if os.path.realpath(target["src_path"]).startswith(folder + os.sep)]
    return []
