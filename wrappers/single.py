"""`CertificateWrapper` for one Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from regret_envs._checks import Floats, one_hot, payoff_table
from regret_envs.envs.opponents import PolicyOpponent, StrategyOpponent
from regret_envs.envs.single import NO_LOOKAHEAD, GameEnv
from regret_envs.games.game import Side
from regret_envs.wrappers.avoidable import NO_POOL, KnowledgeTracker
from regret_envs.wrappers.certificate import CertificateWrapper
from regret_envs.wrappers.count_belief import BELIEF_KEY
from regret_envs.wrappers.seat import (
    NO_SITUATION,
    NOTHING,
    SEVERAL_ROUNDS,
    Move,
    Seat,
    changed,
    checked_reply,
    declaration,
    foreign_situation,
    require_actions_from_zero,
)

_PLAYING = np.ones(1, np.bool_)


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
        # Our own situations are sound, so they skip the checks.
        ours = getattr(self._situation, "__func__", None) is GameEnv.situation
        self._game: GameEnv | None = self._situation.__self__ if ours else None
        rival = self._game.opponent if self._game else None
        self._rival = rival if isinstance(rival, PolicyOpponent) else None
        if options.lookahead and (self._rival or not env.has_wrapper_attr("lookahead_payoffs")):
            raise ValueError(NO_LOOKAHEAD)
        self._lookahead_payoffs = env.get_wrapper_attr("lookahead_payoffs") if options.lookahead else None
        self._knowledge = _tracker(self._game) if options.avoidable else None
        self._seat, self._rival_seat = Seat(options), Seat(options._replace(confidence=None))
        require_actions_from_zero(env.action_space)

    def declare(self, policy: Any = None, belief: Any = None, *, acceptance: Any = None) -> None:
        """Give the policy and the belief behind the next action. A responder may give its whole curve."""
        side = foreign_situation(self._situation())[0] if self._game is None else self._game.side
        self._seat.declared = declaration(side, policy, belief, acceptance)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        self._seat.begin()
        if self._rival:
            self._rival_seat.begin()
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        seat, game, later = self._seat, self._game, []
        side, mu = (
            foreign_situation(self._situation()) if game is None else (game.side, game.opponent_policy())
        )
        declared = seat.declared
        move = seat.move(side, action, mu.argmax() if side.responds and mu is not None else 0)
        if self._lookahead_payoffs is not None:
            table = self._lookahead_payoffs()
            later.append(("lookahead_", table if game else _checked_lookahead(table, side), None))
        episode = game and game.episode
        round = episode.round if episode else 0
        if self._knowledge is not None and mu is not None:
            tables, predicted = self._knowledge.coming(np.array([round]), mu[None], _PLAYING)
            later.append(("avoidable_", tables[0], predicted[0]))

        observation, reward, terminated, truncated, info = self.env.step(action)

        seat.declared = NOTHING
        if self.env is not game:
            if episode and episode.round > round + 1:
                raise ValueError(SEVERAL_ROUNDS)
            if episode and episode.round == round:  # an inner wrapper spent this step on a reset
                return observation, reward, terminated, truncated, info
            info = dict(info)  # it may be a dict that the environment keeps
            move = self._through_wrappers(info, side, move)
        seat.certify(info, side, mu, move, info.get("opponent_action"), True, later)
        if self._knowledge is not None:
            reply = checked_reply(info.get("opponent_action"), side)
            self._knowledge.record(np.array([move[0]]), np.array([reply]), _PLAYING)
        if self._rival is not None:
            self._certify_rival(info, move, declared[2])
        if terminated or truncated:
            seat.finish(info)
        return observation, reward, terminated, truncated, info

    def _through_wrappers(self, info: dict[str, Any], side: Side, move: Move) -> Move:
        """Make sure that inner wrappers played this move, and take their belief if none was given."""
        action, policy, has_policy, belief = move
        if info.get("action", action) != action:
            raise changed(action, info["action"])
        if belief is None and BELIEF_KEY in info:
            return action, policy, has_policy, side.checked_belief(info[BELIEF_KEY])
        return move

    def _certify_rival(self, info: dict[str, Any], move: Move, curve: Floats | None) -> None:
        assert self._game
        assert self._rival
        assert self._rival.last_choice
        side, choice = self._game.game.side(1 - self._game.seat), self._rival.last_choice
        action, policy, has_policy, _ = move
        if side.responds:
            mu: Floats | None = one_hot(action, side.other_actions)
        else:
            mu = curve if side.proposes else policy.copy() if has_policy else None
        theirs = info["opponent_action"], choice.policy, choice.has_policy, choice.belief
        results: dict[str, Any] = {}
        self._rival_seat.certify(results, side, mu, theirs, action)
        if results:
            info["opponent_certificate"] = results["certificate"]


def _tracker(game: GameEnv | None) -> KnowledgeTracker:
    if game is None or not isinstance(game.opponent, StrategyOpponent):
        raise ValueError(NO_POOL)
    return KnowledgeTracker(game.side, game.opponent.strategy, game.rules)


def _checked_lookahead(table: Any, side: Side) -> Floats:
    if table is None:
        raise ValueError(NO_LOOKAHEAD)
    checked = payoff_table(table, "lookahead_payoffs")
    if checked.shape != side.payoffs.shape:
        raise ValueError(f"lookahead_payoffs must have shape {side.payoffs.shape}, not {checked.shape}")
    return checked
