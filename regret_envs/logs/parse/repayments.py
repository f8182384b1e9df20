"""From what a trust game's log says was returned to the game's actions, which are shares of what arrived."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from regret_envs import limits
from regret_envs._checks import Bools, Ints, one_hot
from regret_envs.games import Game
from regret_envs.logs.parse.action_labels import FLOAT_ERROR
from regret_envs.logs.parse.column_names import speaks_of_a_share
from regret_envs.logs.parse.repayment_codes import RepaymentCodes
from regret_envs.logs.parse.round_values import UNKNOWN, LogValues, Refusal, is_known

_CHOICE = "For amounts give --amounts given, and for percentages --amounts percent"


class Repayments:
    """Every answer in a log, played or planned, in both of the ways that it can be read."""

    def __init__(self, game: Game, values: LogValues, codes: RepaymentCodes, are_kept: bool) -> None:
        self._game, self._values, self._shares = game, values, codes.shares
        # Other labels may be the amounts themselves, listed in the hope that they will be read as such.
        self._labels_name_shares = codes.shares.are_given and (
            codes.shares.names == game.labels[1] or codes.first_moves.names != game.labels[0]
        )
        sent, moves = values["action"], len(game.row_payoffs)
        # A column for the answer that was played, and one for each that was planned.
        columns = (
            [("opponent_action", values["opponent_action"], sent)] if "opponent_action" in values else []
        )
        is_due = [np.ones(len(sent), np.bool_)] * len(columns)
        if "answers" in values and values["answers"].dtype.kind == "i":
            planned = values["answers"][:, ::-1]
            columns += [("answers", planned[:, move], np.full(len(sent), move)) for move in range(moves)]
            is_due += [is_known(values["answers"])] * moves
        self._keys = [key for key, *_ in columns]
        cells = np.array([each[1] for each in columns], np.int64).reshape(-1, len(sent))
        self._arrived = game.column_payoffs[np.array([each[2] for each in columns], np.int64), 0].reshape(
            cells.shape
        )
        self._is_due = np.array(is_due, np.bool_).reshape(cells.shape)
        self._grid = np.array([float(label) / 100 for label in game.labels[1]])
        self._named, self._number = codes.meanings(cells)
        self._is_blank = cells == UNKNOWN
        self._name_fractions()
        self._named[self._is_blank & (self._arrived == 0)] = 0
        is_a_share = np.isnan(self._number) & (self._named != UNKNOWN)
        written = np.where(is_a_share, self._grid[self._named] * self._arrived, self._number)
        self._paid = self._arrived - written if are_kept else written
        self._slack = FLOAT_ERROR * self._arrived
        self._is_possible = (self._paid >= -self._slack) & (self._paid <= self._arrived + self._slack)

    def resolve(
        self, amounts: str | None, columns: dict[str, str], refuse: Refusal
    ) -> tuple[Game, list[str]]:
        """Put actions in place of the codes. It returns the game, perhaps with more shares, and notes."""
        if not self._keys:
            return self._game, []
        names = " and ".join(dict.fromkeys(columns.get(key, columns["action"]) for key in self._keys))
        notes: list[str] = []
        if amounts is None and not self._labels_name_shares and not speaks_of_a_share(names):
            are_amounts, notes = self._are_amounts(names, self._shares.are_given, refuse)
        else:
            are_amounts = amounts in ("given", "kept")
        if are_amounts and amounts:
            self._add_the_logs_shares()
        actions = self._nearest_shares() if are_amounts else self._named
        self._refuse(refuse, actions == UNKNOWN, self._why_no_amount if are_amounts else self._why_no_share)
        # Every share of nothing is nothing, so an amount or a blank does not say which was chosen.
        is_moot = (self._values["action"] == 0) & (are_amounts | self._is_blank[0])
        if self._keys[0] == "opponent_action":
            self._values["opponent_action"], actions = actions[0], actions[1:]
        if len(actions):
            plans = one_hot(actions.T.clip(0), len(self._grid)).reshape(actions.shape[1], -1)
            self._values["answers"] = np.where(self._is_due[-1][:, None], plans, np.nan)
        self._values["had_no_choice"] = is_moot
        if (policy := self._values.get("opponent_policy")) is not None and "opponent_action" in self._values:
            self._values["opponent_action"][is_moot] = np.nan_to_num(policy[is_moot]).argmax(axis=1)
        return self._game, notes

    def _name_fractions(self) -> None:
        """A workbook stores 50% as 0.5. So numbers name shares too, if each is one and some are not whole."""
        is_number = ~np.isnan(self._number)
        numbers = self._number[is_number]
        if not self._shares.are_given and np.isin(numbers, self._grid).all() and (numbers % 1).any():
            self._named[is_number] = self._grid.searchsorted(numbers)

    def _are_amounts(self, names: str, is_labelled: bool, refuse: Refusal) -> tuple[bool, list[str]]:
        """Amounts are the rule. The cells name shares where some are more than had arrived."""
        as_amounts = self._nearest_shares()
        not_amounts, not_shares = self._is_due & ~self._is_possible, self._is_due & (self._named == UNKNOWN)
        if not_amounts.any() and not (not_shares.any() or is_labelled):
            return False, [f"The numbers in {names} were read as percentages, for some exceed what arrived."]
        if not_amounts.any() or not_shares.any():
            return not is_labelled and not_shares.sum() > not_amounts.sum(), []
        if not (differs := self._is_due & (as_amounts != self._named)).any():
            return not is_labelled, []
        if is_labelled or (as_amounts[self._is_due] == UNKNOWN).any():
            self._refuse(
                refuse,
                differs,
                lambda at: (
                    f"{self._number[at]:g} could be the amount returned, or stand for "
                    f"{self._grid[self._named[at]]:.0%} of what arrived. {_CHOICE}"
                ),
            )
        return True, [
            f"The numbers in {names} were read as the amounts returned. They could also be percentages of "
            "what arrived: for that, give --amounts percent."
        ]

    def _nearest_shares(self) -> Ints:
        shares = self._paid / np.where(self._arrived > 0, self._arrived, np.inf)
        nearest = np.searchsorted((self._grid[1:] + self._grid[:-1]) / 2, shares)
        return np.where(
            abs(self._grid[nearest] * self._arrived - self._paid) <= self._slack, nearest, UNKNOWN
        )

    def _add_the_logs_shares(self) -> None:
        is_new = self._is_due & self._is_possible & (self._nearest_shares() == UNKNOWN)
        if not is_new.any():
            return
        new = np.unique(self._paid[is_new] / self._arrived[is_new])
        grid = np.union1d(self._grid, new[np.diff(new, prepend=-1) > FLOAT_ERROR / 2])
        if len(grid) > limits.ACTIONS:
            raise ValueError(f"the log returns {len(grid):,} different shares; the limit is {limits.ACTIONS}")
        if stated := {"belief", "opponent_policy", "answers"} & self._values.keys() - set(self._keys):
            raise ValueError(
                f"the log returns shares that the game lacks, so its {min(stated)} cannot be over the game's "
                f"five: leave that column unread with --columns {min(stated)}="
            )
        spellings = ([f"{100 * share:.{digits}g}" for share in grid] for digits in count(3))
        labels = next(each for each in spellings if len(set(each)) == len(grid))
        game, returned = self._game, grid * self._game.column_payoffs[:, :1]
        self._grid, self._game = (
            grid,
            Game(
                game.row_payoffs[:, :1] + returned,
                game.column_payoffs[:, :1] - returned,
                f"{game.name} with the log's shares",
                (game.labels[0], labels),
                sequential=True,
            ),
        )

    def _why_no_amount(self, at: tuple[int, int]) -> str:
        paid, arrived = self._paid[at], self._arrived[at]
        if math.isnan(paid):
            return "it is empty. To leave out such rows, give --where"
        if not self._is_possible[at]:
            return (
                f"{paid:g} cannot be returned of the {arrived:g} that arrived: check the game and --amounts"
            )
        return (
            f"{paid:g} of the {arrived:g} that arrived is none of the game's shares, "
            f"{', '.join(self._game.labels[1])}%. To add the log's shares to the game, give --amounts given"
        )

    def _why_no_share(self, at: tuple[int, int]) -> str:
        if math.isnan(self._number[at]):
            return self._why_no_amount(at)
        return (
            f"{self._number[at]:g} is none of the shares {', '.join(self._shares.names)}, which the "
            f"column was taken to hold; {self._arrived[at]:g} arrived. Check the game. {_CHOICE}"
        )

    def _refuse(self, refuse: Refusal, wrong: Bools, cause: Callable[[tuple[int, int]], str]) -> None:
        for column, key in enumerate(self._keys):
            refuse(wrong[column] & self._is_due[column], key, lambda i: cause((column, i)))  # noqa: B023
