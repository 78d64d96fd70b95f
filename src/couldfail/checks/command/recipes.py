"""What `make accept` or `npm run accept` stands for."""

import json
import re

from couldfail.syntax.shell import Call

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BOOKS: dict[str, tuple[str, ...]] = {
    "make": _MAKEFILES,
    "gmake": _MAKEFILES,
    "just": ("justfile", "Justfile", ".justfile"),
}
_BOOKS |= dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",))
_FOLDER_FLAGS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_FILE_FLAGS = ("-f", "--file", "--justfile")


def recipes_called(call: Call) -> tuple[list[str], list[str]]:
    """The files that may hold the recipes, from the call's folder, and the recipes' names."""
    books, folder, names = _BOOKS.get(call.program, ()), "", []
    words = iter(call.words[1:] if books else ())
    for word in words:
        if word == "--":
            break
        if word in _FOLDER_FLAGS:
            folder = f"{next(words, '.')}/"
        elif word in _FILE_FLAGS and books != ("package.json",):
            books = (next(words, ""),)
        elif not word.startswith("-") and "=" not in word:
            names.append(word)
    if books == ("package.json",):
        names = [name for name in names if name not in ("run", "run-script")][:1]
    return [folder + store for store in books], names


def recipe(store: str, text: str, name: str) -> str | None:
    """Its shell commands. What must come first is a call of its own."""
    if store.endswith("package.json"):
        try:
            scripts = json.loads(text)["scripts"]
            steps = [str(scripts[key]) for key in (f"pre{name}", name, f"post{name}") if key in scripts]
        except (ValueError, LookupError, TypeError, RecursionError):
            return None  # The package manager says so itself when it is run.
        return "\n".join(steps) if name in scripts else None
    rule = rf"^@?(?:[\w./-]+ +)*{re.escape(name)}(?: [^:\n]*)?::?(?!=)([^\n]*)((?:\n(?:[ \t].*|#.*|$))*)"
    program = "just" if "just" in store.lower() else "make"
    steps = []
    for found in (rules := list(re.finditer(rule, text, re.M))):
        needed, _, inline = found[1].partition("#")[0].partition(";")
        steps += [f"{program} {target}" for target in needed.split() if re.fullmatch(r"[\w-]+", target)]
        steps += [line.strip().lstrip("@").replace("$(MAKE)", "make") for line in (inline, *found[2].split("\n"))]
    return "\n".join(filter(None, steps)) if rules else None
