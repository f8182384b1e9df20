"""`CertificateWrapper` for one Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from regret_envs._checks import FLOAT64, Floats, take_sound_pair
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD
from regret_envs.envs.players import PolicyPlayer
from regret_envs.envs.rules import checked_action, require_running
from regret_envs.envs.seat import owner_if_ours
from regret_envs.envs.single import NO_LOOKAHEAD
from regret_envs.envs.steps import others_of
from regret_envs.games.sides import Side
from regret_envs.wrappers.certificate import CertificateWrapper
from regret_envs.wrappers.count_belief import BELIEF_KEY
from regret_envs.wrappers.reward_check import rewards_are_unchanged, warn_if_reward_differs
from regret_envs.wrappers.seat_certifier import (
    NO_POOL,
    NO_SITUATION,
    SEVERAL_ROUNDS,
    UNDECLARED,
    Move,
    SeatCertifier,
    changed_action_error,
    checked_lookahead,
    declaration,
    declaration_at,
    foreign_situation,
    require_actions_from_zero,
)
from regret_envs.wrappers.values import Whereabouts


class SingleCertificateWrapper(
    CertificateWrapper, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs
):
    def _wrap(self, env: gymnasium.Env[Any, Any]) -> None:
        options = self._options
        usual = dict(zip(options._fields, CertificateWrapper.__init__.__defaults__ or (), strict=True))
        RecordConstructorArgs.__init__(
            self, **{key: value for key, value in options._asdict().items() if value != usual[key]}
        )
        gymnasium.Wrapper.__init__(self, env)
        if not env.has_wrapper_attr("situation"):
            raise ValueError(NO_SITUATION)
        self._situation = env.get_wrapper_attr("situation")
        game = self._game = owner_if_ours(self._situation)
        self._opponent_seats = {
            place: SeatCertifier(options._replace(confidence=None))
            for place, occupant in enumerate(game.match.occupants if game and game.match else ())
            if isinstance(occupant, PolicyPlayer)
        }
        if options.lookahead and (self._opponent_seats or not env.has_wrapper_attr("lookahead_payoffs")):
            raise ValueError(NO_LOOKAHEAD)
        self._lookahead_payoffs = env.get_wrapper_attr("lookahead_payoffs") if options.lookahead else None
        self._checks_rewards = game is None and rewards_are_unchanged(env, self._situation)
        if options.avoidable:
            if not (game and game.prospects):
                raise ValueError(NO_POOL)
            game.follow_pool()
        if game:
            options.require_fit(game.side)
        self._has_sets = game is not None and game.side.first_information_set is not None
        self._seat = SeatCertifier(options)
        require_actions_from_zero(env.action_space)
        # The commonest use has a short path: a policy, a belief and one certificate, with no inner wrapper.
        adds_more = options.prefixes or options.values or options.confidence or self._opponent_seats
        self._shapes = None
        if game is env and (game.side.belief_is_a_list or self._has_sets) and not adds_more:
            actions, replies = game.side.payoffs.shape
            self._side, self._shapes = game.side, (game.side.plan_shape, game.side.mu_shape)
            self._room = np.empty(2 * (actions + replies))
            self._both = self._room[:actions], self._room[actions : actions + replies], None, None

    def declare(
        self, policy: Any = None, belief: Any = None, reaction: Any = None, *, acceptance: Any = None
    ) -> None:
        """Give the policy and the belief behind the next action. A second mover may give its whole plan."""
        if (
            type(policy) is type(belief) is np.ndarray
            and policy.dtype is belief.dtype is FLOAT64
            and (policy.shape, belief.shape) == self._shapes
            and reaction is acceptance is None
            and (not self._has_sets or self._side.allows(policy, belief, self._information_set()))
            and take_sound_pair(policy, belief, self._room)
        ):
            self._seat.declared = self._both
            return
        if reaction is not None:
            self._options.require_use_for_a_reaction(bool(self._game and self._game.prospects))
        side = foreign_situation(self._situation())[0] if self._game is None else self._game.side
        if self._has_sets:
            self._seat.declared = declaration_at(
                self._information_set(), side, policy, belief, acceptance, reaction
            )
        else:
            self._seat.declared = declaration(side, policy, belief, acceptance, reaction)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        self._seat.begin()
        for opponent in self._opponent_seats.values():
            opponent.begin()
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        seat, game = self._seat, self._game
        policy, belief, _, _ = seat.declared
        if not self._shapes or policy is None or belief is None or game is None:
            return self._step_in_general(action)
        if type(action) is not int or not 0 <= action < len(policy):
            action = checked_action(action, len(policy))
        payoffs, mu = game.coming()
        if mu is None or not policy.item(action):
            return self._step_in_general(action)  # which raises
        legal = self._side.legal_at(game.information_set()) if self._has_sets else None
        result = _, _, terminated, truncated, info = game.step(action)
        info["certificate"] = seat.one_step.certify(
            payoffs, mu, belief, policy, True, True, True, action, legal
        )
        seat.declared, seat.rounds = UNDECLARED, seat.rounds + 1
        if terminated or truncated:
            seat.finish(info)
        return result

    def _step_in_general(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        seat, game = self._seat, self._game
        later: list[tuple[str, Floats, Floats | None]] = []
        if game is None:
            side, mu = foreign_situation(self._situation())
            payoffs = side.payoffs
            seat.require_fit(side)
        else:
            side, (payoffs, mu) = game.side, game.coming()
        _, _, plan, reaction = seat.declared
        move = seat.move(side, action, 0 if plan is None or mu is None else mu.argmax())
        plans = self._plans() if self._opponent_seats else []
        if self._lookahead_payoffs is not None:
            table = self._lookahead_payoffs()
            later.append((LOOKAHEAD.prefix, table if game else checked_lookahead(table, payoffs.shape), None))
        episode = game and game.episode
        round = episode.round if episode else 0
        if self._options.avoidable and game and game.prospects and mu is not None:
            later.append((AVOIDABLE.prefix, *game.prospects.avoidable(game.position())))
        where, legal = None, side.legal_at(self._information_set()) if self._has_sets else None
        if self._options.values and game and game.prospects:
            where = Whereabouts(game.prospects, np.array(game.position())[:, None])

        observation, reward, terminated, truncated, info = self.env.step(action)

        seat.declared = UNDECLARED
        if self.env is not game:
            if episode and episode.round > round + 1:
                raise ValueError(SEVERAL_ROUNDS)
            if episode and episode.round == round:  # an inner wrapper spent this step on a reset
                return observation, reward, terminated, truncated, info
            info = dict(info)  # it may be a dict that the environment keeps
            move = self._through_wrappers(info, side, move)
            if self._checks_rewards:
                self._checks_rewards = not warn_if_reward_differs(
                    reward, payoffs, move[0], info.get("opponent_action")
                )
        seat.certify(info, side, payoffs, mu, move, info.get("opponent_action"), True, later, legal)
        if self._options.values:
            seat.add_values(info, side, move, reaction, where, legal)
        if self._opponent_seats:
            self._certify_opponents(info, plans, side.plan_of(move[1], move[0]) if plan is None else plan)
        if terminated or truncated:
            seat.finish(info)
        return observation, reward, terminated, truncated, info

    def _information_set(self) -> Any:
        assert self._game
        require_running(self._game.episode)
        return self._game.information_set()

    def _through_wrappers(self, info: dict[str, Any], side: Side, move: Move) -> Move:
        """Make sure that inner wrappers played this move, and take their belief if none was given."""
        action, policy, belief = move
        if info.get("action", action) != action:
            raise changed_action_error(action, info["action"])
        if belief is None and BELIEF_KEY in info:
            return action, policy, side.checked_belief(info[BELIEF_KEY])
        return move

    def _plans(self) -> list[Floats | None]:
        """The other seats' plans for the coming round."""
        game: Any = self._game
        require_running(game.episode)
        return [occupant.plan() for occupant in others_of(game.match.occupants, game.place)]

    def _certify_opponents(
        self, info: dict[str, Any], plans: list[Floats | None], own: Floats | None
    ) -> None:
        env: Any = self._game
        game, match, certificates = env.episode.game, env.match, {}
        plans.insert(env.place, None if own is None else own.copy())
        for place, seat in self._opponent_seats.items():
            side, choice = match.sides[place], match.occupants[place].turn.choice
            moves = others_of(match.last, place)
            move = match.last[place], choice.policy if choice.has_policy else None, choice.belief
            results: dict[str, Any] = {}
            mu = side.mu_from_plans(others_of(plans, place), moves)
            seat.certify(results, side, side.payoffs.copy(), mu, move, sum(moves))
            if results:
                certificates[game.players[place]] = results["certificate"]
        if len(game.players) > 2:
            info["opponent_certificates"] = certificates
        elif certificates:
            (info["opponent_certificate"],) = certificates.values()
