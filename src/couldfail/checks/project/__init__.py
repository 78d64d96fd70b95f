"""The `project` check: the type check, lint, build and migration check that the project itself has."""
