"""Runs `go test` with JSON events, keeps them, and prints the text that they carry."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.runners.probes.launch.marks import Marks
from couldfail.runners.probes.launch.session import Session, ask, become, relay, show

_SWITCHES = frozenset(
    {"a", "n", "x", "v", "c", "h", "help", "work", "race", "msan", "asan", "cover", "json", "short", "failfast"}
    | {"trimpath", "benchmem", "fullpath", "linkshared", "modcacherw", "buildvcs", "artifacts", "update"}
)
_CHOOSE_FILES = frozenset({"C", "tags", "mod", "modfile", "overlay", "race", "msan", "asan"})
_LIST_FORMAT = '{{.ImportPath}}\t{{.Dir}}\t{{join .TestGoFiles "\\t"}}\t{{join .XTestGoFiles "\\t"}}'


@dataclass
class _Command:
    flags: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each flag's name, with the words that spell it."""
    patterns: list[str] = field(default_factory=list)
    tail: list[str] = field(default_factory=list)
    """`-args` and what follows."""

    def value(self, name: str) -> str | None:
        words = dict(self.flags).get(name)
        return None if words is None else words[1] if len(words) > 1 else words[0].partition("=")[2]

    def words(self, names: frozenset[str]) -> list[str]:
        return [word for name, words in self.flags if name in names for word in words]


def _parse(words: list[str]) -> _Command:
    command = _Command()
    while words:
        word, *words = words
        if word in ("-args", "--args", "--"):
            command.tail = [part for part in (word, *words) if not re.fullmatch(r"--?(update|test\.failfast)", part)]
            break
        if not word.startswith("-"):
            command.patterns.append(word)
            continue
        name = word.lstrip("-").partition("=")[0].removeprefix("test.")
        takes_value = "=" not in word and name not in _SWITCHES and bool(words)
        # A flag of the test binary's own may be a switch, followed by another flag.
        takes_value = takes_value and (name.endswith("flags") or not words[0].startswith("-"))
        command.flags.append((name, [word, words.pop(0)] if takes_value else [word]))
    return command


def main(real: str, arguments: list[str]) -> int:
    position = 0 if not arguments[0].startswith("-C") else 1 if "=" in arguments[0] else 2
    command = _parse(arguments[:position] + arguments[position + 1 :])
    names = frozenset(name for name, _ in command.flags)
    if arguments[position : position + 1] != ["test"] or names & {"c", "n", "h", "help", "list"}:
        become([real, *arguments])
    session = Session("go")
    # Any explicit count turns the cache off, so a project that repeats its tests keeps its own.
    count = command.value("count") or "0"
    added = [f"-count={count if count != '0' else 1}", "-failfast=false"]
    kept = command.words(names - {"C", "count", "failfast", "update"})
    start = [real, "test", *command.words(frozenset({"C"}))]
    marks = Marks(session, ".go")
    if not session.report:
        marks.drop()
        become([*start, *added, *command.patterns, *kept, *command.tail])

    session.log(Action="launch", Dir=os.path.abspath(command.value("C") or "."))
    packages = _packages(real, command)
    patterns = command.patterns
    only = None
    if session.select is not None and packages is not None:
        folders = {os.path.dirname(re.sub(r"(^|/)testdata/.*", r"\1", path)) for path in session.select}
        wanted = {os.path.normpath(os.path.join(session.root, folder)) for folder in folders}
        packages = [row for row in packages if row[1] and os.path.realpath(row[1]) in wanted]
        if not packages:
            session.log(Action="exit", Code=0)
            return 0
        if not any(pattern.endswith(".go") for pattern in patterns):
            patterns = [row[0] for row in packages]
        if "run" not in names and not command.tail and "run" not in os.environ.get("GOFLAGS", ""):
            only = _name_filter(session.select)
    for package, folder, *files in packages or ():
        session.log(Action="package", Package=package, Dir=folder, Files=list(filter(None, files)), Narrowed=bool(only))
    if only:
        added.append(f"-run={only}")

    kept = [word for word in kept if word != "-json=false"]
    words = [*start, "-json", *added, *patterns, *kept, *command.tail]
    code = _run_marked(session, marks, command, words, packages or []) if marks.texts() else None
    if code is None:
        code, _ = _run(session, words, "json" in names)
    session.log(Action="exit", Code=code)
    return code


