"""`CertificateWrapper` for PettingZoo, where the others' declared policies make each player's μ."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

from regret_envs._checks import Floats
from regret_envs.certificate.scored import LOOKAHEAD
from regret_envs.envs.multi_agent import MultiAgentGame
from regret_envs.envs.parallel import MAPPINGS
from regret_envs.envs.rules import Episode, require_started
from regret_envs.envs.single import NO_LOOKAHEAD
from regret_envs.games.sides import Side
from regret_envs.wrappers.certificate import PettingZooCertificateWrapper
from regret_envs.wrappers.reward_check import rewards_are_unchanged, warn_if_reward_differs
from regret_envs.wrappers.seat_certifier import (
    NO_LOOKAHEAD_BETWEEN_LEARNERS,
    NO_POOL,
    NO_SITUATION,
    SEVERAL_ROUNDS,
    UNDECLARED,
    LaterTables,
    Move,
    SeatCertifier,
    changed_action_error,
    checked_lookahead,
    declaration,
    foreign_situation,
    require_actions_from_zero,
    require_agent,
)

Infos = dict[Any, dict[str, Any]]
_ONE_MOVE_EACH = (
    "CertificateWrapper takes turn-based games in which each agent moves once in a round. "
    "For any other, call regret_envs.certify on each decision"
)


# One agent's part in a round: its seat and side, μ if the environment knows it, its move, its plan,
# and its table for lookahead.
_Turn: TypeAlias = tuple[SeatCertifier, Side, Floats | None, Move, Floats | None, LaterTables]


class _MultiAgentWrapper(PettingZooCertificateWrapper):
    """What the parallel and AEC wrappers share. Each agent's move is certified once all have moved."""

    env: Any

    def _seat_players(self, env: Any, turn_based: bool) -> None:
        source = env if hasattr(env, "situation") else env.unwrapped
        if not hasattr(source, "situation"):
            raise ValueError(NO_SITUATION)
        self._situation = source.situation
        self._lookahead_payoffs = (
            getattr(source, "lookahead_payoffs", None) if self._options.lookahead else None
        )
        ours = getattr(self._situation, "__func__", None) is MultiAgentGame.situation
        game = self._situation.__self__ if ours else None
        if self._options.avoidable or (self._options.lookahead and self._lookahead_payoffs is None):
            if game:
                raise ValueError(NO_LOOKAHEAD_BETWEEN_LEARNERS)
            raise ValueError(NO_POOL if self._options.avoidable else NO_LOOKAHEAD)
        if game and game.game.sequential and game.turn_based and not turn_based:
            raise ValueError(
                "aec_to_parallel hides the offer or first move from the responder: "
                "make the parallel form instead"
            )
        self._game: MultiAgentGame | None = game
        self._checks_rewards = game is None and rewards_are_unchanged(env, self._situation)
        # Our unwrapped parallel environment makes new infos on each step, so they need no copying.
        self._is_bare = env is game and not turn_based
        for agent in env.possible_agents:
            require_actions_from_zero(env.action_space(agent))
        self._seats = {agent: SeatCertifier(self._options) for agent in env.possible_agents}
        self._actions_of = {agent: f"the action of {agent}" for agent in env.possible_agents}

    def _declare(self, agent: Any, policy: Any, belief: Any, acceptance: Any) -> None:
        if agent not in self._seats:
            require_agent(agent, self._seats)
        self._seats[agent].declared = declaration(
            self._game.sides[agent] if self._game else self._described(agent)[0], policy, belief, acceptance
        )

    def _described(self, agent: Any) -> tuple[Side, Floats | None]:
        """An agent's seat and μ in a user's own game."""
        return foreign_situation(self._situation(agent))

    def _turn(self, agent: Any, action: Any, seen: int | None = None) -> _Turn:
        side, mu = (self._game.sides[agent], None) if self._game else self._described(agent)
        seat = self._seats[agent]
        if self._game is None:
            seat.require_fit(side)
        move, plan = seat.move(side, action, seen, self._actions_of[agent]), seat.declared[2]
        later: LaterTables = ()
        if self._lookahead_payoffs is not None:
            later = [
                (
                    LOOKAHEAD.prefix,
                    checked_lookahead(self._lookahead_payoffs(agent), side.payoffs.shape),
                    None,
                )
            ]
        return seat, side, mu, move, side.plan_of(move[1], move[0]) if plan is None else plan, later

    def _clock(self) -> tuple[Episode | None, int]:
        episode = self._game.episode if self._game else None
        return episode, episode.round if episode else 0

    def _certified(
        self,
        turns: dict[Any, _Turn],
        infos: Infos,
        rewards: Mapping[Any, Any],
        ended: Mapping[Any, bool],
        clock: tuple[Episode | None, int],
    ) -> Infos:
        """Copies of the agents' infos, with the round's results added. `clock` is from before the round."""
        (episode, round), results = clock, Infos()
        if episode and episode.round > round + 1:
            raise ValueError(SEVERAL_ROUNDS)
        if not turns or (episode and episode.round == round):  # an inner wrapper played no round
            return results
        actions, plans, undeclared = [], [], 0
        for _, _, _, (action, policy, _), plan, _ in turns.values():
            actions.append(action)
            plans.append(plan)
            undeclared += policy is None
        is_over = episode is not None and episode.over
        for place, (agent, (seat, side, mu, move, plan, later)) in enumerate(turns.items()):
            info = results[agent] = infos[agent] if self._is_bare else dict(infos.get(agent, ()))
            if info.get("action", move[0]) != move[0]:
                raise changed_action_error(move[0], info["action"])
            exact = True
            if self._game is not None or (mu is None and _has_one_opponent(side, turns, agent)):
                del plans[place]
                mu = side.mu_from_plans(plans, actions)
                others_undeclared = undeclared - 1 if move[1] is None else undeclared
                exact = not others_undeclared or not side.predicts
                plans.insert(place, plan)
            reply = info.get("opponent_action", actions[1 - place] if len(actions) == 2 else None)
            seat.certify(info, side, side.payoffs.copy(), mu, move, reply, exact, later)
            if self._options.values:
                seat.add_values(info, side, move)
            if self._checks_rewards:
                self._checks_rewards = not warn_if_reward_differs(
                    rewards.get(agent), side.payoffs, move[0], reply
                )
            if is_over or ended[agent]:
                seat.finish(info)
        return results

    def _begin(self) -> None:
        for seat in self._seats.values():
            seat.begin()


