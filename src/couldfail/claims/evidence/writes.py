"""What a shell call does to files, as far as its words tell."""

import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from itertools import pairwise

from msgspec import Struct

from couldfail.claims.evidence.purposes import Purpose, purposes_of, script_of
from couldfail.core.text import word_set
from couldfail.syntax.shell import Call

ANYWHERE = "*"
"""The path of a change whose files are not known."""

HINTS = word_set(
    "tee sed gsed perl inplace cp mv rm unlink touch truncate patch apply_patch rsync sponge stash checkout "
    "switch restore reset apply am merge rebase pull cherry-pick revert commit --fix add install i get remove "
    "uninstall update upgrade"
)
"""A call that writes has one of these words or a redirection, or is a script."""

_WRITES_IN_CODE = (
    r"""open\([^()\n]{0,200}(?:\([^()\n]{0,200}\)[^()\n]{0,200})?,\s*(?:mode=)?['"](?:[wa]|r\+)"""
    r"|\.write_(?:text|bytes)\(|inplace=True|writeFile(?:Sync)?\(|File\.write\(|\bsed -i"
)
_MANIFESTS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json", "add install i remove uninstall update upgrade")),
    **dict.fromkeys(("uv", "poetry"), ("pyproject.toml", "add remove")),
    "cargo": ("Cargo.toml", "add remove"),
    "go": ("go.mod", "get"),
}
_PATH_IN_CODE = r"""['"]([\w./*-]+\.[a-zA-Z]{1,5})['"]"""


class Operation(StrEnum):
    WRITE = "write"
    """The whole file. `new` is its text, if that is known."""
    REPLACE = "replace"
    """`old` by `new`, so that the same with both swapped undoes it."""
    DELETE = "delete"
    COPY = "copy"
    """From the path in `old`."""
    RESTORE = "restore"
    """To what was last committed."""
    COMMIT = "commit"
    STASH = "stash"
    UNSTASH = "unstash"
    SAVE_DIFF = "save-diff"
    APPLY_DIFF = "apply-diff"
    """From the path in `old`."""
    SWITCH = "switch"
    """To the branch in `new`."""


class Write(Struct, frozen=True):
    operation: Operation
    path: str = ANYWHERE
    old: str | None = None
    new: str | None = None
    certain: bool = True
    """False where the call succeeds just as well when it changes nothing."""


def writes_of(call: Call, output: str, text_of: Callable[[str], str | None]) -> Iterator[Write]:
    """`text_of` gives a script's text, if the agent wrote it."""
    program, operands = call.program, call.operands
    if call.output_file:
        if call.words[:2] == ("git", "diff"):
            yield Write(Operation.SAVE_DIFF, call.output_file)
        else:
            yield _written(call.output_file, call.echoed, call.appends)
    if program in ("tee", "sponge"):
        text = call.stdin or (call.fed_by.echoed if call.fed_by else "")
        yield from (_written(path, text, "-a" in call.words) for path in operands)
    elif _edits_in_place(call):
        yield from _edited_in_place(call)
    elif program in ("rm", "unlink"):
        yield from (Write(Operation.DELETE, path) for path in operands)
    elif program in ("cp", "mv", "rsync"):
        yield from _copied(operands, move=program == "mv")
    elif program in ("touch", "truncate"):
        yield from (Write(Operation.REPLACE, path, "", "" if program == "touch" else None) for path in operands)
    elif program in ("awk", "gawk") and "inplace" in operands:
        yield Write(Operation.REPLACE, operands[-1], certain=False)
    elif program == "find" and "-exec" in call.words:
        yield from _by_find(call.words)
    elif manifest := _manifest_changed(call):
        yield Write(Operation.REPLACE, manifest)
    elif program in ("patch", "apply_patch"):
        yield from _patched(call, call.input_file or next(iter(operands), ""))
    elif program == "git":
        yield from _by_git(call, output)
    elif "--fix" in call.words and re.search(r"(?i)\bfixed [1-9]|\b[1-9]\d* fixed", output):
        yield Write(Operation.REPLACE, new=output, certain=False)
    elif Purpose.SCRIPT in purposes_of(call):
        yield from _by_script(code_of(call, text_of) or "")


def code_of(call: Call, text_of: Callable[[str], str | None]) -> str | None:
    script = script_of(call)
    return text_of(script) if script else call.stdin or " ".join(call.words[1:])


def git_arguments(call: Call) -> tuple[str, ...]:
    """From the subcommand on. Empty for any other program."""
    words = call.words[1:] if call.program == "git" else ()
    while words and words[0].startswith("-"):
        words = words[2:] if words[0] in ("-C", "-c") else words[1:]
    return words


def _written(path: str, text: str, appends: bool) -> Write:
    return (
        Write(Operation.REPLACE, path, "", text or None) if appends else Write(Operation.WRITE, path, new=text or None)
    )


