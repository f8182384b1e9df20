"""Experiment files, which run by name, and the speed benchmark."""
