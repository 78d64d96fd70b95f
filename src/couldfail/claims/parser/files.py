"""Claims that the agent created, changed or deleted a named file."""

from collections.abc import Iterator, Sequence

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.layout import Form
from couldfail.claims.parser.model import Action, Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.topics import Setting, Topic, claim_in, names_changes
from couldfail.claims.parser.vocabulary import word_set

FILLERS = v.DETERMINERS | word_set(
    "new file files module script existing <n> up old unused obsolete temporary temp stale empty duplicate main root"
)
_FILE_NOUNS = word_set("file files module script scripts helper doc docs test suite page workflow called named new")
_LOCATORS = word_set("in into inside within to at across throughout")
ENDS_OBJECT = (
    v.CONDITIONS
    | v.AUXILIARIES
    | v.DENIALS
    | word_set("that where by like as than instead using matching mirroring following based per against after before")
    | word_set("used defined found described listed declared referenced seen mentioned reported shown located about")
)
_POINTERS = word_set("reference references link links pointer import imports call calls path dependency symlink entry")
_CONTENTS = word_set("import imports dependency entry")
_MOVES_NOTHING = word_set("staged merged rebased installed registered recorded copied mocked stubbed bundled wired")
UNTOUCHED = word_set("unchanged untouched no not already reviewed read")
_LOCATED = Phrases(
    """
    change|changes|edit|edits|fix|fixes is|are|was|were ~ in|applied|made to|in? <path>
    changes|edits|fix ~ made|applied to|in <path>
    what i|we? ~ changed|modified|updated in <path>
    summary of the|my? changes to|in <path>
    my change|changes|edit|edits|fix|modification|modifications to|in <path>
    is|are now? saved at|in|as|to <path>
    saved|wrote|written *4 as <path>
    """
)


def action_of(verb: str) -> Action:
    return Action.CREATED if verb in v.CREATING else Action.DELETED if verb in v.DELETING else Action.CHANGED


def read_files(clause: Clause, setting: Setting, verbs: list[tuple[int, bool]]) -> Iterator[Claim]:
    found = [*_entries(clause, setting)]
    for at, passive in verbs:
        found += _subjects(clause, at) if passive else _objects(clause, at)
        found += _fronted(clause, setting, at)
    for at in _means(clause, verbs):
        found += _objects(clause, at)
    for start, end in _LOCATED.spans(clause.words) if "<path>" in clause.words else ():
        if clause.holds(start) and setting.topic is not Topic.DESCRIBED:
            found += [(token, Action.CHANGED) for token in path_run(clause, end - 1)]
    return file_claims(clause, found)


def _means(clause: Clause, verbs: list[tuple[int, bool]]) -> list[int]:
    """Where "by updating a.py and adding b.py" tells how the work was done."""
    words, earlier = clause.words, clause.before
    goes_on = earlier is not None and "by" in earlier.words and not v.ACTING.isdisjoint(earlier.words)
    if not verbs and not (goes_on and clause.joint in (",", "and")):
        return []
    starts = (
        at for at in range(len(words)) if words[at].endswith("ing") and clause.word(at - 1) in ("by", "and", ",", "")
    )
    return [at for at in starts if _verb(clause, at) in v.CHANGING and clause.holds(at)]


def _verb(clause: Clause, at: int) -> str:
    """In its past form."""
    word = clause.words[at]
    return {"writing": "wrote", "rewriting": "rewrote"}.get(word, word[:-3] + "ed") if word.endswith("ing") else word


def file_claims(clause: Clause, found: list[tuple[Token, Action]]) -> Iterator[Claim]:
    for token, action in found:
        yield claim_in(clause, ClaimKind.FILE)._replace(names=(token.text,), action=_noted(token) or action)


def _bracketed(tokens: Sequence[Token]) -> list[tuple[Token, Action]]:
    """The file of "the loader (a.py)"."""
    asides = (token.aside for token in tokens if token.aside and token.word != "<path>")
    return [(aside[0], Action.CHANGED) for aside in asides if len(aside) == 1 and aside[0].word == "<path>"]


def _noted(token: Token) -> Action | None:
    """As in "a.py (new)"."""
    note = token.aside[0].word if token.aside else ""
    if note in ("new", "created") and (len(token.aside) == 1 or token.aside[1].word in ("file", ",")):
        return Action.CREATED
    return Action.DELETED if note in ("deleted", "removed") and len(token.aside) == 1 else None


def path_run(clause: Clause, at: int) -> list[Token]:
    """The paths of "a.py, b.py and c.py"."""
    paths = []
    for token in clause.tokens[at:]:
        if token.word == "<path>":
            paths.append(token)
        elif token.word not in (",", "and", "the"):
            break
    return paths


def _objects(clause: Clause, verb: int) -> list[tuple[Token, Action]]:
    words, word = clause.words, _verb(clause, verb)
    found: list[tuple[Token, Action]] = []
    locator = ""
    at = verb + 1
    while at < len(words) and (words[at] not in ENDS_OBJECT or (words[at] == "that" and at == verb + 1)):
        current = words[at]
        if current == "<path>":
            paths = path_run(clause, at)
            end = max(index for index, token in enumerate(clause.tokens) if token is paths[-1]) + 1
            if action := _action(clause, verb, at, end, locator):
                found += [(token, action) for token in paths]
            at = end
            continue
        if current == "to" and _starts_purpose(clause, at):
            break
        if current in v.PREPOSITIONS or current in _LOCATORS:
            points = current in ("to", "into") and words[at - 1] in _POINTERS - _CONTENTS and word not in v.MOVING
            if current in ("with", "without") and found:
                break
            is_line = current == "of" and words[at - 2] in ("line", "lines", "top", "end")
            locator = "of" if points else "in" if is_line else current
        elif current.endswith("ing") and clause.word(at + 1) in (*v.DETERMINERS, "<path>", "<code>"):
            break
        if not locator:
            found += _bracketed(clause.tokens[at : at + 1])
        at += 1
    return found


