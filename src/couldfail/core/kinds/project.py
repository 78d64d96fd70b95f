"""The project's own type check, lint, build and migration check."""

from typing import Annotated

from msgspec import Meta, field

from couldfail.core.kinds.common import RunSpec, Seconds, Text

PROJECT = "project"
"""The kind, and the check's id. One of its commands that is not run is listed as `project/NAME`."""


class ProjectSpec(RunSpec, frozen=True, kw_only=True, tag=PROJECT):
    """The project's own checks, as detected on the base. Only what is new counts against the work."""

    skip: Annotated[
        dict[str, Text], Meta(description="Why a command does not run, by its id, its name or its kind.")
    ] = field(default_factory=dict)
    timeout: Annotated[Seconds, Meta(description="Seconds allowed for one run of one command.")] = 600

    def mistake(self) -> str | None:
        return (
            "its commands are detected with their folders, so it takes no dir; use skip or when" if self.dir else None
        )
