"""Which seat each of the options `labels`, `opponent_labels` and `amounts` speaks of."""

from collections.abc import Sequence

from regret_envs.games import Game
from regret_envs.games.economic import PublicGoods, Trust, Ultimatum
from regret_envs.logs.parse.action_labels import ActionLabels
from regret_envs.logs.parse.options import ReadingOptions

SeatLabels = Sequence[Sequence[str] | None]
GAMES_OF_AMOUNTS = Ultimatum, Trust, PublicGoods


def labels_of_seats(game: Game, given: SeatLabels, options: ReadingOptions) -> list[ActionLabels]:
    sides, (first, second) = game.kind.facing(0), given
    if sides[0].bargains:
        # One list, or one list twice, names reject and accept if it has two names; or else the offers.
        if first is not None and len(first) == 2 and (second is None or list(first) == list(second)):
            first, second = None, first
    elif second is None and not sides[0].amounts:
        second = first
    has_amounts, own, others = isinstance(game, GAMES_OF_AMOUNTS), *map(options.amounts_of, (0, 1))
    if options.amounts and not has_amounts:
        raise ValueError(f"amounts is for ultimatum, trust and public-goods, and not for {game.name}")
    if others == "percent" and not isinstance(game, Trust):
        raise ValueError("amounts can be percent only in the trust game. Elsewhere, write the cells as 50%")
    if options.has_amounts_for_each_seat and sides[0].bargains:
        raise ValueError(f"in the Ultimatum only the proposer's move is an amount: give --amounts {own}")
    answers_with_amounts = others in ("given", "kept") and not sides[0].bargains
    if (own and first is not None) or (answers_with_amounts and second is not None):
        raise ValueError(
            f"amounts={options.amounts} says that the moves are amounts, so give no labels for them"
        )
    is_total = not sides[1].is_one_player
    return [
        ActionLabels(sides[0].labels, first, has_amounts, own == "kept"),
        ActionLabels(sides[1].labels, second, isinstance(game, Trust), others == "kept" and is_total),
    ]
