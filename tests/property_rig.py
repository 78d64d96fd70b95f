"""Property tests try the same examples on every run, unless COULDFAIL_EXAMPLES asks for that many fresh ones."""

import os

from hypothesis import HealthCheck, settings

_FRESH = int(os.environ.get("COULDFAIL_EXAMPLES", 0))


def seeded(examples=60):
    return settings(
        derandomize=not _FRESH,
        max_examples=_FRESH or examples,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )
