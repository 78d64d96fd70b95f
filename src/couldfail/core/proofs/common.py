"""What every proof is asked."""

from msgspec import Struct

from couldfail.core.kinds.command import CommandSpec

COMMAND_FIELDS = ("setup", "run", "fault", "mechanism", "reached", "outcome")
"""Those that are given to a shell, in any form."""


class Proof(Struct, frozen=True, kw_only=True, tag_field="form"):
    ref: str | None = None
    """The build that is judged. None for the working tree."""
    broken: str | None = None
    """The build that has the bug."""
    incident: str | None = None
    timeout: float = 600
    env: dict[str, str] = {}
    setup: tuple[str, ...] = ()
    dir: str | None = None
    """From the repository's root. None for the folder that it is asked in; a receipt always names it."""
    copy: tuple[str, ...] = ()
    exclusive: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    network: bool = False

    @property
    def form(self) -> str:
        return str(self.__struct_config__.tag)

    def as_check(self, run: str) -> CommandSpec:
        return CommandSpec(
            run=run,
            timeout=self.timeout,
            env={**self.env},
            setup=self.setup,
            dir=self.dir or "",
            copy=self.copy,
            exclusive=self.exclusive,
            writable=self.writable,
            network=self.network,
        )
