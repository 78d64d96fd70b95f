"""Names that the change breaks or invents, and files that no longer parse. The findings join the `diff` check."""
