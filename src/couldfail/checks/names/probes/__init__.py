"""Scripts that run in the judged project's interpreter, on its standard library alone."""
