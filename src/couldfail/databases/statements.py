"""Puts a run's own databases into the statements that name one, so that `DROP DATABASE app` spares the user's."""

import re
from collections.abc import Callable, Mapping

_GAP = r"(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)"
_NAME = r'"(?:[^"]|"")+"|[^\W\d][\w$]*'
_QUOTED = r"""\bE'(?>(?:[^'\\]|\\.|'')*)'|'(?>(?:[^']|'')*)'|--[^\n]*|/\*.*?\*/|"(?>(?:[^"]|"")*)\""""
_NAMING = re.compile(
    # Only at the start of a statement, as a table or a column may be called `database` too.
    rf"(?P<lead>(?:^|;|\b(?:BEGIN|THEN|ELSE|LOOP)\b)(?>{_GAP}*)(?:CREATE|DROP|ALTER|(?:COMMENT|GRANT|REVOKE)\b[\w\s,]*?\bON)"
    rf"{_GAP}+DATABASE\b(?:{_GAP}+IF{_GAP}+EXISTS\b)?{_GAP}*)"
    rf"(?P<name>{_NAME})|{_QUOTED}",
    re.I | re.S,
)
_WHOLE = re.compile(rf"(?>{_GAP}*)(CREATE|ALTER){_GAP}+DATABASE\b", re.I)
_SECOND = re.compile(
    rf"(?P<lead>\b(?:TEMPLATE\b{_GAP}*=?|RENAME{_GAP}+TO\b){_GAP}*)(?P<name>{_NAME}|'[^']+')|{_QUOTED}", re.I | re.S
)
_BUILT_IN = ("template0", "template1")
MAY_NAME_ONE = re.compile(rb"database|datname", re.I)


def redirected(statement: str, own: Callable[[str], str], known: Mapping[str, str]) -> str:
    """`own` gives the run's database for a name. `known` are those given so far, for look-ups in the catalogue."""

    def replaced(found: re.Match[str]) -> str:
        if not found["name"]:
            return found[0]
        word = found["name"]
        name = word[1:-1].replace('""', '"') if word[0] in "\"'" else word.lower()
        is_kept = found.re is _SECOND and name in _BUILT_IN
        return found[0] if is_kept else f'{found["lead"]} "{own(name)}"'

    statement = _NAMING.sub(replaced, statement)
    if _WHOLE.match(statement):
        return _SECOND.sub(replaced, statement)
    if "pg_terminate_backend" in statement.lower():
        # It comes before a DROP, so the name is not yet known, and the connections would be the user's.
        known = {**known, **{name: own(name) for name in re.findall(r"(?i)\bdatname\s*=\s*'([^']+)'", statement)}}
    if "datname" in statement.lower():
        return re.sub(r"'([^']*)'", lambda found: f"'{known.get(found[1], found[1])}'", statement)
    return statement
