"""The `tests` check: the five steps of judging a change."""
