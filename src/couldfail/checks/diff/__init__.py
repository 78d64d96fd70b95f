"""The `diff` check: rules on what a change added."""
