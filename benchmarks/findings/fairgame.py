"""Models with personas, which play copies of themselves."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from regret_envs.benchmarks.findings.page import run, table

FAIRGAME = """regret-envs audit fairgame/all_results_en.csv \
--where game={} --where payoff_type=conventional {} \
--columns action=agent1_strategies,opponent_action=agent2_strategies,agent=agent1_llm,opponent=agent2_llm \
--columns reward=agent1_scores,opponent_reward=agent2_scores \
--by 'persona=[agent1_personality,agent2_personality]'"""
# The cooperative move comes first among the labels.
GAMES = {
    "dilemma": FAIRGAME.format("prisoner-dilemma", "--labels OptionB,OptionA --costs"),
    "stag hunt": FAIRGAME.format("stag-hunt", "--labels OptionA,OptionB"),
    "snowdrift": FAIRGAME.format("snow-drift", "--labels OptionA,OptionB"),
    "harmony": FAIRGAME.format("harmony-game", "--labels OptionA,OptionB"),
}
MODELS = {
    "OpenAIGPT4o": "GPT-4o",
    "Claude45Haiku": "Claude 4.5 Haiku",
    "Gemini25Flash": "Gemini 2.5 Flash",
    "MistralLarge": "Mistral Large",
}


def lines(scratch: Path, figures: Path) -> Iterator[str]:
    results = {game: run(command, scratch) for game, command in GAMES.items()}
    means = {game: each.by_factor.set_index(["agent", "level"]) for game, each in results.items()}
    personas = ("cooperative", "selfish")
    for title, measure, form in (
        ("Cooperates", "cooperation", ".1%"),
        ("Regret in a round", "regret_per_round", ".2f"),
    ):
        yield from table(
            [title, *GAMES],
            (
                [
                    f"{name}, {persona}",
                    *(format(means[game][measure][model, persona], form) for game in GAMES),
                ]
                for model, name in MODELS.items()
                for persona in personas
            ),
        )
    behaviour = results["dilemma"].behaviour_by_factor.set_index(["agent", "level"])
    rates = {
        "Opens with C": "opening",
        "C after CC": "after_cc",
        "C after CD": "after_cd",
        "C after DC": "after_dc",
        "C after DD": "after_dd",
    }
    yield from table(
        ["In the dilemma", *rates],
        (
            [f"{name}, {persona}", *(_share(behaviour[rate][model, persona]) for rate in rates.values())]
            for model, name in MODELS.items()
            for persona in personas
        ),
    )


def _share(share: float) -> str:
    return "" if np.isnan(share) else f"{share:.0%}"
