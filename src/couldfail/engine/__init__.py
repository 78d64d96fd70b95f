"""Broken states on which a check has to fail."""
