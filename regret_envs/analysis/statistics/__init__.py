"""Means, intervals and tests over episodes."""
