"""Answers the kernel's questions about a command's calls, and notes what it refused."""

import errno
import os
import select
import struct

from couldfail.sandbox.supervisor import diversion, rules, seccomp
from couldfail.sandbox.supervisor.own_servers import OwnServers

MAX_REFUSALS = 100
_MAKES, _REMOVES, _CHANGES, _OPENS, _REPLACES, _LINKS_TO = range(6)
_CURRENT_FOLDER, _NO_FOLLOW = -100, 0x100
_LONGEST_PATH, _LONGEST_ADDRESS = 4096, 128

# What a call does to each of its paths, the argument that holds the path's folder, and the one that holds the path.
_PATHS: dict[str, tuple[tuple[int, int | None, int], ...]] = {
    **dict.fromkeys(("open", "creat"), ((_OPENS, None, 0),)),
    **dict.fromkeys(("openat", "openat2"), ((_OPENS, 0, 1),)),
    **dict.fromkeys(("truncate", "chmod", "chown", "utime", "utimes"), ((_CHANGES, None, 0),)),
    **dict.fromkeys(("fchmodat", "fchmodat2", "fchownat", "utimensat"), ((_CHANGES, 0, 1),)),
    **dict.fromkeys(("mkdir", "mknod"), ((_MAKES, None, 0),)),
    **dict.fromkeys(("mkdirat", "mknodat"), ((_MAKES, 0, 1),)),
    **dict.fromkeys(("unlink", "rmdir", "lchown"), ((_REMOVES, None, 0),)),
    "unlinkat": ((_REMOVES, 0, 1),),
    "symlink": ((_MAKES, None, 1),),
    "symlinkat": ((_MAKES, 1, 2),),
    "link": ((_LINKS_TO, None, 0), (_MAKES, None, 1)),
    "linkat": ((_LINKS_TO, 0, 1), (_MAKES, 2, 3)),
    "rename": ((_REMOVES, None, 0), (_REPLACES, None, 1)),
    **dict.fromkeys(("renameat", "renameat2"), ((_REMOVES, 0, 1), (_REPLACES, 2, 3))),
}
_FLAGS_AT = {"open": 1, "openat": 2, "fchmodat2": 3, "fchownat": 4, "utimensat": 3}


