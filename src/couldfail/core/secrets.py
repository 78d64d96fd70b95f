"""Masking of secrets in output that is stored or shown.

Every pattern starts with a literal, which `re` finds quickly, and none goes back over what it has read.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote

from couldfail.core.secret_parts import MAX_PARTED_CHARACTERS, KnownValues, Span, reads_as_words

MASK = "***"
SUSPECT_NAME = (
    r"(?i)secret|token|passw|credential|private|webhook|cookie|signature|connection_?str|mnemonic"
    r"|(^|_)(keys?|pass|pw|pin|salt|pepper|auth|authorization|jwt|sk|otp|headers)(_|\d*$)"
)
"""Wider than `is_secret_name`: such a variable may hold a secret."""


def _token(prefix: str, rest: str) -> str:
    """A token starts a word, or follows a colour code or an escaped line end."""
    starts = (rf"(?<![\w-]{prefix})", rf"(?<=\\[nrt]{prefix})", rf"(?<=[\[;]\dm{prefix})", rf"(?<=[\[;]\d\dm{prefix})")
    return f"({prefix}(?:{'|'.join(starts)}){rest})"


# Group 1 is the secret.
_SHAPES = (
    _token("sk-", r"(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}"),
    _token("sk_", r"(?:live|test)_\w{16,}"),
    _token("rk_", r"(?:live|test)_\w{16,}"),
    _token("whsec_", r"[\w+/=]{24,}"),
    _token("AIza", r"[\w-]{30,}"),
    _token(r"ya29\.", r"[\w.-]{30,}"),
    _token("hf_", r"[A-Za-z0-9]{30,}"),
    _token("gsk_", r"[A-Za-z0-9]{30,}"),
    _token("xai-", r"[A-Za-z0-9]{30,}"),
    _token(r"SG\.", r"[\w-]{16,}+\.[\w-]{16,}"),
    _token("gh", r"[pousr]_[A-Za-z0-9]{20,}"),
    _token("github_pat_", r"\w{20,}"),
    _token("gl", r"(?:pat|ptt|dt|rt|cbt|oas|ft|imt|agent)-[\w.-]{20,}"),
    _token("xox", r"[abceoprs]-[\w-]{10,}"),
    _token("xapp-", r"\d-[\w-]{10,}"),
    _token("AKIA", r"[A-Z0-9]{16}\b"),
    _token("ASIA", r"[A-Z0-9]{16}\b"),
    _token("npm_", r"[A-Za-z0-9]{30,}"),
    _token("pypi-", r"AgE[\w-]{30,}"),
    _token("eyJ", r"[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*"),
    r"hooks\.slack\.com/services/([\w/]{20,})",
    r"Bearer +((?=[\w.~+/-]{0,200}\d|[\w.~+/-]{24})[\w.~+/-]{8,}=*)",
    r"""://[^\s/:"'<>]*+:([^\s/"'<>]+)@""",
    # A key that was cut off has no END line, so there the mask covers the lines of base64 that follow.
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"((?>[^-]|-(?!----)){1,20000}+(?=-----END)|(?>(?>\s|\\[rn])++[\w+/=]{16,}+)++)",
)
_STARTS = [
    (re.split(r"[(\[+]", shape.removeprefix("("))[0].replace("\\", "").encode(), shape.encode()) for shape in _SHAPES
]
_AUTHORIZATION = (
    rb"""authorization[\\"'\]]{0,3} ?(?::|=>?|,) ?[\\"'\[b]{0,3}(?:bearer|basic|token) +([\w.~+/-]{4,}=*)"""
)
_NAME_HINTS = (b"token", b"secret", b"pass", b"pwd", b"key", b"credential", b"auth")
_REST_OF_NAME = rb"""[\w-]{0,40}+(?=[\\"'\]]{0,3}[ \t]{0,8}[:=])"""
_VALUE = (
    rb"""[\\"'\]]{0,3}(?P<sign>[ \t]{0,8}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,8})"""
    rb"""(?:b?(?P<quote>\\?["'])(?P<quoted>(?>(?!(?P=quote))(?:\\.|.)){1,8000}+)|(?P<bare>[^\s"'\\]++))"""
)
_PLACEHOLDER = rb"(?i)(none|null|nil|undefined|true|false|yes|no|\d{1,5}|\*+|\$[a-z_]+)[,;:.)\]}]*$|<|\$[{(]|\{|%[s(]"

