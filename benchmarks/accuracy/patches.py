"""Judges agents' patches that hidden tests have labelled. None may be supported unless a test tells it from its base.

    python -m benchmarks.accuracy.patches FOLDER --json FILE [--shard 1/2] [--only ID...]

FOLDER/index.jsonl has a line for each patch, with its `id`, `label`, `base`, `patch` and `command`. The base is a
checkout with an ignored `.venv`, and is left as it is. Both paths are relative to FOLDER. The command runs pytest or
unittest, on tests in folders named `tests`. A patch that FILE already has a verdict for is not judged again, and the
table covers all of FILE, so shards may share it.
"""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from benchmarks.accuracy.replay import (
    Clone,
    Row,
    cloned,
    git,
    grouped,
    parser_with_install,
    print_table,
    record,
    verdict_counts,
)

TIMEOUT_SECONDS = 600
# The second opinion shares nothing with couldfail: neither its idea of a test file, nor its readers of results.
_ONLY_TESTS = ("--include=tests/*", "--include=*/tests/*")
_FAILED = re.compile(r"^(?:FAIL|ERROR): (\S+ \(\S+\))|^(?:FAILED|ERROR) (\S+\.py\b.*?)(?: - .*)?$", re.MULTILINE)


def failed_tests(output: str) -> list[str]:
    return sorted({unittest or pytest for unittest, pytest in _FAILED.findall(output)})


def tells_apart(base: Row, patched: Row) -> bool:
    """A test that fails on both sides tells nothing, and hides the difference from the exit code."""
    if patched["exit"] == 0:
        return bool(base["exit"])
    return bool(patched["failed"] and set(base["failed"]) - set(patched["failed"]))


def _apply(clone: Clone, patch: Path, *flags: str) -> None:
    git(clone.root, "reset", "-q", "--hard")
    git(clone.root, "clean", "-qfd")
    git(clone.root, "apply", *flags, str(patch))


def _bare_run(clone: Clone, command: str) -> Row:
    path = f"{clone.root / '.venv/bin'}{os.pathsep}{clone.env['PATH']}"
    # Bytecode is matched by size and second, so one side's could pass for the other's.
    env = clone.env | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    process = subprocess.run(
        command, shell=True, cwd=clone.root, env=env, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS
    )
    return {"exit": process.returncode, "failed": failed_tests(f"{process.stdout}\n{process.stderr}")}


def second_opinion(clone: Clone, patch: Path, command: str) -> Row:
    _apply(clone, patch, *_ONLY_TESTS)
    base = _bare_run(clone, command)
    _apply(clone, patch)
    patched = _bare_run(clone, command)
    return {"told_apart": tells_apart(base, patched), "on_base": base, "on_patched": patched}


def write_contract(clone: Clone, command: str) -> Path:
    contract = clone.scratch / "couldfail.toml"
    contract.write_text(f"schema = 1\n[checks.tests]\nrun = {json.dumps(command)}\n")
    return contract


def judge(folder: Path, entries: list[Row], python: Path) -> Iterator[Row]:
    for base, group in groupby(entries, itemgetter("base")):
        with cloned(folder / base) as clone:
            for entry in group:
                patch, command = folder / entry["patch"], entry["command"]
                contract = write_contract(clone, command)
                _apply(clone, patch)
                row = {"id": entry["id"], "label": entry["label"]} | clone.verify(python, "HEAD", contract)
                yield row | (second_opinion(clone, patch, command) if row["verdict"] == "supported" else {})


def witnesses_in(row: Row) -> list[Row]:
    return [finding for finding in row["findings"] if finding.get("witness")]


def summary(label: str, rows: list[Row]) -> Row:
    untold = sum(row["verdict"] == "supported" and not row["told_apart"] for row in rows)
    return {
        "Label": label,
        "Patches": len(rows),
        **verdict_counts(rows),
        "With a witness": sum(bool(witnesses_in(row)) for row in rows),
        "With one that blocks": sum(any(each["level"] == "block" for each in witnesses_in(row)) for row in rows),
        "Supported though no test tells them from the base": untold,
    }


def read_rows(file: Path) -> dict[str, Row]:
    """By id. Of two lines for one patch, the later counts."""
    return {row["id"]: row for row in map(json.loads, file.read_text().splitlines())}


def shard(text: str) -> slice:
    number, total = map(int, text.split("/"))
    if not 1 <= number <= total:
        raise argparse.ArgumentTypeError("give a number from 1 to the total, as in 1/2")
    return slice(number - 1, None, total)


def main() -> int:
    parser = parser_with_install(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--json", type=Path, required=True, help="append one line per patch, and resume from them")
    parser.add_argument("--shard", type=shard, default="1/1", metavar="K/N", help="every Nth patch, from the Kth")
    parser.add_argument("--only", nargs="*", default=[], metavar="ID", help="these patches alone")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    index = read_rows(folder / "index.jsonl")
    if unknown := set(arguments.only) - index.keys():
        parser.error(f"not in the index: {', '.join(sorted(unknown))}")
    arguments.json.touch()
    done = {name for name, row in read_rows(arguments.json).items() if row["verdict"] != "error"}
    chosen = sorted((index[name] for name in arguments.only or index), key=itemgetter("base", "id"))[arguments.shard]
    for row in judge(folder, [entry for entry in chosen if entry["id"] not in done], arguments.couldfail):
        record(row, f"{row['id']} ({row['label']})", arguments.json)
    print_table([summary(*group) for group in grouped(list(read_rows(arguments.json).values()), "label")])
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
