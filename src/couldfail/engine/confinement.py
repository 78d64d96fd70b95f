"""The sandbox for a run in a scratch copy."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.common import MAX_WRITABLE, RunSpec
from couldfail.core.settings import WRITABLE_VARIABLE
from couldfail.databases.plan import mode_of
from couldfail.runners.runner import Project
from couldfail.sandbox.access import Access
from couldfail.sandbox.caches import build_caches
from couldfail.sandbox.methods import Method, methods
from couldfail.workspace.slots import Slot


def access_for(spec: RunSpec, slot: Slot, project: Project, env: dict[str, str], *, broken: bool) -> Access:
    """`broken` is for any code but the work's own. `env` is edited to name the build caches."""
    built_elsewhere = [path.resolve() for path in slot.cache.glob("cargo-*") if path.is_symlink()]
    caches = build_caches(project.paths, env, slot.cache)
    return Access(
        writable=(
            slot.folder,
            slot.bytecode,
            *built_elsewhere,
            *caches,
            *slot.linked(),
            *opened(as_tuple(spec.writable), slot.checkout),
        ),
        protected=(slot.checkout, slot.common_dir, *environments_in(env)),
        network=spec.network or not broken,
        hosts=tuple(map(str, spec.needed().ports)) if isinstance(spec, SuiteSpec) else (),
        broken=broken,
    )


def shared_resource(spec: SuiteSpec) -> str | None:
    """What keeps this suite from running beside another run of itself. The sandbox refuses what is not declared."""
    reasons = {
        "`exclusive`": spec.exclusive,
        "`link`": spec.link,
        "`writable`": spec.writable or os.environ.get(WRITABLE_VARIABLE),
        "`network`": spec.network,
        "`setup`": spec.setup,
        "a port that it `needs`": spec.needed().ports,
        "a shared database": mode_of(spec) == "shared",
        "a sandbox that cannot tell": sys.platform != "linux" or methods() == [Method.NONE],
    }
    return next((name for name, holds in reasons.items() if holds), None)


def sealed(access: Access, *own: Path) -> Access:
    """For calls with invented inputs. Nothing that the contract or the machine opens holds for those."""
    return Access(writable=own, protected=access.protected, network=False, broken=True, sealed=True)


def environments_in(env: Mapping[str, str]) -> list[Path]:
    return [Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.path.isabs(env.get(name, ""))]


def opened(writable: Iterable[str], root: Path) -> list[Path]:
    """These, and the machine's own. Only what exists can be opened, so a missing file or folder is made."""
    entries = [*writable, *filter(None, os.environ.get(WRITABLE_VARIABLE, "").split(os.pathsep))]
    if len(entries) > MAX_WRITABLE:
        raise UnavailableError(f"`writable` and {WRITABLE_VARIABLE} name more than {MAX_WRITABLE} paths")
    paths = [root / os.path.expandvars(os.path.expanduser(entry)) for entry in entries]
    for path in (path for path in paths if not path.exists()):
        try:
            (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            if path.suffix:
                path.touch()
        except OSError as error:
            raise UnavailableError(f"{path}, which `writable` names, cannot be made: {error.strerror}") from error
    return paths
