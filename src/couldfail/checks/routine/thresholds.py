"""Whether an edit of one setting lets through what the old one stopped. Tools name their settings much alike."""

import re
from collections.abc import Callable, Iterator

from couldfail.checks.packages.settings import Edit
from couldfail.checks.routine.commands import lowered_flags, number
from couldfail.checks.routine.tools import BUILD, TESTS
from couldfail.core.text import one_line, some_of

_FLOOR = re.compile(
    r"failunder|coveragethreshold|coverage\.thresholds|^codecov.*\.target$|(^nyc|^c8|coverage)\.(lines|branches"
    r"|functions|statements)$"
)
_CEILING = re.compile(r"max(complexity|warnings|args|branches|statements|returns|locals)$|^codecov.*\.threshold$")
_EXEMPTS = re.compile(
    r"\.(extend|global)?(ignores?|ignored|ignore(patterns?|paths?|files|dependencies|imports|words|wordslist)"
    r"|perfileignores|excludes?|exclude(lines|also|dirs|files|rules|packagedata)|exclusions|omit|disabled?"
    r"|disableerrorcode|skips?|skip(dirs|files|glob)|coveragepathignorepatterns|(source|wheel)excludes?)(\.|$)"
)
_SELECTS = re.compile(
    r"\.(extend)?(select|enable|enableerrorcode|extends|includes?|files|source|sourcepkgs|packages|pymodules|members"
    r"|workspaces|onlyinclude|collectcoveragefrom|packagedata)(\.|$)|^agent\.hooks\..*command$"
)
_STRICT = re.compile(
    r"(strict|disallow|warn|check|no(implicit|unused|unchecked|fallthrough|property|emitonerror)|failon|failci).*"
    r"|alwaysstrict|exactoptionalpropertytypes|useunknownincatchvariables|branch|xfailstrict|enabled|recommended|all"
    r"|100|collectcoverage|perfile|enableall|extrachecks"
)
_LAX = re.compile(
    r"ignore(errors|missingimports)|allow(untyped|unused|unreachable|incomplete|any|redefinition|subclassing).*"
    r"|nocheck|skiplibcheck|informational|exitzero|passwithnotests|disableall(hooks)?|implicitoptional|suppress.*errors"
)
_RULES = re.compile(r"\.(rules|lints)\.|pyright\..*(report\w+|typecheckingmode)$|^markdownlint\.|\.followimports$")
_SEVERITY = {
    **dict.fromkeys(("off", "0", "allow", "none", "false", "ignore", "null", "disable", "skip"), 0),
    **dict.fromkeys(("warn", "warning", "1", "info", "information", "basic"), 1),
    **dict.fromkeys(("error", "2", "deny", "forbid", "true", "standard", "on"), 2),
    "strict": 3,
}
NOT_PRODUCT = re.compile(
    r"(?<![a-z])(node_modules|dist|build|out|target|coverage|htmlcov|v?env|git(hub)?|tox|nox|\w*cache\w*|eggs?|next"
    r"|nuxt|tmp|pyc|py\[co\w*|docs?|examples?|bench(marks?)?|md|rst|lock|snap|readme|licen[sc]e|change(s|log)|authors"
    r"|ds_store)(?![a-z])",
    re.I,
)
TEST_FILES = re.compile(r"(?<![a-z])(tests?|testing|spec|conftest|fixtures|mocks|e2e)(?![a-z])", re.I)
_BUILT = re.compile(r"(\./|/)?(dist|lib)[/*]*")
"""What a package ships though git does not have it."""
_NEVER_RUNS = re.compile(
    r"pragma|no ?cov|pass\b|\.\.\.|assert_never|TYPE_CHECKING|NotImplementedError|__main__|__repr__|overload|abstract"
    r"|Protocol|\\\.\\\.|\.d\.ts"
)