def _starts_purpose(clause: Clause, at: int) -> bool:
    following = clause.word(at + 1)
    return following[:1] != "<" and following not in v.DETERMINERS


def _action(clause: Clause, verb: int, at: int, end: int, locator: str) -> Action | None:
    word, following = _verb(clause, verb), clause.word(end)
    lead = at - 1
    while clause.words[lead] in FILLERS or clause.words[lead - 1 : lead + 1] == ["file", ","]:
        lead -= 1
    if locator:
        if clause.words[lead] not in (locator, "of"):
            return None
        if word in v.MOVING and locator == "to" and "<path>" in clause.words[verb:at]:
            return Action.CREATED
        takes = locator == "from" and (word in v.DELETING or word in ("moved", "extracted", "stripped"))
        if locator == "to" and word in ("switched", "changed", "updated", "pinned", "wired", "set", "repointed"):
            return None
        return Action.CHANGED if locator in _LOCATORS or takes else None
    noun = clause.words[at - 1 - (clause.words[at - 1] == ",")]
    if lead != verb and noun not in _FILE_NOUNS and clause.words[at - 1] != "and":
        return None
    if word in v.MOVING:
        return Action.DELETED if following == "to" and clause.word(end + 1) == "<path>" else None
    # "Added a.log to the ignore list" and "removed the a.py import" leave that file alone.
    is_listed = following == "as" or (following == "to" and not _starts_purpose(clause, end))
    if (word in v.DELETING and following == "from") or (word == "added" and is_listed):
        return None
    if following in _POINTERS or word in (
        "applied",
        "enabled",
        "disabled",
        "made",
        "built",
        "exposed",
        "documented",
        *_MOVES_NOTHING,
    ):
        return None
    is_whole = following in ("", ",", "and", "that", "file", "files") or following in v.PREPOSITIONS
    return action_of(word) if is_whole or following.endswith("ing") else Action.CHANGED


def _subjects(clause: Clause, verb: int) -> list[tuple[Token, Action]]:
    first = next((at for at in range(verb) if clause.words[at] == "<path>"), -1)
    found = _objects(clause, verb) if clause.word(verb + 1) in (*_LOCATORS, "from") else []
    if first >= 0 and FILLERS.issuperset(clause.words[clause.head : first]):
        is_whole = not found and clause.word(verb + 1) not in ("to", "from")
        if is_whole or clause.words[verb] == "updated":
            found += [(token, action_of(clause.words[verb])) for token in path_run(clause, first)]
    elif first > 0 and clause.words[first - 1] == "in":
        found += [(token, Action.CHANGED) for token in path_run(clause, first)]
    return found


def _fronted(clause: Clause, setting: Setting, verb: int) -> list[tuple[Token, Action]]:
    """ "In a.py, I added a flag", and "a.py: added a flag"."""
    if clause.word(0) == "in" and clause.word(1) == "<path>" and verb > 1:
        return [(token, Action.CHANGED) for token in path_run(clause, 1)]
    label = clause.label
    if not label and setting.lead and setting.is_entry() and setting.lead.word(0) == "<path>":
        label = setting.lead.tokens
    if not all(token.word in ("<path>", ",", "and", "in", "changes") for token in label):
        return _bracketed(label[-1:])
    action = action_of(clause.words[verb]) if len(clause.words) == 1 else Action.CHANGED
    return [(token, action) for token in label if token.word == "<path>"]


def _entries(clause: Clause, setting: Setting) -> list[tuple[Token, Action]]:
    """Paths that head an entry in a list of changes, or that follow "Updated files:"."""
    at = 0
    while clause.word(at) in ("new", "in", "<yes>", "file"):
        at += 1
    if not clause.holds(0):
        return []
    if clause.word(at) != "<path>":
        is_title = setting.topic is Topic.CHANGES and setting.is_entry() and not clause.before
        if not is_title or clause.denied_from < len(clause.words):
            return []
        # "A retry helper in a.py"
        is_placed = clause.words[-2:] == ["in", "<path>"] and len(clause.words) < 8
        if is_placed and ENDS_OBJECT.isdisjoint(clause.words) and UNTOUCHED.isdisjoint(clause.words):
            return [(clause.tokens[-1], Action.CHANGED)]
        return _bracketed(clause.tokens[-1:])
    before = clause.before
    if before and clause.joint == ":" and (names_changes(before) or before.words[-1] in v.CHANGING):
        verb = next((word for word in before.words if word in v.CHANGING), "")
        action = Action.CREATED if before.word(0) == "new" else action_of(verb)
        return [(token, action) for token in path_run(clause, at)] if before.holds(len(before.words)) else []
    if before or setting.topic is not Topic.CHANGES:
        return []
    rest = [token.word for token in clause.sentence.tokens[at + 1 : at + 4]]
    notes = [token.word for token in clause.tokens[at].aside[:2]]
    if not UNTOUCHED.isdisjoint(rest + notes):
        return []
    if setting.block.form is Form.PROSE and clause.word(at + 1) not in ("", "now", ",", "and"):
        return []
    action = Action.CREATED if clause.word(0) == "new" else setting.action or Action.CHANGED
    return [(token, action) for token in path_run(clause, at)]