class Guard:
    def __init__(self, places: list[tuple[str, str]], hosts: list[bytes], *, alone: bool = False) -> None:
        self._places, self._hosts = places, hosts
        self._own = OwnServers() if alone else None
        self.added: set[str] = set()
        """The outermost entries that commands made in shared folders."""
        self.refusals: dict[tuple[str, str], None] = {}

    def serve(self, listener: int, guarded: list[str], diverted: diversion.Diversion | None) -> None:
        """Until every process under this filter has ended."""
        seccomp.answer_on_the_callers_processor(listener)
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        while waiting.poll()[0][1] & select.POLLIN:
            try:
                question, thread, call, arguments = seccomp.next_question(listener)
                if diverted and call == "connect":
                    if self._diverts(listener, question, thread, arguments, diverted, "undiverted" in guarded):
                        continue
                    if "network" not in guarded:
                        seccomp.answer(listener, question, 0)
                        continue
                seccomp.answer(listener, question, self._error_for(thread, call, arguments))
            except (FileNotFoundError, InterruptedError):
                continue  # A signal took the caller away.
        os.close(listener)

    def _diverts(
        self,
        listener: int,
        question: int,
        thread: int,
        arguments: tuple[int, ...],
        diverted: diversion.Diversion,
        refuses_others: bool,
    ) -> bool:
        """Whether it has answered this `connect`."""
        file = arguments[0] & 0xFFFFFFFF
        try:
            with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
                server = diversion.server_at(_read(memory.fileno(), arguments[1], arguments[2]), diverted[2])
            if not diversion.is_stream(thread, file):
                return False
            if server and not server[1]:
                server = os.path.realpath(os.path.join(f"/proc/{thread}/cwd", server[0])), 0
        except (OSError, OverflowError):
            server = None  # A wrong pointer, or a program that forbids inspection.
        error, connection, flags = (
            diversion.through_relay(diverted, server, thread, file) if server else (diversion.GO_DIRECT, None, 0)
        )
        if error == diversion.GO_DIRECT and not refuses_others:
            return False
        if connection is not None:
            try:
                seccomp.replace_file(listener, question, connection, file, flags)
            except OSError as failure:
                error = failure.errno or errno.ECONNREFUSED
            finally:
                os.close(connection)
        seccomp.answer(listener, question, errno.ECONNREFUSED if error == diversion.GO_DIRECT else error, is_done=True)
        return True

    def _error_for(self, thread: int, call: str, arguments: tuple[int, ...]) -> int:
        try:
            memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        except OSError:
            # A program that forbids inspection. Its files are still held by Landlock or the mounts.
            leaves = call == "connect" and arguments[2] & 0xFFFF in (16, 28)
            return self._refuse("network", "an address that could not be read", errno.ENETUNREACH) if leaves else 0
        try:
            if call in seccomp.NETWORK_CALLS:
                return self._sending(thread, memory, call, arguments)
            if call == "bind":
                return self._binding(thread, arguments[0], _read(memory, arguments[1], arguments[2]))
            return self._writing(thread, memory, call, arguments)
        except (OSError, OverflowError, struct.error):
            return 0  # A wrong pointer or a path that leads nowhere: the kernel has its own error for that.
        finally:
            os.close(memory)

    def _sending(self, thread: int, memory: int, call: str, arguments: tuple[int, ...]) -> int:
        if call in ("connect", "sendto"):
            pointer, size = arguments[1:3] if call == "connect" else arguments[4:6]
        else:
            pointer, size = struct.unpack("QI", _read(memory, arguments[1], 12))
        if not pointer:
            return 0
        if refused := rules.refused_address(address := _read(memory, pointer, size), self._hosts):
            return self._refuse("network", refused, errno.ENETUNREACH)
        shared = self._own and self._own.refused_connection(thread, address)
        return self._refuse("shared", shared, errno.ECONNREFUSED) if shared else 0

    def _binding(self, thread: int, file: int, address: bytes) -> int:
        if self._own and (shared := self._own.refused_binding(thread, file, address)):
            return self._refuse("shared", shared, errno.EADDRINUSE)
        name = address[2:].partition(b"\0")[0] if struct.unpack_from("H", address)[0] == rules.UNIX else b""
        return self._doing(_MAKES, _real_path(thread, _CURRENT_FOLDER, name, follow=False)) if name else 0

    def _writing(self, thread: int, memory: int, call: str, arguments: tuple[int, ...]) -> int:
        flags = arguments[_FLAGS_AT[call]] if call in _FLAGS_AT else os.O_CREAT if call == "creat" else 0
        if call == "openat2":
            flags = struct.unpack("Q", _read(memory, arguments[2], 8))[0]
        for action, folder_at, path_at in _PATHS[call]:
            name = os.pread(memory, _LONGEST_PATH, arguments[path_at]).partition(b"\0")[0]
            follow = action == _CHANGES and not flags & _NO_FOLLOW
            if action == _OPENS:
                # A file without a name, as for a temporary one, is an entry of no folder.
                if flags & os.O_DIRECTORY or (call == "openat2" and not flags & seccomp.WRITING_FLAGS):
                    return 0
                action = _CHANGES if not flags & os.O_CREAT else _MAKES if flags & os.O_EXCL else _REPLACES
                follow = action != _MAKES and not flags & os.O_NOFOLLOW
            folder = (
                _CURRENT_FOLDER
                if folder_at is None
                else struct.unpack_from("i", struct.pack("Q", arguments[folder_at]))[0]
            )
            if name and (error := self._doing(action, _real_path(thread, folder, name, follow=follow))):
                return error
        return 0

    def _doing(self, action: int, path: str) -> int:
        mode = rules.mode_of(path, self._places)
        if mode == rules.WRITABLE or not path.startswith("/"):
            return 0
        if mode == rules.SHARED and any(path[:end] in self.added for end in _ends_of_parts(path)):
            return 0
        exists = os.path.lexists(path)
        # These fail by themselves, and programs count on their errors.
        if (exists and action == _MAKES) or (not exists and action not in (_MAKES, _REPLACES)):
            return 0
        if mode == rules.SHARED and not exists:
            self.added.add(path)
            return 0
        # A hard link would be a way to write to it. Programs answer this error with a copy.
        return errno.EXDEV if action == _LINKS_TO else self._refuse("write", path, errno.EACCES)

    def _refuse(self, kind: str, target: str, error: int) -> int:
        if len(self.refusals) < MAX_REFUSALS:
            self.refusals[kind, target] = None
        return error


def _read(memory: int, pointer: int, size: int) -> bytes:
    return os.pread(memory, min(size & 0xFFFFFFFF, _LONGEST_ADDRESS), pointer)


def _ends_of_parts(path: str) -> list[int]:
    return [*(position for position, character in enumerate(path) if character == "/"), len(path)]


def _real_path(thread: int, folder: int, name: bytes, *, follow: bool) -> str:
    """As the calling thread means it. Raises `OSError` if its folder does not exist."""
    path = os.fsdecode(name)
    for own, its in (("/proc/self/", ""), ("/proc/thread-self/", ""), ("/dev/fd/", "fd/")):
        if path.startswith(own):
            path = f"/proc/{thread}/{its}{path.removeprefix(own)}"
    if path in ("/dev/stdin", "/dev/stdout", "/dev/stderr"):
        return ""
    if not path.startswith("/"):
        path = f"/proc/{thread}/{'cwd' if folder == _CURRENT_FOLDER else f'fd/{folder}'}/{path}"
    above, _, last = path.rstrip("/").rpartition("/")
    if last in (".", "..") or (follow and os.path.islink(path)):
        return _opened(path) if os.path.exists(path) else os.path.realpath(path)
    return f"{_opened(above or '/').rstrip('/')}/{last}"


def _opened(path: str) -> str:
    """The kernel resolves a path several times as fast as `realpath` does."""
    place = os.open(path, os.O_PATH)
    try:
        return os.readlink(f"/proc/self/fd/{place}")
    finally:
        os.close(place)
