"""Finds where a Rust test is defined, from its crate's root file and its libtest path."""

import posixpath
import re

from couldfail.runners.probe_logs import Copy, line_at

_ATTRIBUTES = r"((?:#\[[^\n]*\]\s*)*)(?:pub(?:\([^)]*\))?\s+)?"


def locate(copy: Copy, root: str, name: str) -> tuple[str, int | None]:
    file, folder, offset = root, posixpath.dirname(root), 0
    *modules, function = name.split("::")
    for module in (module.removeprefix("r#") for module in modules):
        text = copy.text(file)
        declared = _declaration(text, module, offset)
        if declared and declared[2] == "{":
            folder, offset = posixpath.join(folder, module), declared.end()
            continue
        moved = declared and re.search(r'\bpath\s*=\s*"([^"]+)"', declared[1])
        if moved:
            candidates = [posixpath.normpath(posixpath.join(folder if offset else posixpath.dirname(file), moved[1]))]
        else:
            candidates = [posixpath.join(folder, f"{module}.rs"), posixpath.join(folder, module, "mod.rs")]
        found = next((path for path in candidates if copy.has(path)), None)
        if found is None:
            # Macros such as rstest make a module of a function, with a test for each case.
            return file, _function_line(text, module, offset)
        file, offset = found, 0
        folder = posixpath.dirname(found) if moved else posixpath.join(folder, module)
    return file, _function_line(copy.text(file), function.removeprefix("r#"), offset)


def _declaration(text: str, module: str, offset: int) -> re.Match[str] | None:
    """The least indented one, as an inner module may have a child of the same name."""
    pattern = re.compile(rf"^[ \t]*{_ATTRIBUTES}mod\s+(?:r#)?{re.escape(module)}\s*([;{{])", re.M)
    inline = re.compile(rf"{_ATTRIBUTES}\bmod\s+(?:r#)?{re.escape(module)}\s*([;{{])")
    found = pattern.finditer(text, offset)
    return min(found, key=lambda match: len(match[0]) - len(match[0].lstrip()), default=inline.search(text, offset))


def _function_line(text: str, name: str, offset: int) -> int | None:
    found = list(re.compile(rf"fn\s+(?:r#)?{re.escape(name)}\b").finditer(text, offset))
    marked = [match for match in found if re.search(r"#\[[^{};]*test[^{};]*$", text[: match.start()][-400:])]
    best = marked or found or list(re.compile(rf"\b{re.escape(name)}\b").finditer(text, offset))
    return line_at(text, best[0].start()) if best else None
