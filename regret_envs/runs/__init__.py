"""Configuration, playing, the run folder, and audits of logs."""
