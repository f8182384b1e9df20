"""Scripted partners for the trust game."""

import numpy as np

from regret_envs._checks import Floats, one_hot, probability
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy


def _shares(side: Side) -> Floats:
    if side.role != "receiver":
        raise DoesNotFit("it plays only the second mover of the trust game")
    return np.array([int(percent) / 100 for percent in side.labels])


def _action(side: Side, share: float) -> int:
    shares = _shares(side).tolist()
    if share not in shares:
        raise ValueError(f"share must be one of {', '.join(f'{each:g}' for each in shares)}, not {share:g}")
    return int(shares.index(share))


def repayer(side: Side, *, share: float = 0.5) -> Strategy:
    answers = one_hot([_action(side, share)] * side.other_actions, side.actions)
    return Strategy([answers], description=f"always returns {share:.0%} of what arrives")


def reciprocator(side: Side, *, most: float = 0.5) -> Strategy:
    """Returns the share nearest to `most` times the part of the endowment that was sent; a tie goes up."""
    wanted = probability(most, "most") * np.linspace(0, 1, side.other_actions)
    answers = np.floor(wanted * (len(_shares(side)) - 1) + 0.5 + 1e-9).astype(int)
    words = ", ".join(
        f"{side.labels[answer]}% if you send {sent}"
        for sent, answer in zip(side.other_labels, answers, strict=True)
    )
    return Strategy([one_hot(answers, side.actions)], description=f"returns {words}")


def grudger(side: Side, *, share: float = 0.5) -> Strategy:
    """Returns `share` until it is sent less than half the endowment, and nothing from then on."""
    too_low = np.linspace(0, 1, side.other_actions) < 0.5
    answers = [np.where(too_low, 0, _action(side, share)), np.zeros(side.other_actions, int)]
    words = (
        f"returns {share:.0%} until you send less than {side.other_labels[too_low.sum()]}, "
        "and nothing in that round or any later one"
    )
    return Strategy(one_hot(answers, side.actions), [[too_low], [np.ones_like(too_low)]], description=words)


def investor(side: Side) -> Strategy:
    """Opens with half. Sends a step more after getting back what it sent, and a step less otherwise."""
    if side.role != "sender":
        raise DoesNotFit("it plays only the first mover of the trust game")
    amounts, opening = np.arange(side.actions), side.actions // 2
    repaid = side.payoffs >= side.payoffs[0, 0]
    following = (amounts[:, None] + np.where(repaid, 1, -1)).clip(0, side.actions - 1)
    words = (
        f"opens by sending {side.labels[opening]}; then sends the next larger amount if it got back at least "
        "what it sent, and the next smaller amount otherwise, if there is one"
    )
    return Strategy(
        np.eye(side.actions), np.broadcast_to(following, (side.actions, *following.shape)), [opening], words
    )
