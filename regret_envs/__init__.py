"""Repeated games for Gymnasium and PettingZoo that certify the regret of every decision.

Importing the package registers its environments. Everything else loads on first use.
"""

from typing import TYPE_CHECKING

from regret_envs import _lazy
from regret_envs.envs.registration import register as _register

if TYPE_CHECKING:
    from regret_envs.agents.memory_one_returns import expected_returns
    from regret_envs.agents.tabulation import exploitability, tabulate
    from regret_envs.analysis.results import Results
    from regret_envs.api.auditing import audit
    from regret_envs.api.folders import export, load, write_report
    from regret_envs.api.playing import run, tournament
    from regret_envs.api.puzzles import make_puzzles
    from regret_envs.certificate import (
        Cause,
        Certificate,
        ConfidenceBound,
        CustomReference,
        OpponentSoftmax,
        PrintedSoftmax,
        Softmax,
        Term,
        certify,
    )
    from regret_envs.certificate.definition import certify_tensors
    from regret_envs.envs.parallel_vector import make_parallel_vec
    from regret_envs.envs.rules import Situation
    from regret_envs.errors import AgentStopped, DoesNotFit, EpisodeFailed
    from regret_envs.games import Game, GroupGame, Strategy, Ultimatum
    from regret_envs.specs.build import make_game

_EXPORTS = {
    "agents.memory_one_returns": "expected_returns",
    "agents.tabulation": "exploitability tabulate",
    "api.auditing": "audit",
    "api.folders": "export load write_report",
    "api.playing": "run tournament",
    "api.puzzles": "make_puzzles",
    "certificate": "Cause Certificate ConfidenceBound Term certify "
    "CustomReference OpponentSoftmax PrintedSoftmax Softmax",
    "certificate.definition": "certify_tensors",
    "envs.parallel_vector": "make_parallel_vec",
    "envs.rules": "Situation",
    "errors": "AgentStopped DoesNotFit EpisodeFailed",
    "games": "Game GroupGame Strategy Ultimatum",
    "analysis.results": "Results",
    "specs.build": "make_game",
}
__all__ = [
    "AgentStopped",
    "Cause",
    "Certificate",
    "ConfidenceBound",
    "CustomReference",
    "DoesNotFit",
    "EpisodeFailed",
    "Game",
    "GroupGame",
    "OpponentSoftmax",
    "PrintedSoftmax",
    "Results",
    "Situation",
    "Softmax",
    "Strategy",
    "Term",
    "Ultimatum",
    "audit",
    "certify",
    "certify_tensors",
    "expected_returns",
    "exploitability",
    "export",
    "load",
    "make_game",
    "make_parallel_vec",
    "make_puzzles",
    "run",
    "tabulate",
    "tournament",
    "write_report",
]
if not TYPE_CHECKING:
    __getattr__ = _lazy.attributes(__name__, _EXPORTS)

_register()
