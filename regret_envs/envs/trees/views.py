"""What a policy sees in a game of turns. It is made from the information set alone."""

from regret_envs.games import Side, Strategy
from regret_envs.games.trees.side import TreeSide
from regret_envs.policy import View


def view_at(
    side: Side, information_set: int, rounds: int, seed: int, pool: tuple[Strategy, ...] | None
) -> View:
    assert isinstance(side, TreeSide)
    game, seat = side.game, side.seat
    return View(
        game,
        seat,
        int(side.round[information_set]),
        rounds,
        (),
        side.observations[information_set].copy(),
        seed=seed,
        pool=pool,
        legal=tuple(side.legal[information_set].nonzero()[0].tolist()),
        information=side.information[information_set],
        hidden=tuple(game.hidden_names(seat, information_set).values()),
        information_set=information_set,
    )