def _has_one_opponent(side: Side, turns: dict[Any, _Turn], agent: Any) -> bool:
    """In a user's own game, we know what the table's columns mean only if there is one other player."""
    widths = [other.actions for name, (_, other, *_) in turns.items() if name != agent]
    if len(widths) == 1 and widths[0] != side.other_actions:
        raise ValueError(
            f"payoffs has {side.other_actions} columns, but the other player has {widths[0]} actions"
        )
    return len(widths) == 1


class ParallelCertificateWrapper(_MultiAgentWrapper, BaseParallelWrapper):  # type: ignore[misc]
    def _wrap(self, env: Any) -> None:
        BaseParallelWrapper.__init__(self, env)
        self._seat_players(env, turn_based=False)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result = self.env.reset(seed=seed, options=options)
        self._begin()
        return result

    def step(self, actions: Mapping[Any, Any]) -> Any:
        given = actions.items() if isinstance(actions, MAPPINGS) else ()  # otherwise the environment raises
        turns = {}
        for agent, action in given:
            if agent in self._seats:
                turns[agent] = self._turn(agent, action)
        clock = self._clock()
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        ended = {}
        for agent, turn in turns.items():
            turn[0].declared, ended[agent] = UNDECLARED, terminations[agent] or truncations[agent]
        certified = self._certified(turns, infos, rewards, ended, clock)
        return observations, rewards, terminations, truncations, infos if self._is_bare else infos | certified


class AECCertificateWrapper(_MultiAgentWrapper, BaseWrapper):  # type: ignore[misc]
    """A round's certificates appear once every agent has moved, and `last()` shows each of them once.

    A round is one move by each agent that is still playing, in any order.
    """

    def _wrap(self, env: Any) -> None:
        BaseWrapper.__init__(self, env)
        self._seat_players(env, turn_based=True)
        self._turns: dict[Any, _Turn] = {}
        self._added: Infos = {}

    @property
    def infos(self) -> Infos:
        return {agent: self._added.get(agent, {}) | info for agent, info in self.env.infos.items()}

    def _declare(self, agent: Any, policy: Any, belief: Any, acceptance: Any) -> None:
        if self._game:
            require_started(self._game.episode)
        agent = getattr(self.env, "agent_selection", None) if agent is None else agent
        super()._declare(agent, policy, belief, acceptance)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._begin()
        self._turns, self._added = {}, {}

    def step(self, action: Any) -> None:
        env = self.env
        if not env.agents or self._is_over(agent := env.agent_selection):
            env.step(action)
            return
        if agent in self._turns:
            raise ValueError(f"{agent} moves again before every agent has moved. {_ONE_MOVE_EACH}")
        first = next((move[0] for _, _, _, move, _, _ in self._turns.values()), None)
        turn = self._turn(agent, action, first)
        if not self._turns:
            self._opened = self._clock()
            self._due = {each for each in env.agents if not self._is_over(each)}
        env.step(action)
        self._turns[agent] = turn
        self._seats[agent].declared = UNDECLARED
        waiting = self._due - self._turns.keys()
        if all(map(self._is_over, waiting)):
            turns, self._turns = self._turns, {}
            if waiting and self._game is None:
                self._require_no_replies(turns)
            ended = {each: self._is_over(each) for each in turns}
            self._added |= self._certified(turns, env.infos, env.rewards, ended, self._opened)
        elif leaving := [each for each in self._turns if self._is_over(each)]:
            raise ValueError(f"{leaving[0]} leaves before the others have moved. {_ONE_MOVE_EACH}")
        for each in env.agents if self._game is None or waiting else ():  # it may end on another's move
            if self._is_over(each):
                self._seats[each].finish(self._added.setdefault(each, {}))

    def _require_no_replies(self, turns: dict[Any, _Turn]) -> None:
        if self._options.confidence or any(mu is None for _, _, mu, *_ in turns.values()):
            raise ValueError(
                f"the game ended before all had moved, so the last move of {next(iter(turns))} has no reply. "
                "To certify it, give its opponent_policy in situation(), and leave out confidence="
            )

    def _is_over(self, agent: Any) -> bool:
        return bool(self.env.terminations.get(agent, True) or self.env.truncations[agent])
