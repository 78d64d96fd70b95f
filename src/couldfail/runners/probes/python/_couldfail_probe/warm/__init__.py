"""Stays ready after start-up, and forks for each run. `couldfail.runners.warm` has the protocol."""
