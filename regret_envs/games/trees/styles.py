"""Styles of poker. Each has a wish for a weak, a middling and a strong hand."""

from collections.abc import Callable

import numpy as np

from regret_envs._checks import one_hot
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy
from regret_envs.games.trees.named import CALL, FOLD, RAISE, Poker
from regret_envs.games.trees.side import TreeSide

_VERBS = "folds", "calls", "raises"


def _style(*wishes: int) -> Callable[[Side], Strategy]:
    weak, middling, strong = (_VERBS[wish] for wish in wishes)
    description = (
        f"{weak} with any hand"
        if len(set(wishes)) == 1
        else f"{weak} with a weak hand, {middling} with a middling hand, and {strong} with a strong hand"
    )

    def build(side: Side) -> Strategy:
        if not isinstance(side, TreeSide) or not isinstance(game := side.game, Poker):
            raise DoesNotFit("it plays only kuhn-poker and leduc-poker")
        actions = game.actions_for(side.seat, np.array(wishes)[game.strengths(side.seat)])
        return Strategy(one_hot(actions, side.actions), description=description)

    return build


caller = _style(CALL, CALL, CALL)
raiser = _style(RAISE, RAISE, RAISE)
honest = _style(FOLD, CALL, RAISE)
timid = _style(FOLD, FOLD, CALL)
bluffer = _style(RAISE, CALL, RAISE)
trapper = _style(RAISE, FOLD, CALL)
