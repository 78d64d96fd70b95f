"""The first process in a sandbox. It starts with every run, so it imports little, and only the standard library."""
