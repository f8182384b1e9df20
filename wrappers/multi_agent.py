"""`CertificateWrapper` for PettingZoo, where one player's declared policy is the other's μ."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

from regret_envs._checks import Floats, one_hot
from regret_envs.envs.parallel import MAPPINGS
from regret_envs.envs.rules import Episode, started
from regret_envs.envs.single import NO_LOOKAHEAD
from regret_envs.envs.two_player import TwoPlayerGame
from regret_envs.errors import unknown
from regret_envs.games.game import Side, threshold_answers
from regret_envs.wrappers.certificate import CertificateWrapper
from regret_envs.wrappers.seat import (
    NO_SITUATION,
    NOTHING,
    SEVERAL_ROUNDS,
    Move,
    Seat,
    changed,
    declaration,
    foreign_situation,
    require_actions_from_zero,
)

Infos = dict[Any, dict[str, Any]]


class _Turn:
    """One agent's part in a round. `mu` is there only if the environment knows it."""

    __slots__ = ("curve", "move", "mu", "seat", "side")

    def __init__(self, seat: Seat, side: Side, mu: Floats | None, move: Move) -> None:
        self.seat, self.side, self.mu, self.move, self.curve = seat, side, mu, move, seat.declared[2]


class _Table(CertificateWrapper):
    """What the two flavours share: a seat for each agent, certified once all have moved."""

    env: Any

    def _seat_players(self, env: Any, turn_based: bool) -> None:
        if self._options.prefixes:
            raise ValueError(f"{NO_LOOKAHEAD}; in PettingZoo the other player is not one")
        source = env if hasattr(env, "situation") else env.unwrapped
        if not hasattr(source, "situation"):
            raise ValueError(NO_SITUATION)
        self._situation = source.situation
        ours = getattr(self._situation, "__func__", None) is TwoPlayerGame.situation
        game = self._situation.__self__ if ours else None
        if game and game.game.sequential and game.turn_based and not turn_based:
            raise ValueError(
                "aec_to_parallel hides the offer from the responder: make the parallel form instead"
            )
        self._game: TwoPlayerGame | None = game
        for agent in env.possible_agents:
            require_actions_from_zero(env.action_space(agent))
        self._seats = {agent: Seat(self._options) for agent in env.possible_agents}
        self._actions_of = {agent: f"the action of {agent}" for agent in env.possible_agents}

    def _declare(self, agent: Any, policy: Any, belief: Any, acceptance: Any) -> None:
        if agent is None:
            raise ValueError(f"declare needs agent=, one of {', '.join(map(str, self._seats))}")
        if agent not in self._seats:
            raise unknown("agent", agent, map(str, self._seats))
        self._seats[agent].declared = declaration(self._described(agent)[0], policy, belief, acceptance)

    def _described(self, agent: Any) -> tuple[Side, Floats | None]:
        return (self._game.sides[agent], None) if self._game else foreign_situation(self._situation(agent))

    def _turn(self, agent: Any, action: Any, offer: int | None = None) -> _Turn:
        side, mu = self._described(agent)
        seat = self._seats[agent]
        return _Turn(seat, side, mu, seat.move(side, action, offer, self._actions_of[agent]))

    def _clock(self) -> tuple[Episode | None, int]:
        episode = self._game.episode if self._game else None
        return episode, episode.round if episode else 0

    def _certified(
        self,
        turns: dict[Any, _Turn],
        infos: Infos,
        ended: Mapping[Any, bool],
        clock: tuple[Episode | None, int],
    ) -> Infos:
        """Copies of the agents' infos, with the round's results added. `clock` is from before the round."""
        (episode, round), results = clock, Infos()
        if episode and episode.round > round + 1:
            raise ValueError(SEVERAL_ROUNDS)
        if episode and episode.round == round:  # an inner wrapper kept these moves from the game
            return results
        rivals = reversed(turns.values()) if len(turns) == 2 else repeat(None)
        for (agent, turn), rival in zip(turns.items(), rivals, strict=False):
            info = results[agent] = dict(infos.get(agent, ()))
            action, mu, has_mu, reply = turn.move[0], turn.mu, True, None
            if info.get("action", action) != action:
                raise changed(action, info["action"])
            if rival is not None:
                reply = rival.move[0]
                if mu is None:
                    mu, has_mu = _opponent_policy(turn.side, rival)
            turn.seat.certify(info, turn.side, mu, turn.move, info.get("opponent_action", reply), has_mu)
            if ended[agent] or (episode and episode.over):
                turn.seat.finish(info)
        return results

    def _begin(self) -> None:
        for seat in self._seats.values():
            seat.begin()


