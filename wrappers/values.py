"""What `values=True` adds to a step's `info`: the exact action values, and the diagnosis of a run."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.certificate.diagnosis import (
    SOURCES,
    Horizon,
    loss_of,
    losses_in_the_round,
    losses_over_the_episode,
)
from regret_envs.certificate.scored import AVOIDABLE, ONE_STEP, RegretKind
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.certificate.ties import action_values
from regret_envs.envs.prospects import Prospects

NO_REACTION = (
    "a reaction only decides how info['losses'] divides regret over the episode. So it needs both "
    "values=True and one of lookahead and avoidable. It also needs a repeated game of RegretEnvs in "
    "Gymnasium, against a finite-state opponent: it has no use in PettingZoo, or in a hand of poker"
)


class Whereabouts(NamedTuple):
    """Where a batch of steps was played, in an environment of ours against scripted opponents."""

    prospects: Prospects
    positions: Ints


def scored_values(
    kind: RegretKind,
    certificate: Mapping[str, Any],
    tables: tuple[Floats, Floats],
    played: Decisions,
    reaction: Floats | None,
    where: Whereabouts | None,
) -> dict[str, Any]:
    """For a batch. `certificate` and `played` are those of the scored regret, which is of this `kind`.

    `tables` are the one-step payoffs and the scored ones.
    """
    cause, count, is_told = certificate["cause"], len(played.policy), kind == AVOIDABLE
    loss = loss_of(certificate["regret"], cause)
    values = action_values(tables[1], played.mu.reshape(count, -1, played.mu.shape[-1]))
    if kind == ONE_STEP and (played.legal is None or not where):  # in a hand all regret is over the episode
        belief_regret, has_truth = certificate["belief_regret"], certificate["has_opponent_policy"]
        parts = losses_in_the_round(loss, cause, belief_regret, has_truth, played.seat.predicts)
    elif where:
        parts = where.prospects.losses(where.positions, is_told, loss, values, played, reaction)
    else:  # a user's game does not say when it ends, so any round may have another after it
        horizon = Horizon(np.ones(count, np.int64), 1.0, False, None)
        parts = losses_over_the_episode(loss, values, tables[0], played, None, horizon)
    if played.legal is not None:
        values[~played.legal] = -np.inf
    facts = where.prospects.facts(where.positions, is_told) if where else {}
    return {"action_values": values, "losses": {name: parts[name] for name in SOURCES}} | facts


def add_values(
    info: dict[str, Any],
    kind: RegretKind,
    played: Decisions,
    reaction: Floats | None,
    where: Whereabouts | None,
) -> None:
    """The same for one step, whose `info` has its certificates. The other arguments are a batch of one."""
    certificate = info[kind.info_key]
    tables = info["certificate"]["payoffs"], certificate["payoffs"]
    fields = {
        name: np.array([certificate[name]])
        for name in ("regret", "cause", "belief_regret", "has_opponent_policy")
    }
    found = scored_values(kind, fields, tables, played, reaction, where)
    info["losses"] = {name: share.item() for name, share in found.pop("losses").items()}
    info.update({key: values[0] if values.ndim > 1 else values.item() for key, values in found.items()})
