"""Audits of recorded play from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from regret_envs.analysis.results import Results
from regret_envs.api.folders import Place, default_folder, results_of
from regret_envs.games import Game, Strategy
from regret_envs.games.trees.game import TreeGame
from regret_envs.policy import Policy
from regret_envs.specs.build import make_game
from regret_envs.store.folder import RunFolder
from regret_envs.store.primary import checked_primary


def audit(
    log: Place,
    game: str | Game | None = None,
    *,
    out: Place | None = None,
    columns: Mapping[str, str | Sequence[Any]] | None = None,
    labels: Sequence[str] | None = None,
    opponent_labels: Sequence[str] | None = None,
    strategies: str | Strategy | Policy | Mapping[str, Any] | None = None,
    rounds: int | None = None,
    continuation: float = 1.0,
    reference: str = "softmax",
    confidence: float = 0.95,
    context: str | None = None,
    report: bool = True,
    where: Mapping[str, Any] | None = None,
    costs: bool = False,
    by: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
    layout: str | None = None,
    first_seat: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    amounts: str | None = None,
    encoding: str | None = None,
    primary: str | None = None,
    card_labels: Sequence[str] | None = None,
) -> Results:
    """Certify both seats of play that was recorded elsewhere. docs/audits.md shows the layouts that it reads.

    The logger "regret_envs" is told how the log was read, with a warning where that may be in doubt.

    Args:
        log: a CSV, JSON, JSON Lines, Parquet or Excel file, or a folder of Parquet parts.
        game: without one, the table is taken from the log's rewards.
        columns: the log's column for each of our keys, such as `{"action": "answer1"}`. A key may have a
            list of columns, such as `{"belief": ["p_c", "p_d"]}`.
        labels: the log's names for the actions, in order. In the Ultimatum, two names alone are for
            reject and accept.
        opponent_labels: seat 1's, where they differ.
        strategies: the strategy that a named player was, such as `{"bot": "tft"}`; or one spec for seat 1.
            For hands it may be a policy, or what `tabulate` made of one: `{"bot": {0: first, 1: second}}`.
        rounds, continuation: what lookahead assumes. By default each match ends where it does in the log.
        where: the rows to keep, such as `{"game": "stag-hunt", "model": ["a", "b"], "offer>=": 0}`.
        costs: whether the table and the rewards are penalties.
        by: the columns to group by, for `Results.by_factor`. Where each seat has its own, name the pair:
            `{"persona": ["persona1", "persona2"]}`.
        layout: "players" if both partners have rows for the same play, or "rounds" if they do not.
            It is needed only where the log could be read in both ways.
        first_seat: where both partners have rows, those of the first seat, such as `{"role": "proposer"}`.
        sheet: the sheet of a workbook, if several have the columns.
        amounts: what the numbers of an Ultimatum, trust or public-goods log are: "given", "kept" or, for
            the trust game's second mover, "percent". Where the seats differ, name both: "given,kept".
        encoding: that of a CSV or JSON file, such as "windows-1252". By default UTF-8.
        primary: the measure on which the report states what goes with `by`. By default the return.
        card_labels: in a log of hands, its names for the cards, the lowest first.
    """
    # The readers load libraries that a run has no use for.
    from regret_envs.logs.parse.options import ReadingOptions, factors
    from regret_envs.logs.parse.where import conditions
    from regret_envs.logs.rounds.hands import HandsAudit
    from regret_envs.logs.rounds.repeated import RoundsAudit

    for name, given in {"columns": columns, "where": where, "first_seat": first_seat}.items():
        if given and not isinstance(given, Mapping):
            raise ValueError(f"in Python {name} is a dict, such as {{'key': 'value'}}, not {given!r:.60}")
    if checked_primary(primary) and not by:
        raise ValueError("primary would have no effect without --by, which names the groups to compare")
    options = ReadingOptions(
        columns=columns or {},
        labels=labels,
        opponent_labels=opponent_labels,
        where=conditions(where or {}),
        costs=costs,
        by=factors(by or {}),
        layout=layout,
        first_seat=conditions(first_seat or {}),
        sheet=sheet,
        amounts=amounts,
        encoding=encoding,
        card_labels=card_labels,
    )
    settings = {"continuation": continuation, "references": [reference], "confidence": confidence}
    built = None if game is None else make_game(game)
    claims = {} if strategies is None else strategies
    checked = (
        HandsAudit(Path(log), built, options, claims, rounds, context=context, **settings)
        if isinstance(built, TreeGame)
        else RoundsAudit(Path(log), built, options, claims, rounds, context=context, **settings)
    )
    checked.manifest.primary = primary
    folder = RunFolder(out or default_folder("audit", checked.manifest.identity()))
    checked.write(folder)
    checked.announce()
    del checked  # the report needs the memory that the log holds
    return results_of(folder.path, report)
