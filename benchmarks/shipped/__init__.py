"""Exported results for each suite. docs/sharing.md says how to add a file."""
