"""The games of experimental economics. Each is made from a few numbers, and has its rule in words."""

import sys
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from regret_envs import limits
from regret_envs._checks import real, whole
from regret_envs.games.game import Game, GroupGame, count_totals
from regret_envs.games.kinds import Kind, TwoStep

_PERCENTS = (0, 25, 50, 75, 100)


class Ultimatum(Game):
    """Seat 0 offers a share of the pie. Seat 1 sees the offer, and rejects (0) or accepts (1)."""

    sequential = True
    players = ("proposer", "responder")

    def __init__(self, pie: float = 100, step: float = 10) -> None:
        self.offers = _offers(pie, step)
        self.pie, self.step = self.offers[-1], self.offers[1]
        self._parameters = {"pie": self.pie, "step": self.step}
        super().__init__(
            [[0, kept] for kept in reversed(self.offers)],
            [[0, offer] for offer in self.offers],
            name="ultimatum" if (pie, step) == (100, 10) else _spec("ultimatum", self._parameters),
            labels=([f"{offer:.15g}" for offer in self.offers], ["reject", "accept"]),
        )

    def _kind(self) -> Kind:
        """In the parallel form the responder names the lowest offer that it accepts, or "none"."""
        thresholds = np.triu(np.ones((len(self.offers) + 1, len(self.offers)), np.int64))
        return TwoStep(
            self.row_payoffs,
            self.column_payoffs,
            self.labels,
            (thresholds, [*self.labels[0], "none"]),
            self.players,
            amounts=True,
            bargains=True,
        )

    def __repr__(self) -> str:
        return f"Ultimatum(pie={self.pie}, step={self.step})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release's pickles have no `_parameters`."""
        vars(self).update({"_parameters": {"pie": state["pie"], "step": state["step"]}} | state)


vars(sys.modules[Game.__module__])["Ultimatum"] = Ultimatum  # where the first release's pickles look for it


class Trust(Game):
    """Berg, Dickhaut and McCabe (1995). Seat 0 sends an amount, and seat 1 returns a share."""

    def __init__(self, *, endowment: int = 10, step: int = 2, multiplier: float = 3.0) -> None:
        amounts, self._multiplier = _amounts(endowment, step, "endowment", "amounts"), _factor(multiplier)
        self._parameters = {"endowment": endowment, "step": step, "multiplier": self._multiplier}
        sent, share = np.array(amounts)[:, None], np.array(_PERCENTS) / 100
        super().__init__(
            endowment - sent + share * multiplier * sent,
            (1 - share) * multiplier * sent,
            _spec("trust", self._parameters),
            (list(map(str, amounts)), list(map(str, _PERCENTS))),
            sequential=True,
        )

    def _kind(self) -> Kind:
        """In the parallel form the second mover names one share, which it returns whatever is sent."""
        shares = np.arange(len(_PERCENTS))[:, None].repeat(len(self.labels[0]), axis=1)
        rule = (
            f"In each round {{sender}} get {self.labels[0][-1]} points, choose how many of them "
            "to send, and keep "
            f"the rest. What is sent is multiplied by {self._multiplier:.15g}. Then {{receiver}} choose what "
            "percentage of that to return, and keep the rest."
        )
        rules = rule.format(sender="you", receiver="they"), rule.format(sender="they", receiver="you")
        tables = self.row_payoffs, self.column_payoffs, self.labels
        return TwoStep(*tables, (shares, self.labels[1]), ("sender", "receiver"), rules, amounts=True)

    def _default_opponent(self, seat: int) -> str:
        return "random" if seat else "reciprocator"


class PublicGoods(GroupGame):
    """Each player gives a part of its endowment. All that is given is multiplied, and shared equally."""

    def __init__(
        self, *, players: int = 4, endowment: int = 20, step: int = 5, multiplier: float = 1.6
    ) -> None:
        given = np.array(_amounts(endowment, step, "endowment", "contributions"))[:, None]
        others = step * np.arange(count_totals(len(given), players))
        self._parameters = {
            "players": players,
            "endowment": endowment,
            "step": step,
            "multiplier": _factor(multiplier),
        }
        self._unit = step
        self._rule = (
            f"In each round every player gets {endowment} points, chooses how many of them to put "
            "into a common pot, and keeps the rest. "
            f"The pot is multiplied by {multiplier:.15g}, and shared equally among all {players} players."
        )
        payoffs = endowment - given + multiplier * (given + others) / players
        super().__init__(payoffs, players, _spec("public-goods", self._parameters))


class Volunteer(GroupGame):
    """Diekmann (1985). All get the benefit if anyone volunteers (action 1). Each volunteer pays the cost."""

    def __init__(self, *, players: int = 4, benefit: float = 10.0, cost: float = 4.0) -> None:
        benefit, cost = real(benefit, "benefit", 0, limits.PAYOFF), real(cost, "cost", 0, limits.PAYOFF)
        self._parameters = {"players": players, "benefit": benefit, "cost": cost}
        self._rule = (
            f"In each round every player chooses whether to volunteer. If anyone does, every player gets "
            f"{benefit:.15g} points, and otherwise 0. Each volunteer pays {cost:.15g} points."
        )
        others = np.arange(count_totals(2, players))
        payoffs = [benefit * (others > 0), np.full(len(others), benefit - cost)]
        super().__init__(payoffs, players, _spec("volunteer", self._parameters), ["wait", "volunteer"])


def _offers(pie: float, step: float) -> tuple[float, ...]:
    """Counts in exact fractions, so that three steps of 0.05 give 0.15 and not 0.15000000000000002."""
    most = Fraction(f"{real(pie, 'pie', 1e-4, 1e12):.15g}")
    unit = Fraction(f"{real(step, 'step', 1e-4, 1e12):.15g}")
    amounts = (unit * steps for steps in range(_count(most, unit, "pie", "offers")))
    return tuple(int(amount) if amount.denominator == 1 else float(amount) for amount in amounts)


def _amounts(most: int, step: int, name: str, plural: str) -> tuple[int, ...]:
    most = whole(most, name, 1, 10**12)
    step = whole(step, "step", 1, most)
    return tuple(step * steps for steps in range(_count(Fraction(most), Fraction(step), name, plural)))


def _count(most: Fraction, step: Fraction, name: str, plural: str) -> int:
    """How many amounts there are from 0 to `most`."""
    if most % step:
        raise ValueError(
            f"step must divide the {name}, and {float(step):.15g} does not divide {float(most):.15g}"
        )
    if most // step >= limits.ACTIONS:
        raise ValueError(f"{name}/step gives {most // step + 1:,} {plural}; the limit is {limits.ACTIONS}")
    return most // step + 1


def _factor(multiplier: float) -> float:
    return real(multiplier, "multiplier", 0, 1e6)


def _spec(name: str, parameters: Mapping[str, Any]) -> str:
    return ",".join([name, *(f"{key}={value:.15g}" for key, value in parameters.items())])
