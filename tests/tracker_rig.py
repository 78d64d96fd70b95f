"""Task trackers for the board to read: a stand-in `bd`, and Backlog.md's files."""

import json
import os

from couldfail.board.sources.tracked import read_tracked

# A shell script, as it starts ten times faster than Python. What a write does to the list is set by the test.
_BD = """#!/bin/sh
here=$(dirname "$0")
[ "$*" != "statuses --json" ] || exec cat "$here/statuses"
[ "$1" = list ] || printf '%s\\0' "$@" > "$here/arguments"
[ "$1" != list ] || [ "$*" = "list --json --all --include-gates --limit 0" ] || exit 9
if [ "$1" = list ]; then . "$here/list"; else . "$here/write"; fi
"""


class StandInBd:
    def __init__(self, root, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        (root / ".beads").mkdir(exist_ok=True)
        (folder / "bd").write_text(_BD)
        (folder / "statuses").write_text("{}")
        (folder / "bd").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def lists(self, output, then=""):
        (self.folder / "now").write_text(output if isinstance(output, str) else json.dumps(output))
        (self.folder / "list").write_text(f'cat "$here/now"; {then}')
        return self

    def writes(self, after=None, then=""):
        (self.folder / "after").write_text(json.dumps(after))
        (self.folder / "write").write_text(('cp "$here/after" "$here/now"; ' if after else "") + then)
        return self

    @property
    def arguments(self):
        return (self.folder / "arguments").read_text().split("\0")[:-1]


def issue(name, title="Ship", **more):
    return {"id": name, "title": title, "priority": 2, **more}


def backlog_task(name, status, title="Ship", more=""):
    return f"---\nid: {name}\ntitle: {title}\nstatus: {status}\n{more}---\n\n## Description\n\nstatus: of the text\n"


def source(root, name):
    return next(each for each in read_tracked(root).sources if each.name == name)


def statuses(root):
    return {task.id: task.status for task in read_tracked(root).tasks}
