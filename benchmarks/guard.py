"""What the guard does to planted faults and to a real model: `python -m benchmarks.guard`."""

from tempfile import TemporaryDirectory
from typing import Any

import regret_envs
from regret_envs.agents import Decision, Guard, View

MODEL, BUDGET = "hf:HuggingFaceTB/SmolLM2-135M-Instruct", 0.1
SETTINGS = (("chicken", "random,p=0.2"), ("prisoners-dilemma", "tft"))


class WrongBelief:
    """Is sure that the other plays C, and responds best to that."""

    def act(self, view: View) -> Decision:
        best = int(view.payoffs[:, 0].argmax())
        return Decision([1 - best, best], [1, 0])


class WrongAction:
    """Predicts by the frequencies seen, and then tosses a coin."""

    def act(self, view: View) -> Decision:
        defects = (1 + sum(other for _, other in view.history)) / (2 + view.round)
        return Decision([0.5, 0.5], [1 - defects, defects])


def measure(name: str, plain: Any, guarded: Any, episodes: int, rounds: int = 20) -> None:
    for game, opponent in SETTINGS:
        with TemporaryDirectory() as out:
            agents = {"plain": plain, "guarded": guarded}
            results = regret_envs.run(
                games=game,
                opponents=opponent,
                agents=agents,
                episodes=episodes,
                rounds=rounds,
                out=out,
                report=False,
            )
            (before, after), gains = results.summary.to_dict("records"), results.compare("guarded", "plain")
            changed = results.rounds["intervention"].dropna().str.contains("action").mean()
        margins = gains["high"] - gains["difference"]
        cells = [
            f"{before[key]:.1f} → {after[key]:.1f} (± {margins[key]:.1f})" for key in ("regret", "return")
        ]
        print(f"| {name} | `{game}`, `{opponent}` | {changed:.0%} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    for fault, policy in (("wrong belief", WrongBelief()), ("wrong action", WrongAction())):
        measure(fault, policy, Guard(policy, BUDGET), episodes=200)
    measure(
        "wrong belief, 200 rounds",
        stubborn := WrongBelief(),
        Guard(stubborn, BUDGET),
        episodes=200,
        rounds=200,
    )
    measure("SmolLM2-135M", MODEL, f"guard,agent={MODEL},budget={BUDGET}", episodes=10)
