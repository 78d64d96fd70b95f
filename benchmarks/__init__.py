"""Measurements of couldfail. Run each with `python -m benchmarks.NAME`."""
