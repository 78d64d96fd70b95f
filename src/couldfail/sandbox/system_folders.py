"""What bubblewrap shows of a worker's machine: its programs, read-only, and nothing of anyone's own."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from couldfail.sandbox.bubblewrap import hiding

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_SETTINGS = (
    "alternatives ca-certificates chromium* fonts group hosts java* ld.so.cache ld.so.conf* localtime mime.types "
    "nsswitch.conf os-release passwd pki/ca-trust pki/tls/certs protocols python3* resolv.conf services ssl/cert.pem "
    "ssl/certs ssl/openssl.cnf timezone"
)
_SIGNS_OF_A_TOOLCHAIN = ("pyvenv.cfg", "conda-meta", "lib", "libexec", "pkg", "versions", "installs")


def mounts(shared: Sequence[Path], ours: Iterable[str], hidden: Sequence[Path]) -> list[str]:
    """`ours` are the folders that couldfail is imported from. `hidden` ones stay out even if they lie in another."""
    words = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for folder in filter(os.path.lexists, _SYSTEM):
        words += ["--symlink", os.readlink(folder), folder] if os.path.islink(folder) else ["--ro-bind", folder, folder]
    private = [Path.home().resolve(), *hidden]
    found = [path for each in _SETTINGS.split() for path in Path("/etc").glob(each)]
    found += map(Path, (sys.prefix, sys.base_prefix, *ours))
    found += _toolchains(private)
    shown = [Path(folder) for folder in _SYSTEM]
    # Outer ones first, and each under its real name too, since links between them may use either.
    names = {name for each in (*found, *shared) if each.exists() for name in (each, each.resolve())}
    for path in sorted(names):
        if not any(path.is_relative_to(outer) for outer in shown):
            shown.append(path)
            words += ["--ro-bind", str(path), str(path)]
    for outer in filter(Path.exists, shown):
        for path in (path for path in hidden if path.exists() and path.is_relative_to(outer.resolve())):
            place = str(outer / path.relative_to(outer.resolve()))
            if not (outer.is_symlink() and str(outer) in _SYSTEM):
                words += hiding(place, is_folder=path.is_dir())
    return words


def _toolchains(private: Sequence[Path]) -> Iterator[Path]:
    """Each folder of PATH, with the installation around it unless that holds a home or a secret."""

    def is_public(folder: Path) -> bool:
        return not any(path.is_relative_to(folder.resolve()) for path in private)

    for folder in (Path(each) for each in os.get_exec_path() if os.path.isabs(each)):
        around = folder.parent
        # ~/.local has a lib too, beside other programs' state.
        is_whole = around.name != ".local" and any(os.path.exists(around / sign) for sign in _SIGNS_OF_A_TOOLCHAIN)
        if folder.name in ("bin", "shims") and is_whole and is_public(around):
            yield around
        elif is_public(folder):
            yield folder
