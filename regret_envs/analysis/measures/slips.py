"""How much of a cell's play its episodes may have missed, read from the probabilities in its rows.

Student's interval knows only the outcomes that came up. An agent that slips once in a hundred rounds may not
slip in any episode, and the interval then has width 0. So we count the surprises to expect, where a surprise
is any move but the likeliest, and weigh each by the share of the episode that it could still change. If
few are expected, that many episodes could have gone wholly otherwise. If many are, the sample has met them,
and the count, `unseen`, fades.

A slip is a move with a probability below 0.1. Slips are counted apart, both those to expect and those that
came up, for frequent surprises say nothing about them.
"""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs._checks import Floats
from regret_envs.analysis.measures.row_chunk import MachineFaced, RowChunk
from regret_envs.certificate.scored import LOOKAHEAD
from regret_envs.games.values import expected_rounds

MOST_UNSEEN = 2.0  # whole episodes; about four surprises, of which none comes up in 2% of samples
ENOUGH = 4  # episodes that differ, or slips that came up, after which nothing need be imagined
FIRST_EPISODES = 2 * ENOUGH  # if fewer than enough differ from a value, most of these have it
_RARE = 0.1 - 1e-9  # 1 − 0.9 is not below 0.1
OWN, OTHERS = ("own_rare", "own_common"), ("others_rare", "others_common")
SEEN = ("own_slips", "others_slips")


def surprises(chunk: RowChunk) -> dict[str, Any]:
    """For each row: the weighted chance of a surprise, the slips, and `opaque` if the policy hides chance."""
    if chunk.puzzles:  # the chance lies in which puzzles were drawn, and a slip changes no later round
        return {"opaque": np.ones(len(chunk))}
    policy, round, continuation = chunk.policy, chunk.round, chunk.continuation
    # A model that writes its answer draws it, so its next policy may differ after the same history.
    method = chunk.first("method")
    writes = method in ("stated", "sampled") or (method is not None and chunk.first("messages") is not None)
    drawn = writes and chunk.first("temperature") != 0
    opaque = (chunk.numbers("has_policy") == 0) | drawn
    own = np.zeros((2, len(chunk))) if policy is None else _off_the_likeliest(np.nan_to_num(policy))
    others, seen, rows = np.zeros((2, len(chunk))), np.zeros((2, len(chunk))), np.arange(len(chunk))
    if policy is not None:
        seen[0] = policy[rows, chunk.action] < _RARE
    if not chunk.game.kind.is_repeated:  # the rows show neither the deals nor the other's moves
        return dict(zip((*OWN, *SEEN), (*own, *seen), strict=True)) | {"opaque": np.ones(len(chunk))}
    if isinstance(faced := chunk.machines.get(LOOKAHEAD), MachineFaced):
        machine, mu = faced.worth.opponent, faced.prediction()
        chances = chunk.side.mu_for_actions(mu, chunk.action)
        others, seen[1] = _off_the_likeliest(chances), chances[rows, chunk.reply] < _RARE
        others[1] += (round == 0) * (1 - 1 / len(set(machine.starts)))
    ending = min(continuation, 1 - continuation) * (round + 1 < chunk.rounds)
    others[1] += ending  # an early end is a surprise, but no move
    reach = expected_rounds(chunk.rounds - round, continuation) / expected_rounds(chunk.rounds, continuation)
    counts = *own * reach, *others * reach, *seen
    return dict(zip((*OWN, *OTHERS, *SEEN), counts, strict=True)) | {"opaque": opaque}


def unseen_episodes(expected: pd.DataFrame, opaque: Any) -> Floats:
    """For each cell, how many episodes to allow for. `expected` has a column for each class of surprise."""
    counts = expected.fillna(0).to_numpy()
    allowed = np.minimum(counts, MOST_UNSEEN**2 / counts.clip(MOST_UNSEEN)).sum(axis=1)
    return np.where(opaque, MOST_UNSEEN, allowed.clip(max=MOST_UNSEEN))


def _off_the_likeliest(chances: Floats) -> Floats:
    """(2, n): the mass on the other moves that are rare, and on those that are not."""
    others = chances.copy()
    others[np.arange(len(others)), others.argmax(axis=1)] = 0.0
    rare, ones = others * (others < _RARE), np.ones(chances.shape[1])
    return np.array([rare @ ones, (others - rare) @ ones])
