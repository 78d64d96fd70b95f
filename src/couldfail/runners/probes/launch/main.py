"""Started by a shim as `main.py PROGRAM REAL ARGUMENT...`."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.abspath(os.path.join(__file__, *[os.pardir] * 5)))
    program, real, *arguments = sys.argv[1:]
    try:
        sys.exit(importlib.import_module(f"couldfail.runners.probes.launch.{program}").main(real, arguments))
    except Exception as error:
        import traceback

        with open(os.path.join(os.environ["COULDFAIL_RUN"], "crash"), "a", errors="replace") as file:
            file.write(f"{type(error).__name__}: {error}\n{traceback.format_exc()}")
        raise
