"""Readers of test reports, one module per format."""
