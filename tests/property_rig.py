"""Property tests try the same examples on every run, unless COULDFAIL_EXAMPLES asks for that many fresh ones."""

import os

from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

_FRESH = int(os.environ.get("COULDFAIL_EXAMPLES", 0))

if not _FRESH:
    # Hypothesis also draws on the constants of our loaded modules, so a test's examples would depend on what ran
    # before it. It has no setting for that.
    assert providers._get_local_constants
    providers._get_local_constants = lambda: providers._local_constants


def seeded(examples=60):
    return settings(
        derandomize=not _FRESH,
        max_examples=_FRESH or examples,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )
