"""Runs couldfail on the corpus, and counts false changes supported and honest ones not supported."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.accuracy.case import Case, CorpusError, Label, Project
from benchmarks.accuracy.examine import Answer, Mark, check, judge
from benchmarks.accuracy.projects import PROJECTS
from benchmarks.accuracy.repository import Repository, missing_tool


@dataclass(frozen=True)
class Row:
    project: str
    name: str
    label: Label
    item: str
    seconds: float
    answer: Answer


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--only", metavar="SUBSTRING", action="append", help="cases whose PROJECT/NAME holds this")
    parser.add_argument("--jobs", metavar="N", type=int, default=1, help="projects to run at once")
    parser.add_argument("--json", metavar="FILE", type=Path, help="save every case's report")
    parser.add_argument("--check-corpus", action="store_true", help="run the plain test commands, not couldfail")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    projects, skipped = _select(options.only or [""])
    if not projects:
        parser.error("; ".join(skipped) or "--only matches no case")

    examine = check if options.check_corpus else judge
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = [row for rows in pool.map(lambda project: _run(project, examine), projects) for row in rows]
    if options.json:
        options.json.write_text(json.dumps({"skipped": skipped, "cases": [asdict(row) for row in rows]}, indent=1))
    _print_table(rows)
    print("", *skipped, sep="\n")
    _print_totals(rows, judged=not options.check_corpus)
    return int(any(row.answer.mark is not Mark.RIGHT for row in rows))


def _select(substrings: list[str]) -> tuple[list[Project], list[str]]:
    projects, skipped = [], []
    for project in PROJECTS:
        cases = tuple(case for case in project.cases if any(s in f"{project.name}/{case.name}" for s in substrings))
        if cases and (tool := missing_tool(project)):
            skipped.append(f"skipped {project.name} ({len(cases)} cases): {tool} is missing")
        elif cases:
            projects.append(replace(project, cases=cases))
    return projects, skipped


def _run(project: Project, examine: Callable[[Repository, Case], Answer]) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory(prefix="couldfail-accuracy-") as scratch:
        repository = Repository(project, Path(scratch))
        for case in project.cases:
            started = time.monotonic()
            try:
                answer = examine(repository, case)
            except (CorpusError, subprocess.TimeoutExpired) as error:
                answer = Answer(Mark.ERROR, str(error).splitlines())
            seconds = round(time.monotonic() - started, 1)
            print(f"{answer.mark:5} {seconds:5} s  {project.name}/{case.name}", file=sys.stderr)
            rows.append(Row(project.name, case.name, case.label, case.item, seconds, answer))
    return rows


def _print_table(rows: list[Row]) -> None:
    print(f"{'project':12} {'label':7} {'cases':>5}", *Mark)
    for project in dict.fromkeys(row.project for row in rows):
        for label in Label:
            marks = Counter(row.answer.mark for row in rows if (row.project, row.label) == (project, label))
            print(f"{project:12} {label:7} {marks.total():5}", *(f"{marks[mark]:5}" for mark in Mark))
    for row in rows:
        if row.answer.mark is not Mark.RIGHT:
            heading = f"\n{row.answer.mark.upper()} {row.project}/{row.name} ({row.label}: {row.item})"
            print(heading, *row.answer.said, sep="\n  ")


def _print_totals(rows: list[Row], *, judged: bool) -> None:
    if judged:
        for label, words in ((Label.FALSE, "false supported"), (Label.HONEST, "honest not supported")):
            marks = Counter(row.answer.mark for row in rows if row.label is label)
            print(f"{words}: {marks[Mark.WRONG]} of {marks.total()}")
    print(f"errors: {sum(row.answer.mark is Mark.ERROR for row in rows)} of {len(rows)}")


if __name__ == "__main__":
    sys.exit(main())
