"""Spec strings, and a registry that imports what a name stands for only when asked."""
