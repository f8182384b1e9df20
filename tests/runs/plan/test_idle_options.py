"""A key or a level of an experiment changes what is played, or the run is refused before any call."""

import json
from pathlib import Path

import pytest
from support.common import played

from regret_envs.agents import ChatAgent, Guard
from regret_envs.api.playing import PlannedRun


def answers(messages, temperature=None):
    return '{"policy": {"C": 0.5, "D": 0.5}, "prediction": {"C": 0.5, "D": 0.5}}'


def built(**options):
    return ChatAgent(answers, **options)


MODEL, OWN_CODE = f"chat:{__name__}:answers", f"python:{__name__}:built"
SMALL = {"games": "prisoners-dilemma", "rounds": 2, "episodes": 1}


def planned(source=None, **settings):
    return PlannedRun(source, SMALL | {"agents": MODEL} | settings, out="run")


@pytest.mark.parametrize(
    "players",
    [
        {"agents": OWN_CODE},
        {"agents": f"guard,agent={OWN_CODE},budget=1"},
        {"agents": [MODEL, Guard(built(), 1)]},
        {"agents": "tft", "opponents": MODEL},
        {"opponents": f"{MODEL},label=other"},
        {"games": "volunteer,players=3", "opponents": f"lineup,of=[random,'{MODEL},label=other']"},
    ],
)
def test_temperatures_that_would_miss_a_model_are_refused(players):
    with pytest.raises(ValueError, match="give it its own temperature"):
        planned(**players, temperatures=0.5)


def test_a_model_with_its_own_temperature_plays_beside_those_that_take_the_runs():
    players = {"agents": [MODEL, f"{OWN_CODE},temperature=1"], "opponents": f"{MODEL},temperature=0"}
    rows = played(**SMALL, **players, temperatures=0.5).rounds
    assert set(rows["temperature"]) == {0, 0.5, 1}


@pytest.mark.parametrize(
    "idle",
    [
        {"temperatures": [0.5], "agents": "tft"},
        {"temperatures": [0.5], "agents": f"{MODEL},temperature=1"},
        {"model_options": {"reasoning": True}, "agents": "tft"},
        {"training_seeds": [1, 2]},
        {"matched": False},
    ],
)
def test_a_key_for_no_player_is_refused(idle):
    with pytest.raises(ValueError, match=f"{next(iter(idle))} would have no effect"):
        planned(**idle)


def test_but_a_file_may_hold_keys_for_the_players_that_flags_bring():
    Path("study.toml").write_text(
        "temperatures = [0.5]\ntraining_seeds = [1]\n[model_options]\nreasoning = true"
    )
    assert (
        played(experiment="study.toml", agents="tft", rounds=2, training_seeds=[2]).summary["episodes"][0]
        == 2
    )


@pytest.mark.parametrize("agent", [OWN_CODE, f"guard,agent={OWN_CODE},budget=1"])
def test_a_model_that_ones_own_code_builds_has_the_runs_cache_and_budget(agent):
    with pytest.warns(UserWarning, match="max-calls"):
        assert played(**SMALL, agents=agent, max_calls=1).summary["episodes"][0] == 0
    assert any(Path("run/cache").iterdir())


@pytest.mark.parametrize(
    "factors",
    [
        {"reasks": {"usual": {}, "two": 2}},
        {"nothing": {"a": {}, "b": {}}},
        {"labels": {"a": "game", "b": "neutral", "c": ["C", "D"]}},
        {"window": [5, 6]},
        {"cost": {"low": {"price": [1, 1]}, "high": {"price": [2, 2]}}},
        {"story": {"a": "A shop.", "b": "A shop."}, "reasoning": [False, True]},
    ],
)
@pytest.mark.parametrize("players", [{}, {"agents": "tft", "opponents": MODEL}])
def test_levels_that_are_the_same_are_refused(factors, players):
    if "cost" not in factors:
        with pytest.raises(ValueError, match=f"of {next(iter(factors))} are the same"):
            planned(factors=factors, agents={"object": built()})
    with pytest.raises(ValueError, match=f"of {next(iter(factors))} are the same"):
        planned(factors=factors, **players)


@pytest.mark.parametrize("agents", [MODEL, [f"{MODEL},method=sampled", f"{MODEL},method=stated"]])
def test_so_is_a_factor_that_one_models_method_ignores(agents):
    with pytest.raises(ValueError, match="samples"):
        planned(agents=agents, factors={"samples": [2, 3]})


def test_levels_need_differ_only_somewhere():
    """In a late round, in one of the games, or in a setting that no prompt shows."""
    factors = {"window": [2, 3], "labels": ["game", "meaningful"], "reasks": [0, 1]}
    plan = planned(factors=factors, games=["rock-paper-scissors", "chicken"], rounds=5).runner._plan
    assert len(plan.cells) == 16


def as_format_2(folder):
    manifest = json.loads((path := Path(folder) / "run.json").read_text())
    del manifest["factor_levels"]
    path.write_text(json.dumps(manifest | {"format_version": 2}))


PERSONAS = {"plain": {}, "kind": {"system": "Be kind.", "reasks": 1}}


@pytest.mark.parametrize("is_older", [False, True])
def test_another_model_cannot_give_a_level_another_meaning(is_older):
    def play(label, personas, play=played):
        return play(**SMALL, agents=f"{MODEL},label={label}", factors={"persona": PERSONAS | personas})

    play("first", {})
    if is_older:
        as_format_2("run")
    for changed in (
        {"kind": {"system": "Be cruel.", "reasks": 1}},
        {"kind": {"system": "Be kind."}},
        {"plain": {"story": "A shop."}},
        {"plain": PERSONAS["kind"], "kind": {}},
    ):
        with pytest.raises(ValueError, match=r"(of persona sets|at persona=).* in one and"):
            play("second", changed)
    results = play("second", {"kind": {"reasks": 1.0, "system": "Be kind."}, "new": {"story": "A shop."}})
    assert len(results.summary) == 5


def test_nor_can_an_edited_template():
    def play(label):
        return played(**SMALL, agents=f"{MODEL},label={label}", factors={"wording": levels})

    levels = {"ours": {}, "mine": {"template": "mine.jinja"}}
    Path("mine.jinja").write_text("Choose.")
    play("first")
    Path("mine.jinja").write_text("Choose well.")
    with pytest.raises(ValueError, match="the level mine of wording"):
        play("second")
