"""The checkout's contract and files as they are now, as far as they bear on a case."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

import tomlkit

from couldfail.checks.command.check_files import check_files_of, is_checker
from couldfail.checks.command.named_files import Files, Use, named_in, place_of
from couldfail.core.contract import FILE_NAME, Contract, as_tuple
from couldfail.core.contract_text import parse_contract
from couldfail.core.globs import is_within
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import CheckSpec, RunSpec
from couldfail.core.kinds.file import FileSpec
from couldfail.core.kinds.http import HttpSpec
from couldfail.pipeline.fixtures.case import MAX_FILE_BYTES, Lines, lines_of, text_of
from couldfail.pipeline.fixtures.trees import as_text, may_be_kept
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.reading import contract_text

REMOTE = "origin"


class CurrentContract:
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
        for kind in {"tests", "diff", "project"} - named - set(kinds):
            checks.setdefault(kind, {"off": "it has no bearing on this case"})
        return tomlkit.dumps(tables)

    def words(self, kinds: Collection[str]) -> str:
        """All that the checks of these kinds say, in which the files that they need are named."""
        return "\n".join(repr(spec) for spec in self.contract.checks.values() if spec.kind in kinds and not spec.off)


def reads_outside(spec: CheckSpec) -> bool:
    return spec.kind in ("pr", "ci") or (isinstance(spec, HttpSpec) and not spec.start)


class CurrentFiles:
    def __init__(self, checkout: Repository) -> None:
        self._checkout = checkout

    @cached_property
    def paths(self) -> set[str]:
        listed = split_nul(self._checkout.git("ls-files", "-z", "-c", "-o", "--exclude-standard"))
        return set(filter(may_be_kept, listed))

    def read(self, paths: Collection[str]) -> dict[str, Lines]:
        """Those that a case could hold."""
        files = {path: self._checkout.root / path for path in paths if path in self.paths}
        small = {path: file for path, file in files.items() if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES}
        texts = {path: as_text(file.read_bytes()) for path, file in small.items()}
        return {path: lines_of(text) for path, text in texts.items() if text is not None}

    def check_files(self, contract: Contract, kinds: Collection[str]) -> set[str]:
        """Scripts, recipes, settings and schemas, as against the code and data that they check."""
        found: set[str] = set()
        for spec in contract.checks.values():
            if spec.kind in kinds and not spec.off:
                if isinstance(spec, CommandSpec):
                    found.update(self._of_command(spec))
                elif isinstance(spec, FileSpec) and isinstance(spec.schema, str):
                    found |= self._with_references(place_of(spec.schema, "", self._checkout.root))
        return found & self.paths

    def _texts(self, paths: list[str]) -> dict[str, str]:
        return {path: text_of(lines) for path, lines in self.read(paths).items()}

    def _of_command(self, spec: CommandSpec) -> Iterator[str]:
        files = Files(self._checkout.root, self.paths, self._texts)
        inputs = check_files_of(spec, files)
        for path in inputs.named:
            # Otherwise a bare `python export.py` is likelier the product, which has been mended since.
            surely = spec.acceptance or path not in inputs.guessed or is_checker(path, files)
            if surely or re.search(r"(?m)^\s*assert\b", files.text(path)):
                yield path
        yield from (*inputs.beside, *inputs.recipes)
        for command in (spec.run, *as_tuple(spec.setup)):
            yield from (each.path for each in named_in(command, spec.dir, files) if each.use is Use.SETTINGS)

    def _with_references(self, schema: str) -> set[str]:
        found: set[str] = set()
        new = {schema}
        while new:
            found |= new
            new = {
                posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                for path, text in self._texts(list(new)).items()
                for name in re.findall(r"""\$ref["']?\s*:\s*["']?([^"'#\s]+)""", text)
            } - found
        return found
