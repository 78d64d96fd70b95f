"""The build caches and package stores that a project's tools fill. They stay writable, or every run would be cold."""

import os
import posixpath
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from couldfail.sandbox.access import cache_home, home_of


class _Cache(NamedTuple):
    manifests: tuple[str, ...]
    """A project that has a file of such a name uses it."""
    path: str
    """It may start with one of the folders in `_bases`."""
    variable: str | None = None
    """Names it in place of `path`. Through this, a cache that does not exist yet is kept with the scratch copy."""


_GO, _NODE, _RUST = ("go.mod",), ("package.json",), ("Cargo.toml",)
_PYTHON = ("pyproject.toml", "setup.py", "requirements.txt")
_GRADLE = ("build.gradle", "build.gradle.kts")
_CACHES = (
    _Cache(_GO, "{cache}/go-build", "GOCACHE"),
    _Cache(("go.sum",), "{go}/pkg"),
    _Cache(_NODE, "{home}/.npm", "npm_config_cache"),
    _Cache(("yarn.lock",), "{cache}/yarn", "YARN_CACHE_FOLDER"),
    _Cache(("pnpm-lock.yaml",), "{home}/.local/share/pnpm/store"),
    _Cache(_PYTHON, "{cache}/pip", "PIP_CACHE_DIR"),
    _Cache(_PYTHON, "{cache}/uv", "UV_CACHE_DIR"),
    *(_Cache(_RUST, f"{{cargo}}/{name}") for name in ("registry", "git")),
    *(_Cache(("pom.xml",), f"{{home}}/.m2/{name}") for name in ("repository", "wrapper")),
    *(_Cache(_GRADLE, f"{{gradle}}/{name}") for name in ("caches", "daemon", "native", "wrapper", "workers", ".tmp")),
)
_LOCKS = {"Cargo.toml": ("{cargo}/.package-cache", "{cargo}/.package-cache-mutate", "{cargo}/.global-cache")}


def build_caches(paths: Iterable[str], env: dict[str, str], own: Path) -> list[Path]:
    """Those of a project with these files. `env` is edited to name the ones that are put below `own`."""
    names, bases = set(map(posixpath.basename, paths)), _bases(env)
    found = [Path(lock.format_map(bases)) for name in names & _LOCKS.keys() for lock in _LOCKS[name]]
    for cache in (cache for cache in _CACHES if not names.isdisjoint(cache.manifests)):
        named = env.get(cache.variable or "", "")
        path = Path(named or cache.path.format_map(bases))
        if cache.variable and not named and not path.exists():
            env[cache.variable] = str(own / path.name.lstrip("."))
        elif path.is_absolute() and (path.exists() or _made(path)):
            found.append(path)
    return [path for path in found if path.exists()]


def _bases(env: Mapping[str, str]) -> dict[str, Path | str]:
    home = home_of(env)
    return {
        "home": home,
        "cache": home / "Library/Caches" if sys.platform == "darwin" else cache_home(env),
        "go": env.get("GOPATH", "").partition(os.pathsep)[0] or home / "go",
        "cargo": env.get("CARGO_HOME") or home / ".cargo",
        "gradle": env.get("GRADLE_USER_HOME") or home / ".gradle",
    }


def _made(store: Path) -> bool:
    """As its tool would on first use. What the work's run fetches must still be there for the runs without network."""
    if os.access(next(folder for folder in store.parents if folder.exists()), os.W_OK):
        store.mkdir(parents=True, exist_ok=True)
    return store.is_dir()
