"""The shared ways to refuse, and the rig that the other tests here trust."""

import json
import os
import signal
import sys

import pytest
from limits_rig import capped, refusal, sparse

from couldfail.core.limits import LimitError, refuse_past, refuse_unwieldy
from couldfail.workspace.reading import read_limited


def test_the_rig_fails_a_case_that_spins_swells_or_dies():
    assert capped(divmod, 7, 2) == (3, 1)
    with pytest.raises(pytest.fail.Exception, match="died"):
        capped(signal.raise_signal, signal.SIGSEGV)
    with pytest.raises(pytest.fail.Exception, match="processor time"):
        capped(sum, range(10**12), seconds=1)
    if sys.platform == "linux":
        with pytest.raises(pytest.fail.Exception, match="over 16 MiB"):
            capped(bytearray, 2**29, mebibytes=16)


def test_the_limit_itself_is_allowed():
    refuse_past("the log", 2048, 2048)
    refuse_unwieldy("the value", json.loads("[" * 200 + "]" * 200))
    with pytest.raises(LimitError, match=r"^the log is larger than the limit of 2 KiB$"):
        refuse_past("the log", 2049, 2048)
    with pytest.raises(LimitError, match=r"^the value is nested deeper than the limit of 200 levels$"):
        refuse_unwieldy("the value", json.loads("[" * 201 + "]" * 201))


def test_data_that_holds_itself_twice_is_refused():
    loop = []
    loop += [loop, loop]
    assert "2,000,000 values" in refusal(LimitError, refuse_unwieldy, "it", loop)


def test_a_file_is_read_up_to_its_limit(tmp_path):
    assert read_limited(sparse(tmp_path / "full", 3 * 2**20, b"a"), 3 * 2**20) == b"a".ljust(3 * 2**20, b"\0")
    huge = sparse(tmp_path / "huge", 2**36)
    assert refusal(OSError, read_limited, huge, 2**30) == f"{huge}: it is larger than the limit of 1 GiB"


def test_a_pipe_or_a_device_neither_blocks_nor_fills_memory(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a file" in refusal(OSError, read_limited, tmp_path / "pipe", 100)
    assert "not a file" in refusal(OSError, read_limited, "/dev/zero", 100)
    assert "100 bytes" in refusal(OSError, lambda: read_limited("/dev/zero", 100, or_pipe=True))
