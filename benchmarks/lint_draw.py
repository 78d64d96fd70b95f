"""Draws the findings to label. Each argument is the folder of an unpacked package, named `NAME-VERSION`."""

import csv
import random
import sys
from pathlib import Path

from couldfail.lint.report import lint

SEED = 8
DRAWN = 50


def main(folders: list[str]) -> None:
    pool = []
    for folder in sorted(map(Path, folders), key=lambda each: each.name):
        package, _, version = folder.name.rpartition("-")
        [check] = lint(folder, []).checks
        print(f"{folder.name}: {check.summary}; {len(check.findings)} findings", file=sys.stderr)
        placed = (each for each in check.findings if each.line)
        pool += [(package, version, each.path, each.line, each.rule, each.level.value) for each in placed]
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(("package", "version", "path", "line", "rule", "level"))
    rows.writerows(sorted(random.Random(SEED).sample(sorted(pool), min(DRAWN, len(pool)))))


if __name__ == "__main__":
    main(sys.argv[1:])
