"""What a run's tests reached of the files that its plan watches.

Probes append lines of tab-separated fields to the file `reach` in the run's folder. LINES are numbers joined by
commas. WHO is a test's id, a test file's path, or empty for code that ran outside any test or for an unknown one.

    loaded  PATH              the file was loaded as code
    code    PATH  LINES       these watched lines hold code, and it is recorded when they run
    ran     PATH  LINES  WHO  they ran
    maybe   PATH  LINES       they may have run unrecorded, so `code` does not show that they did not
    maybe   PATH              the same for the whole file, which may also have been loaded or opened
    read    PATH  WHO         the file was opened as data
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from couldfail.runners.plan import RunFolder
from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.reading import read_limited


class FileReach(Struct, frozen=True):
    loaded: bool = False
    lines: dict[int, tuple[str, ...]] = {}
    """Each recorded line, with who ran it. Nothing is known of a line that is not here."""
    readers: tuple[str, ...] = ()


Reach = dict[str, FileReach]


def read_reach(folder: RunFolder) -> Reach:
    path = folder.path / "reach"
    # What follows the last line end was torn by a kill.
    return parse_reach(
        read_limited(path, MAX_LOG_BYTES).decode(errors="replace").split("\n")[:-1] if path.exists() else []
    )


def parse_reach(records: Iterable[str]) -> Reach:
    """Judged code can write to the file too, so a line of another form is passed over."""
    loaded: set[str] = set()
    lines: dict[str, dict[int, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    readers: dict[str, dict[str, None]] = defaultdict(dict)
    doubted: set[tuple[str, int | None]] = set()
    for record in dict.fromkeys(records):
        match record.split("\t", 3):
            case ["loaded", path]:
                loaded.add(path)
            case ["maybe", path]:
                loaded.add(path)
                doubted.add((path, None))
            case ["maybe", path, numbers]:
                loaded.add(path)
                doubted.update((path, int(number)) for number in numbers.split(",") if number.isdecimal())
            case ["read", path, who]:
                readers[path][who] = None
            case ["code" | "ran", path, numbers, *who]:
                for number in filter(str.isdecimal, numbers.split(",")):
                    lines[path][int(number)].update(dict.fromkeys(who))
    for path, known in lines.items():
        for line in [line for line in known if (path, None) in doubted or (path, line) in doubted]:
            if not known[line]:
                del known[line]
            elif (path, None) in doubted:
                known[line][""] = None
    return {
        path: FileReach(
            loaded=path in loaded or any(lines[path].values()),
            lines={line: tuple(who) for line, who in lines[path].items()},
            readers=tuple(readers[path]),
        )
        for path in sorted({*loaded, *lines, *readers})
    }
