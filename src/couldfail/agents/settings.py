"""A client's settings file, and our entries in it."""

import codecs
import os
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.agents.clients import Client
from couldfail.agents.json_text import JsonText, Route
from couldfail.agents.launcher import LauncherOwner, Program, authorship, hook_command
from couldfail.core.errors import UsageError
from couldfail.gate.events import Moment
from couldfail.gate.stop_time import timeout_for
from couldfail.workspace.reading import MAX_NAMED_BYTES, read_limited


class Handler(NamedTuple):
    event: str
    route: Route
    command: str
    fields: dict[str, Any]


class Settings:
    def __init__(self, client: Client, path: Path) -> None:
        self.client, self.path = client, path
        self.original = read_if_there(path)
        data = self.original or b""
        self.bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        if b"\0" in data:
            raise self._refusal("it is not UTF-8 text")
        try:
            text = data.removeprefix(self.bom).decode()
            self._json = JsonText(text if text.strip() else "{}\n", comments=client.reads_comments)
        except UnicodeDecodeError as error:
            raise self._refusal(f"it is not UTF-8 text, at byte {error.start}") from error
        except ValueError as error:
            raise self._refusal(str(error)) from error
        self._as_read = self._json.text
        self._check_shape()

    @property
    def value(self) -> dict[str, Any]:
        value: dict[str, Any] = self._json.value
        return value

    @property
    def content(self) -> bytes | None:
        """What the file should hold now. None if that is nothing."""
        if self._json.text == self._as_read:
            return self.original
        return None if self._json.text.strip() == "{}" else self.bom + self._json.text.encode()

    @property
    def bom_trouble(self) -> str | None:
        if not self.bom or self.client.reads_bom:
            return None
        return f"{self.client.title} cannot read {self.client.settings}, which starts with a byte order mark"

    def handlers(self, *kinds: LauncherOwner) -> list[Handler]:
        found = []
        for event, entries in self.value.get("hooks", {}).items():
            for index, entry in enumerate(entries if isinstance(entries, list) else ()):
                route: Route = ("hooks", event, index)
                inner = entry.get("hooks") if self.client.grouped and isinstance(entry, dict) else None
                listed = (
                    [((*route, "hooks", at), fields) for at, fields in enumerate(inner)]
                    if isinstance(inner, list)
                    else []
                )
                for place, fields in listed if self.client.grouped else [(route, entry)]:
                    command = fields.get(self.client.command_key) if isinstance(fields, dict) else None
                    if isinstance(command, str) and authorship(command, self.client.name) in kinds:
                        found.append(Handler(event, place, command, fields))
        return found

    def seconds_of(self, handler: Handler) -> float | None:
        """Its timeout. None if that is no number, or is left to a client that states no default."""
        if self.client.timeout_key not in handler.fields:
            return self.client.default_seconds
        value = handler.fields[self.client.timeout_key]
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return min(value, 1e12) / (1000 if self.client.milliseconds and value >= self.client.seconds_below else 1)

    def install(self, program: Program, budget: float, suite_seconds: float | None = None) -> None:
        if not self.client.grouped and "version" not in self.value:
            self._json.set(("version",), 1)
        if "hooks" not in self.value:
            self._json.set(("hooks",), {})
        customised = {handler.event: handler for handler in self.handlers(LauncherOwner.WRAPPED, LauncherOwner.MIXED)}
        first = {handler.event: handler for handler in reversed(self.handlers(LauncherOwner.OURS))}
        for event in self.client.events:
            limits = self._limits(event, budget, suite_seconds, customised.get(event) or first.get(event))
            fields: dict[str, object] = {"type": "command"} if self.client.needs_type else {}
            fields |= {self.client.command_key: hook_command(self.client, event, program)} | limits
            if handler := customised.get(event) or first.get(event):
                for key, value in (limits if event in customised else fields).items():
                    self._json.set((*handler.route, key), value)
                continue
            if event not in self.value["hooks"]:
                self._json.set(("hooks", event), [])
            self._json.append(("hooks", event), {"hooks": [fields]} if self.client.grouped else fields)
        # A second entry would judge each stop twice.
        ours = self.handlers(LauncherOwner.OURS)
        wanted = {handler.event: handler.route for handler in reversed(ours) if handler.event not in customised}
        self._take_out(
            [one for one in ours if one.event not in self.client.events or wanted.get(one.event) != one.route]
        )

    def remove(self) -> None:
        ours = self.handlers(LauncherOwner.OURS, LauncherOwner.WRAPPED)
        self._take_out(ours)
        if ours and not self.client.grouped and self.value == {"version": 1}:
            self._json.remove(("version",))

    def _limits(self, event: str, budget: float, suite: float | None, old: Handler | None) -> dict[str, object]:
        client, key, is_last = self.client, self.client.timeout_key, self.client.is_main_stop(event)
        seconds = client.longest_seconds.get(event, timeout_for(budget, suite if is_last else None))
        extra = client.stop_fields if client.events[event] is Moment.STOP else {}
        # The file is shared, and a longer timeout may come from a slower machine, or one that timed the suite.
        if is_last and old and key in old.fields and (self.seconds_of(old) or 0) > seconds:
            return {key: old.fields[key], **extra}
        return {key: seconds * 1000 if client.milliseconds else seconds, **extra}

    def _take_out(self, handlers: list[Handler]) -> None:
        for handler in reversed(handlers):
            route = handler.route
            self._json.remove(route)
            while (route := route[:-1]) and self._json.is_hollow(route):
                # A group without handlers is nothing, whatever its matcher.
                route = route[:-1] if len(route) == 4 else route
                self._json.remove(route)

    def _check_shape(self) -> None:
        if not isinstance(self._json.value, dict):
            raise self._refusal("it is not a JSON object")
        hooks = self.value.get("hooks", {})
        if not isinstance(hooks, dict):
            raise self._refusal('"hooks" is not an object')
        for event in self.client.events:
            entries = hooks.get(event, [])
            if not _is_list_of_objects(entries):
                raise self._refusal(f"hooks.{event} is not a list of objects")
            if self.client.grouped and not all(_is_list_of_objects(entry.get("hooks")) for entry in entries):
                raise self._refusal(f'an entry of hooks.{event} has no "hooks" list of objects')

    def _refusal(self, why: str) -> UsageError:
        return UsageError(f"{self.path} cannot be read as {self.client.title} settings: {why}")


def read_if_there(path: Path) -> bytes | None:
    try:
        # /dev/null is how some people turn a file off.
        return b"" if path.resolve() == Path(os.devnull) else read_limited(path, MAX_NAMED_BYTES)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
