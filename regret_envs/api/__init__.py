"""Runs, tournaments, audits and reports from Python."""
