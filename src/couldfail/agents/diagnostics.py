"""The tools with which a client's module looks for reasons why its hooks would be skipped."""

import json
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from couldfail.agents.json_text import JsonText
from couldfail.agents.settings import Handler, Settings, read_if_there
from couldfail.core.diagnostics import Diagnostic, Level
from couldfail.core.errors import UsageError
from couldfail.core.text import decode
from couldfail.workspace.git import Repository


def reinstall(name: str) -> str:
    return f"Run `couldfail init --agent {name}`."


class HookInspection:
    def __init__(self, repository: Repository, settings: Settings, handlers: Sequence[Handler]) -> None:
        self.root, self.path, self.handlers = repository.root, settings.path, handlers
        self.checkouts = (repository.root, repository.common_dir.parent)
        """For the clients that trust a linked worktree along with its main checkout."""
        self._client = settings.client
        self._findings: list[Diagnostic] = []

    def run(self) -> list[Diagnostic]:
        try:
            self._client.inspect(self)
        except UsageError as error:
            self.fault("unreadable-settings", str(error), "Mend that file.")
        return self._findings

    def add(self, level: Level, rule: str, message: str, remedy: str | None = None) -> None:
        self._findings.append(Diagnostic(level, rule, message, remedy))

    def fault(self, rule: str, message: str, remedy: str) -> None:
        self.add("fault", rule, message, remedy)

    def untrusted(self, message: str) -> None:
        self.fault("untrusted", message, self._client.trust_step)

    def is_switched_off(self, files: Sequence[Path], key: str, *, off: bool) -> bool:
        """Reports it too. The first file that has the key decides."""
        for file in files:
            if (value := self.at(self.read(file), *key.split("."))) is off:
                message = f"{file} switches hooks off with {key} = {json.dumps(off)}"
                self.fault("hooks-off", message, "Delete that setting.")
            if value is not None:
                return value is off
        return False

    @staticmethod
    def home(variable: str, default: str | Path) -> Path:
        return Path(os.environ.get(variable) or Path.home() / default)

    @staticmethod
    def read(file: Path) -> dict[str, Any]:
        text = decode(read_if_there(file) or b"")
        try:
            is_toml = file.suffix == ".toml"
            value = tomllib.loads(text) if is_toml else JsonText(text.strip() or "{}", comments=True).value
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{file} cannot be parsed: {error}") from error
        if not isinstance(value, dict):
            raise UsageError(f"{file} is not a JSON object")
        return value

    @staticmethod
    def at(value: object, *keys: str) -> object:
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value
