"""The run folder: its manifest, parts and spending, and the upgrades from older formats."""
