"""What every kind of check has."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_WRITABLE = 100

Text = Annotated[str, Meta(pattern=r"\S")]
Texts = Text | tuple[Text, ...]
Seconds = Annotated[float, Meta(gt=0, le=604_800)]


class CheckSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    off: Annotated[Text, Meta(description="Why this check does not run.")] | None = None
    no_control: Annotated[Text, Meta(description="Why a pass counts without a control.")] | None = None
    required: Annotated[bool, Meta(description="Whether this check decides the overall verdict.")] = True
    when: Annotated[Texts, Meta(description="Run only when a path that matches has changed.")] = ()
    stage: Annotated[Text, Meta(description="The pipeline's stage that this check decides.")] | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def needs_delivery(self) -> bool:
        """Whether it can hold only once the work has been pushed or deployed."""
        return False

    def mistake(self) -> str | None:
        """What is wrong with keys whose types are right."""
        return None


class RunSpec(CheckSpec, frozen=True, kw_only=True):
    """A check that may run commands in a scratch copy."""

    dir: Annotated[str, Meta(description="The folder to run in, from the repository's root.")] = ""
    setup: Annotated[Texts, Meta(description="Shell commands that come before each run.")] = ()
    env: Annotated[
        dict[str, str | int | float | bool] | tuple[Text, ...],
        Meta(description="A table of variables to set, or a list of withheld ones to pass on."),
    ] = ()
    exclusive: Annotated[Texts, Meta(description="Resources that one run at a time may use.")] = ()
    copy: Annotated[Texts, Meta(description="Ignored files to copy that are otherwise left out, such as caches.")] = ()
    link: Annotated[Texts, Meta(description="Ignored folders to link to, not copy. Writes reach the original.")] = ()
    writable: Annotated[
        Text | Annotated[tuple[Text, ...], Meta(max_length=MAX_WRITABLE)],
        Meta(description="Paths outside the copy that every run may really write to."),
    ] = ()
    network: Annotated[bool, Meta(description="Whether old and broken code may reach beyond loopback too.")] = False
    database: (
        Annotated[
            Literal["migrated", "copied", "shared"],
            Meta(description="Whether a run gets a newly migrated database, a copy of yours, or yours itself."),
        ]
        | None
    ) = None
    migrate: Annotated[Text, Meta(description="The command that gives an empty database its schema.")] | None = None

    def variables_passed_on(self) -> tuple[str, ...]:
        return () if isinstance(self.env, dict) else self.env

    def variables_set(self) -> dict[str, str]:
        values = self.env if isinstance(self.env, dict) else {}
        return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in values.items()}


def is_port(text: str) -> bool:
    # Python refuses to convert thousands of digits.
    return text.isascii() and text.isdigit() and len(text) < 100 and 0 < int(text) < 65536
