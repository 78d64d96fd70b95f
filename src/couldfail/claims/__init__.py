"""Holds an agent's report against its own transcript."""
