"""The game of a log: its table read off the rewards, and a table of penalties turned into payoffs."""

from collections.abc import Sequence

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.games import Game, GroupGame
from regret_envs.logs.formats.cell_text import amount, is_number
from regret_envs.logs.formats.keys import PREFIXES, kind_of
from regret_envs.logs.formats.text_table import TextTable, earliest
from regret_envs.logs.parse.action_labels import ActionLabels
from regret_envs.logs.parse.move_lists import moves_in
from regret_envs.logs.parse.names import NameNumbers
from regret_envs.logs.parse.round_values import LogValues
from regret_envs.logs.parse.seat_labels import SeatLabels
from regret_envs.specs.build import make_game
from regret_envs.specs.syntax import Spec

REWARD_ROUNDING = 1e-6  # of the table's largest payoff: what a logged reward may be off by
NAME_THE_GAME = (
    'name the game with --game, or give its table with --payoffs "8,0;10,5". '
    "Or map each round's reward, and the table is taken from the log"
)


def blank_game(table: TextTable, given: SeatLabels, sequential: bool) -> tuple[Game, SeatLabels]:
    """For a log whose game is not known: a game of the right size, and the labels with which to read it."""
    if "reward" not in table:
        raise ValueError(NAME_THE_GAME)
    first = _moves(table) if given[0] is None else given[0]
    second = first if given[1] is None else given[1]
    blank = np.zeros((len(first or "CD"), len(second or "CD")))
    return Game(blank, blank, sequential=sequential), (first, second)


def _moves(table: TextTable) -> list[str] | None:
    """The moves that the log holds, in sorted order; None if they are the usual two."""
    usual = ActionLabels(("C", "D"))
    keys = [key for key in ("action", "opponent_action") if key in table]
    moves = {
        move
        for key in keys
        for text in table.distinct(key)[1].to_pylist()
        for move in moves_in(text, [usual]) or [text]
        if move.strip()
    }
    if all(usual.find(move) is not None for move in moves):
        return None
    names = NameNumbers()
    for move in sorted(moves, key=lambda move: (amount(move, True) if is_number(move) else 0, move)):
        names(move)
    # The order of the actions gives a list of probabilities its meaning.
    is_ordered = any(kind_of(key) in ("policy", "belief", "reaction") for key in table.texts)
    if is_ordered or not 2 <= len(names.spellings) <= limits.ACTIONS:
        raise ValueError(
            f"{table.file.path} has the moves {', '.join(names.spellings)[:200]}: "
            "name the actions in order with --labels"
        )
    return names.spellings


def game_in(
    table: TextTable, values: LogValues, labels: Sequence[ActionLabels], is_symmetric: bool
) -> tuple[Game, bool]:
    """The game that the rewards show, and whether they show the second seat's table too.

    A game `is_symmetric` if the log gives the players no seats. Then both seats' rewards fill one table.
    """
    shape = len(labels[0].names), len(labels[1].names)
    tables = [np.full(shape, np.nan), np.full(shape[::-1], np.nan)]
    rows = [np.zeros(shape, np.int64), np.zeros(shape[::-1], np.int64)]
    if is_symmetric:
        tables[1], rows[1] = tables[0], rows[0]
    seats = [seat for seat in (0, 1) if f"{PREFIXES[seat]}reward" in values]
    for seat in seats:
        prefix = PREFIXES[seat]
        reward, row = values[f"{prefix}reward"], values.get(f"{prefix}row", values["row"])
        outcome = values[f"{prefix}action"], values[f"{PREFIXES[1 - seat]}action"]
        new = np.flatnonzero(~np.isnan(reward) & np.isnan(tables[seat][outcome]))
        new = new[np.argsort(-row[new], kind="stable")]  # the earliest row is written last
        entries = outcome[0][new], outcome[1][new]
        tables[seat][entries], rows[seat][entries] = reward[new], row[new]
        due = tables[seat][outcome]
        if (differs := abs(reward - due) > REWARD_ROUNDING * np.nanmax(abs(due), initial=0)).any():
            i = earliest(differs, row)
            cause = (
                f"{labels[seat].names[outcome[0][i]]} against {labels[1 - seat].names[outcome[1][i]]} pays "
                f"{reward[i]:g} here, and {due[i]:g} in row {rows[seat][outcome][i]}. So the log has no one "
                "table: keep one game's rows with --where, and check that rewards are not running totals"
            )
            table.fail(row[i], f"{prefix}reward", cause)
    for seat in seats:
        if len(missing := np.argwhere(np.isnan(tables[seat]))):
            own, other = missing[0]
            raise ValueError(
                f"{table.file.path} has no reward for {labels[seat].names[own]} against "
                f"{labels[1 - seat].names[other]}, so the table cannot be taken from it: give --payoffs. "
                "If one of those is no move, leave out its rows with --where"
            )
    row_table, column_table = tables[0], np.nan_to_num(tables[1]).T
    options = {"payoffs": table_text(row_table)}
    if shape[0] != shape[1] or (1 in seats and not np.array_equal(row_table.T, column_table)):
        options["column_payoffs"] = table_text(column_table)
    return make_game(str(Spec("matrix", None, dict(options)))), is_symmetric or 1 in seats


def table_text(table: Floats) -> str:
    """As --payoffs takes it."""
    return ";".join(",".join(f"{payoff:.15g}" for payoff in row) for row in table)


def as_payoffs(costs: Game) -> Game:
    """The game in which each player earns the negative of its cost."""
    name = f"{costs.name} as costs"
    if costs._parameters:
        raise ValueError(f"the numbers of {costs.name} are earnings: costs are for a table that you give")
    if isinstance(costs, GroupGame):
        return GroupGame(0 - costs.row_payoffs, len(costs.players), name, costs.labels[0])
    labels = costs.labels[0], costs.labels[1]
    return Game(0 - costs.row_payoffs, 0 - costs.column_payoffs, name, labels, costs.sequential)
