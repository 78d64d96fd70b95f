"""Where no sandbox can start, a broken state at least gets a home of its own."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from couldfail.sandbox.access import cache_home, home_of

_TOOLCHAINS = {
    "ASDF_DATA_DIR": ".asdf",
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GRADLE_USER_HOME": ".gradle",
    "MISE_DATA_DIR": ".local/share/mise",
    "NVM_DIR": ".nvm",
    "PYENV_ROOT": ".pyenv",
    "RUSTUP_HOME": ".rustup",
    "VOLTA_HOME": ".volta",
    "npm_config_cache": ".npm",
}
_IN_THE_CACHE = {"GOCACHE": "go-build", "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright", "UV_CACHE_DIR": "uv"}
_SETTINGS = (".gitconfig", ".tool-versions")
_STANDARD_FOLDERS = {"CACHE": ".cache", "CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state"}


def scratch_home(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Makes it, and gives the variables to add. Toolchains are still found in the real one."""
    home = home_of(env)
    folder.mkdir()
    for name in _SETTINGS:
        if (home / name).is_file():
            shutil.copyfile(home / name, folder / name)
    tools = {name: home / path for name, path in _TOOLCHAINS.items()}
    tools |= {name: cache_home(env) / path for name, path in _IN_THE_CACHE.items()}
    if any(home.glob(".local/lib/python*")):
        tools["PYTHONUSERBASE"] = home / ".local"
    added = {name: str(path) for name, path in tools.items() if name not in env and path.exists()}
    moved = {f"XDG_{kind}_HOME": str(folder / path) for kind, path in _STANDARD_FOLDERS.items()}
    return added | {name: path for name, path in moved.items() if name in env} | {"HOME": str(folder)}
