"""Audits of recorded play from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from regret_envs import _lazy
from regret_envs.api.folders import Place, concluded, usual_folder
from regret_envs.games import Game
from regret_envs.report.results import Results
from regret_envs.runs.folder import RunFolder
from regret_envs.specs.build import make_game


def audit(
    log: Place,
    game: str | Game,
    *,
    out: Place | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Sequence[str] | None = None,
    opponent_labels: Sequence[str] | None = None,
    strategies: str | Mapping[str, str] | None = None,
    rounds: int | None = None,
    continuation: float = 1.0,
    reference: str = "softmax",
    confidence: float = 0.95,
    context: str | None = None,
    report: bool = True,
) -> Results:
    """Certify both seats of play that was recorded elsewhere, with a row for each round.

    Args:
        log: a CSV, JSON Lines or Parquet file.
        columns: the log's column for each of our keys, such as `{"action": "answer1"}`.
        labels: the log's names for the actions, in order. In the Ultimatum, for reject and accept.
        opponent_labels: seat 1's, where they differ.
        strategies: the strategy that a named player was, such as `{"bot": "tft"}`; or one spec for seat 1.
        rounds, continuation: what lookahead assumes. By default each match ends where it does in the log.
    """
    game = make_game(game)
    # `labels` names a responder's actions; or else seat 0's, and seat 1's too unless those are amounts.
    names = (
        (None, opponent_labels or labels)
        if game.side(0).bargains
        else (labels, opponent_labels or (None if game.side(0).amounts else labels))
    )
    settings = {"continuation": continuation, "references": [reference], "confidence": confidence}
    checked = _lazy.load("regret_envs.runs.audit.audit:Audit")(
        Path(log), game, columns or {}, names, strategies or {}, rounds, context=context, **settings
    )
    folder = RunFolder(out or usual_folder("audit", checked.manifest.identity()))
    checked.write(folder)
    del checked  # the report needs the memory that the log holds
    return concluded(folder.path, report)
