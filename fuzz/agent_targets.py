"""The parsers of what agents, their clients and couldfail itself write."""

from fuzz.target import Target

TARGETS: dict[str, Target] = {}
