"""Installs a project's locked packages, where neither its checkout nor another worktree has them."""

import os
import posixpath
import re
import shlex
import shutil

from couldfail.core.errors import UnavailableError
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.engine.scratch import Scratch
from couldfail.runners.plan import INSIDE_VARIABLE
from couldfail.workspace.borrowed import Borrowed, Install
from couldfail.workspace.state import remove
from couldfail.workspace.trees import Tree

MAX_INSTALL_SECONDS = 1200
_NAMES_A_PACKAGE = re.compile(r'"(dependencies|devDependencies)"\s*:\s*\{\s*"')


def install_packages(scratch: Scratch, work: Tree, borrowed: Borrowed) -> None:
    """For what is to run in the scratch copy's folder."""
    install = borrowed.install_for(scratch.spec.dir)
    manifests = (
        posixpath.join(posixpath.dirname(entry), "package.json") for entry in (install.entries if install else ())
    )
    if install and any(_NAMES_A_PACKAGE.search(text) for text in work.texts(manifests).values()):
        if not install.store.is_dir():
            _install(scratch, work, install)
        install.store.touch()
        borrowed.take(install.store, install.entries)
        borrowed.missing.remove(install)


def _install(scratch: Scratch, work: Tree, install: Install) -> None:
    where, program = install.folder or "this checkout", install.command.split()[0]
    if not shutil.which(program):
        raise UnavailableError(f"{where} has no node_modules, and {program} is not on PATH to install them")
    scratch.progress.warn(f"{where} has no node_modules, so `{install.command}` runs once, in the scratch copy")
    scratch.prepare(work, "installing packages", broken=False)
    command = f"cd {shlex.quote(str(scratch.root / install.folder))} && {install.command}"
    ran = scratch.run(command, MAX_INSTALL_SECONDS, {INSIDE_VARIABLE: "1", "CI": "true", "NODE_ENV": ""}, is_setup=True)
    scratch.end_processes()
    if ran.code:
        log, _ = scratch.keep(ran.printed)
        said = one_line(mask(ran.printed, scratch.secrets()).strip()[-240:], 240)
        raise UnavailableError(f"{where} has no node_modules, and `{install.command}` failed: {said}. Its log: {log}")
    draft = install.store.with_name(f".{install.store.name}.{os.urandom(6).hex()}")
    draft.mkdir(parents=True)
    for entry in (entry for entry in install.entries if (scratch.root / entry).is_dir()):
        (draft / entry).parent.mkdir(parents=True, exist_ok=True)
        (scratch.root / entry).rename(draft / entry)
    if install.store.is_dir():
        remove(draft)  # Another run was quicker.
    else:
        draft.rename(install.store)
