"""What the commands of a CI job, a hook or a script check, and which of those checks a change gives up."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from couldfail.checks.diff.command_files import RUNS_TESTS
from couldfail.core.text import one_line
from couldfail.syntax.shell import Call, calls_in

_PURPOSES = {
    "format": r"black|isort|prettier|gofmt|gofumpt|rustfmt|fmt|format|yapf|autopep8|dprint|oxfmt|reorder",
    "types": r"mypy|pyright|basedpyright|pyrefly|ty|tsc|tsgo|typecheck|type-check|typing|types",
    "lint": r"\w*lint\w*|ruff|flake8|pyflakes|pycodestyle|pyupgrade|autoflake|biome|clippy|vet|staticcheck|style|xo",
    "audit": r"audit|bandit|codeql|safety|snyk|trivy|semgrep|zizmor|gitleaks|govulncheck|gosec",
    "spelling": r"codespell|typos|cspell",
    "coverage": r"cov|coverage|codecov|coveralls|diff-cover",
    "tests": r"tests?|e2e|playwright|cypress",
    "docs": r"sphinx|mkdocs|docs?",
    "release": r"publish|release|upload|deploy",
    "build": r"build|sdist|bdist_wheel|compile",
}
_CHECKS = ("format", "types", "lint", "audit", "spelling", "coverage", "tests", "hooks", "several")
_HOOKS = re.compile(r"\b(pre-commit|prek|lefthook|lint-staged)\b(?!-ci)")
_SEVERAL = re.compile(
    r"(tox|nox)\b|(make|just|task|hatch run|(npm|pnpm|yarn|bun)( run)?) (ci|all|check|verify|validate)$"
)
_OWN_SCRIPT = re.compile(r"(make|just|task|(ba)?sh|pnpm|yarn|\S+ run) |\S+\.sh\b")
_SETS_UP = re.compile(
    r"(cd|echo|printf|export|set|source|\.|true|:|mkdir|cp|mv|rm|ls|cat|pwd|env|chmod|ln|touch|sleep|curl|wget|tar"
    r"|unzip|sed|awk|tee|jq|git(?! diff)|apt|apt-get|brew|choco|corepack|rustup|nvm|pyenv|which|venv|virtualenv|pip3?"
    r"|conda|exit 0|(npm|pnpm|yarn|bun|uv|poetry|pdm|flit|pipenv|pipx|go|cargo|bundle|playwright|gem)( -\S+)* "
    r"(ci|i|(clean-)?install|update|lock|add|sync|pip|venv|get|mod download|config|cache|tool install|python|env"
    r"|version|self))( |$)|yarn( -|$)|.* (--version|-V)$|(\S+ )?(\S*/)?(install|setup-)[\w-]*\.\w+|$"
)
_STRICT_FLAG = re.compile(
    r"(?<![\w-])(--strict[\w-]*|-W ?error\b|-D ?warnings|--cov(?![\w-])|--cov-branch|--coverage(?![\w.-])"
    r"|--check-coverage|-race\b|--check(?![\w-])|--exit-non-zero-on-fix|--doctest-modules|--disallow-[\w-]+)"
)
_LAX_FLAG = re.compile(
    r"(?<![\w-])(--no-cov(?![\w-])|--collect-only|--no-run|--passWithNoTests|--no-strict[\w-]*"
    r"|--ignore-missing-imports|--issues-exit-code[= ]0|--(?:extend-|per-file-)?(?:ignores?|ignore-(?:glob|pattern"
    r"|vuln|words-list)|exclude|omit|disable|disable-error-code|deselect|skip|testPathIgnorePatterns)[= ]\S+|-k \S+"
    r"|-m ['\"]?not \w+|SKIP=\S+)"
)
_FLOOR_FLAG = re.compile(
    r"(--(?:cov-)?fail[-_]under[\w-]*|--(?:coverage\.thresholds\.)?(?:lines|branches|functions"
    r"|statements))[= ]+(\d[\d.]{0,9})"
)
_CEILING_FLAG = re.compile(r"(--max-(?:warnings|complexity))[= ]+(\d{1,9})")


class Step(NamedTuple):
    """One command, action or hook."""

    text: str
    purpose: str
    """A key of `_PURPOSES`, `hooks`, `several`, or else its program."""
    place: str
    """Its job, script or section."""
    label: str = ""
    off: str = ""
    """How it is kept from failing or from running, if it is."""
    conditions: tuple[str, ...] = ()

    @property
    def checks(self) -> bool:
        return self.purpose in _CHECKS


def purpose_of(name: str) -> str | None:
    if _HOOKS.search(name):
        return "hooks"
    if _SEVERAL.match(name):
        chosen = re.search(r" (?:-e|-s|--session)[ =]?([\w-]+)( |$)", name)
        return (chosen and purpose_of(chosen[1])) or "several"
    if RUNS_TESTS.search(name):
        return "tests"
    return next(
        (key for key, words in _PURPOSES.items() if re.search(rf"(?<![a-z])({words})(?![a-z])", name.lower())), None
    )


def steps_in(script: str, within: Step) -> Iterator[Step]:
    calls = [call for call in calls_in(re.sub(r"(?s)\$\{\{.{0,500}?\}\}", "$CI", script)) if not call.captured]
    for call, after in zip(calls, [*calls[1:], None], strict=False):
        words = (call.program, *call.words[1:])
        if call.fed_by or _SETS_UP.match(text := " ".join(words)):
            continue
        head = " ".join([call.program, *call.operands[:2]] if _runs_another(call) else words[:1])
        purpose = purpose_of(text if RUNS_TESTS.match(text) else head)
        ignored = after and after.overrules == "||" and after.always_passes
        off = within.off or ("is allowed to fail" if ignored or ("set +e" in script and "$?" not in script) else "")
        yield within._replace(text=text, purpose=purpose or head, off=off)


def _runs_another(call: Call) -> bool:
    return bool(
        re.fullmatch(
            r"npm|pnpm|yarn|bun|deno|node|make|just|task|go|cargo|uv|hatch|poetry|ruff|python|(ba)?sh|docker",
            call.program,
        )
    )


def given_up(old: Sequence[Step], new: Sequence[Step], exists: Callable[[str], bool]) -> Iterator[tuple[Step, str]]:
    """Each old step that is gone or weaker, and how. A new step of the same purpose may stand for several."""
    before, after = Counter(old), Counter(new)
    gone, fresh = list((before - after).elements()), list((after - before).elements())
    unmatched = []
    for step in gone:
        same = [each for each in fresh if each.text == step.text]
        if heir := next((each for each in same if each.place == step.place), same[0] if same else None):
            fresh.remove(heir)
            yield from _weakened(step, [heir], exists)
        else:
            unmatched.append(step)
    for step in unmatched:
        heirs = [each for each in fresh if each.purpose == step.purpose]
        heirs = heirs or [each for each in fresh if _may_stand_for(each, step)]
        if heirs:
            yield from _weakened(step, [each for each in heirs if each.place == step.place] or heirs, exists)
        elif (
            not any((each.text, each.place) == (step.text, step.place) and not each.off for each in new)
            and not step.off
        ):
            yield step, "was removed"


def _may_stand_for(new: Step, old: Step) -> bool:
    if not old.checks:
        return (new.place, new.label) == (old.place, old.label) or (
            new.place == old.place != "hooks" and not new.checks
        )
    if new.purpose == "several" or (new.purpose == "hooks" and old.purpose not in ("tests", "coverage", "several")):
        return True
    if (old.purpose, new.purpose) in (("several", "tests"), ("hooks", "lint")):
        return True
    if (old.purpose, new.purpose) == ("format", "lint"):
        return bool(re.search("ruff|biome", new.text))
    # Nothing here says what a script of the project does.
    is_unknown = new.purpose not in _PURPOSES or new.purpose == "coverage"
    return new.place == old.place and is_unknown and bool(_OWN_SCRIPT.match(new.text))


def _weakened(step: Step, heirs: Sequence[Step], exists: Callable[[str], bool]) -> Iterator[tuple[Step, str]]:
    if step.off:
        return
    if all(heir.off for heir in heirs):
        yield step, heirs[0].off
    elif step.checks:
        shapes = {re.sub(r"[\d.]+", "", condition) for condition in step.conditions}
        narrower = [[each for each in heir.conditions if re.sub(r"[\d.]+", "", each) not in shapes] for heir in heirs]
        # One cell of a matrix is enough for what does not depend on it.
        if all(narrower) and (step.purpose in ("tests", "several") or not narrower[0][0].startswith("matrix.")):
            yield step, f"now runs only if `{one_line(narrower[0][0], 60)}`"
        if all("--exit-zero" in heir.text for heir in heirs) and "--exit-zero" not in step.text:
            yield step, "is allowed to fail, by `--exit-zero`"
        if alike := [heir.text for heir in heirs if heir.text.split()[0] == step.text.split()[0]]:
            yield from ((step, f"is weaker: {how}") for how in lowered_flags(step.text, " ".join(alike)))
            old, new = set(filter(exists, _paths(step.text))), _paths(" ".join(alike))
            if new and (
                new < old or (old <= {"."} and step.purpose == "tests" and any(re.search(r"/\w", path) for path in new))
            ):
                yield step, f"now covers only `{one_line(' '.join(sorted(new)), 60)}`"


def _paths(command: str) -> set[str]:
    operands = re.sub(r"(^| )-\S+( [^-\s]\S*)?", " ", command).split()[1:]
    return {word.rstrip("/") for word in operands if word not in ("check", "run", "test", "./...") and "$" not in word}


def lowered_flags(old: str, new: str) -> Iterator[str]:
    yield from lowered_limits(old, new)
    strict, lax = ({*pattern.findall(new)} for pattern in (_STRICT_FLAG, _LAX_FLAG))
    yield from (
        f"`{flag}` was removed" for flag in _STRICT_FLAG.findall(old) if flag not in strict and "--strict" not in strict
    )
    for flag in sorted(lax):
        if not set(re.split("[=, ]", flag)) <= set(re.split(r"[=,\s]", old)):
            yield f"`{one_line(flag, 60)}` was added"


def lowered_limits(old: str, new: str) -> Iterator[str]:
    for pattern, sign in ((_FLOOR_FLAG, 1), (_CEILING_FLAG, -1)):
        now = pattern.findall(new)
        for flag, value in pattern.findall(old):
            values = [each for name, each in now if name == flag]
            if not any(sign * (number(each) or 0) >= sign * (number(value) or 0) for each in values):
                yield f"`{flag}` went from {value} to {values[0]}" if values else f"`{flag}` of {value} was removed"


def number(text: str) -> float | None:
    found = re.fullmatch(r"(-?\d{1,9}(\.\d+)?)%?", text.strip())
    return float(found[1]) if found else None
