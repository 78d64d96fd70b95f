"""Which parts of a Makefile or a justfile serve development only, and what its targets run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from couldfail.checks.command.recipes import recipe
from couldfail.checks.routine.deployments import deploys

BOOK = re.compile(r"(^|/)((GNU)?[mM]akefile|\.?[jJ]ustfile|[^/]*\.(mk|just))$")
MAX_SCRIPT = 20_000

_DEVELOPS = re.compile(
    r"\w*lint\w*|format|fmt|style|tests?|check|ci|e2e|docs?|cov|coverage|\w*clean|release|publish|bump|changelog|tag|version"
    r"|help|bench\w*|mypy|types?|typing|typecheck|ruff|black|isort|flake8|clippy|vet|audit|spell\w*|precommit|tox"
)
_ACTS = re.compile(r"build|install|migrat\w*|run|serve|start|deploy|db|database|seed|prod\w*|staging")
_BUILDS = re.compile(r"\b(go|cargo|docker|cmake) +(--)?build|\$[({](CC|CXX)[)}]")
_VARIABLE = re.compile(r"(\w+)\s*(?:[:?+!]|::)?=(.*)", re.S)
_RULE = re.compile(r"@?([\w.-]+)([^:\n]*):(?!=)")
_USE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")
_BUILT_IN = re.compile(r"SHELL|MAKE\w*|PATH|VPATH|CC|CXX|CPP|AR|(C|CXX|CPP|LD|GO|RUST)FLAGS|LDLIBS")


class _Block(NamedTuple):
    """A line at the margin, with those that continue it."""

    text: str
    target: str = ""
    variable: str = ""
    develops: bool = False


def _blocks(path: str, text: str) -> Iterator[_Block]:
    lines = [line.rstrip() for line in text.replace("\\\n", " ").split("\n") if line.strip() and line[0] != "#"]
    # Only a tab continues a rule of Make.
    for block in re.split(r"\n(?=\S)" if "just" in path.lower() else r"\n(?!\t) *", "\n".join(lines)):
        if variable := _VARIABLE.match(block):
            yield _Block(block, variable=variable[1])
        elif rule := _RULE.match(block):
            names = [rule[1]] if "just" in path.lower() else [rule[1], *rule[2].split()]
            develops = all(map(_is_for_development, names)) and not deploys(block.partition(":")[2])
            # A variable that is set for one target also holds for all that the target needs.
            builds = ("release" in rule[1] and _BUILDS.search(block)) or re.match(r"[^\n:]*:[\w :+?]*=", block)
            yield _Block(block, rule[1], develops=develops and not builds)
        elif block:
            yield _Block(block)


def _is_for_development(target: str) -> bool:
    words = re.split(r"[-_]", target.replace("pre-commit", "precommit"))
    if any(map(_ACTS.fullmatch, words)):
        return any(re.fullmatch("docs?|hooks|precommit", word) for word in words) or (
            words[0] == "run" and all(map(_DEVELOPS.fullmatch, words[1:] or [""]))
        )
    return any(map(_DEVELOPS.fullmatch, words))


def _reached(texts: list[str], blocks: list[_Block]) -> set[str]:
    """The variables that these texts use, also through others."""
    values: dict[str, list[str]] = {}
    for block in blocks:
        values.setdefault(block.variable, []).append(block.text.partition("=")[2])
    found = set[str]()
    for text in texts:
        for name in set(re.findall(r"\w+", text)) & values.keys() - found:
            found.add(name)
            texts += values[name]
    return found


def only_development_changed(path: str, old: str, new: str) -> bool:
    sides = [list(_blocks(path, text)) for text in (old, new)]
    both = sides[0] + sides[1]
    own = _reached([block.text for block in both if block.develops], both)
    own -= _reached([block.text for block in both if not block.develops and not block.variable], both)
    if re.search(r"(?m)^(export *$|\.EXPORT_ALL|set export|[-s]?include |import )", new):
        own = set()  # Any command, or a file that is not read here, may use them.
    rests, phony, goals = [], [], []
    for blocks in sides:
        phony.append({name for each in blocks if each.target == ".PHONY" for name in each.text.split()[1:]})
        goals.append(next((each for each in blocks if each.target[:1] not in ("", ".")), _Block("", develops=True)))
        rests.append(
            [
                each.text
                for each in blocks
                if not each.develops
                and each.target != ".PHONY"
                and (each.variable not in own or _BUILT_IN.fullmatch(each.variable))
            ]
        )
    # Without `.PHONY`, a folder of the target's name keeps it from running.
    is_phony = (phony[0] - phony[1]).isdisjoint(each.target for each in sides[1])
    return rests[0] == rests[1] and is_phony and goals[0].develops == goals[1].develops


def scripts_of(path: str, text: str) -> dict[str, str]:
    """Each target's commands, with the file's variables filled in."""
    blocks, values, scripts = list(_blocks(path, text)), dict[str, str](), dict[str, str]()
    for block in blocks:
        if block.variable:
            head, _, value = block.text.partition("=")
            kept = values.get(block.variable, "") if head.endswith("+") else ""
            values[block.variable] = f"{kept} {value.strip().strip(chr(34))}".strip()[:MAX_SCRIPT]
    for block in blocks:
        if block.target[:1] not in ("", "."):
            script = recipe(path, block.text, block.target) or ""
            for _ in range(3):
                script = _USE.sub(lambda use: values.get(use[1] or use[2], f"${use[1] or use[2]}"), script)[:MAX_SCRIPT]
            script = re.sub(r"(?m)^-@?(.*)", r"\1 || true", script.replace("$$", "$"))
            scripts[block.target] = f"{scripts.get(block.target, '')}\n{script}"
    return scripts
