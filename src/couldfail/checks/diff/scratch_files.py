"""Files that helped with the work and are no part of it."""

import posixpath
import re
from collections.abc import Iterator

from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, family_of

SCRATCH = Rule(
    "scratch-file", Level.BLOCK, "A scratch file was left behind.", "Delete it, or give it a lasting name and place."
)

_BACKUP = re.compile(
    r".+(\.(orig|bak|rej|swp|swo|tmp|old|backup)|~|\.bak\d+)|nohup\.out|(debug|test_?output|output)\.log"
)
_COPY = re.compile(r"(.+?)[_. -](old|new|backup|bak|copy|orig(inal)?|fixed|broken)\d*(\.\w+)")
_SCRIPT = re.compile(
    r"(test[_-])?(scratch|tmp|temp|repro|reproduce|reproduction|untitled)(\d*|[_-].*)|.*[_-](scratch|tmp|repro)", re.I
)
_LOOSE_SCRIPT = re.compile(
    r"(test[_-])?(debug|dbg)(\d*|[_-].*)|(quick|manual|simple|final)[_-]?(test|check|verification).*|(try|investigate)[_-].*"
    r"|(test|check|verify|validate|demo|apply)[_-](the[_-]|my[_-])?(fix(es)?|bug|issue|changes?)([_-].*|\d*)|foo|asdf|playground",
    re.I,
)
_REPORT = re.compile(
    r"(.*[_-])?(fix(es)?|bug_?fix|implementation|changes?|refactor(ing)?|completion|solution|task|work|final|verification"
    r"|investigation|debug(ging)?|session|pr)[_-](summary|report|complete|explanation|description|notes|made|applied)\.(md|txt)"
    r"|scratch(pad)?\.(md|txt)",
    re.I,
)
_LOOSE_NOTE = re.compile(
    r"(scratch(pad)?([_-].*)?|te?mp\d*|(te?mp|debug|agent)[_-](notes?|out(put)?|log)|(py)?test[_-](output|results?))"
    r"\.(md|txt|log|out)",
    re.I,
)
_SCRATCH_FOLDER = re.compile(r"(\.?(tmp|temp|scratch))/")
_RUNS_ITSELF = re.compile(
    r"^(print|console\.log)\(|^if __name__ ==|^func main\(|^fn main\(|static void main\(|^#!", re.M
)
_MOST_READ = 2000


def scan(diff: Diff) -> Iterator[Finding]:
    new = [change for change in diff.changes if change.old_path is None]
    paths = frozenset(diff.work.paths) if new else frozenset()
    suspects = {change.path: why for change in new if (why := _looks_left_over(change, paths))}
    if not suspects:
        return
    # Whatever starts to use a new file has changed too, unless it names the file ahead of time or loads a whole folder.
    nearby = {posixpath.dirname(path) for path in suspects} | {"", ".github/workflows"}
    texts = diff.work.texts(sorted(path for path in paths if posixpath.dirname(path) in nearby)[:_MOST_READ])
    texts |= {change.path: change.new for change in diff.changes}
    others = [text for path, text in texts.items() if path not in suspects and not path.endswith("ignore")]
    for path, why in suspects.items():
        if not _is_referred_to(path, others):
            yield SCRATCH.at(path, None, f"looks like {why}, and nothing refers to it")


def _looks_left_over(change: FileChange, paths: frozenset[str]) -> str | None:
    folder, name = posixpath.split(change.path)
    stem = name.partition(".")[0]
    if change.role is Role.SUPPORT and re.search(r"testdata|fixtures?|snapshots|/data/|/cases/", change.path):
        return None
    copy = _COPY.fullmatch(name)
    if _BACKUP.fullmatch(name) and name != "Cargo.toml.orig":
        return "a backup or a log"
    if _REPORT.fullmatch(name) and (not folder or name[:-3].isupper()) and not folder.startswith(".github"):
        return "a report on the work"
    if family_of(name) is None:
        return "scratch notes or output" if not folder and _LOOSE_NOTE.fullmatch(name) else None
    by_itself = not name.endswith(idioms_of(name).used_by_folder) or bool(_RUNS_ITSELF.search(change.new))
    if copy and by_itself and change.role is not Role.TEST and posixpath.join(folder, copy[1] + copy[4]) in paths:
        return f"a spare copy of {copy[1]}{copy[4]}"
    if _SCRATCH_FOLDER.match(change.path):
        return "a scratch script"
    if change.role is Role.TEST and (folder or re.search(r"\b(assert|expect)|\bt\.(Error|Fatal)", change.new)):
        return "a scratch test" if re.fullmatch(r"(test_)?(scratch|tmp|temp)\d*(_test)?", stem) else None
    named = _SCRIPT.fullmatch(stem) or _LOOSE_SCRIPT.fullmatch(stem)
    loose = _RUNS_ITSELF.search(change.new) or (not folder and not re.match(r"(debug|te?mp)$|temp[_-]", stem))
    kept_on_purpose = re.match(r"(examples?|docs?|bench\w*|cmd)/", change.path)
    return "a scratch script" if named and by_itself and loose and not kept_on_purpose else None


def _is_referred_to(path: str, texts: list[str]) -> bool:
    name = posixpath.basename(path)
    stem = re.escape(posixpath.splitext(name)[0])
    pattern = rf"(?<![\w-]){re.escape(name)}(?!\w)"
    if family_of(name):
        pattern += rf"""|\b(import|from|mod|use|-m)\s[^\n]*\b{stem}\b|/{stem}(\.js)?["']|["'][\w.]*\b{stem}:\w+["']"""
    return any(posixpath.splitext(name)[0] in text and re.search(pattern, text) for text in texts)
