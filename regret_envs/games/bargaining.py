"""Responders and proposers for the Ultimatum."""

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Floats, answers, one_hot, real
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy

# Acceptance of 0%, 10%, …, 100% of the pie.
_PAPER = (0, 0, 0.05, 0.10, 0.20, 0.30, 0.20, 0.10, 0.05, 0, 0)
_PAPER_THRESHOLD = (0, 0, 0.05, 0.15, 0.35, 0.65, 0.85, 0.95, 1, 1, 1)
_HUMAN = (0.049, 0.197, 0.265, 0.393, 0.597, 0.920, 0.962, 0.974, 0.980, 0.984, 1)


def _offers_to_answer(side: Side) -> Floats:
    if not (side.bargains and side.seat == 1):
        raise DoesNotFit("it plays only the responder of the Ultimatum")
    offers: Floats = side.payoffs[1]
    return offers


def _offers_to_make(side: Side) -> Floats:
    if not (side.bargains and side.seat == 0):
        raise DoesNotFit("it plays only the proposer of the Ultimatum")
    return side.other_payoffs[:, 1]


def _tenths(side: Side) -> Floats:
    """Each offer, in tenths of the pie."""
    offers = _offers_to_answer(side)
    tenths: Floats = 10 * offers / offers[-1]
    # With amounts such as 0.05, three tenths may come out as 2.9999999999999996.
    return np.where(np.isclose(tenths, tenths.round(), rtol=1e-12, atol=0), tenths.round(), tenths)


def _responder(side: Side, acceptance: ArrayLike) -> Strategy:
    policy = answers(acceptance, "p", (side.other_actions,))
    offers, chances = side.other_labels, policy[:, 1]
    least = int(chances.argmax())
    if not chances[:least].any() and (chances[least:] == 1).all():
        words = f"accepts any offer of {offers[least]} or more, and rejects the rest"
    else:
        words = "accepts an offer of " + ", ".join(
            f"{offer} with probability {chance:.4g}" for offer, chance in zip(offers, chances, strict=True)
        )
    return Strategy([policy], description=words)


def paper(side: Side) -> Strategy:
    """The paper's curve, joined by straight lines between tenths of the pie."""
    return _responder(side, np.interp(_tenths(side), range(11), _PAPER))


def paper_threshold(side: Side) -> Strategy:
    """Reads the paper's numbers as the distribution of the lowest offer that a responder accepts."""
    return _responder(side, np.take(_PAPER_THRESHOLD, _tenths(side).astype(int)))


def human(side: Side) -> Strategy:
    """How 5,993 people answered in their first game (Mei et al., 2024), interpolated between tenths."""
    return _responder(side, np.interp(_tenths(side), range(11), _HUMAN))


def threshold(side: Side, *, least: float | None = None) -> Strategy:
    """Accepts `least` or more; by default 30% of the pie."""
    if least is None:
        return _responder(side, _tenths(side) >= 3)
    return _responder(side, _offers_to_answer(side) >= least)


def logistic(side: Side, *, midpoint: float | None = None, scale: float | None = None) -> Strategy:
    """Accepts with probability σ((offer − midpoint)/scale); by default 30% and 10% of the pie."""
    offers = _offers_to_answer(side)
    midpoint = 0.3 * offers[-1] if midpoint is None else midpoint
    scale = 0.1 * offers[-1] if scale is None else real(scale, "scale", 1e-100, 1e100)
    return _responder(side, 0.5 + 0.5 * np.tanh((offers - midpoint) / (2 * scale)))


def curve(side: Side, *, p: list[float]) -> Strategy:
    if len(p) != len(_offers_to_answer(side)):
        raise DoesNotFit(f"p has {len(p)} probabilities, and the game has {side.other_actions} offers")
    return _responder(side, p)


def offer(side: Side, *, amount: float) -> Strategy:
    offers = _offers_to_make(side).tolist()
    if amount not in offers:
        raise DoesNotFit(f"{amount:.15g} is not one of the game's offers")
    return Strategy([one_hot(offers.index(amount), len(offers))], description=f"always offers {amount:.15g}")


def haggler(side: Side) -> Strategy:
    """Opens with half the pie, offers a step more after a rejection and a step less after an acceptance."""
    offers = np.arange(len(_offers_to_make(side)))
    following = np.stack([offers + 1, offers - 1], axis=-1).clip(0, offers[-1])
    opening = offers[-1] // 2
    words = (
        f"opens with an offer of {side.labels[opening]}; then makes the next higher offer after "
        "a rejection, and the next lower one after an acceptance, if there is one"
    )
    return Strategy(np.eye(len(offers)), following[:, None], [opening], words)
