"""How a runner stays ready between runs.

The suite's command is started with `STAY_VARIABLE` set, an empty selection or that of its first run, and a plan whose
`warm` names a folder with two pipes. Each message is one line of JSON. The probe takes the variable out of its
environment, lets the runner start up, and writes `{"ready": true}` or `{"refused": WHY}` to the pipe `answers`.

For each run, couldfail brings the copy to the wanted state, makes the run's folder anew with a new plan, and writes a
`Request` to the pipe `requests`. The probe reports into the run's folder as ever, and answers:

    {"started": PID}                  optional: a process group whose end stops this run and no more
    {"refused": WHY}                  optional: it would not behave as a new start does, so no test was run
    {"exit": CODE, "is_spent": BOOL}  always last. A runner that is spent gets no further request.
"""

import re

from msgspec import Struct

from couldfail.runners.node_project import manifest_of, scripts_of
from couldfail.runners.runner import Project

STAY_VARIABLE = "COULDFAIL_STAY_WARM"
_ARGUMENTS = r"( [^;&|<>`$\n]*)?"
_PYTHON = re.compile(rf"(\w+=\S* )*(uv run )?(pytest|python3? (-m (pytest|unittest|django)|[\w/.-]+\.py)){_ARGUMENTS}")
_VARIABLES = r"(?:cross-env )?(?:\w+=[^\s;&|<>`$]* )*"
_LAUNCHER = r"(?:(?:npx|npm exec)(?: --no(?:-install)?)?(?: --)? |pnpm (?:exec )?|yarn (?:run |exec )?|[\w./-]*/\.bin/)"
_VITEST = re.compile(rf"{_VARIABLES}{_LAUNCHER}?vitest{_ARGUMENTS}")
_SCRIPT = re.compile(rf"{_VARIABLES}(?:npm|pnpm|yarn) (?:run )?(\w[\w:.-]*)( --{_ARGUMENTS})?")


class Changed(Struct, frozen=True):
    path: str
    role: str
    is_edit: bool
    """False for a file that is new or gone."""


class Request(Struct, frozen=True):
    changed: list[Changed]
    """Since the runner started."""
    ignored: list[str]
    """The entries that git ignores and that have changed since then."""


class Answer(Struct, frozen=True):
    ready: bool = False
    is_partial: bool = False
    """With `ready`: it has loaded only the files of its first selection."""
    refused: str | None = None
    started: int | None = None
    exit: int | None = None
    is_spent: bool = False


def can_stay_warm(command: str, project: Project) -> bool:
    """Only a command that is one runner and nothing else, since nothing that comes before or after it is run again."""
    return bool(_PYTHON.fullmatch(command)) or _is_only_vitest(command, project)


def _is_only_vitest(command: str, project: Project) -> bool:
    scripts = scripts_of(manifest_of(project, project.dir))
    while (call := _SCRIPT.fullmatch(command)) and call[1] in scripts:
        if f"pre{call[1]}" in scripts or f"post{call[1]}" in scripts:
            return False
        command = scripts.pop(call[1]).strip()
    return bool(_VITEST.fullmatch(command))
