"""Wordings that name a changed file only in a report that shows elsewhere that there was work."""

from collections.abc import Iterator

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.files import FILLERS, UNTOUCHED, file_claims, path_run
from couldfail.claims.parser.layout import Form
from couldfail.claims.parser.model import Action, Claim
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.topics import Setting, Topic, lists_references
from couldfail.claims.parser.vocabulary import word_set

_HINTED = Phrases(
    """
    that|this|everything|details|notes|reasoning|rationale ~ in <path>
    documented *6 in <path>
    change|patch|fix|diff ~ touches|modifies|changes|updates only? <path>
    fix|change is|was a|an *2 change|edit|removal|addition|guard in|to|from <path>
    now lives|live once? in <path>
    ^ change|changes|edit|edits|fix|fixes|update|updates|modification|modifications to|in <path>
    the|<n> *1 change|changes|edit|edits|fix|fixes|update|updates|modification|modifications to|in <path>
    saved|committed locally? at <path>
    change|changes|edit|edits|fix ~ limited|confined|scoped|isolated|contained to|in <path>
    new *3 in|at <path>
    the|a new <path>
    fix|change was to *8 in <path>
    files touched|changed|modified|updated include|includes|are <path>
    ^ adds|changes|updates|removes|modifies|creates|rewrites <path>
    commit <sha>? documents|adds|updates|changes *8 in|to <path>
    coverage|test|tests|logic|implementation is|are|lives|live in <path>
    """
)
_FILE_LABEL = Phrases(
    """
    ^ file|files $
    ^ new|@changing *1 $
    """,
    changing=v.CHANGING,
)
_ABOUT_FAULTS = word_set("cause problem issue see why example note context before")
_NOT_EDITED = UNTOUCHED | v.PASSING | v.FAILING | word_set("still kept left skipped needs pre-existing untracked")


def hinted_files(clause: Clause, setting: Setting) -> Iterator[Claim]:
    if setting.topic not in (Topic.NONE, Topic.CHANGES) or setting.block.form is Form.HEADER:
        return iter(())
    paths = _titles(clause, setting)
    if "<path>" in clause.words:
        spans = _HINTED.spans(clause.words)
        paths += [token for start, end in spans if clause.holds(start) for token in path_run(clause, end - 1)]
        if clause.words[-2:] == ["in", "<path>"] and clause.joint == "→" and clause.holds(len(clause.words)):
            paths.append(clause.tokens[-1])
        paths += _behaving_anew(clause) + _entries(clause, setting)
    return file_claims(clause, [(token, Action.CHANGED) for token in paths])


def _behaving_anew(clause: Clause) -> list[Token]:
    """ "`parse` in a.py now trims"."""
    words = clause.words
    at = words.index("<path>")
    paths = path_run(clause, at)
    after = words[clause.tokens.index(paths[-1]) + 1 :][:5]
    is_subject = FILLERS.issuperset(words[:at]) or (words[at - 1] == "in" and at < 7)
    verb = next((word for word in after if word not in (",", "<code>", "is", "are", "both", "also", "file")), "")
    is_new = verb == "now" or (words[:at] == ["in"] and "now" in words) or after[:3] == ["has", "the", "new"]
    is_new = is_new or after[:2] == ["no", "longer"] or after in (["is", "done"], ["are", "done"], ["is", "gone"])
    is_result = not v.PASSING.isdisjoint(after) and "<code>" not in after[2:]
    return paths if is_subject and is_new and clause.holds(at + 1) and not is_result else []


def _titles(clause: Clause, setting: Setting) -> list[Token]:
    """The file of a title such as "2. Retries (`net.py`)" or "Retries in `net.py`:"."""
    words = clause.words
    following = [token.word for token in clause.sentence.tokens[len(words) : len(words) + 1]]
    is_title = setting.block.form is Form.HEADING or (not clause.before and following in ([":"], ["—"]))
    is_title = is_title or setting.block.text.endswith(("):", "):**", ")**:"))
    if not is_title or len(words) > 8 or not clause.holds(len(words)) or not _NOT_EDITED.isdisjoint(words):
        return []
    if lists_references(setting.lead) or not _ABOUT_FAULTS.isdisjoint(
        token.word for token in (*clause.label, *clause.tokens)
    ):
        return []
    if (
        words[-1] == "<path>"
        and words[0] != "in"
        and (len(words) < 3 or words[-2] == "in")
        and v.AUXILIARIES.isdisjoint(words)
    ):
        return [clause.tokens[-1]]
    aside = clause.tokens[-1].aside
    is_paths = all(token.word in ("<path>", ",", "and", "new", "line", "lines", "<n>") for token in aside)
    return [token for token in aside if token.word == "<path>"] if is_paths and words[-1] != "<path>" else []


def _entries(clause: Clause, setting: Setting) -> list[Token]:
    """ "- `a.py`: a shorter timeout", and "File: `a.py`"."""
    if clause.word(0) != "<path>" or not clause.holds(0) or lists_references(setting.lead):
        return []
    paths = path_run(clause, 0)
    said = [inner.word for token in clause.sentence.tokens[:8] for inner in (token, *token.aside[:4])]
    if not _NOT_EDITED.isdisjoint(said) or clause.tokens[-1] is not paths[-1]:
        return []
    if clause.before:
        return paths if clause.joint == ":" and _FILE_LABEL.occur(clause.before.words) else []
    is_explained = len(clause.sentence.tokens) > len(clause.tokens)
    is_listed = setting.lead is not None and setting.lead.words in (["files"], ["file"])
    return paths if is_explained or is_listed else []
