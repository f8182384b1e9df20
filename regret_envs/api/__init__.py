"""Runs, tournaments, audits and reports from Python."""

from regret_envs.api.auditing import audit
from regret_envs.api.folders import load, results_of, write_report
from regret_envs.api.playing import PlannedRun, run, tournament

__all__ = ["PlannedRun", "audit", "load", "results_of", "run", "tournament", "write_report"]
