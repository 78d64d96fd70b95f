"""One file's part in a change."""

from msgspec import Struct

from couldfail.core.roles import Role


class FileChange(Struct, frozen=True, kw_only=True):
    path: str
    """Its path in the work, or in the base if it was deleted."""
    old_path: str | None
    """Its path in the base: None for a new file, another path after a rename."""
    role: Role
    deleted: bool = False
    old: str = ""
    new: str = ""
    """Decoded, with `\\n` line ends. Empty on a side that lacks the file, and when `unread` is set."""
    added: frozenset[int] = frozenset()
    removed: frozenset[int] = frozenset()
    """Line numbers from 1: `added` in `new`, `removed` in `old`."""
    unread: str | None = None
    """Why there is no text: binary, too large, a link or a submodule."""

    def added_text(self) -> str:
        return _lines_at(self.new, self.added)

    def removed_text(self) -> str:
        return _lines_at(self.old, self.removed)


def _lines_at(text: str, numbers: frozenset[int]) -> str:
    return "\n".join(line for number, line in enumerate(text.split("\n"), 1) if number in numbers)
