"""Agents with known faults, and the diagnosis that each gets: `python -m benchmarks.planted`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import regret_envs
from regret_envs import Game, Strategy
from regret_envs.agents import Decision, Policy, View, make_agent
from regret_envs.games.values import Lookahead

GAMES = [f"{name},swap=all" for name in ("prisoners-dilemma", "win-win", "chicken", "unfair", "biased")]
EIGHT = ["all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75"]
SHARES = ("belief", "short_sightedness", "action")


@cache
def _planner(name: str, game: Game, opponent: Any, rounds: int) -> Policy:
    return make_agent(name, game, opponent, rounds=rounds)


class _Planted:
    def act(self, view: View) -> Decision:
        raise NotImplementedError

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return [self.act(view) for view in views]


class Noisy(_Planted):
    """Has the true picture, and plays the best move but for a uniform one with probability `noise`."""

    def __init__(self, noise: float) -> None:
        self.noise = noise

    def act(self, view: View) -> Decision:
        best = _planner("bayes-optimal", view.game, view.pool, view.rounds).act(view)
        return replace(best, policy=(1 - self.noise) * best.policy + self.noise / len(best.policy))


class Sure(_Planted):
    """Is sure that it faces `opponent`, whatever it sees, and plans exactly on that."""

    def __init__(self, opponent: str) -> None:
        self.opponent = opponent

    def act(self, view: View) -> Decision:
        return _planner("oracle", view.game, self.opponent, view.rounds).act(view)


class SureOfTheLikeliest(_Planted):
    def act(self, view: View) -> Decision:
        likeliest = max(view.pool or (), key=lambda member: _followed(member, view)[1])
        return _planner("oracle", view.game, likeliest, view.rounds).act(view)


class NeverUpdates(_Planted):
    """Keeps the prior: it averages each member's prediction, reaction and action values."""

    def act(self, view: View) -> Decision:
        pictures = []
        for member in view.pool or ():
            state, ahead = _followed(member, view)[0], _prospects(view.game, member, view.rounds)
            values = ahead.payoffs(view.round, state) @ member.policy[state]
            pictures.append((values, member.policy[state], ahead.reactions(np.array([state]))[0]))
        values, belief, reaction = (np.mean(part, axis=0) for part in zip(*pictures, strict=True))
        return Decision(np.eye(len(values))[values.argmax()], belief, reaction=reaction)


@cache
def _prospects(game: Game, member: Strategy, rounds: int) -> Lookahead:
    return Lookahead(game.side(0), member, rounds)


def _followed(member: Strategy, view: View) -> tuple[int, float]:
    """A member's state after the history, and the chance that it would have made those moves."""
    state, chance = int(member.starts[0]), 1.0
    for own, other in view.history:
        state, chance = int(member.transitions[state, other, own]), chance * member.policy[state, other]
    return state, chance


PLANTED = {
    "makes no mistake: `bayes-optimal`": "bayes-optimal",
    "the same, with a uniform move 20% of the time": Noisy(0.2),
    "has the true picture, and plays uniformly": Noisy(1.0),
    "has the true picture, and does not plan: `bayes-greedy`": "bayes-greedy",
    "is sure that it faces `tft`, and plans on that": Sure("tft"),
    "is sure that it faces `all-c`, and plans on that": Sure("all-c"),
    "is sure that it faces `wsls`, and plans on that": Sure("wsls"),
    "is sure of whichever member is likeliest now": SureOfTheLikeliest(),
    "never updates its prior": NeverUpdates(),
}


def diagnosed(agents: dict[str, Any], episodes: int) -> Any:
    """The leaderboard, by agent, on the suite's 2×2 cells."""
    with TemporaryDirectory() as out:
        grid = {"games": GAMES, "opponents": EIGHT, "told": "pool", "episodes": episodes}
        results = regret_envs.run(agents=agents, out=out, report=False, **grid)  # type: ignore[arg-type]
        return results.leaderboard.set_index("agent")


if __name__ == "__main__":
    for name, row in diagnosed(PLANTED, episodes=5).loc[list(PLANTED)].iterrows():
        shares = [f"{row[f'{share}_share']:.0%}".replace("nan%", "–") for share in SHARES]
        print(f"| {name} | {row['score']:.2f} | {' | '.join(shares)} |")
