"""The contract, `couldfail.toml`: the Definition of Done."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, field, structs

from couldfail.core.globs import matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import CheckSpec, RunSpec, Seconds, Text, Texts, is_port
from couldfail.core.kinds.delivery import CiSpec, GitSpec, PrSpec
from couldfail.core.kinds.file import FileSpec
from couldfail.core.kinds.http import HttpSpec
from couldfail.core.kinds.pipeline import PipelineSpec
from couldfail.core.kinds.project import ProjectSpec
from couldfail.core.report import Finding, Level

FILE_NAME = "couldfail.toml"
SCHEMA = 1
USUAL_TASK_FILES = ("tasks.md", "TASKS.md", "Tasks.md", ".great_cto/tasks.md")

Port = Annotated[int, Meta(ge=1, le=65535)]


def as_tuple(value: str | tuple[str, ...]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


class Needs(Struct, frozen=True, forbid_unknown_fields=True):
    """What must be there before the tests can run."""

    ports: tuple[Port | Text, ...] = ()
    programs: tuple[Text, ...] = ()
    variables: tuple[Text, ...] = ()


class DiffSpec(CheckSpec, frozen=True, kw_only=True, tag="diff"):
    """Rules on what the change added."""


class SuiteSpec(RunSpec, frozen=True, kw_only=True, tag="tests"):
    """A test suite, and the controls that show it could have failed."""

    run: Annotated[Text, Meta(description="The shell command. Detected when left out.")] | None = None
    report: (
        Annotated[Text, Meta(description="The report that `run` writes: a path or glob, or - for stdout.")] | None
    ) = None
    needs: Annotated[Needs | Text | tuple[Port | Text, ...], Meta(description="Ports, programs and variables.")] = ()
    timeout: Annotated[Seconds, Meta(description="Seconds allowed for one run.")] = 1200
    all_green: Annotated[bool, Meta(description="Whether old failures contradict the work too.")] = False
    blind_spots: Annotated[Literal["notice", "fail"], Meta(description="What a blind spot does.")] = "notice"
    mutation_budget: Annotated[Seconds, Meta(description="Seconds allowed for trying mutants.")] = 60

    def needed(self) -> Needs:
        return self.needs if isinstance(self.needs, Needs) else _sort_needs(self.needs)

    def variables_passed_on(self) -> tuple[str, ...]:
        return (*self.needed().variables, *super().variables_passed_on())


def _sort_needs(entries: str | tuple[int | str, ...]) -> Needs:
    ports: list[int | str] = []
    programs: list[str] = []
    variables: list[str] = []
    for entry in map(str, (entries,) if isinstance(entries, str) else entries):
        label, _, rest = entry.partition(":")
        if label in ("env", "var", "variable") and rest:
            variables.append(rest)
        elif label in ("program", "bin", "cmd") and rest:
            programs.append(rest)
        elif label in ("port", "tcp") and rest:
            ports.append(rest.removeprefix("//"))
        elif re.fullmatch(r"(.*:)?\d+", entry):
            ports.append(entry)
        elif re.fullmatch(r"\$\w+|[A-Z][A-Z0-9_]+", entry):
            variables.append(entry.removeprefix("$"))
        else:
            programs.append(entry)
    return Needs(tuple(ports), tuple(programs), tuple(variables))


def address_of(port: int | str) -> tuple[str, int] | None:
    """None if this is neither `5432` nor `host:5432`."""
    host, _, number = str(port).rpartition(":")
    if not is_port(number):
        return None
    return host.strip("[]") or "localhost", int(number)


class Waiver(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Turns the findings of one rule into notices."""

    rule: Text
    path: Texts = ()
    test: Annotated[Text, Meta(description="Only findings on tests whose name holds this text.")] | None = None
    reason: Text

    def covers(self, finding: Finding) -> bool:
        return (
            finding.rule == self.rule
            and (not self.path or matches(finding.path or "", as_tuple(self.path)))
            and (self.test is None or self.test in (finding.test or ""))
        )


class BoardSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the board reads."""

    tasks: Annotated[Texts, Meta(description="The task files, in place of tasks.md and .great_cto/tasks.md.")] = ()


class OutsideSpec(CheckSpec, frozen=True, kw_only=True, tag="outside"):
    """A kind that another package provides. Its name has a dot, such as `acme.licence`."""

    name: str
    options: dict[str, Any]

    @property
    def kind(self) -> str:
        return self.name


AnySpec: TypeAlias = (
    SuiteSpec | DiffSpec | ProjectSpec | GitSpec | PrSpec | CiSpec | HttpSpec | FileSpec | CommandSpec | OutsideSpec
)
OfTheTree: TypeAlias = SuiteSpec | DiffSpec | ProjectSpec
"""The others read real state."""


class Contract(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The Definition of Done that couldfail judges work against."""

    schema: Literal[1] = 1
    mode: Annotated[Literal["block", "warn"], Meta(description="Whether the gate sends agents back.")] = "block"
    stop_budget: Annotated[Seconds, Meta(description="Seconds that an agent's stop may take.")] = 30
    max_blocks: Annotated[int, Meta(ge=1, le=100, description="How often the gate may block in one turn.")] = 3
    on_supported: Annotated[Text, Meta(description="A shell command, given the summary on stdin.")] | None = None
    on_gave_up: Annotated[Text, Meta(description="The same, for when the gate gives up.")] | None = None
    work_ahead: Annotated[bool, Meta(description="Whether tests may run while the agent is still working.")] = True
    checks: dict[str, AnySpec] = field(default_factory=dict)
    waive: tuple[Waiver, ...] = ()
    pipeline: PipelineSpec | None = None
    board: BoardSpec | None = None


def apply_waivers(findings: Iterable[Finding], waivers: Iterable[Waiver]) -> tuple[Finding, ...]:
    def waived(finding: Finding) -> Finding:
        waiver = next((waiver for waiver in waivers if waiver.covers(finding)), None)
        return structs.replace(finding, level=Level.NOTICE, waived=waiver.reason, next=None) if waiver else finding

    return tuple(map(waived, findings))
