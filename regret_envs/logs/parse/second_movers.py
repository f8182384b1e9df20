"""A second mover's plan, from its threshold, its curve of acceptance or its answers."""

import numpy as np

from regret_envs._checks import Floats
from regret_envs.games import Game, Ultimatum
from regret_envs.logs.formats.keys import ANSWER_KEYS
from regret_envs.logs.parse.distributions import POLICY_ROUNDING
from regret_envs.logs.parse.round_values import LogValues, Refusal


def second_movers_plans(game: Game, values: LogValues, refuse: Refusal) -> Floats | None:
    """The answer to every first move, in the rounds that give it. A certain one implies the move."""
    keys = [key for key in ANSWER_KEYS if key in values]
    if not keys:
        return None
    if len(keys) > 1:
        raise ValueError(f"the log gives both {keys[0]} and {keys[1]}: map one of them to nothing")
    (key,), rounds = keys, np.arange(len(values["action"]))
    given = values.pop(key)
    if key == "threshold" and isinstance(game, Ultimatum):
        least = given
        refuse(
            least < 0,
            key,
            lambda i: f"{least[i]:g} is no threshold: leave out the rows without an answer, with --where",
        )
        given = np.where(np.isnan(least)[:, None], np.nan, np.array(game.offers) >= least[:, None])
    if key == "answers":
        plans = given.reshape(len(rounds), *game.side(1).plan_shape)
    else:
        plans = np.stack([1 - given, given], axis=-1)
    implied = plans[rounds, values["action"]]
    if "opponent_action" not in values:
        refuse(np.isnan(implied[:, 0]), key, lambda i: "it is empty")
        refuse(implied.max(axis=1) < 1, key, lambda i: "it leaves the answer open: map opponent_action")
        values["opponent_action"] = implied.argmax(axis=1)
    is_moot = values.get("had_no_choice", False) & ~np.isnan(implied[:, 0])
    values["opponent_action"] = np.where(is_moot, implied.argmax(axis=1), values["opponent_action"])
    refuse(
        implied[rounds, values["opponent_action"]] == 0,
        key,
        lambda i: "it rules out the answer that was given",
    )
    if key != "threshold":
        stated = values.get("opponent_policy", implied)
        differs = abs(stated - implied).max(axis=1) > POLICY_ROUNDING
        refuse(differs, key, lambda i: "it disagrees with opponent_policy")
        values["opponent_policy"] = np.where(np.isnan(implied), stated, implied)
    return plans