def _opponent_policy(side: Side, other: _Turn) -> tuple[Floats | None, bool]:
    """μ from the other player's turn, and whether it is more than the move in hindsight."""
    action, policy, has_policy, _ = other.move
    if side.responds:
        return one_hot(action, side.other_actions), True
    if other.side.responds:
        return other.curve, True
    if side.proposes:
        return threshold_answers(policy), has_policy
    if other.side.actions != side.other_actions:
        raise ValueError(
            f"payoffs has {side.other_actions} columns, but the other player has {other.side.actions} actions"
        )
    return policy.copy(), has_policy


class ParallelCertificateWrapper(_Table, BaseParallelWrapper):  # type: ignore[misc]
    def _wrap(self, env: Any) -> None:
        BaseParallelWrapper.__init__(self, env)
        self._seat_players(env, turn_based=False)

    def declare(
        self, policy: Any = None, belief: Any = None, *, agent: Any = None, acceptance: Any = None
    ) -> None:
        """Give the policy and the belief behind the next action of `agent`."""
        self._declare(agent, policy, belief, acceptance)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._begin()
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Mapping[Any, Any]) -> Any:
        given = actions.items() if isinstance(actions, MAPPINGS) else ()  # the environment words that error
        turns = {agent: self._turn(agent, action) for agent, action in given if agent in self._seats}
        clock = self._clock()
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        ended = {}
        for agent, turn in turns.items():
            turn.seat.declared, ended[agent] = NOTHING, terminations[agent] or truncations[agent]
        infos = infos | self._certified(turns, infos, ended, clock)
        return observations, rewards, terminations, truncations, infos


class AECCertificateWrapper(_Table, BaseWrapper):  # type: ignore[misc]
    """A round's certificates appear once every agent has moved, and `last()` shows each of them once."""

    def _wrap(self, env: Any) -> None:
        BaseWrapper.__init__(self, env)
        self._seat_players(env, turn_based=True)
        self._turns: dict[Any, _Turn] = {}
        self._added: Infos = {}

    @property
    def infos(self) -> Infos:
        return {agent: self._added.get(agent, {}) | info for agent, info in self.env.infos.items()}

    def declare(
        self, policy: Any = None, belief: Any = None, *, agent: Any = None, acceptance: Any = None
    ) -> None:
        """Give the policy and the belief behind the next action of `agent`, by default the one to move."""
        if self._game:
            started(self._game.episode)
        self._declare(
            getattr(self.env, "agent_selection", None) if agent is None else agent, policy, belief, acceptance
        )

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin()
        self._turns, self._added = {}, {}
        self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> None:
        env = self.env
        if not env.agents or self._is_over(agent := env.agent_selection):
            env.step(action)
            return
        offer = next((turn.move[0] for turn in self._turns.values()), None)
        turn = self._turn(agent, action, offer)
        if not self._turns:
            self._opened = self._clock()
        env.step(action)
        self._turns[agent] = turn
        self._seats[agent].declared = NOTHING
        if len(self._turns) == len(self._seats):
            turns, self._turns = self._turns, {}
            ended = {each: self._is_over(each) for each in turns}
            self._added = self._certified(turns, env.infos, ended, self._opened)

    def _is_over(self, agent: Any) -> bool:
        return bool(self.env.terminations[agent] or self.env.truncations[agent])
