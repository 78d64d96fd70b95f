"""One module per command, each with a `run` that gives the exit code."""