_SECRET_ENDINGS = ("token", "secret", "password", "passwd", "passphrase", "apikey", "credential", "credentials")
_SECRET_AFTER_A_WORD = frozenset({"key", "pass", "pwd", "auth", "pat", "dsn", "cookie"})
_GUARDED_THINGS = frozenset(
    {"api", "secret", "private", "access", "signing", "encryption", "master", "license", "account", "db", "smtp"}
)
_HARMLESS_KINDS = frozenset(
    {"public", "publishable", "cache", "primary", "foreign", "sort", "partition", "idempotency", "page", "config"}
    | {"max", "min", "use", "skip", "no", "require", "enable", "disable", "must", "should", "tests"}
    | {"eos", "bos", "pad", "unk", "unexpected", "expected"}
)
_TRAILING_WORDS = frozenset({"base", "base64", "b64", "hex", "json", "pem", "value", "id", "old", "new", "prod", "dev"})


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a variable of this name holds a secret itself. `TOKEN_FILE` and `SSH_AUTH_SOCK` only point to one."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+(?:64)?|[A-Z]+(?:64)?(?![a-z])", name)]
    while words and words[-1] in _TRAILING_WORDS:
        words.pop()
    if not words:
        return False
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if before in _HARMLESS_KINDS:
        return False
    if last.endswith(_SECRET_ENDINGS) or last in ("secretkey", "privatekey", "accesskey", "sshpass"):
        return True
    return last in _SECRET_AFTER_A_WORD and (before in _GUARDED_THINGS or (bool(before) and name.isupper()))


def secrets_in(*environments: Mapping[str, str]) -> list[str]:
    """The values for `mask` to know."""
    pairs = dict.fromkeys(pair for variables in environments for pair in variables.items())
    named = [value for name, value in pairs if is_secret_name(name) and not _is_path(value)]
    return [*named, *(word for _, value in pairs for word in _passwords(value[:MAX_PARTED_CHARACTERS]))]


def secrets_in_dotenv(variables: Mapping[str, str]) -> list[str]:
    """Such a file is where secrets are kept, so there a value that looks like one needs no telling name."""
    found = secrets_in(variables)
    for name, value in variables.items():
        if "://" in value:
            found += filter(_is_random, re.split(r"[/?&=#\s]", re.sub(r"://[^/?\s]*", "/", value)))
        elif not _is_path(value) and (
            _is_random(value) or (re.search(SUSPECT_NAME, name) and not reads_as_words(value))
        ):
            found.append(value)
    return found


def secrets_in_logins(text: str) -> list[str]:
    """Of a file such as `.netrc` or `credentials.json`, in whatever format."""
    found = [text[start:end] for start, end in _evident(text.encode("ascii", "replace"))]
    found += re.findall(r"(?<!\S)password[ \t]+([^\s=:]\S*)", text)
    # `.pgpass`, and a file that is nothing but a key.
    found += re.findall(r"(?m)^[^\s:#]+:[\d*]+:[^\s:]+:[^\s:]+:(.+)", text)
    found += filter(_is_random, re.findall(r"\A\s*+([\w+/-]++=*+)\s*\Z", text))
    return [value for value in found if not _is_path(value)]


def public_names(*environments: Mapping[str, str]) -> set[str]:
    """Those of users, databases and projects. Local set-ups often use the same word for the password."""
    names = set()
    for name, value in (pair for variables in environments for pair in variables.items()):
        if name.endswith(("USER", "NAME", "_DB", "DATABASE", "PROJECT", "ENV")):
            names.add(value)
        for found in re.finditer(r"://([^:/@]*):[^/@]*@[^/]*/?([\w-]*)", value[:MAX_PARTED_CHARACTERS]):
            names.update(found.groups())
    return set(filter(reads_as_words, names))


def _is_random(value: str) -> bool:
    return not all(map(reads_as_words, re.findall(r"[A-Za-z\d]{12,}", value)))


