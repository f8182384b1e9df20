"""How many hands of Leduc poker tell two agents apart: by their regret, and by their chips?"""

from tempfile import TemporaryDirectory

import regret_envs

STYLES = [f"{name},noise=0.1" for name in ("caller", "raiser", "honest", "timid", "bluffer", "trapper")]
PAIRS = [("honest", "nash"), ("nash", "random"), ("bayes-optimal", "honest"), ("honest", "honest,noise=0.05")]

with TemporaryDirectory() as folder:
    episodes = regret_envs.run(
        games="leduc-poker",
        agents=list(dict.fromkeys(agent for pair in PAIRS for agent in pair)),
        opponents=STYLES,
        told="pool",
        seats=[0, 1],
        episodes=1000,
        out=folder,
        report=False,
    ).episodes

# Every agent gets the same cards, so we compare two of them hand by hand.
hands = episodes.pivot(
    index=["opponent", "seat", "episode"], columns="agent", values=["avoidable_regret", "return"]
)
needed = {}
for first, second in PAIRS:
    regret, chips = (
        hands[measure, first] - hands[measure, second] for measure in ("avoidable_regret", "return")
    )
    # Both estimate one difference. A t-test at 5% finds it 4 times in 5 if it is 2.8 standard errors.
    gain = -regret.mean()
    needed[first, second] = by_regret, by_return = [
        (2.8 * each.std() / gain) ** 2 for each in (regret, chips)
    ]
    print(f"{first} beats {second} by {gain:.2f}: {by_regret:.0f} hands by regret, {by_return:.0f} by chips")
