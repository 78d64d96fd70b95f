"""Turn a block's text into sentences of tokens.

A token's `word` is in lower case, with contractions spelt out. Anything that is not an English word stands as its
class: <path> <cmd> <test> <code> <sha> <url> <ref> <n> <ratio> <about> <version> <quote> <yes> <no>.
"""

import re
from collections.abc import Iterator

from couldfail.claims.parser.commands import is_command
from couldfail.claims.parser.paths import file_path, without_position
from couldfail.claims.parser.vocabulary import word_set

# Every repeat is bounded or possessive, so that no input makes it backtrack.
_TOKEN = re.compile(
    r"(https?://[^\s<>)\]*`|]++)"
    r"|((?:[~#]|[.~]{0,2}/|\.)?\w(?>[\w/@+%\\-]|[.:']:?(?=[\w\\/])|,(?=\d\d\d\b))*+)"
    r"|`++([^`]++)`++"
    r"|\[([^\[\]]{1,300}+)\]\(([^()\n]{1,500}+)\)"
    r'|("[^"]{1,400}+"|~~[^~]{1,400}+~~)'
    r"|`++|</?\w{1,9}>|[-=]>|(?<!\S)--?(?!\S)|[^\s\w*]"
)
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u00a0", "''\"\" ")
_SIGNS = {
    **dict.fromkeys("✅✓✔☑🟢", "<yes>"),
    **dict.fromkeys("❌✗✘✖🔴", "<no>"),
    **dict.fromkeys(("—", "\N{EN DASH}", "-", "--", "·"), "—"),
    **dict.fromkeys(("→", "->", "=>", "⇒"), "→"),
    **{sign: sign for sign in ",;:.!?()|"},
    "&": "and",
    "+": "and",
}
_SPELT_OUT = {"cannot": ("can", "not"), "can't": ("can", "not"), "won't": ("will", "not"), "let's": ("let", "us")}
_ENDINGS = {"ve": "have", "ll": "will", "d": "would", "m": "am", "re": "are"}
_TAKE_IS = word_set("it that there here what everything nothing all")
_ABBREVIATIONS = word_set("e.g i.e vs cf approx incl")
_SLASHED = word_set("build lint test tests types typecheck vet fmt format committed pushed added updated changed")
_COUNTING = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NUMBERS = {word: str(value) for value, word in enumerate(_COUNTING)}
_ROUGHLY = word_set("about around roughly approximately over")


class Token:
    __slots__ = ("aside", "text", "word")

    def __init__(self, word: str, text: str) -> None:
        self.word, self.text = word, text
        self.aside: tuple[Token, ...] = ()
        """What follows it in brackets."""


class Sentence:
    __slots__ = ("asks", "line", "text", "tokens")

    def __init__(self, tokens: list[Token], text: str, line: int, asks: bool) -> None:
        self.tokens, self.text, self.line, self.asks = tokens, text, line, asks


def read_sentences(text: str, line: int) -> Iterator[Sentence]:
    tokens: list[Token] = []
    brackets: list[int] = []
    start = counted = 0
    plain = text if text.isascii() else text.translate(_PLAIN)
    last_close = plain.rfind(")")

    def sentence(end: int, asks: bool) -> Sentence:
        nonlocal line, counted
        written = text[start:end]
        first = end - len(written.lstrip())
        line, counted = line + text.count("\n", counted, first), first
        return Sentence(tokens, written.strip(), line, asks)

    for match in _TOKEN.finditer(plain):
        for token in _tokens(match):
            if token.word == "(":
                if match.start() < last_close:
                    brackets.append(len(tokens))
            elif token.word == ")":
                if brackets and (opened := brackets.pop()):
                    tokens[opened - 1].aside = tuple(tokens[opened:])
                    del tokens[opened:]
            elif token.word not in ".!?":
                if token.word == "<n>" and tokens and tokens[-1].word in _ROUGHLY:
                    tokens.pop()
                    token.word = "<about>"
                tokens.append(token)
            elif tokens and not brackets and tokens[-1].word not in _ABBREVIATIONS:
                after = plain[match.end() : match.end() + 4]
                end = match.end() + len(after) - len(after.lstrip("*_"))
                if not plain[end : end + 1].strip():
                    yield sentence(end, token.word == "?")
                    tokens, start = [], end
    if tokens:
        yield sentence(len(text), asks=False)


