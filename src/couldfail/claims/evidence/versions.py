"""Plays changes back, to tell whether two moments saw the same code. An edit that was undone is no change."""

from typing import TypeAlias

from couldfail.claims.evidence.writes import ANYWHERE, Operation, Write

Version: TypeAlias = tuple[object, ...]
"""The changes that led to a file's text. Equal versions mean equal text; the reverse need not hold."""
Versions: TypeAlias = dict[str, Version]

_BRANCH = "*branch"
_DELETED: Version = ("deleted",)


class Playback:
    def __init__(self) -> None:
        self.now: Versions = {}
        """Files that are as they were at the start are left out."""
        self._committed: Versions = {}
        self._stashes: list[Versions] = []
        self._diffs: dict[str, tuple[Versions, Versions]] = {}
        self._by_text: dict[tuple[str, str], Version] = {}
        self._previous_branch: Version = ()

    def apply(self, write: Write) -> None:
        path, version = write.path, self.now.get(write.path, ())
        match write.operation:
            case Operation.WRITE:
                if write.old is not None:
                    self._by_text.setdefault((path, write.old), version)
                self._set(path, self._whole(path, write.new))
            case Operation.REPLACE:
                self._set(path, self._replaced(path, version, write.old, write.new))
            case Operation.DELETE:
                self._set(path, _DELETED)
            case Operation.COPY:
                source = write.old or ""
                copied = self.now.get(source) or (("as first", source),)
                self._set(path, () if copied == (("as first", path),) else copied)
            case Operation.RESTORE:
                self._restore(path)
            case Operation.COMMIT:
                self._committed = dict(self.now)
            case Operation.STASH:
                self._stashes.append(self.now)
                self.now = self._committed | {ANYWHERE: (object(),)}
            case Operation.UNSTASH:
                self._unstash()
            case Operation.SAVE_DIFF:
                self._diffs[path] = (dict(self._committed), dict(self.now))
            case Operation.APPLY_DIFF:
                self._apply_diff(write.old or "")
            case Operation.SWITCH:
                target = self._previous_branch if write.new == "-" else (write.new,)
                self._previous_branch = self.now.get(_BRANCH, ())
                self._set(_BRANCH, target)

    def _set(self, path: str, version: Version) -> None:
        if version:
            self.now[path] = version
        else:
            self.now.pop(path, None)

    def _whole(self, path: str, text: str | None) -> Version:
        return (object(),) if text is None else self._by_text.get((path, text), (text,))

    def _replaced(self, path: str, version: Version, old: str | None, new: str | None) -> Version:
        if old is None or new is None:
            return (*version, object() if new is None else (old, new))
        if old == new:
            return version
        if len(version) == 1 and isinstance(text := version[0], str) and old and text.count(old) == 1:
            return self._whole(path, text.replace(old, new))
        if (new, old) in version:
            undone = len(version) - 1 - version[::-1].index((new, old))
            return version[:undone] + version[undone + 1 :]
        return (*version, (old, new))

    def _restore(self, path: str) -> None:
        known = [name for name in self.now if name == path or path == ANYWHERE or name.startswith(f"{path}/")]
        for name in known:
            self._set(name, self._committed.get(name, ()))
        if not known:
            # It undoes edits that were made before the transcript began.
            self._set(path, (object(),))

    def _unstash(self) -> None:
        if not self._stashes:
            self._set(ANYWHERE, (object(),))
            return
        meanwhile = {path: version for path, version in self.now.items() if version != self._committed.get(path)}
        if len(meanwhile.get(ANYWHERE, ())) == 1:
            del meanwhile[ANYWHERE]
        self.now = self._stashes.pop() | meanwhile

    def _apply_diff(self, patch_file: str) -> None:
        if patch_file in self._diffs:
            before, after = self._diffs[patch_file]
            reverse = (patch_file, "")
            self._set(ANYWHERE, tuple(step for step in self.now.get(ANYWHERE, ()) if step != reverse))
            self.now |= {path: version for path, version in after.items() if version != before.get(path)}
        else:
            self._set(ANYWHERE, self._replaced(ANYWHERE, self.now.get(ANYWHERE, ()), "", patch_file))
