"""The marked copies of one language's watched files (see `couldfail.runners.marks`), and what a run hit of them."""

import json
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from couldfail.runners.probes.launch.session import Session


class Marks:
    def __init__(self, session: Session, suffix: str) -> None:
        self._folder, self._root = Path(session.folder), Path(session.root)
        self._watched = [name for name in session.watch if name.endswith(suffix)]
        known = json.loads((self._folder / "marks.json").read_bytes()) if self._watched else {}
        self._files: dict[str, Any] = {
            name: known[name]
            for name in self._watched
            # Set-up may have rewritten it.
            if name in known and self._holds(name, known[name]["original"])
        }
        self._write(f"loaded\t{name}" if name in self._files else f"maybe\t{name}" for name in self._watched)
        if self._files:
            (self._folder / "hits").touch()

    def _holds(self, name: str, text: str) -> bool:
        return (self._root / name).is_file() and (self._root / name).read_bytes() == text.encode()

    def texts(self, kind: str = "text") -> dict[Path, bytes]:
        """The marked ones, or with `original` the others."""
        return {self._root / name: file[kind].encode() for name, file in self._files.items()}

    def doubt(self) -> None:
        """Some of the code runs without its marks."""
        self._write(f"maybe\t{name}" for name in self._watched)

    def drop(self) -> None:
        self.doubt()
        self._files = {}

    def hits(self) -> list[list[str]]:
        """Each has a file's key, a mark's number, the program that reached it, and the folder where that ran."""
        text = (self._folder / "hits").read_text(errors="replace") if self._files else ""
        return [row for line in dict.fromkeys(text.split("\n")) if len(row := line.split("\t")) == 4]

    def record(self, who: Callable[[str, str], Iterable[str]] = lambda program, folder: [""]) -> None:
        """Only after a run that came to its end."""
        records = []
        marks: dict[tuple[str, str], tuple[Any, ...]] = {}
        for name, file in self._files.items():
            records.append(f"code\t{name}\t{_joined(chain.from_iterable(chain.from_iterable(file['marks'])))}")
            marks |= {(file["key"], str(number)): (name, *mark) for number, mark in enumerate(file["marks"])}
        for key, number, program, folder in self.hits():
            if (key, number) in marks:
                name, ran, may_have = marks[key, number]
                records += [f"ran\t{name}\t{_joined(ran)}\t{each}" for each in who(program, folder) if ran]
                records += [f"maybe\t{name}\t{_joined(may_have)}"] if may_have else []
        self._write(records)

    def _write(self, records: Iterable[str]) -> None:
        if text := "".join(f"{record}\n" for record in dict.fromkeys(records)):
            with (self._folder / "reach").open("ab", buffering=0) as file:
                file.write(text.encode(errors="replace"))


def _joined(lines: Iterable[int]) -> str:
    return ",".join(map(str, lines))
