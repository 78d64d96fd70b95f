"""What each form of `prove`, and `watch`, is asked. A receipt keeps this, so that it can be asked again."""

from typing import TypeAlias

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


EVERY = 5.0
TIMEOUT = 10.0


class Watch(Proof, frozen=True, kw_only=True, tag="watch"):
    """One of `run`, `url` and `heartbeat` is set. For a heartbeat, `timeout` is the age that a beat may reach."""

    run: str | None = None
    url: str | None = None
    heartbeat: str | None = None
    expect: str | None = None
    every: float = EVERY
    period: float | None = None
    """None to go on until it is interrupted."""


HANG = 20


class Outage(Proof, frozen=True, kw_only=True, tag="outage"):
    run: str
    success: str | None = None
    """What the agent prints when it reports success. None if its exit code says so."""
    hang: float = HANG
    """How long the stub keeps a caller waiting."""


ATTEMPTS = 30
RATE = 0.14
"""Twenty clean runs rule it out."""
SNAPSHOT_VERSION = 1


class Platform(Struct, frozen=True, kw_only=True):
    system: str
    machine: str
    kernel: str
    distribution: str
    container: bool
    superuser: bool


class Conditions(Struct, frozen=True, kw_only=True):
    """What a reporter ran under. `KEY=VALUE` lines give the variables alone."""

    version: int
    variables: dict[str, str]
    platform: Platform | None = None
    root: str | None = None
    """The reporter's checkout, so that paths into it can lead into ours."""
    tools: dict[str, str] = {}
    packages: dict[str, tuple[str, ...]] = {}
    """By tool, each `name@version`. As a key, a name such as `jsonwebtoken` would have its version masked."""

    @property
    def complete(self) -> bool:
        """Whether a variable that is not listed is known to be unset."""
        return self.platform is not None

    @property
    def is_dump(self) -> bool:
        """Lines as `env` prints them. Some may have been taken out before they were sent."""
        return {"PATH", "HOME"} <= self.variables.keys()


class NoRepro(Proof, frozen=True, kw_only=True, tag="no-repro"):
    run: str
    reporter: Conditions | None = None
    attempts: int = ATTEMPTS
    rate: float = RATE
    """The lowest failure rate that must be ruled out."""
    signature: str | None = None
    reached: str | None = None


class Comparison(Proof, frozen=True, kw_only=True):
    """One check on a broken and on a fixed build."""

    attempts: int | None = None
    signature: str | None = None
    reached: str | None = None
    files: tuple[str, ...] = ()
    subject: tuple[str, ...] = ()


class Fix(Comparison, frozen=True, kw_only=True, tag="fix"):
    run: str


class Cause(Comparison, frozen=True, kw_only=True, tag="cause"):
    mechanism: str | None = None
    outcome: str | None = None


class Counts(Proof, frozen=True, kw_only=True, tag="counts"):
    """Each is failures and runs, as somebody reported them."""

    on_broken: tuple[int, int]
    on_fixed: tuple[int, int]


class Guard(Proof, frozen=True, kw_only=True, tag="guard"):
    run: str
    fault: str
    signature: str | None = None


AnyProof: TypeAlias = Fix | Cause | Counts | NoRepro | Guard | Outage | Watch
