"""Test runners: how each is found, started and read."""
