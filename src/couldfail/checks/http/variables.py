"""Fills in `${NAME}` and `{port}`, and remembers what must not be shown."""

import os
import re
from collections.abc import Mapping

from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.http import PLACEHOLDER
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.workspace.known_secrets import known_secrets


class Variables:
    def __init__(self, own: Mapping[str, str], *, trusted: bool) -> None:
        """`own` are those of the contract and of couldfail. Only a trusted contract may read any other."""
        self._own, self._trusted = own, trusted
        self._secrets = known_secrets(None, own)

    def filled(self, text: str, *, secret: bool = False) -> str:
        def value(found: re.Match[str]) -> str:
            name = found[1] or found[2] or "PORT"
            if name not in self._own and not self._trusted:
                raise UnavailableError(
                    f"a contract that only the work has may not read ${{{name}}};"
                    " its owner can adopt it with `couldfail contract accept`"
                )
            if not (filled := self._own.get(name) or os.environ.get(name, "").strip()):
                raise UnavailableError(f"the variable {name} is not set")
            if secret:
                self._secrets.append(filled)
            return filled.rstrip("/") if found.start() == 0 and text.startswith("/", found.end()) else filled

        return PLACEHOLDER.sub(value, text)

    def quote(self, text: str, limit: int = 100) -> str:
        """Masks first, as a secret that is cut in two escapes its mask."""
        return one_line(mask(text[: limit + 8000], self._secrets), limit)
