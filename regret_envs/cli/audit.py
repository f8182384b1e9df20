"""`regret-envs audit`."""

import csv
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from regret_envs.cli import flags
from regret_envs.cli.flags import flag, switch

_Many = list[str] | None
_SEVERAL = re.compile(r"""(?:^|,)\s*([\w.-]+)\s*=\s*(\[.*?\])\s*(?=,\s*"?[\w.-]+\s*=|$)""")
_CONDITION = re.compile(r"(.+?)(!=|<=|>=|<|>|==?)(.*)", re.DOTALL)


def audit(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="CSV, JSON, JSON Lines, Excel, or a Parquet file or folder.")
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
            "The log's columns for action, policy, belief, prediction, reaction and reward, the same with "
            "opponent_ in front, agent, opponent, match and round, and a second mover's answers, threshold "
            "or acceptance. For hands: cards, actions, agent, opponent, seat and the rewards. "
            "A key may have several columns: belief=[p_c,p_d]. "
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
    where: Annotated[
        _Many,
        flag("--where", "COLUMN=VALUE", "Keep these rows; also with !=, <, <=, > or >=. It may be repeated."),
    ] = None,
    costs: Annotated[bool, switch("--costs", "The table and the rewards are penalties.")] = False,
    by: Annotated[
        _Many,
        flag("--by", "COLUMN", "Group the results by this column; NAME=[A,B] if each seat has its own."),
    ] = None,
    layout: Annotated[
        str | None,
        flag("--layout", "NAME", "players, if both partners have rows for the same play; or else rounds."),
    ] = None,
    first_seat: Annotated[
        _Many, flag("--first-seat", "COLUMN=VALUE", "Where both partners have rows: those of the first seat.")
    ] = None,
    sheet: Annotated[str | None, flag("--sheet", "NAME", "The sheet of a workbook.")] = None,
    amounts: Annotated[
        str | None,
        flag(
            "--amounts",
            "KIND",
            "given, kept, a trustee's percent, or one for each seat: given,kept.",
        ),
    ] = None,
    encoding: Annotated[
        str | None, flag("--encoding", "NAME", "That of a CSV or JSON file, such as windows-1252.")
    ] = None,
    primary: flags.Primary = None,
    card_labels: Annotated[
        str | None, flag("--card-labels", "A,B,…", "For hands: the log's names for the cards, lowest first.")
    ] = None,
) -> None:
    """Certify both seats of play that was recorded elsewhere.

    The log has a row for each round, for each player and round, or for each match with lists of moves.
    Without --game or --payoffs, the table is taken from its rewards.
    In a game of turns, such as poker, it has a row for each hand, with its cards and its actions.

    \b
    Example:
      regret-envs audit log.csv --payoffs "8,0;10,5" --labels J,F --strategy bot=tft \\
        --columns action=answer1,opponent_action=answer2,agent=player1,opponent=player2
      regret-envs audit hands.csv --game leduc-poker --strategy honest,noise=0.1
    """
    from regret_envs.api import auditing
    from regret_envs.cli import terminal

    if len(labels or ()) > 2:
        raise ValueError("--labels may be given once, or once for each seat")
    names = [*map(_items, labels or ()), None, None]
    with _printing_how_it_is_read():
        results = auditing.audit(
            log,
            _game(game, payoffs or []),
            out=out,
            columns=_columns(columns or [], "--columns"),
            labels=names[0],
            opponent_labels=names[1],
            strategies=_claims(strategies or []),
            rounds=rounds,
            continuation=continuation,
            reference=reference,
            confidence=0.95 if confidence is None else confidence,
            context=context,
            report=not no_report,
            where=_conditions(where or [], "--where"),
            costs=costs,
            by=_factors(by or []),
            layout=layout,
            first_seat=_conditions(first_seat or [], "--first-seat"),
            sheet=sheet,
            amounts=amounts,
            encoding=encoding,
            primary=primary,
            card_labels=None if card_labels is None else _items(card_labels),
        )
    terminal.show_results(results, results.folders[0], not no_report)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from regret_envs.cli import terminal

        terminal.say("Note: " * (record.levelno > logging.INFO) + record.getMessage())


@contextmanager
def _printing_how_it_is_read() -> Iterator[None]:
    logger, printer = logging.getLogger("regret_envs.logs"), _Printer()
    logger.addHandler(printer)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(printer)
        logger.setLevel(logging.NOTSET)


def _game(game: str | None, payoffs: list[str]) -> str | None:
    from regret_envs.specs.syntax import Spec

    if (game is not None and payoffs) or len(payoffs) > 2:
        raise ValueError(
            'name the game with --game, or give its table with --payoffs "8,0;10,5", but not both'
        )
    if not payoffs:
        return game
    return str(Spec("matrix", None, dict(zip(("payoffs", "column_payoffs"), payoffs, strict=False))))


def _columns(texts: list[str], name: str) -> dict[str, str | list[str]]:
    """From `action=a,belief=[p_c,p_d]`. Inner brackets, as in `[[a,b],[c,d]]`, only help the reader."""
    several: dict[str, list[str]] = {}

    def set_aside(found: re.Match[str]) -> str:
        several[found[1]] = [_unbracketed(item) for item in _items(found[2][1:-1])]
        return f"{found[0].partition('=')[0]}="

    items = [item for text in texts for item in _items(_SEVERAL.sub(set_aside, text))]
    return {**_pairs(items, name, "KEY=COLUMN"), **several}


def _unbracketed(item: str) -> str:
    """It leaves the brackets of `moves[0]`."""
    item = item.lstrip("[ ")
    while item.endswith("]") and item.count("]") > item.count("["):
        item = item[:-1].rstrip()
    return item


def _factors(texts: list[str]) -> dict[str, str | list[str]]:
    named = [
        (name, columns)
        for text in texts
        for name, columns in (_columns([text], "--by") if "=" in text else {text: text}).items()
    ]
    if any(dict(named)[name] != columns for name, columns in named):
        raise ValueError("--by takes each NAME once: for a column for each seat, give NAME=[A,B]")
    return dict(named)


def _conditions(texts: list[str], name: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for text in texts:
        if not (parts := _CONDITION.fullmatch(text)):
            raise ValueError(f"{name} takes COLUMN=VALUE, not {text!r}")
        found.setdefault(parts[1].strip() + parts[2].replace("==", "="), []).append(parts[3])
    return found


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
