"""Runs, tournaments, audits and reports from Python."""

from regret_envs.api.auditing import audit
from regret_envs.api.folders import concluded, load, write_report
from regret_envs.api.playing import Job, run, tournament

__all__ = ["Job", "audit", "concluded", "load", "run", "tournament", "write_report"]