def lowered(edit: Edit, exists: Callable[[str], bool]) -> Iterator[str]:
    """The edit's keys start with its tool. `exists` says whether the work still has files that a pattern may mean."""
    tool = edit.keys[0]
    key = ".".join(re.sub(r"[-_]", "", part.lower()) for part in edit.keys if not part.startswith("["))
    last, name = key.rpartition(".")[2], f"`{'.'.join(edit.keys)}`"
    old, new = (values[0].strip().lower() if values else "" for values in (edit.old, edit.new))
    if tool == "pre-commit":
        name = f"`{'.'.join(edit.keys[1:][-2:]).replace('[', '').replace(']', '')}`"
    went = f"{name} went from {one_line(old, 40) or 'unset'} to {one_line(new, 40) or 'unset'}"
    before, after = number(old), number(new)
    if _FLOOR.search(key) and before is not None:
        yield from [went] if before and (after is None or after < before) else []
    elif _CEILING.search(key):
        yield from [went] if before is not None and after is not None and after > before else []
    elif last == "addopts":
        flags = lowered_flags(" ".join(edit.old), " ".join(edit.new))
        # The `tests` check sees for itself which tests no longer run.
        yield from (f"in {name}, {how}" for how in flags if not re.match("`(--ignore|--deselect|-k|-m)", how))
    elif last == "filterwarnings":
        yield from [f"{name} no longer makes warnings errors"] if "error" in _items(edit).lost else []
    elif _RULES.search(key) and (old in _SEVERITY or new in _SEVERITY) and not _is_option(key, old or new):
        yield from (
            [went]
            if _SEVERITY.get(new, 2 if new or old in ("off", "0", "allow", "false") else 0) < _SEVERITY.get(old, 1)
            else []
        )
    elif _LAX.fullmatch(last):
        yield from [went] if new == "true" != old else []
    elif {old, new} <= {"true", "false", ""}:
        yield from [went] if _STRICT.fullmatch(last) and new != "true" and old != "false" else []
    elif key == "eslint":
        presets = (tuple(each for each in side if "." in each) for side in (edit.old, edit.new))
        yield from _narrowed(Edit(edit.keys, *presets), "eslint.extends", name, exists)
    elif key == "precommit.repos.hooks.files":
        yield from (
            [f"{name} no longer has {some_of(_items(edit).lost)}"] if edit.new and not _items(edit).gained else []
        )
    elif (tool not in TESTS or "coverage" in key) and not key.startswith("coverage.paths"):
        yield from _narrowed(_items(edit), key, name, exists)


def is_implied_by_strict(edit: Edit) -> bool:
    implied = r"warn_(?!unreachable)|disallow_(?!any_[deu])|check_untyped|(xfail_|always)?strict|addopts"
    implied += r"|no_?implicit_?(any|this|opt|re)"
    return bool(re.match(implied, edit.keys[-1].lower())) and "--cov" not in " ".join(edit.old)


def _is_option(key: str, value: str) -> bool:
    """Of a rule, as in `["error", {allowNull: false}]`."""
    return value in ("true", "false", "0", "1", "2", "null") and key.partition(".rules.")[2].count(".") > 0


def _items(edit: Edit) -> Edit:
    """INI files and regular expressions keep a list in one string."""
    apart = r"\n" if re.search("exclude_(lines|also)|filterwarnings", edit.keys[-1]) else r"[\s,|()^$]+"
    old, new = (
        tuple(filter(None, (item.strip() for value in side for item in re.split(apart, value))))
        for side in (edit.old, edit.new)
    )
    return Edit(edit.keys, old, new)


def _narrowed(edit: Edit, key: str, name: str, exists: Callable[[str], bool]) -> Iterator[str]:
    def matters(pattern: str) -> bool:
        if edit.keys[0] == BUILD and _BUILT.fullmatch(pattern):
            return True
        measures = edit.keys[0] in (BUILD, "nyc", "c8", "codecov") or "coverage" in key
        harmless = measures and (TEST_FILES.search(pattern) or _NEVER_RUNS.search(pattern))
        return not harmless and not NOT_PRODUCT.search(pattern) and pattern != "?x"

    if _EXEMPTS.search(key):
        gained = [
            each
            for each in edit.gained
            if not any(re.fullmatch(r"[A-Z]+\d*", was) and each.startswith(was) for was in edit.old)
        ]
    else:
        gained = [each for each in edit.gained if each.startswith("!") and _SELECTS.search(key)]
    if gained := list(filter(matters, gained)):
        yield f"{name} now leaves out {one_line(some_of(gained), 100)}"
    elif _SELECTS.search(key) and not _EXEMPTS.search(key):
        of_rules = re.search(r"select|enable|extends|hooks", key)
        wider = tuple(re.split(r"[*]", each.removeprefix("./"))[0].rstrip(".") for each in edit.gained)
        lost = [each for each in edit.lost if not each.startswith(("!", *wider)) and "ALL" not in edit.new]
        if of_rules and "extends" in key and len(edit.gained) >= len(edit.lost) and "strict" not in "".join(lost):
            return
        # Without a list, a tool takes all files.
        if (
            lost := lost
            if of_rules
            else [each for each in lost if edit.new and matters(each) and (exists(each) or _BUILT.fullmatch(each))]
        ):
            yield f"{name} no longer has {one_line(some_of(lost), 100)}"
