"""Verifications that are queued in PostgreSQL, and the workers that judge and sign them."""
