"""The strategies of the Axelrod library (Knight et al., 2016) as players."""

from typing import Any

import axelrod
import numpy as np

from regret_envs._checks import one_hot
from regret_envs.errors import DoesNotFit, unknown
from regret_envs.games.strategies import memory_one, require_two_by_two
from regret_envs.policy import Decision, Player, Setting, View

_MOVES = (axelrod.Action.C, axelrod.Action.D)
_CHEATS = ("inspects_source", "manipulates_source", "manipulates_state")


def axelrod_player(setting: Setting, target: str) -> Player:
    """A memory-one strategy becomes a machine. Any other gives its policy only if it is deterministic."""
    require_two_by_two(setting.side)
    known = {kind.__name__.lower(): kind for kind in axelrod.all_strategies}
    kind = known.get("".join(filter(str.isalnum, target)).lower())
    if kind is None:
        raise unknown("Axelrod strategy", target, [kind.__name__ for kind in known.values()])
    player = kind()
    if any(axelrod.Classifiers[cheat](player) for cheat in _CHEATS):
        raise ValueError(f"{kind.__name__} reads or alters the other player, so its play cannot be certified")
    (reward, sucker), (temptation, punishment) = setting.side.payoffs.tolist()
    if "game" in (axelrod.Classifiers["makes_use_of"](player) or ()) and not np.array_equal(
        setting.side.payoffs, setting.side.other_payoffs.T
    ):
        raise DoesNotFit("it reads the payoffs, and takes them to be symmetric")
    length = setting.rounds if setting.continuation == 1 else float("inf")
    player.set_match_attributes(length=length, game=axelrod.Game(reward, sucker, temptation, punishment))
    if kind.strategy is axelrod.MemoryOnePlayer.strategy:
        chances = [player._four_vector[own, other] for own in _MOVES for other in _MOVES]
        if not all(0 <= chance <= 1 for chance in chances):
            raise DoesNotFit("its probabilities under these payoffs are not between 0 and 1")
        return memory_one(setting.side, p=chances, opening=float(player._initial == _MOVES[0]))
    return AxelrodPolicy(player)


class AxelrodPolicy:
    def __init__(self, player: Any) -> None:
        self._original = player
        self.plays_one_game = "game" in (axelrod.Classifiers["makes_use_of"](player) or ())
        self._deterministic = not axelrod.Classifiers["stochastic"](player)
        self.reset()

    def reset(self) -> None:
        self._player, self._other = self._original.clone(), axelrod.Player()

    def act(self, view: View) -> Decision:
        if view.round == 0:
            self.reset()
        if not self._player.history:  # a puzzle begins in a later round
            self._player.set_seed(view.seed)
        for own, other in view.history[len(self._player.history) :]:
            self._player.update_history(_MOVES[own], _MOVES[other])
            self._other.update_history(_MOVES[other], _MOVES[own])
        action = _MOVES.index(self._player.strategy(self._other))
        return Decision(one_hot(action, 2)) if self._deterministic else Decision(action=action)