def _run(session: Session, words: list[str], shows_json: bool) -> tuple[int, bool]:
    """Also whether the tests started, with everything built."""
    built, started = True, False

    def on_output(line: str) -> None:
        nonlocal built, started
        try:
            event = json.loads(line) if line.startswith('{"') else None
        except json.JSONDecodeError:
            event = None
        started = started or event is not None
        built = built and not re.search(r"FAIL.*\[(build|setup) failed\]", line)
        session.log(**event or {"Action": "text", "Output": line})
        show(line if event is None or shows_json else event.get("Output", ""))

    def on_error(line: str) -> None:
        session.log(Action="text", Output=line)
        show(line, error=True)

    return relay(words, on_output, on_error), built and started


def _run_marked(
    session: Session, marks: Marks, command: _Command, words: list[str], packages: list[list[str]]
) -> int | None:
    """None if the tests have yet to run without marks."""
    flags = (ask([words[0], "env", "GOFLAGS"]) or "").strip()
    overlay = os.path.join(session.folder, f"overlay{os.getpid()}")
    # Go's own coverage reads past an overlay.
    if not packages or '"' in overlay or re.search(r"(^|\s)--?(test\.)?(cover|overlay)", " ".join([flags, *words])):
        marks.drop()
        return None
    replaced = {}
    for number, (path, text) in enumerate(marks.texts().items()):
        replaced[str(path)] = f"{overlay}-{number}"
        Path(replaced[str(path)]).write_bytes(text)
    Path(overlay).write_text(json.dumps({"Replace": replaced}))
    # As a variable, it also reaches a program that a test builds.
    os.environ["GOFLAGS"] = f'{flags} "-overlay={overlay}"'
    position = session.position()
    code, built = _run(session, words, "json" in dict(command.flags))
    os.environ["GOFLAGS"] = flags
    tests = {
        os.path.realpath(folder): [Path(folder, name).resolve() for name in files if name]
        for _, folder, *files in packages
    }
    source = b"".join(path.read_bytes() for paths in tests.values() for path in paths if path.is_file())
    # A mark can keep a function from being inlined, and so make it allocate.
    if code and (not built or b"AllocsPerRun" in source):
        show("couldfail: running the tests again, without the marks that show which lines they reach\n", error=True)
        session.rewind(position)
        marks.drop()
        return None
    if b'"os/exec"' in source and all(program.endswith(".test") for _, _, program, _ in marks.hits()):
        # The tests may have started a program that was built before them.
        kinds = ask([words[0], "list", *command.words(frozenset({"C"})), "-e", "-find", "-f", "{{.Name}}", "./..."])
        if kinds is None or "main" in kinds.split():
            marks.doubt()

    programs = {
        (f"{part}.test", os.path.realpath(folder)) for name, folder, *_ in packages for part in name.split("/")[-2:]
    }

    def who(program: str, folder: str) -> list[str]:
        # A test can change its folder, but not the name of its program.
        own = tests.get(folder, []) if (os.path.basename(program), folder) in programs else []
        return [os.path.relpath(path, session.root) for path in own] or [""]

    marks.record(who)
    return code


def _packages(real: str, command: _Command) -> list[list[str]] | None:
    """The import path, folder and test files of each package that the command covers."""
    flags = command.words(frozenset({"C"})) + command.words(_CHOOSE_FILES - {"C"})
    listing = ask([real, "list", *flags, "-e", "-find", "-f", _LIST_FORMAT, *command.patterns])
    return None if listing is None else [line.split("\t") for line in listing.splitlines() if "\t" in line]


def _name_filter(select: dict[str, list[str] | None]) -> str | None:
    tests = {name.partition("/")[0] for names in select.values() for name in names or [""]}
    return f"^({'|'.join(sorted(tests))})$" if all(test.isidentifier() for test in tests) else None
