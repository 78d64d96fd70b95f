"""Which service a clause or a command is about."""

import re

from couldfail.claims.parser.clauses import Clause

PRODUCTION = "production"
_STAGES = {
    **dict.fromkeys(("production", "prod", "prd"), PRODUCTION),
    **dict.fromkeys(("staging", "stage", "stg", "preprod", "uat", "qa"), "staging"),
    **dict.fromkeys(("preview", "sandbox", "dev", "development"), "preview"),
    **dict.fromkeys(("localhost", "local", "locally"), "local"),
}
_HOST = r"(?i)([a-z0-9-]+\.)+(com|org|net|io|dev|app|co|ai|cloud|internal|test|example)"


def services_in(clause: Clause) -> tuple[str, ...]:
    """Its addresses, or else the stages that it names."""
    tokens = [inner for token in (*clause.label, *clause.tokens) for inner in (token, *token.aside)]
    addresses = [token.text for token in tokens if token.word == "<url>" or re.fullmatch(_HOST, token.text)]
    stages = (_STAGES.get(token.text.lower()) for token in tokens if token.word != "stage")
    return tuple(dict.fromkeys(addresses or (stage for stage in stages if stage in (PRODUCTION, "staging"))))


def host_of(address: str) -> str:
    host = re.split(r"[/?#]", address.rpartition("://")[2])[0].rpartition("@")[2].lower()
    return re.sub(r"^www\.|:(80|443)$", "", re.sub(r"^(127\.0\.0\.1|0\.0\.0\.0|\[::1\])", "localhost", host))


def may_be_about(service: str, words: tuple[str, ...], *, is_request: bool) -> bool:
    """A command that names no stage may be about any."""
    if service in _STAGES:
        text = " ".join(host_of(word) if "://" in word else word for word in words).lower().replace("/dev/", "")
        named = {_STAGES.get(word) for word in re.split(r"[^a-z]+", re.sub(r"\.dev\b|pre-prod", " ", text))} - {None}
        return service in named or not named
    return not (service and is_request) or host_of(service) in map(host_of, words)
