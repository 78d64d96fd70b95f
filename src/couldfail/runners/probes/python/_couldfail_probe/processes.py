"""Does some work in a fork, which leaves this process as it is."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any


def in_a_fork(work: Callable[[], Any], timeout: float) -> Any:
    """None if it died or did not answer in time."""
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            with os.fdopen(writing, "w") as pipe:
                pipe.write(json.dumps(work()) + "\n")
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = pipe.readline() if select.select([reading], [], [], timeout)[0] else ""
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return json.loads(answer) if answer.endswith("\n") else None
