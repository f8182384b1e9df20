from pathlib import Path

import pytest
from support.common import played

from regret_envs.agents import ChatAgent
from regret_envs.api.playing import PlannedRun
from regret_envs.runs.plan.experiment import Experiment, ExperimentKeys

MODEL = "openai:any,base_url=http://127.0.0.1:1/v1,label=mine"  # only planned, never called


def planned(source, **overrides):
    return PlannedRun(source, overrides, out="run").runner._plan


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cells"), [("paper", 11), ("llm_vs_rl", 27), ("ordinal", 288)])
def test_each_benchmark_runs_by_name_on_ones_own_agent(name, cells):
    assert len(planned(name, agents=["hedge"]).cells) == cells
    assert len(planned(name).cells) > cells


def test_a_model_enters_at_each_temperature():
    plan = planned("paper", agents=[MODEL, "hedge"], games=["chicken"], opponents=["tft"])
    assert [cell.record.agent for cell in plan.cells] == ["mine T=0.2", "mine T=0.5", "mine T=0.8", "hedge"]
    assert plan.cells[0].players[0].temperature == 0.2


@pytest.mark.slow
def test_the_suite_is_fair_and_keeps_its_name_only_with_its_cells():
    plan = planned("llm_vs_rl")
    informed = {cell.record.agent for cell in plan.cells if any(agent.informed for agent in cell.agents)}
    assert informed == {"ppo", "q-learning", "oracle"}
    assert planned("llm_vs_rl", agents=["hedge"], episodes=3).manifest.suite == "llm-vs-rl-v1"
    assert planned("llm_vs_rl", agents=["hedge"], rounds=5).manifest.suite is None
    assert planned("llm_vs_rl", agents=["tft"]).manifest.suite is None


def test_only_agents_that_train_repeat_for_each_training_seed():
    rows = played(agents=["q-learning,steps=50", "tft"], training_seeds=[3, 4]).rounds
    assert rows.groupby("agent").training_seed.nunique().to_dict() == {"q-learning,steps=50": 2, "tft": 0}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("episode = 3", "own.toml: unknown key 'episode': did you mean episodes"),
        ("rounds = 'ten'", "rounds must be a valid integer"),
        ("rounds = 100_000_000", "rounds must be less than"),
        ("seats = [2]", "seats must be"),
        ("opponents = ['tft', 'paper']", "the opponent paper has no place"),
        ("opponents = ['tft,label=a', 'grim,label=a']", "two different players"),
        ("references = ['printed']", "needs temperature="),
        ("context = 'last'", "unknown context"),
        ("rounds = ", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(line, cause):
    Path("own.toml").write_text(
        f"games = ['chicken']\r\nagents = ['hedge']\r\n{line}\r\n", encoding="utf-8-sig"
    )
    with pytest.raises(ValueError, match=cause):
        planned("own.toml")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        (
            {"games": ["chicken", "ultimatum"], "opponents": ["tft"], "agents": ["hedge"]},
            "the game ultimatum",
        ),
        ({"games": ["chicken"], "agents": ["hedge", "thompson"]}, "the agent thompson"),
        ({"games": ["chicken"], "agents": ["thompson"]}, "thompson does not fit"),
        ({"games": ["chicken"], "agents": ["tft"], "opponents": ["paper"]}, "paper does not fit"),
        ({"games": ["ordinal"], "agents": [f"hedge,rate={i}" for i in range(200)]}, "the limit is 20,000"),
    ],
)
def test_a_grid_that_cannot_be_played_says_why(grid, cause):
    with pytest.raises(ValueError, match=cause):
        planned(None, **grid)


def test_no_temperature_is_dropped_silently():
    plan = planned(None, games="chicken", agents=f"guard,agent='{MODEL}',budget=0", temperatures=[0.2, 0.8])
    assert [cell.players[0].temperature for cell in plan.cells] == [0.2, 0.8]
    with pytest.raises(ValueError, match="its own temperature"):
        planned(None, games="chicken", agents=ChatAgent(str), temperatures=[0.2])


def test_every_key_of_an_experiment_has_a_type_in_run():
    assert list(ExperimentKeys.__annotations__) == list(Experiment.model_fields)


def test_an_opponent_that_no_agent_can_meet_is_not_dropped_in_silence():
    with pytest.raises(ValueError, match="the opponent hedge has no place"):
        played(agents="oracle", opponents=["tft", "hedge"])
