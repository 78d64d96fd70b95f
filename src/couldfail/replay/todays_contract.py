"""The checkout's contract, with the checks that have no bearing on a case turned off."""

import tomllib
from collections.abc import Collection
from pathlib import Path

import tomlkit

from couldfail.core.contract import FILE_NAME, Contract
from couldfail.core.contract_text import parse_contract
from couldfail.core.globs import is_within
from couldfail.core.kinds.common import CheckSpec, RunSpec
from couldfail.core.kinds.http import HttpSpec
from couldfail.workspace.reading import contract_text

REMOTE = "origin"


class TodaysContract:
    def __init__(self, root: Path) -> None:
        self._text = contract_text(root / FILE_NAME) if (root / FILE_NAME).exists() else ""
        self.contract: Contract = parse_contract(self._text, FILE_NAME)

    def narrowed(self, kinds: Collection[str], paths: Collection[str]) -> str:
        """So that nothing else can reject the case, and no remote, forge or deployed site is asked."""
        tables = tomllib.loads(self._text)
        checks = tables.setdefault("checks", {})
        for name, spec in self.contract.checks.items():
            elsewhere = isinstance(spec, RunSpec) and spec.dir and not any(is_within(p, spec.dir) for p in paths)
            if not spec.off and (spec.kind not in kinds or elsewhere or reads_outside(spec)):
                checks[name]["off"] = "it has no bearing on this case"
            elif spec.kind == "git":
                checks[name]["remote"] = REMOTE
        named = {spec.kind for spec in self.contract.checks.values()}
        for kind in {"tests", "diff"} - named - set(kinds):
            checks[kind] = {"off": "it has no bearing on this case"}
        return tomlkit.dumps(tables)

    def words(self, kinds: Collection[str]) -> str:
        """All that the checks of these kinds say, in which the files that they need are named."""
        return "\n".join(repr(spec) for spec in self.contract.checks.values() if spec.kind in kinds and not spec.off)


def reads_outside(spec: CheckSpec) -> bool:
    return spec.kind in ("pr", "ci") or (isinstance(spec, HttpSpec) and not spec.start)
