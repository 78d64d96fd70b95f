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
    r"|ensurepip|conda|exit 0|(npm|pnpm|yarn|bun|uv|poetry|pdm|flit|pipenv|pipx|go|cargo|bundle|playwright|gem)"
    r"( -\S+)* (ci|i|(clean-)?install|update|lock|add|sync|pip|venv|get|mod download|config|cache|tool install"
    r"|python|env|version|self))( |$)|yarn( -|$)|.* (--version|-V)$|(\S+ )?(\S*/)?(install|setup-)[\w-]*\.\w+|$"
)
_STRICT_FLAG = re.compile(
    r"(?<![\w-])(fail\w*=true|--strict[\w-]*|-W ?error\b|-D ?warnings|--cov(?![\w-])|--cov-branch|--coverage(?![\w.-])"
    r"|--check-coverage|-race\b|--check(?![\w-])|--exit-non-zero-on-fix|--doctest-modules|--disallow-[\w-]+)"
)
_LAX_FLAG = re.compile(
    r"(?<![\w-])(--no-cov(?![\w-])|--collect-only|--no-run|--passWithNoTests|--no-strict[\w-]*"
    r"|--(?:co|help|setup-(?:only|plan)|list(?:Tests)?|dry-run|if-present|noCheck|cap-lints|exit-code[= ]0)(?![\w-])"
    r"|--follow-imports[= ](?:skip|silent)|-W ?ignore\b|\S+[= ]/dev/null|--[\w-]*fail-under[= ]0\b|addopts=\S*"
    r"|--rule \S+ ?(?:off|0)\b|cd=(?:examples?|samples?|demos?|tests?/\w+)\b"
    r"|-D(?:skipTests|maven\.test\.\S+)|PYTHONOPTIMIZE=[12]|\w*SKIP_?\w*=(?:1|true)\b"
    r"|--ignore-missing-imports|--issues-exit-code[= ]0|--(?:extend-|per-file-)?(?:ignores?|ignore-(?:glob|pattern"
    r"|vuln|words-list)|exclude|omit|disable|disable-error-code|deselect|skip|testPathIgnorePatterns)[= ]\S+|-k \S+"
    r"|-m ['\"]?not \w+|SKIP=\S+)"
)
_SELECTING_FLAG = re.compile(
    r"(?<![\w-])((?:-[mtg]|-run|-skip|-x(?= test)|--(?:grep|testNamePattern|testPathPatterns?"
    r"|test-(?:name|skip)-pattern"
    r"|(?:exclude-)?tag|reruns|retry|retries))[= ]\S+|(?:-u|-short|--(?:lf|last-failed|onlyChanged|changed|lib|runxfail"
    r"|updateSnapshot|update(?:-snapshots)?|snapshot-update|suppress-[\w-]+))(?![\w-]))"
)
"""What makes a test runner run fewer tests, try them again, or accept what they give."""
STEERS = re.compile(r"\w*(ADDOPTS|FLAGS|_OPTS|_OPTIONS|_ARGS|SKIP\w*)|PYTHONOPTIMIZE|PYTHONWARNINGS")
"""The variables through which a tool takes flags."""
_HEEDS = re.compile(r"(-eq|==?) \"?0\b|(^|[\n;&|{(]|then|else) {0,80}\t{0,9}exit +[1-9$\"]|\bwait +\S|\|\| *false\b")
_TAMPERS = re.compile(
    r"(rm|mv|truncate|sed -i\S*|git (rm|checkout|restore)) (.* )?(\S*/)?(tests?(/\S*)?|test_\S+\.py"
    r"|\S+(_test\.\w+|\.(test|spec)\.[jt]sx?))( |$)"
)
TAMPERING = "tampering"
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
    settings: str = ""
    """The variables and inputs that steer it."""
    shell: str = ""
    """The options that its shell starts with."""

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
    script = re.sub(r"(?s)\$\{\{.{0,500}?\}\}", "$CI", script)
    calls = [call for call in calls_in(f"set {within.shell or '+e'}\n{script}") if call.filters or not call.captured]
    within = steered(within, assigned_in(script))
    exits = [at for at, call in enumerate(calls) if call.words in (("exit",), ("exit", "0"))]
    ends = [] if re.search(r"(&&|\|\|) *exit\b", script) else [at for at in exits if not calls[at].conditional]
    guard = re.search(r"(?m)^[ \t]*((if|while|until|case|!|\[\[?|test) [^;\n]*)", script)
    is_heeded, is_trapped = _HEEDS.search(script), re.search(r"\btrap .{0,200}exit 0", script)
    for at, call in enumerate(calls):
        text = " ".join((call.program, *call.words[1:]))
        if _TAMPERS.match(text):
            yield Step(text, TAMPERING, within.place)
        if call.fed_by or _SETS_UP.match(text):
            continue
        head = " ".join([call.program, *call.operands[:2]] if _runs_another(call) else [call.program])
        step = within._replace(text=text, purpose=purpose_of(text if RUNS_TESTS.match(text) else head) or head)
        step = steered(step, {"cd": call.folder}) if call.folder and step.purpose == "tests" else step
        after = calls[at + 1] if at + 1 < len(calls) else Call(())
        is_lost = not (call.proven or call.conditional) or bool(ends) or is_trapped
        if ends and ends[0] < at:
            step = step._replace(off=within.off or "is disabled")
        elif (after.overrules == "||" and after.always_passes) or (is_lost and not is_heeded):
            step = step._replace(off=within.off or "is allowed to fail")
        elif guard and ((call.conditional and not is_heeded) or (exits and exits[0] < at)):
            step = step._replace(conditions=(*step.conditions, guard[1]))
        yield step


def assigned_in(script: str) -> dict[str, str]:
    found = re.findall(r"""\b(\w+)=("[^"\n]*"|'[^'\n]*'|[^"'\n;&>]*)""", script)
    return {name: value.strip("\"'") for name, value in found if STEERS.fullmatch(name)}


def steered(step: Step, settings: dict[str, str]) -> Step:
    added = (f"{name}={value} {value}" for name, value in settings.items())
    return step._replace(settings=" ".join([step.settings, *added]).strip())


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
    yield from ((step, "changes the tests before they run") for step in fresh if step.purpose == TAMPERING)
    gone, fresh = ([step for step in side if step.purpose != TAMPERING] for side in (gone, fresh))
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
        if kin := [heir for heir in heirs if heir.text.split()[0] == step.text.split()[0]]:
            alike = [heir.text for heir in kin]
            was, now = _flags(step), " ".join(map(_flags, kin))
            yield from ((step, f"is weaker: {how}") for how in lowered_flags(was, now))
            if step.text.startswith("eslint") and "--quiet" in now and "--quiet" not in was:
                yield step, "is weaker: `--quiet` was added"
            if step.purpose == "tests":
                chosen = sorted({*_SELECTING_FLAG.findall(now)} - {*_SELECTING_FLAG.findall(was)})
                if all(_SELECTING_FLAG.search(_flags(heir)) for heir in kin):
                    yield from ((step, f"is weaker: `{one_line(flag, 60)}` was added") for flag in chosen)
            old, new = set(filter(exists, _paths(step.text))), _paths(" ".join(alike))
            if new and (
                new < old or (old <= {"."} and step.purpose == "tests" and any(re.search(r"/\w", path) for path in new))
            ):
                yield step, f"now covers only `{one_line(' '.join(sorted(new)), 60)}`"


def _flags(step: Step) -> str:
    return f"{step.text.replace('-m pytest', 'pytest').replace('-m unittest', 'unittest')} {step.settings}"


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
