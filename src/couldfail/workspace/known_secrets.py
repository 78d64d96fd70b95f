"""The secret values that a run can see, for `mask` to know."""

import os
from collections.abc import Mapping
from pathlib import Path

from couldfail.core.secrets import secrets_in


def known_secrets(checkout: Path | None, *environments: Mapping[str, str]) -> list[str]:
    return secrets_in(os.environ, *environments)
