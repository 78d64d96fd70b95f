"""Code that runs inside the judged project's processes. It uses standard libraries alone."""
