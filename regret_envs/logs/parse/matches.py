"""Putting rounds in order of play, and splitting them into matches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regret_envs._checks import Bools, Ints
from regret_envs.logs.parse.numbering import counted, first_places, numbered
from regret_envs.logs.parse.round_values import LogValues, Refusal


class MatchNumbers(NamedTuple):
    episode: Ints
    round: Ints  # from 0 within the match
    has_gaps: bool  # whether a filter took earlier rounds out of some match
    late_start: str | None  # a note, if the file may lack some match's first rounds


def put_in_order(values: LogValues) -> None:
    """Where no round repeats, a match's rows may come in any order. Elsewhere the file's order decides."""
    if values.keys() & {"match", "round", "list"}:
        group = _groups(values)
        group, rounds = first_places(group)[group], values.get("round", np.arange(len(group)))
        repeats = group[counted(numbered([group, rounds])) > 1]
        order = np.lexsort((np.where(np.isin(group, repeats), 0, rounds), group))
        for key in values:
            values[key] = values[key][order]


def split(values: LogValues, named: Sequence[str], refuse: Refusal) -> MatchNumbers:
    """A match is the rows of one id and pair of players, until its round starts again.

    `named` holds those of the keys `agent` and `opponent` that the log gives.
    """
    starts = np.append(True, np.diff(_groups(values)) != 0)
    follows_a_gap = values.get("follows_a_gap", np.zeros(len(starts), np.bool_))
    has_gaps, late_start = bool(follows_a_gap.any()), None
    if "round" in values:
        rounds = values["round"]
        before, is_opening = np.roll(rounds, 1), rounds == rounds.min()
        starts |= is_opening
        starts |= follows_a_gap & (rounds <= before)
        is_skip = ~starts & (rounds != before + 1)
        has_gaps = bool((follows_a_gap & (starts | is_skip)).any())
        # Where no number repeats, the count may run on from match to match.
        is_late = starts & ~is_opening & (len(np.unique(rounds)) < len(rounds))
        if (is_late | is_skip).any():
            has_changed_partner = _played_the_round_before(values, named)
            starts |= is_skip & has_changed_partner & (rounds > before) & ~follows_a_gap
            is_played_once = starts.all() and "match" in values
            refuse(
                is_late & ~(follows_a_gap | has_changed_partner | is_played_once),
                "round",
                lambda i: (
                    f"a match begins with round {rounds[i]}: its earlier rows are missing, "
                    "or spell a player or the match differently. If every row is a game of its own, "
                    "map its id as match, and give round="
                ),
            )
            refuse(
                is_skip & ~starts & ~follows_a_gap,
                "round",
                lambda i: (
                    f"round {rounds[i]} follows round {rounds[i - 1]}: a row is missing or repeated, "
                    "or the match needs its id"
                ),
            )
        firsts = rounds[starts & ~follows_a_gap & (not starts.all())]
        if len(late := firsts[(firsts > 1) & ~np.isin(firsts - 1, rounds)]):
            late_start = (
                f"A match begins with round {late[0]}, which was taken to be its first. If earlier rounds "
                "were cut from the file, opening moves and all that follows from --strategy are wrong."
            )
    episode = starts.cumsum() - 1
    round = np.arange(len(episode)) - np.flatnonzero(starts)[episode]
    return MatchNumbers(episode, round, has_gaps, late_start)


def _groups(values: LogValues) -> Ints:
    return numbered([values[key] for key in ("match", "list", "agent", "opponent") if key in values])


def _played_the_round_before(values: LogValues, named: Sequence[str]) -> Bools:
    """Where partners change, a player has as many rows in one round as in the next: in all, or by id."""
    found = np.zeros(len(values["round"]), np.bool_)
    if not named:
        return found
    players, rounds = np.concatenate([values[key] for key in named]), np.tile(values["round"], len(named))
    for scope in {"", "match"} & {"", *values}:
        ids = [np.tile(values[scope], 2 * len(named))] if scope else []
        turns = numbered([np.tile(players, 2), np.concatenate([rounds, rounds - 1]), *ids])
        now, earlier = turns.reshape(2, len(named), -1)
        counts = np.bincount(now.ravel(), minlength=turns.max() + 1)
        found |= (counts[now] == counts[earlier]).all(axis=0)
    return found