def _is_path(value: str) -> bool:
    """`GOOGLE_APPLICATION_CREDENTIALS` names a file. Base64 may start with a slash too, but has no dot."""
    if re.match(r"(~|\.\.?|/[A-Z]?[a-z]{2,})/", value):
        return True
    return bool(re.fullmatch(r"[\w./-]+\.[a-z]{2,4}", value)) and reads_as_words(value)


@lru_cache(maxsize=1024)
def _passwords(address: str) -> tuple[str, ...]:
    return tuple(_passwords_in(address)) if ":" in address or "=" in address else ()


def _passwords_in(address: str) -> Iterator[str]:
    """As written and as meant, in each place where a URL or a DSN takes one. The address need not be well formed."""
    for written in (
        *re.findall(r"(?s)://[^:/]*+:(?!\d{1,5}/[\w/.-]*[/?])((?:(?!://).)+)@", address),
        *filter(_is_random, re.findall(r"://([^\s:/@]++):?@", address)),
        *re.findall(r"^[\w.-]++:(.+)@(?:tcp|unix)\(", address),
        *re.findall(r"(?i)[?&](?:[\w-]{0,30}(?:password|pwd|token|secret|api_?key)|sig|signature)=([^&]+)", address),
        *re.findall(r"(?i)(?:^(?=.*;)|; ?)(?:password|pwd|accountkey|sharedaccesskey) ?= ?[{\"]?([^;}\"]+)", address),
    ):
        yield from (written, unquote(written))
    if not re.match(r"\s*\w+\s*=", address):
        return  # Not the `host=db password=x` of libpq.
    for quoted, bare in re.findall(r"(?<!\S)(?:ssl)?password\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)+))", address):
        yield from (quoted or bare, re.sub(r"\\(.)", r"\1", quoted or bare))


def mask(text: str, known: Iterable[str] = ()) -> str:
    # One byte for each character, so that offsets hold for `text`.
    plain = text.encode("ascii", "replace")
    pieces: list[str] = []
    done = 0
    for start, end in sorted([*_indexed(tuple(known)).spans(text, plain), *_evident(plain)]):
        if start > done or not pieces:
            pieces += (text[done:start], MASK)
        done = max(done, end)
    return "".join([*pieces, text[done:]])


_indexed = lru_cache(maxsize=8)(KnownValues)


def _evident(plain: bytes) -> Iterator[Span]:
    """Secrets that their shape or their name gives away."""
    lower = plain.lower()
    yield from _named_values(plain, lower)
    if b"authorization" in lower:
        yield from (match.span(1) for match in re.finditer(_AUTHORIZATION, lower))
    for start, shape in _STARTS:
        # Compiling them all would take longer than the rest of a short report.
        if start in plain:
            yield from (match.span(1) for match in re.finditer(shape, plain))


def _named_values(plain: bytes, lower: bytes) -> Iterator[Span]:
    if b"=" not in plain and b":" not in plain:
        return
    value_at, name_backwards = re.compile(_VALUE).match, re.compile(rb"[\w-]*").match
    for hint in filter(lower.__contains__, _NAME_HINTS):
        read_to = 0
        for found in re.finditer(hint + _REST_OF_NAME, lower):
            end = found.end()
            if end < read_to or not (backwards := name_backwards(plain[max(0, end - 80) : end][::-1])):
                continue
            name = backwards[0][::-1].decode()
            if is_secret_name(name) and (value := value_at(plain, end)):
                read_to = value.end()
                if _holds_secret(name, value):
                    yield value.span("quoted" if value["quote"] else "bare")


def _holds_secret(name: str, match: re.Match[bytes]) -> bool:
    value = match["quoted"] or match["bare"]
    if re.match(_PLACEHOLDER, value):
        return False
    assigned = match["sign"] == b"="
    if name.isupper() and (assigned or match["quote"]):
        return True
    looks_random = len(value) >= 20 or (len(value) >= 6 and bool(re.search(rb"\d", value)))
    # Lexers have tokens too, and a test may be named after a password.
    if name.lower() == "token" and not looks_random:
        return False
    if match["quote"]:
        return True
    is_code = re.match(rb"[A-Za-z_.]+\w{0,3}[(\[]|[A-Za-z_]+(\.[A-Za-z_]+)+[,;)]*$|[A-Z][A-Za-z]+Error", value)
    return not is_code and (assigned or (looks_random and not name.lower().startswith("test")))
