"""A pin, as a test that is ready to paste into the file of the test whose call was varied."""

from couldfail.core.roles import family_of
from couldfail.runners import javascript_pins, python_pins
from couldfail.runners.replay import Pin

_WRITERS = {"python": python_pins.source, "javascript": javascript_pins.source}


def pinning_test(pin: Pin, runner: str, test_file: str, test_text: str, test_name: str, function: str) -> str:
    """`runner` is a `Results.format`, `test_name` a `Case.name`, and `function` the unit's name.

    Where the pin `raises`, the `result` of its `subject` is the error. `printed` is standard output.
    Empty for a language that has no probe.
    """
    write = _WRITERS.get(family_of(test_file) or "")
    return "\n".join(write(pin, runner, test_file, test_text, test_name, function)) if write else ""
