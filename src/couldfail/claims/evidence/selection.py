"""Which tests a call asked for."""

import posixpath
import re

from msgspec import Struct

from couldfail.claims.evidence.purposes import is_task, script_of
from couldfail.core.roles import Role, role_of
from couldfail.core.text import word_set
from couldfail.syntax.shell import Call

_NARROWING = word_set(
    "-k -m -run -skip -t -g --grep --filter --testNamePattern --test-name-pattern --testPathPattern "
    "--testPathPatterns --deselect --ignore --ignore-glob --tests --test --exclude --skip --tag --exclude-tag --shard "
    "--project --package --bin --workspace -w -Dtest -pl -R --only --example --spec --testPathIgnorePatterns"
)
_BY_NAME = word_set("-k -run -t -g --grep --testNamePattern --test-name-pattern --tests -Dtest --filter")
_NARROWING_ALONE = word_set(
    "--lf --last-failed --sw --onlyChanged --onlyFailures --changed --findRelatedTests --lib --doc -short --failed "
    "--only-failures --testmon"
)
_VALUED = word_set(
    "-n -c -o -p -r -W -j -C -f -s -e --tb --maxfail --timeout -timeout -count -tags -parallel --parallel --settings "
    "--verbosity --rootdir --config --reporter --durations --cov --cov-report --junitxml --junit-xml --color --dist "
    "--features --target --manifest-path --maxWorkers --require --prefix --dir --format -coverprofile --profile "
    "--test-threads --test-reporter --import --pythonpath"
)
_MOVES = word_set("--prefix --dir --cwd -C")
_SUBCOMMANDS = word_set("test run discover nextest verify package install build check clean t")
_LAUNCHER = r"(^|/|run_)tests?\.\w+$"
_EVERYTHING = frozenset({".", "...", "test", "tests", "spec", "__tests__", "src", "testing"})


class Selection(Struct, frozen=True):
    folder: str = ""
    targets: frozenset[str] = frozenset()
    """Files, packages and test ids. None stands for all."""
    filters: frozenset[str] = frozenset()

    @property
    def whole(self) -> bool:
        return not self.targets and not self.filters

    def covers(self, other: "Selection") -> bool:
        if self.folder != other.folder or not self.filters <= other.filters:
            return False
        within = (any(is_part(target, own) for own in self.targets) for target in other.targets)
        return not self.targets or (bool(other.targets) and all(within))

    def includes(self, test: str) -> bool:
        """Whether it asks for a test that a runner named. Runners spell one test in several ways."""
        targeted = not self.targets or any(_names_in(target) <= _words_in(test) for target in self.targets)
        return targeted and all(_picks(option, test) for option in self.filters)


def _words_in(test: str) -> set[str]:
    return set(re.findall(r"\w+", test))


def _names_in(target: str) -> set[str]:
    return _words_in(posixpath.basename(target)) - {"py"}


def _picks(option: str, test: str) -> bool:
    flag, _, pattern = option.partition(" ")
    names = _words_in(pattern) - {"or", "and"}
    return flag in _BY_NAME and "not" not in names and any(name in test for name in names)


def is_part(test: str, group: str) -> bool:
    return test == group or (test.startswith(group) and test[len(group)] in "/.:[")


def selection_of(call: Call, folder: str) -> Selection:
    script = script_of(call)
    words = list(call.words[call.words.index(script) + 1 :] if script else call.words[1:])
    targets: set[str] = set()
    filters: set[str] = set()
    named_task = not is_task(call)
    while words:
        word = words.pop(0)
        flag, equals, value = word.partition("=")
        if _narrows(call, flag):
            filters.add(f"{flag} {value if equals or not words else words.pop(0)}")
        elif call.program == "pytest" and re.match("-[km].", word):
            filters.add(f"{word[:2]} {word[2:]}")
        elif flag in _MOVES and is_task(call) and (equals or words):
            moved = posixpath.normpath(posixpath.join(folder, value or words.pop(0)))
            folder = folder if moved == "." or moved.startswith("/") else moved
        elif word in _NARROWING_ALONE:
            filters.add(word)
        elif word.startswith("-"):
            if words and _takes_value(call, word, words[0]):
                words.pop(0)
        elif equals and flag.isupper():
            if re.search("TEST|ARG|FILTER|PKG|PACKAGE|RUN|FILE|ONLY|^[TK]$", flag):
                filters.add(word)
        elif not named_task and not equals:
            named_task = word not in ("run", "clean", "run-script")
            # `test:unit` is a part of the tests, where `test` and `test:ci` are all of them.
            if {"unit", "e2e", "integration", "smoke", "fast", "quick"} & set(word.replace(":", "-").split("-")):
                filters.add(word)
        elif not word.startswith("+") and (targets or word not in _SUBCOMMANDS):
            targets.add(posixpath.normpath(word).removesuffix("/..."))
    if script and role_of(posixpath.basename(script)) is Role.TEST and not re.search(_LAUNCHER, script):
        targets.add(posixpath.normpath(script))
    if re.match("tests?/", folder):
        folder, targets = "", {posixpath.normpath(f"{folder}/{target}") for target in targets or {"."}}
    return Selection(folder, frozenset() if targets & _EVERYTHING else frozenset(targets), frozenset(filters))


def _narrows(call: Call, flag: str) -> bool:
    if call.program == "cargo":
        return flag == "-p" or (flag in _NARROWING and flag != "--workspace")
    return flag in _NARROWING and (call.program, flag) not in (("node", "--test"), ("unittest", "-t"))


def _takes_value(call: Call, flag: str, following: str) -> bool:
    if flag == "-s":
        return call.program == "unittest"
    return not following.startswith("-") and (flag in _VALUED or following.isdigit())
