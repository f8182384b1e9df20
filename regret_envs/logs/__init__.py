"""Certifying play that was recorded elsewhere."""
