"""Python imports this at start-up, because its folder leads PYTHONPATH during a run."""

import os
import sys


def _start_and_chain():
    # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    if sys.version_info[:2] >= (3, 8) and os.environ.get("COULDFAIL_RUN"):
        try:
            __import__("_couldfail_probe.startup", fromlist=["start"]).start()
        except Exception as error:
            __import__("_couldfail_probe.crashes", fromlist=["record"]).record(error)
            raise
    # The environment may have a sitecustomize of its own, which this file hides.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_start_and_chain()
