"""Started by a shim as `main.py PROGRAM REAL ARGUMENT...`."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.abspath(os.path.join(__file__, *[os.pardir] * 5)))
    program, real, *arguments = sys.argv[1:]
    sys.exit(importlib.import_module(f"couldfail.runners.probes.launch.{program}").main(real, arguments))
