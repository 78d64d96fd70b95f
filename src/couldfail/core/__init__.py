"""Readings, verdicts and the contract. Nothing here does I/O."""
