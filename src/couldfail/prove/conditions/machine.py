"""How this machine differs from a snapshot in what no run can change: platform, tools and packages."""

import os
import re
from collections.abc import Collection, Iterator

from couldfail.core.errors import UnavailableError
from couldfail.core.proofs import Conditions, NoRepro, Platform
from couldfail.core.text import decode
from couldfail.prove.conditions.snapshot import TOOLS, conditions_here
from couldfail.prove.conditions.variables import Difference, Match
from couldfail.workspace.trees import Tree

_INSTALLERS = frozenset({"pip", "setuptools", "wheel", "uv", "couldfail"})


def match_machine(reporter: Conditions, proof: NoRepro, tree: Tree) -> Match:
    match = Match()
    if not (reporter.platform or reporter.tools or reporter.packages):
        return match
    root = tree.repository.root
    used = [tool for tool in {**reporter.tools, **reporter.packages} if _is_used(tool, proof.run, tree)]
    folder = root / (proof.dir or "")
    here = conditions_here(root, folder if folder.is_dir() else root, os.environ, used)
    if reporter.platform and here.platform:
        match.unmatched += _platforms(reporter.platform, here.platform)
        match.ignored += ["kernel"] if reporter.platform.kernel != here.platform.kernel else []
    for tool in used:
        if tool in reporter.tools and reporter.tools[tool] != here.tools.get(tool):
            match.unmatched.append(Difference(tool, reporter.tools[tool], here.tools.get(tool)))
        if tool in reporter.packages:
            _compare_packages(_versions(reporter.packages[tool]), _versions(here.packages.get(tool, ())), tree, match)
    return match


def _is_used(tool: str, command: str, tree: Tree) -> bool:
    if tool not in TOOLS:
        return False
    return bool(re.search(rf"(?<![\w.-]){tool}[\d.]*\s", command)) or any(
        path.endswith(TOOLS[tool][1]) for path in tree.paths
    )


def _platforms(theirs: Platform, ours: Platform) -> Iterator[Difference]:
    def facts(platform: Platform) -> dict[str, str]:
        return {
            "platform": f"{platform.system} {platform.machine}",
            "distribution": platform.distribution,
            "place": "a container" if platform.container else "a host",
            "user": "root" if platform.superuser else "not root",
        }

    here = facts(ours)
    return (Difference(name, fact, here[name]) for name, fact in facts(theirs).items() if fact != here[name])


def _versions(packages: Collection[str]) -> dict[str, str]:
    return {name: version for name, _, version in (package.rpartition("@") for package in packages) if name}


def _compare_packages(theirs: dict[str, str], ours: dict[str, str], tree: Tree, match: Match) -> None:
    """One that a single side has is mostly its owner's tool, unless the project names it or pytest loads it."""
    differing = sorted(name for name in theirs | ours if theirs.get(name) != ours.get(name))
    named = _named_in(tree, [name for name in differing if name not in theirs or name not in ours])
    for name in differing:
        matters = (name in theirs and name in ours) or name in named or name.startswith("pytest-")
        if matters and name not in _INSTALLERS:
            match.unmatched.append(Difference(name, theirs.get(name), ours.get(name)))
        else:
            match.ignored.append(name)


def _named_in(tree: Tree, names: Collection[str]) -> set[str]:
    spellings = {each.lower(): name for name in names if name.isprintable() for each in (name, name.replace("-", "_"))}
    if not spellings:
        return set()
    query = ("grep", "-ohIiwF", "--no-color", "--no-line-number", "--no-column", "-f", "-", tree.id)
    answer = tree.repository.attempt(*query, stdin="\n".join(spellings).encode())
    if answer.code > 1:
        raise UnavailableError(f"git grep failed: {answer.complaint}")
    return {spellings[found] for found in decode(answer.stdout).lower().split("\n") if found in spellings}
