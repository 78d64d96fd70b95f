"""The ids of lines on a receipt's page, so that findings and units can link to them."""

from couldfail.core.report import Finding
from couldfail.core.units import Unit
from couldfail.workspace.state import digest


def line_anchor(path: str, line: int | None = None, *, on_base: bool = False) -> str:
    """With no line, the file's own."""
    name = f"at-{digest(path)[:8]}"
    return f"{name}-{'old-' * on_base}{line}" if line else name


def anchor_of(mark: Finding | Unit) -> str | None:
    if isinstance(mark, Unit):
        return line_anchor(mark.path, mark.line if mark.last_line else None, on_base=mark.removed)
    return line_anchor(mark.path, mark.line, on_base=mark.on_base) if mark.path else None
