"""Telling the user how a log was read."""

import logging

import numpy as np
import pandas as pd

from regret_envs._checks import Floats
from regret_envs.certificate.ties import best_actions
from regret_envs.games.trees.tree import CHANCE
from regret_envs.logs.formats.keys import NAME_KEYS
from regret_envs.logs.parse.parsed_hands import ParsedHands
from regret_envs.logs.parse.parsed_log import ParsedLog
from regret_envs.logs.parse.payoffs import table_text
from regret_envs.logs.parse.round_values import is_known

_LOGGER = logging.getLogger(__name__)
# By whether rows hold lists of moves, and whether each player has rows of its own.
_LAYOUTS = {
    (False, False): "a row for each round",
    (False, True): "a row for each player and round",
    (True, False): "a row for each match, with lists of moves",
    (True, True): "a row for each player and match, with lists of moves",
}
_GAPS = (
    "--where took rounds out of some matches. Each round's regret is unaffected. But the rounds are "
    "numbered anew, and the confidence bound and the table of behaviour take them to be consecutive."
)
_ONE_TABLE = (
    "Only the first seat is certified, for the second seat's payoffs are not known. "
    "For both, map opponent_reward or give --payoffs."
)
_STRAY = ".,;:\0"  # at the end of a name
_MERGES_SHOWN, _MOVES_SHOWN = 50, 11


def announce(log: ParsedLog, shows_the_table: bool) -> None:
    is_one_sided = log.seats == [0] and log.has_both_tables
    players = np.unique([log.values[key] for key in NAME_KEYS[: 1 if is_one_sided else 2]])
    counts = [_counted(len(log.round), "round"), _counted(len(players), "player")]
    if not (is_one_sided and log.has_rows_each):
        found = f"{_counted(log.episode[-1] + 1, 'match')}, {counts[0]} and {counts[1]}"
    else:
        found = (
            f"{counts[1]}, who made {_counted(len(log.round), 'move')} in "
            f"{_counted(log.episode[-1] + 1, 'match')}, counting a match once for each of its players"
        )
    facts = _facts(log, _LAYOUTS[log.has_lists, log.has_rows_each], found)
    if shows_the_table:
        facts.append(f"The table, taken from the log: {_flags(log)}")
    for fact in [*facts, *([] if log.plans is None else _first_moves(log, log.plans))]:
        _LOGGER.info("%s", fact)
    for note in [
        *log.notes,
        *_merges(log),
        *_near_namesakes(log),
        *_lone_rows(log),
        *[_GAPS] * log.has_gaps,
        *[_ONE_TABLE] * (not log.has_both_tables),
    ]:
        _LOGGER.warning("%s", note)


def announce_hands(log: ParsedHands, notes: list[str]) -> None:
    found = f"{_counted(len(log.last), 'hand')} and {_counted(len(log.players.spellings), 'player')}"
    for fact in (*_facts(log, "a row for each hand", found), _first_hand(log)):
        _LOGGER.info("%s", fact)
    for note in (*log.notes, *_merges(log), *_near_namesakes(log), *notes):
        _LOGGER.warning("%s", note)


def _facts(log: ParsedLog | ParsedHands, layout: str, found: str) -> list[str]:
    facts = [f"Layout: {layout}. Found {found}."]
    if log.rows_kept < log.rows_in_file:
        facts.append(f"Kept {log.rows_kept:,} of the file's {log.rows_in_file:,} rows.")
    return [*facts, "Columns: " + ", ".join(f"{key}={name}" for key, name in log.columns.items())]


def _first_hand(log: ParsedHands) -> str:
    tree, last = log.game.tree, int(log.last[0])
    first, second = (log.players.spellings[log.values[key][0]] for key in NAME_KEYS)
    names = dict(zip(log.game.players, (first, second), strict=True))

    def who(history: int) -> str:
        if (mover := tree.mover[tree.parent[history]]) != CHANCE:
            return str(second if mover else first)
        holder, _, rest = log.game.chance_move(history).partition(" ")
        return f"{names.get(holder, holder)} {rest}".strip()

    events = [f"{who(each)}: {name}" for each in tree.path(last) if (name := log.game.move_name(each))]
    return (
        f"Row {log.rows[0]} was read with {first} in the first seat: {', '.join(events)}. "
        f"That pays {first} {tree.returns[last, 0] + 0:g}."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun == 'match' else 's'}"


def _flags(log: ParsedLog) -> str:
    game, labels = log.stated_game, dict.fromkeys(",".join(each.names) for each in log.labels)
    tables = [game.row_payoffs]
    if log.has_both_tables and not np.array_equal(game.row_payoffs.T, game.column_payoffs):
        tables.append(game.column_payoffs)
    flags = [f'--payoffs "{table_text(table)}"' for table in tables]
    return " ".join([*flags, *(f"--labels {names}" for names in labels)])


def _merges(log: ParsedLog | ParsedHands) -> list[str]:
    merged = [
        " and ".join([kept, *sorted(others)])
        for names in (log.players, *log.levels.values())
        for kept, others in names.merged.items()
    ]
    if not merged:
        return []
    more = f"; and {len(merged) - _MERGES_SHOWN:,} more" * (len(merged) > _MERGES_SHOWN)
    return [f"Names that differ only in letter case were merged: {'; '.join(merged[:_MERGES_SHOWN])}{more}."]


def _near_namesakes(log: ParsedLog | ParsedHands) -> list[str]:
    strays = [name for name in log.players.spellings if name[-1] in _STRAY]
    pairs = [
        f"{log.players.spellings[found]!r} and {name!r}"
        for name in strays
        if (found := log.players.find(name.rstrip(_STRAY))) is not None
    ]
    return [f"These were read as different players: {'; '.join(pairs[:_MERGES_SHOWN])}."] * bool(pairs)


def _lone_rows(log: ParsedLog) -> list[str]:
    """A misspelt name or id parts a row from its partner's, and the round then counts twice."""
    if "opponent_row" not in log.values or not (is_alone := log.rows(0) == log.rows(1)).any():
        return []
    return [
        f"Only one of the two players has a row in {_counted(is_alone.sum(), 'round')}, the first at row "
        f"{log.rows(0)[is_alone].min()}. If the partner's row is in the file, check how it spells the "
        "players and the match, or the round is counted twice."
    ]


def _first_moves(log: ParsedLog, plans: Floats) -> list[str]:
    """Each first move against all the second movers of the log. Of many moves, some and the best."""
    if not (known := is_known(plans)).any():
        return []
    shares = plans.mean(axis=0, where=known[:, None, None])
    worth = (shares * log.sides[0].payoffs).sum(axis=1)
    is_best = best_actions(log.sides[0].payoffs, shares[None])[0]
    shown = {*np.linspace(0, len(worth) - 1, _MOVES_SHOWN).round().astype(int), worth.argmax()}
    rows = [
        [
            log.labels[0].names[move] + " (best)" * bool(is_best[move]),
            *(f"{share:.1%}" for share in shares[move]),
            f"{worth[move]:,.2f}",
        ]
        for move in sorted(shown)
    ]
    headings = ["first move", *(f"answer: {name}" for name in log.labels[1].names), "mean payoff"]
    title = f"How the second movers of {_counted(known.sum(), 'round')} would answer each first move:"
    return [title, *pd.DataFrame(rows, columns=headings).to_string(index=False, col_space=14).splitlines()]
