"""Command lines for bubblewrap: the user's own machine under a throwaway overlay, or a worker's with nothing on it."""

import glob
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from couldfail.sandbox.access import DEVICES
from couldfail.sandbox.supervisor.rules import is_within

MAX_OVERLAYS = 300
_KERNELS_OWN = ("/proc", "/sys", "/dev", "/run")


def program() -> str | None:
    return shutil.which("bwrap")


def over_this_machine(overlays: Sequence[str], writable: Sequence[str], hidden: Sequence[Path]) -> list[str]:
    """All but `hidden` can be read. Writes land in an overlay, are refused, or reach the real file below `writable`."""
    words = ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
    made_anew = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")
    for device in (path for each in DEVICES if os.path.basename(each) not in made_anew for path in glob.glob(each)):
        words += ["--dev-bind", device, device]
    if os.path.isdir("/dev/shm") and "/dev/shm" not in overlays:
        words += ["--ro-bind", "/dev/shm", "/dev/shm"]
    for folder in overlays:
        # An overlay's own top would have another mode than the folder.
        mode = f"{stat.S_IMODE(os.stat(folder).st_mode):04o}"
        words += ["--overlay-src", folder, "--tmp-overlay", folder, "--chmod", mode, folder]
    # A socket cannot be reached through an overlay.
    for socket in (path for path in _sockets() if any(is_within(path, folder) for folder in overlays)):
        words += [] if any(is_within(socket, path) for path in writable) else ["--bind-try", socket, socket]
    words += _bound("--bind-try", sorted(writable))
    return words + [word for path in hidden if path.exists() for word in hiding(str(path), is_folder=path.is_dir())]


def apart_from_this_machine(shown: Sequence[str], lent: Sequence[Path], folder: Path, *, network: bool) -> list[str]:
    """For a worker's job. `shown` are the mounts of the system; `folder` is all that can be written to."""
    apart = ["--unshare-all", *(["--share-net"] if network else []), "--cap-drop", "ALL", "--die-with-parent"]
    own = [*_bound("--bind", [folder]), "--bind", f"{folder}/tmp", "/var/tmp", "--chdir", str(folder)]
    return [*apart, "--as-pid-1", *shown, *_bound("--ro-bind", lent), *own, "--remount-ro", "/"]


def hiding(path: str, *, is_folder: bool) -> list[str]:
    return ["--tmpfs", path] if is_folder else ["--ro-bind", os.devnull, path]


def _bound(option: str, paths: Iterable[Path | str]) -> list[str]:
    return [word for path in paths for word in (option, str(path), str(path))]


def overlay_folders(wanted: Iterable[str]) -> list[str]:
    """These, and the top folders that the user can write to. An overlay cannot cover a mount, so it goes around."""
    mounts = _mount_points()
    tops = [entry.path for entry in _folders_in("/") if entry.path not in _KERNELS_OWN]
    found: list[str] = []
    for folder in sorted({*tops, *wanted} - {"/"}):
        outer = next((outer for outer in reversed(found) if is_within(folder, outer)), None)
        if os.access(folder, os.W_OK) and (outer is None or _has_foreign_folder(outer, folder)):
            found += _without_mounts(folder, mounts)
    return found[:MAX_OVERLAYS]


def _has_foreign_folder(outer: str, inner: str) -> bool:
    """For all but root, an overlay can change nothing below a folder of another user or group."""
    between = (path for path in (Path(inner), *Path(inner).parents) if len(str(path)) > len(outer))
    own = os.geteuid(), os.getegid()
    return own[0] != 0 and any((facts := path.stat()) and (facts.st_uid, facts.st_gid) != own for path in between)


def _without_mounts(folder: str, mounts: dict[str, bool]) -> Iterator[str]:
    if not mounts.get(folder, True) or not os.path.isdir(folder):
        return
    if not any(is_within(point, folder) and point != folder for point in mounts):
        yield folder
    elif os.access(folder, os.R_OK):
        for entry in _folders_in(folder):
            if mounts.get(entry.path, True) and os.access(entry.path, os.W_OK):
                yield from _without_mounts(entry.path, mounts)


def _folders_in(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if entry.is_dir(follow_symlinks=False)]


def _mount_points() -> dict[str, bool]:
    """Each with whether an overlay can lie on it."""
    points = {}
    for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).splitlines():
        _, point, kind = line.split(" ")[:3]
        point = re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), point)
        points[point] = not re.match(r"fuse|autofs|vfat|exfat|9p|cifs|smb|nsfs|rpc_pipefs|proc|sysfs|dev|cgroup", kind)
    return points


def _sockets() -> list[str]:
    """Those that servers listen on. A container's are not listed, and are looked for in the usual places."""
    rows = (line.split(None, 7) for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()[1:])
    listed = [row[7] for row in rows if len(row) == 8 and row[7].startswith("/")]
    paths = {os.path.realpath(path) for path in (*set(listed), *glob.glob("/tmp/.s.PGSQL.*"), "/tmp/mysql.sock")}
    return sorted(path for path in paths if os.access(path, os.W_OK) and Path(path).is_socket())
