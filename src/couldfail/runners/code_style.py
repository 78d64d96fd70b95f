"""The habits of a test file that Python and JavaScript share: its quotes and its indentation."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable

_LITERAL = re.compile(r"""(["'`])((?>\\.|(?!\1)[^\\\n]){0,2000})\1""")


def quote_of(text: str) -> str:
    quotes = Counter(found[1] for found in _LITERAL.finditer(text) if found[2])
    return "'" if quotes["'"] > quotes['"'] else '"'


def requoted(line: str, quote: str) -> str:
    """Leaves alone whatever might be misread, such as a regular expression or a string that holds a quote."""
    if re.search(r"""/|['"`]""", _LITERAL.sub("", line)) or re.search("'''|\"\"\"", line):
        return line
    return _LITERAL.sub(lambda s: s[0] if s[1] == "`" or re.search("['\"]", s[2]) else quote + s[2] + quote, line)


def indent_of(text: str, default: str) -> str:
    found = re.search(r"^\S.*[:{]\r?\n\s*?^([ \t]+)\S", text, re.M)
    return found[1] if found else default


def indented(statements: Iterable[str], indent: str) -> list[str]:
    return [textwrap.indent(statement, indent) for statement in statements]


def uses(text: str, name: str) -> bool:
    """Whether the name may stand for something in this code."""
    return bool(re.search(rf"(?<![\w$.]){re.escape(name)}(?![\w$])", _LITERAL.sub("", text)))


def how_to_make(needs: Iterable[str], test: str) -> str:
    return f"First make {', '.join(needs)} as {' '.join(test.split()) or 'the other tests'} does."
