"""`regret-envs audit`."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from regret_envs.cli import flags
from regret_envs.cli.flags import flag

_Many = list[str] | None


def audit(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="CSV, JSON Lines or Parquet: a row for each round.")
    ],
    game: Annotated[str | None, flag("--game", "SPEC", "The game that was played.")] = None,
    payoffs: Annotated[
        _Many, flag("--payoffs", "TABLE", 'Or its table, as "8,0;10,5". Repeat it for the column player\'s.')
    ] = None,
    columns: Annotated[
        _Many,
        flag(
            "--columns",
            "KEY=COLUMN,…",
            "The log's columns for action, policy, belief and reward, the same with opponent_ in front, "
            "agent, opponent, match and round, and in the Ultimatum threshold or acceptance. "
            "A column that is named as its key needs no mapping.",
        ),
    ] = None,
    labels: Annotated[
        _Many, flag("--labels", "A,B", "The log's names for the actions, in order. Repeat it for seat 1's.")
    ] = None,
    strategies: Annotated[
        _Many,
        flag("--strategy", "[NAME=]SPEC", "The strategy that a player was; without a name, all of seat 1."),
    ] = None,
    rounds: Annotated[
        int | None, flag("--rounds", "N", "For lookahead: the cap on a match's rounds.")
    ] = None,
    continuation: flags.Continuation = 1.0,
    reference: Annotated[
        str, flag("--reference", "SPEC", "Certify under this reference: softmax.")
    ] = "softmax",
    confidence: flags.Confidence = 0.95,
    context: flags.Context = None,
    out: flags.Out = None,
    no_report: flags.NoReport = False,
) -> None:
    """Certify both seats of play that was recorded elsewhere.

    \b
    Example:
      regret-envs audit log.csv --payoffs "8,0;10,5" --labels J,F --strategy bot=tft \\
        --columns action=answer1,opponent_action=answer2,agent=player1,opponent=player2
    """
    from regret_envs import api
    from regret_envs.cli import terminal

    if len(labels or ()) > 2:
        raise ValueError("--labels may be given once, or once for each seat")
    names = [*map(_items, labels or ()), None, None]
    results = api.audit(
        log,
        _game(game, payoffs or []),
        out=out,
        columns=_pairs([item for text in columns or () for item in _items(text)], "--columns", "KEY=COLUMN"),
        labels=names[0],
        opponent_labels=names[1],
        strategies=_claims(strategies or []),
        rounds=rounds,
        continuation=continuation,
        reference=reference,
        confidence=0.95 if confidence is None else confidence,
        context=context,
        report=not no_report,
    )
    read = results._source.manifest.log or {}
    terminal.say("Columns: " + ", ".join(f"{key}={name}" for key, name in read["columns"].items()))
    terminal.show_results(results, results.folders[0], not no_report)


def _game(game: str | None, payoffs: list[str]) -> str:
    from regret_envs.specs.syntax import Spec

    if (game is None) == (not payoffs) or len(payoffs) > 2:
        raise ValueError(
            'name the game with --game, or give its table with --payoffs "8,0;10,5", but not both'
        )
    return game or str(Spec("matrix", None, dict(zip(("payoffs", "column_payoffs"), payoffs, strict=False))))


def _items(text: str) -> list[str]:
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True))]


def _pairs(items: list[str], name: str, form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for key, equals, value in (item.partition("=") for item in items):
        if not equals or key.strip() in pairs:
            raise ValueError(f"{name} takes {form}, each once, not {key + equals + value!r}")
        pairs[key.strip()] = value.strip()
    return pairs


def _claims(texts: list[str]) -> str | dict[str, str]:
    """In `random,p=0.3` the comma comes before the equals sign, which tells it from `NAME=SPEC`."""
    if len(texts) == 1 and ("=" not in texts[0] or "," in texts[0].partition("=")[0]):
        return texts[0]
    return _pairs(texts, "--strategy", "NAME=SPEC")