def _tokens(match: re.Match[str]) -> list[Token]:
    url, word, code, label, target, quote = match.groups()
    if word:
        return _word_tokens(word)
    if url:
        return [Token("<url>", url.rstrip(".,;:!?\"'")), *([Token(url[-1], "")] if url[-1] in ".,;:!?" else [])]
    if code:
        return [code_token(code.strip())]
    if label:
        return _link_tokens(label.strip("`* "), target.strip("[]<>"))
    if quote:
        path = file_path(quote.strip('"'))
        return [Token("<path>", path) if path else Token("<quote>", quote)]
    sign = _SIGNS.get(match.group())
    return [Token(sign, match.group())] if sign else []


def code_token(code: str) -> Token:
    if path := file_path(code):
        return Token("<path>", path)
    if is_command(code):
        return Token("<cmd>", code)
    # A line of `git log --oneline`.
    first, space, _ = code.partition(" ")
    if space and not first.isdecimal() and _name_class(first) == "<sha>":
        return Token("<sha>", first)
    return Token(_name_class(code) or "<code>", code)


def _link_tokens(label: str, target: str) -> list[Token]:
    if "://" in target:
        named = code_token(label)
        return [named if named.word in ("<sha>", "<path>") else Token("<url>", target)]
    path = without_position(target)
    if file_path(label) or ("/" in label and path.endswith(without_position(label))):
        return [Token("<path>", without_position(label))]
    return [Token("<path>", path) if file_path(path) else Token("<code>", label)]


def _name_class(text: str) -> str:
    if text.startswith(("http://", "https://")):
        return "<url>"
    if text[:1] == "#" and text[1:].isdecimal() and len(text) < 10:
        return "<ref>"
    if 7 <= len(text) <= 40 and not text.strip("0123456789abcdef") and not text.isalpha():
        return "<sha>"
    if (
        text.count(".") >= 2 - text.startswith("v")
        and text.removeprefix("v").partition("-")[0].replace(".", "").isdecimal()
    ):
        return "<version>"
    if " " not in text and (
        text.startswith("test_")
        or (text.startswith("Test") and text[4:5].isupper())
        or "::test" in text.lower()
        or (text.endswith(("Test", "Tests")) and len(text) > 6)
    ):
        return "<test>"
    return ""


def _word_tokens(text: str) -> list[Token]:
    word = text.lower().strip("_")
    if word in _SPELT_OUT:
        return [Token(part, text) for part in _SPELT_OUT[word]]
    if word in _NUMBERS:
        return [Token("<n>", _NUMBERS[word])]
    if text.isalpha():
        return [Token("<test>" if "Test" in text and _name_class(text) else word, text)]
    if "'" in word:
        stem, _, ending = word.rpartition("'")
        if word.endswith("n't"):
            return [Token(word[:-3] or "do", text), Token("not", text)]
        spelt = "is" if ending == "s" and stem in _TAKE_IS else _ENDINGS.get(ending)
        return [Token(stem or word, text), Token(spelt, text)] if spelt else [Token(word, text)]
    digits = word.replace(",", "")
    if digits.isdecimal() and len(digits) < 7:
        return [Token("<n>", digits)]
    if digits.strip("~+k").isdecimal() and not digits.isdecimal():
        return [Token("<about>", text)]
    left, slash, right = digits.partition("/")
    if left.isdecimal() and right.isdecimal() and len(digits) < 15:
        return [Token("<ratio>", digits)]
    if path := file_path(text):
        return [Token("<path>", path)]
    if slash and _SLASHED.issuperset(parts := word.split("/")):
        return [token for part in parts for token in (Token("and", "/"), Token(part, part))][1:]
    return [Token(_name_class(text) or word or "<code>", text)]
