"""Confinement of judged code: what it may write and reach, and the ways to hold it to that."""
