"""Puts our probes between a project's test command and node, go or cargo, however the command reaches them."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from shlex import quote

from couldfail.runners.plan import INSIDE_VARIABLE, RUN_VARIABLE, ProbePlan, RunFolder
from couldfail.runners.runner import Project

_PROBES = Path(__file__).resolve().parent / "probes"
_ACTIVE = f'[ -n "${RUN_VARIABLE}" ] && [ -z "${INSIDE_VARIABLE}" ]'

_SETTINGS = {
    "TURBO_FORCE": "true",
    # In its strict mode turbo would hide our variables from the runner.
    "TURBO_ENV_MODE": "loose",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
    "WIREIT_CACHE": "none",
    "INSTA_UPDATE": "no",
    "npm_config_update_notifier": "false",
    # pnpm takes a copied node_modules for an outdated one, and would install again.
    "pnpm_config_verify_deps_before_run": "false",
}


def open_session(folder: RunFolder, project: Project, env: dict[str, str]) -> None:
    install(folder, env)
    if folder.plan.watch or folder.plan.replay:
        # It parses, and a cached answer must not pay for that import.
        from couldfail.runners.marks import write_marks
        from couldfail.runners.marks.replay import replay_texts

        write_marks(folder, project.paths, replay_texts(folder, project.paths) if folder.plan.replay else {})


def install(folder: RunFolder, env: dict[str, str]) -> None:
    """Writes the shims for the programs on `env["PATH"]`, and edits `env` so that a command finds them first."""
    shims = Path(folder.plan.cache) / "shims"
    path = os.pathsep.join(part for part in env.get("PATH", os.defpath).split(os.pathsep) if part != str(shims))
    env.update(_SETTINGS)
    env["PATH"] = f"{shims}{os.pathsep}{path}"
    if shutil.which("cargo", path=path):
        env["CARGO_TARGET_DIR"] = str(_cargo_folder(folder.plan))

    # NODE_OPTIONS reaches a node that is started by its full path; the shim restores it where a script replaced it.
    option = _preload_option()
    if option not in env.get("NODE_OPTIONS", ""):
        env["NODE_OPTIONS"] = f"{env.get('NODE_OPTIONS', '')} {option}".lstrip()

    for program, step in (("node", _preload(option)), ("go", _launch("go")), ("cargo", _launch("cargo"))):
        if real := shutil.which(program, path=path):
            real = os.path.abspath(real)
            _write(shims / program, _locate(real, shims) + step)
            if program == "node":
                # Yarn hides the shim behind a `node` of its own, which the preload points at this script.
                _write(shims / "yarn" / "node", f'real={quote(real)}\nreal="${{COULDFAIL_NODE:-$real}}"\n{step}')
        else:
            (shims / program).unlink(missing_ok=True)


def _cargo_folder(plan: ProbePlan) -> Path:
    # Cargo trusts modification times, so two copies must never share their build output.
    folder = Path(plan.cache) / f"cargo-{hashlib.sha256(os.fsencode(plan.root)).hexdigest()[:12]}"
    if "%" not in plan.cache:
        return folder
    # Rust's linker cannot write below a folder with a percent sign, so the cache only links to the real one.
    if not (folder.is_dir() and folder.stat().st_uid == os.getuid()):
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.unlink(missing_ok=True)
        folder.symlink_to(tempfile.mkdtemp(prefix="couldfail-cargo-"))
    return folder.resolve()


def _preload_option() -> str:
    option = f"--require={_PROBES / 'js' / 'preload.cjs'}"
    return '"' + re.sub(r'(["\\])', r"\\\1", option) + '"' if re.search(r'[\s"]', option) else option


def _locate(real: str, shims: Path) -> str:
    """A version manager may drop its own folder from PATH and call the program again. Going back to it would loop."""
    folder, program = os.path.split(real)
    return f"""\
real={quote(real)}
case ":$PATH:" in *:{quote(folder)}:*) ;; *)
  set -f; IFS=:
  for folder in $PATH; do
    if [ "$folder" != {quote(str(shims))} ] && [ -f "$folder/{program}" ] && [ -x "$folder/{program}" ]; then
      real="$folder/{program}"; break
    fi
  done
esac
"""


def _preload(option: str) -> str:
    return f"""\
if {_ACTIVE}; then
  case "$NODE_OPTIONS" in *{quote(option)}*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS "{quote(option)} ;; esac
fi
"""


def _launch(program: str) -> str:
    launcher = f"{quote(sys.executable)} -I -S {quote(str(_PROBES / 'launch' / 'main.py'))}"
    return f"""\
if {_ACTIVE}; then
  for word do
    case "$word" in test|t|nextest) exec {launcher} {program} "$real" "$@" ;; esac
  done
fi
"""


def _write(path: Path, steps: str) -> None:
    script = os.fsencode(f'#!/bin/sh\n{steps}exec "$real" "$@"\n')
    if path.is_file() and path.read_bytes() == script:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # Another run may be executing the old script.
    draft = path.with_name(f".{path.name}-{os.urandom(6).hex()}")
    draft.write_bytes(script)
    draft.chmod(0o755)
    draft.replace(path)
