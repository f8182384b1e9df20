"""Finding the games inside SuperSuit's vector environment, which gives each seat of each game a slot."""

from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.envs.multi_agent import MultiAgentGame
from regret_envs.envs.steps import others_of
from regret_envs.wrappers.seat_certifier import NO_SITUATION
from regret_envs.wrappers.situations import SituationBatch, SituationReader


class SeatSteps(NamedTuple):
    """One seat's part of a rollout. `infos` has an array for each key of its steps' infos."""

    reader: SituationReader
    situations: SituationBatch
    policy: Floats
    actions: Ints
    infos: dict[str, Any]


def is_supersuit(base: Any) -> bool:
    return type(base).__module__.startswith("supersuit")


def seat_readers(base: Any, lookahead: bool | None) -> dict[str, SituationReader]:
    """A reader for each seat, by its name. Of n seats, the k-th has slots k, k + n, k + 2n and so on."""
    games = [env if hasattr(env, "situation") else env.unwrapped for env in _parallel_envs(base)]
    if not hasattr(games[0], "situation"):
        raise ValueError(NO_SITUATION)
    return {
        str(agent): SituationReader(
            base, partial(_call_each, [_seat(game, agent) for game in games]), lookahead
        )
        for agent in games[0].possible_agents
    }


def unpadded(seat: SeatSteps) -> SeatSteps:
    """Undoes `pad_action_space_v0` in π and the actions. That wrapper plays every added action as 0."""
    if "action" not in seat.infos:  # without the played action, we could not check that it was padded
        return seat
    count = seat.reader.side.actions
    policy = seat.policy[:, :count].copy()
    policy[:, 0] += seat.policy[:, count:].sum(axis=1)
    return seat._replace(policy=policy, actions=np.where(seat.actions < count, seat.actions, 0))


def against_each_other(seats: list[SeatSteps]) -> list[SeatSteps]:
    """Fills in each seat's μ from the other seats' policies, wherever the game gives none."""
    plans, filled = [seat.reader.side.plan_of(seat.policy, 0) for seat in seats], []
    for place, seat in enumerate(seats):
        if (found := seat.situations).gaps:
            truth = seat.reader.side.mu_from_plans(others_of(plans, place), ())
            if truth is None or truth.shape != found.mu.shape or not (seat.reader.is_ours or len(seats) == 2):
                raise ValueError(
                    "situation() gives no opponent_policy, and the payoffs' columns are not the actions of "
                    "one other player, so μ is not known"
                )
            found = found._replace(mu=np.where(np.isnan(found.mu), truth, found.mu), gaps=False)
        filled.append(seat._replace(situations=found))
    return filled


def _parallel_envs(base: Any) -> list[Any]:
    if hasattr(base, "par_env"):
        return [base.par_env]
    if not hasattr(base, "vec_envs"):
        raise ValueError(
            f"the games inside SuperSuit's {type(base).__name__} cannot be read: give concat_vec_envs_v1 the "
            "result of pettingzoo_env_to_vec_env_v1, and num_cpus=1, which keeps them in this process"
        )
    return [env for part in base.vec_envs for env in _parallel_envs(part)]


def _seat(game: Any, agent: Any) -> SimpleNamespace:
    """One seat of a PettingZoo game, with what `SituationReader` looks for in a Gymnasium one."""

    def situation() -> Any:
        if agent not in game.agents:
            raise ValueError(f"{agent} has left the game, but SuperSuit still has the network act for it")
        return game.situation(agent)

    seat = SimpleNamespace(situation=situation)
    if getattr(game.situation, "__func__", None) is MultiAgentGame.situation:
        seat.side = game.situation.__self__.sides[agent]
    if hasattr(game, "lookahead_payoffs"):
        seat.lookahead_payoffs = partial(game.lookahead_payoffs, agent)
    return seat


def _call_each(seats: list[SimpleNamespace], method: str, *arguments: str) -> list[Any]:
    if method in ("has_wrapper_attr", "get_wrapper_attr"):
        look_up: Any = hasattr if method == "has_wrapper_attr" else getattr
        return [look_up(seat, *arguments) for seat in seats]
    return [getattr(seat, method)() for seat in seats]