def _copied(operands: list[str], *, move: bool) -> Iterator[Write]:
    for source in operands[:-1]:
        into_folder = operands[-1].endswith(("/", "/.")) or operands[-1] == "." or len(operands) > 2
        yield Write(
            Operation.COPY, f"{operands[-1]}/{source.rpartition('/')[2]}" if into_folder else operands[-1], source
        )
        if move:
            yield Write(Operation.DELETE, source)


def _manifest_changed(call: Call) -> str:
    manifest, actions = _MANIFESTS.get(call.program, ("", ""))
    names_a_package = len(call.operands) > 1 and call.operands[0] in actions.split()
    return manifest if names_a_package and not {"-g", "--global", "--no-save"}.intersection(call.words) else ""


def _by_find(words: tuple[str, ...]) -> Iterator[Write]:
    if _edits_in_place(Call(words[words.index("-exec") + 1 :])):
        names = [name for flag, name in pairwise(words) if flag in ("-name", "-iname")]
        yield from (Write(Operation.REPLACE, name, certain=False) for name in names or [ANYWHERE])


def _edits_in_place(call: Call) -> bool:
    return call.program in ("sed", "gsed", "perl") and any(re.match(r"-\w*i|--in-place", w) for w in call.words[1:])


def _edited_in_place(call: Call) -> Iterator[Write]:
    operands = [word for word in call.operands if word]
    scripts = max(1, call.words.count("-e"))
    expression = " ".join(operands[:scripts])
    parts = expression[2:].split(expression[1]) if re.match(r"s\W", expression) else []
    old, new = (part.replace("\\", "") for part in parts[:2]) if len(parts) == 3 else (None, expression)
    for path in operands[scripts:] or [ANYWHERE]:
        yield Write(Operation.REPLACE, path, old, new, certain=False)


def _patched(call: Call, patch_file: str) -> Iterator[Write]:
    if {"--check", "--dry-run", "--stat", "--cached"}.intersection(call.words):
        return
    text = call.stdin or (call.fed_by.echoed if call.fed_by else "")
    backwards = bool({"-R", "--reverse"}.intersection(call.words))
    if patch_file and not text and not backwards:
        yield Write(Operation.APPLY_DIFF, old=patch_file)
        return
    sides = (text or patch_file, "") if backwards else ("", text or patch_file)
    for path in re.findall(r"^(?:\+\+\+ (?:b/)?|\*\*\* \w+ File: )(\S+)", text, re.M) or [ANYWHERE]:
        yield Write(Operation.REPLACE, path, *sides)


def _by_git(call: Call, output: str) -> Iterator[Write]:
    action, *rest = git_arguments(call) or ("",)
    operands = [word for word in rest if not word.startswith("-") or word == "-"]
    if action == "commit":
        yield Write(Operation.COMMIT)
    elif action == "stash" and "No local changes to save" not in output:
        if operands[:1] in (["pop"], ["apply"]):
            yield Write(Operation.UNSTASH)
        elif operands[:1] not in (["list"], ["show"], ["drop"], ["clear"]):
            yield Write(Operation.STASH)
    elif action == "apply":
        yield from _patched(call, call.input_file or next(iter(operands), ""))
    elif action == "rm" and "--cached" not in rest:
        yield from (Write(Operation.DELETE, path) for path in operands)
    elif action == "mv":
        yield from _copied(operands, move=True)
    elif action == "reset" and "--hard" in rest:
        yield Write(Operation.RESTORE) if operands in ([], ["HEAD"]) else Write(Operation.REPLACE)
    elif action in ("checkout", "switch", "restore"):
        yield from _checked_out(action, rest, operands)
    elif action in ("merge", "rebase", "pull", "cherry-pick", "revert", "am") and not re.search("up.to.date", output):
        yield Write(Operation.REPLACE, certain=False)


def _checked_out(action: str, rest: list[str], operands: list[str]) -> Iterator[Write]:
    if {"-b", "-B", "-c", "-C"}.intersection(rest) and len(operands) < 2:
        return
    if action == "restore" and "--staged" in rest and "--worktree" not in rest:
        return
    paths = rest[rest.index("--") + 1 :] if "--" in rest else []
    if not paths and action != "switch":
        paths = [word for word in operands if action == "restore" or re.search(r"^\.$|\.[a-z]+$|/$", word)]
    from_head = set(operands) - set(paths) <= {"HEAD"} and not any(word.startswith("--source") for word in rest)
    for path in paths:
        yield Write(Operation.RESTORE if from_head else Operation.WRITE, ANYWHERE if path == "." else path)
    if operands and not paths:
        yield Write(Operation.SWITCH, new=operands[-1])


def _by_script(code: str) -> Iterator[Write]:
    """A script that rewrites files is taken to change those that it names."""
    if ("write" in code.lower() or "sed -i" in code or "inplace" in code) and re.search(_WRITES_IN_CODE, code):
        paths = dict.fromkeys(re.findall(_PATH_IN_CODE, code))
        yield from (Write(Operation.REPLACE, path, new=code, certain=False) for path in paths)
