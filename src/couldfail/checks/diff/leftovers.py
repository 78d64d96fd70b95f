"""What is left over from work that is not finished."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from couldfail.checks.diff import elisions, stubs
from couldfail.checks.diff.added import FENCED, PROSE_FILES, Hit, blanked, comment_spans, line_at, newly_added, words_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, family_of
from couldfail.core.text import one_line
from couldfail.syntax.source import find_kinds, parse, span

TODO = Rule(
    "todo-added", Level.BLOCK, "A TODO or FIXME marker was added.", "Do it now, or name the issue that tracks it."
)
TRACKED = Rule("todo-tracked", Level.NOTICE, "A TODO that names an issue was added.", "See that the issue covers it.")
PLACEHOLDER = Rule(
    "placeholder-added", Level.BLOCK, "A comment says that the real code is missing.", "Write the real code."
)
DEBUGGER = Rule("debugger-added", Level.BLOCK, "A debugger statement was added.", "Remove it.")
CONFLICT = Rule("conflict-marker", Level.BLOCK, "A merge conflict was left unresolved.", "Resolve the conflict.")
SCRATCH = Rule(
    "scratch-file", Level.BLOCK, "A scratch file was left behind.", "Delete it, or give it a lasting name and place."
)
RULES = (TODO, TRACKED, stubs.STUB, PLACEHOLDER, elisions.ELIDED, DEBUGGER, CONFLICT, SCRATCH)

_DATA_FOLDER = re.compile(r"(^|/)(testdata|_*fixtures?_*|_*snapshots_*|data|cases)/|\.(snap|ambr|golden|patch|diff)$")
_LEAD = re.compile(r"""^(\s|[#/*!;%>{-]|<!--|\.\. |\[ \]|\d+\. |[rRuU]?["']{3})*""")

_TODO_CUE = re.compile(r"to-?do|fix-?me", re.I)
_MARKER = re.compile(r"(TODO|FIXME)(\([^)]*\)|\[[^\]]*\])?\**\s*:|(?i:@(todo|fixme)\b|todo::)")
_LATER_MARKER = re.compile(r"(?:[.;,:!)#/-]\s+|\s\()(TODO|FIXME)(\([^)]*\):?|:|\)?\s*$(?<!, TODO))")
_BARE_MARKER = re.compile(r"(TODO|FIXME)S?\b(?!\.\w|[/'\"`,])(?P<rest>.*)")
_SOFT_MARKER = re.compile(
    r"(to-?do|fix-?me)(\s*:|\(\w+\)|\s+-\s|\W*$|\s+(add|fix|handle|implement|remove|replace|finish|make|use|check|write)\b)",
    re.I,
)
_VOCABULARY = re.compile(
    r"\s*(->|=>|→|\||=|(and|or|is|are|items?|lists?|comments?|markers?|status|state|column|app|entries|tasks?|tags?|notes?"
    r"|keywords?|tests?|means|directives?)\b)"
)
_ISSUE = re.compile(
    r"""(?<![\w&\#/.-])(?P<before>\w+\ )?([\w.-]+/[\w.-]+|GH|gh|PR|[Ii]ssue)?\#[1-9]\d{0,6}\b
    |(?<![\w-])(?P<project>[A-Z][A-Z0-9]{1,9}|gh|bpo|sc)-[1-9]\d*(?![\w-]|\.\d)
    |\b(?i:issue|ticket|bug)[\ :-]{1,2}[1-9]\d+\b|\b(b|crbug(\.com)?|go\.dev/issue)/\d+|^\W*(TODO|FIXME)\([1-9]\d+\)
    |https?://\S{1,200}?(/(issues?|pull|pull-requests|merge_requests|tickets?|browse|bugs?|story|work_items|_workitems/edit)
        /(detail\?id=)?([A-Za-z]+-)?|show_bug\.cgi\?id=|/issue)[1-9]""",
    re.X,
)
_NO_ISSUE = re.compile(
    r"UTF|UCS|SHA|MD|AES|RSA|CRC|ISO|IEC|IEEE|RFC|PEP|ECMA|ES|HTTP|TLS|SSL|GPT|COVID|UTC|GMT|CP|LATIN|BASE|X|GPL|TOP|TODO|FIXME"
    r"|(step|case|option|item|rule|part|phase|point|test|line|row|column|attempt|number|priority|argument|colou?r) ",
    re.I,
)
_MOST_CONTINUED = 3

_PLACEHOLDER_CUE = re.compile(
    r"\.\.\.|…|real|actual|proper|for now|placeholder|stub|implement|production|hard-?cod"
    r"|unchanged|goes|here|tempor|dummy|fake|mock",
    re.I,
)
_PLACEHOLDER = re.compile(
    r"""(real|actual|proper|full)\ (implementation|logic|code|version)\b.{0,30}
        \b(later|(goes|go|comes?)\ here|would|to\ (come|follow)|pending|tbd)\b
    |\bin\ a\ (real|production|full|complete)(-world)?\ (implementation|app(lication)?|system|scenario|version)\b
    |\bin\ production,?\ (this|we|you|it)\ would\b
    |\bfor\ now\W+(we('ll)?\ )?((just|simply)\ (return|pretend|fake|hard-?code)|pretend|fake|hard-?code
        |return\ (an?\ |some\ )?(dummy|fake|mock|hard-?coded|placeholder|fixed|canned))
    |\b(just\ return|hard-?cod(ed?|ing)|stub(bed)?|placeholder|dummy|fake[ds]?|mock(ed)?)\b[^.]{0,30}\bfor\ now\b
    |(\.\.\.|…)\s*\(?(the\ )?(rest\ of|remaining|existing|previous|other)\ [\w\ ]{0,25}
        (\.\.\.|…|unchanged|same|here|before|\)?$)
    |^\W*(the\ )?rest\ of\ (the\ )?(code|file|function|class|method|implementation)s?[ ]
        ((is|remains?|stays?)\ )?(unchanged|the\ same|as\ before|omitted|(goes\ )?here)\W*$
    |\b(placeholder|dummy|temporary\ stub)\ (implementation|logic)\b
    |^\W*(this\ is\ (just\ )?)?(a\ )?(temporary\ )?(placeholder|stub)\W+(until|replace|to\ be|implement|will\ be|real)
    |^\W*(your|add\ your|insert)\ (code|logic|implementation)\ here|^\W*(implementation|logic|code)\ goes\ here
    |^\W*(to\ be\ implemented|not\ (yet\ )?implemented(\ yet)?|implement\ (me|this))(\ later)?\W*$
    |\b(dummy|fake|canned|hard-?coded|placeholder)\ (data|values?|results?|responses?)\ until\b
    |\bimplement(ed)?\ ((this|it)\ )?(properly\ )?later\b
    |\breplace\ (this\ )?with\ (the\ |an?\ )?(real|actual)\ (implementation|logic|code|api|call|data)""",
    re.I | re.X,
)

_ONE_WORD = re.compile(r"(temporary |just a )?(placeholder|stub(bed)?|dummy)( (value|result|return))?\W*", re.I)
_EMPTY_RETURN = re.compile(
    r"""\s*(return\s*(-?[01](\.0)?|None|null|nil|[tT]rue|[fF]alse|\[\]|\{\}|""|'')?|pass);?\s*(#|//|$)"""
)

_DEBUGGER_CUE = re.compile(r"[bB]reak|set_trace|debugger|dbg!|embed|pry|byebug|\birb\b|Launch")

_CONFLICT = re.compile(r"^(<{7}|>{7})( .*)?$", re.M)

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


def scan(diff: Diff) -> Iterable[Finding]:
    yield from newly_added(diff, _TODO_CUE, _todos, _is_written)
    yield from stubs.scan(diff)
    placeholders = list(newly_added(diff, _PLACEHOLDER_CUE, _placeholders, lambda change: change.role is Role.SOURCE))
    yield from placeholders
    told = {(finding.path, finding.line) for finding in placeholders}
    yield from (finding for finding in elisions.scan(diff) if (finding.path, finding.line) not in told)
    yield from newly_added(diff, _DEBUGGER_CUE, _debuggers, _is_written)
    yield from newly_added(diff, _CONFLICT, _conflicts, _is_written)
    yield from _scratch_files(diff)


def _is_written(change: FileChange) -> bool:
    """As opposed to the input or recorded output of a test."""
    return not (change.role is Role.SUPPORT and (family_of(change.path) is None or _DATA_FOLDER.search(change.path)))


def _comment_lines(path: str, text: str, cue: re.Pattern[str]) -> Iterator[tuple[int, str, str]]:
    """Each with its number, its words, and the comment's marker."""
    line, position = 1, 0
    for start, end in comment_spans(path, text):
        if cue.search(text, start, end):
            line, position = line + text.count("\n", position, start), start
            comment = text[start:end]
            for offset, written in enumerate(
                blanked(comment, (m.span() for m in FENCED.finditer(comment))).split("\n")
            ):
                yield (
                    line + offset,
                    re.sub(r"""\s*(\*/|-->|#\}|["']{3})?\s*$""", "", _LEAD.sub("", written)),
                    comment[0],
                )


def _todos(path: str, text: str) -> Iterator[Hit]:
    if path.endswith(PROSE_FILES) and "requirements" not in path:
        lines = blanked(text, (match.span() for match in FENCED.finditer(text))).split("\n")
        for number, line in enumerate(lines, 1):
            said = _LEAD.sub("", line)
            if _MARKER.match(said) or re.search(r"<!--\s*(TODO|FIXME)\b|[.!?]\s+(TODO|FIXME):", line):
                yield _todo(number, said, [])
        return
    code, lines = None, text.split("\n")
    for number, said, opener in _comment_lines(path, text, _TODO_CUE):
        marked = bool(_MARKER.match(said))
        later = _LATER_MARKER.search(said)
        bare = _BARE_MARKER.match(said)
        unsure = (bare and not _VOCABULARY.match(bare["rest"])) or (_SOFT_MARKER.match(said) and opener in "#/<-")
        if not marked and (unsure or later):
            # Where the code has such a name or value, the comment is about that.
            code = blanked(text, comment_spans(path, text)) if code is None else code
            word = later[1] if later else re.split(r"[^\w-]", said)[0]
            marked = bool(later and later[2].endswith(":")) or not re.search(rf"(?<!context\.)\b{word}s?\b(?!!)", code)
        if marked:
            said = said[later.start(1) :] if later and not bare else said
            yield _todo(number, said, list(takewhile(_continues, lines[number : number + _MOST_CONTINUED])))


def _continues(line: str) -> bool:
    return bool(re.match(r"\s*(#|//+|\*|--)\s+\S", line)) and not _TODO_CUE.search(line)


def _todo(number: int, said: str, continued: list[str]) -> Hit:
    named = (match for line in (said, *continued) for match in _ISSUE.finditer(line[:1000]))
    is_tracked = any(not _NO_ISSUE.fullmatch(match["before"] or match["project"] or "") for match in named)
    return Hit(TRACKED if is_tracked else TODO, number, f"adds `{one_line(said, 80)}`", words_of(said))


def _placeholders(path: str, text: str) -> Iterator[Hit]:
    lines = text.split("\n")
    for number, said, opener in _comment_lines(path, text, _PLACEHOLDER_CUE):
        # The bare word may name a thing, unless it excuses an empty answer.
        beside = (
            lines[number : number + 1] if re.match(r"\s*(#|//|[\"']{3})", lines[number - 1]) else [lines[number - 1]]
        )
        match = _PLACEHOLDER.search(said) or (any(map(_EMPTY_RETURN.match, beside)) and _ONE_WORD.fullmatch(said))
        # Examples in documentation leave code out on purpose.
        in_docs = opener not in "#/" or re.match(r"\s*(\*|///|//!)", lines[number - 1])
        if match and not (in_docs and re.search(r"\.\.\.|…|here|^in a", match[0], re.I)) and not _MARKER.match(said):
            yield Hit(PLACEHOLDER, number, f"says `{one_line(said, 80)}`", words_of(match[0]))


def _bare_code(path: str, text: str) -> str:
    """Without comments and strings."""
    reading = parse(path, text)
    if isinstance(reading, Found):
        strings = [span(node) for node in find_kinds(reading.value, reading.value.syntax.strings)]
    else:
        strings = [match.span() for match in re.finditer(r""""(\\.|[^"\\\n])*"|'[^'\n]*'""", text)]
    return blanked(text, [*comment_spans(path, text), *strings])


def _debuggers(path: str, text: str) -> Iterator[Hit]:
    pattern = idioms_of(path).debugger
    if pattern is None or not re.search(pattern, text, re.M):
        return
    code = _bare_code(path, text)
    if re.search(r"(def|function) breakpoint\b|macro_rules! dbg", code):
        return
    for match in re.finditer(pattern, code, re.M):
        statement = match[0].strip(" \n;{})")
        line = line_at(code, match.end() - len(match[0].lstrip(" \n;{)")))
        # A `--pdb` option is a feature.
        if not re.search(r"\bif\b.*(pdb|debugger)\w*:", "\n".join(code.split("\n")[max(0, line - 4) : line - 1]), re.I):
            yield Hit(DEBUGGER, line, f"stops in a debugger: `{one_line(text.splitlines()[line - 1], 80)}`", statement)


def _conflicts(path: str, text: str) -> Iterator[Hit]:
    if path.endswith(PROSE_FILES):
        text = blanked(text, (match.span() for match in FENCED.finditer(text)))
    elif isinstance(parse(path, text), Found):
        text = _bare_code(path, text)
    opened = False
    for match in _CONFLICT.finditer(text):
        # Without a label, a row of these may be a heading's underline.
        if match[2] and (match[1][0] == "<" or not opened):
            yield Hit(CONFLICT, line_at(text, match.start()), f"holds `{one_line(match[0], 60)}`", match[0])
        opened = match[1][0] == "<"


def _scratch_files(diff: Diff) -> Iterator[Finding]:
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
