"""The commands that run a test suite."""

import re

from couldfail.core.text import word_set

TEST_PROGRAMS = word_set(
    "pytest py.test unittest tox nox jest vitest mocha ava rspec phpunit pest ctest gotestsum bats"
)
TEST_COMMAND = (
    rf"(?:{'|'.join(map(re.escape, sorted(TEST_PROGRAMS)))}|node\s[^|;&]*--test|manage\.py test"
    r"|(?:go|cargo|dotnet|deno|mix)\s+(?:test|nextest)|(?:make|just|mise run)\s+(?:tests?|check)"
    r"|(?:npm|pnpm|yarn|bun)\s+(?:run\s+)?test[\w:]*|(?:mvnw?|gradlew?)\s[^|;&]*\b(?:test|verify|check))"
)
"""A pattern without edges: its user says whether `make test-data` or `pytest.ini` counts."""
