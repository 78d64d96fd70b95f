"""Where a check's program is, and the variables and flags with which it runs in a scratch copy."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from couldfail.checks.project.detection import ALEMBIC, Check
from couldfail.checks.project.tools import JAVASCRIPT, Kind
from couldfail.core.text import decode

_PLAIN_OUTPUT = {"NO_COLOR": "1", "RUFF_NO_CACHE": "true", "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0"}
_NO_TELEMETRY = {f"{tool}_TELEMETRY_DISABLED": "1" for tool in ("NEXT", "NUXT", "ASTRO", "GATSBY", "TURBO")}
# A download that the sandbox refuses would be tried again for many minutes.
_NO_RETRIES = {"npm_config_fetch_retries": "0", "YARN_HTTP_RETRY": "0", "PIP_RETRIES": "0", "UV_HTTP_RETRIES": "0"}
_INCREMENTAL = frozenset({"-b", "--build", "--incremental", "-i", "--tsBuildInfoFile"})


def _folders_up(root: Path, check: Check) -> list[Path]:
    """Node also looks in the folder above the root."""
    return [*(root / folder for folder in (Path(check.dir), *Path(check.dir).parents)), root.parent]


def search_path(check: Check, root: Path, environment: Path | None, path: str) -> str:
    if check.family == JAVASCRIPT:
        return os.pathsep.join([*(str(folder / "node_modules/.bin") for folder in _folders_up(root, check)), path])
    return path if environment is None or str(environment / "bin") in path else f"{environment}/bin{os.pathsep}{path}"


def is_plug_and_play(check: Check, root: Path) -> bool:
    return check.family == JAVASCRIPT and any((folder / ".pnp.cjs").exists() for folder in _folders_up(root, check))


def why_missing(check: Check, root: Path, environment: Path | None, path: str) -> str:
    """Empty if it can start. `root` has the project's `node_modules`, and `environment` its Python packages."""
    program = check.words[0]
    if is_plug_and_play(check, root):
        program = "yarn"
    elif check.family == JAVASCRIPT and not any((each / "node_modules").is_dir() for each in _folders_up(root, check)):
        return "its packages are not installed"
    elif check.family == JAVASCRIPT and not check.script:
        # One from elsewhere lacks the project's plug-ins, and may be of any version.
        path = ""
    elif environment and (check.name == ALEMBIC or (check.tool and check.tool.imports)):
        return "" if (environment / "bin" / program).exists() else f"{program} is not in the project's environment"
    programs = (
        ("python", "python3") if program == "python" else ("cargo-clippy",) if check.name == "clippy" else (program,)
    )
    found = any(
        shutil.which(each, path=search_path(check, root, environment, path).rstrip(os.pathsep)) for each in programs
    )
    return "" if found else f"{programs[0]} is not installed"


def variables(check: Check, cache: Path) -> dict[str, str]:
    """`cache` is the check's own, and outlives the run."""
    own = {"MYPY_CACHE_DIR": str(cache), **({"CARGO_TARGET_DIR": str(cache)} if check.name == "clippy" else {})}
    return _PLAIN_OUTPUT | _NO_TELEMETRY | _NO_RETRIES | dict(check.env) | own


def with_cache(check: Check, cache: Path) -> Check:
    """TypeScript's incremental state goes by content. Its build mode goes by times, which a copy does not keep."""
    if check.name != "tsc" or check.script:
        return check
    if {"-b", "--build"} & {*check.words}:
        return replace(check, words=(*check.words, "--force", "--listFiles"))
    keeps = "--noEmit" in check.words and _INCREMENTAL.isdisjoint(check.words)
    state = ("--incremental", "--tsBuildInfoFile", str(cache / "tsbuildinfo")) if keeps else ()
    return replace(check, words=(*check.words, *state, "--listFiles"))


def editable_installs(check: Check, environment: Path | None, checkout: Path, root: Path) -> Iterator[str]:
    """Their folders in the copy. A checker that follows `.pth` files would read the checkout on both sides."""
    for file in environment.glob("lib/*/site-packages/*.pth") if environment and check.kind is Kind.TYPES else ():
        for line in decode(file.read_bytes()).split("\n"):
            if (
                line.startswith("/")
                and Path(line).is_relative_to(checkout)
                and not Path(line).is_relative_to(file.parent)
            ):
                yield str(root / Path(line).relative_to(checkout))


def environment_in(env: Mapping[str, str]) -> Path | None:
    named = (env.get(name) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"))
    return next((Path(folder) for folder in named if folder and os.path.isdir(f"{folder}/bin")), None)
