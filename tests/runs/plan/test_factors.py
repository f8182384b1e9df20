"""An experiment's factors: which cells they make, what each model is sent, and what the report finds."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support.chat_server import completion
from support.common import played

import regret_envs
from regret_envs.agents import ChatAgent
from regret_envs.api.playing import PlannedRun

PERSONAS = {"plain": {}, "greedy": {"system": "You are greedy."}}
FACTORS = {"persona": PERSONAS, "story": {"none": "", "shop": "You run a shop."}}
SENT = []


def suggestible(messages):
    """The persona changes its play, and the story does not."""
    SENT.append(messages)
    chance = 0.1 if "greedy" in messages[0]["content"] else 0.8
    return json.dumps({"policy": {"C": chance, "D": 1 - chance}, "prediction": {"C": 0.5, "D": 0.5}})


def plan(tournament=False, **settings):
    grid = {"games": "prisoners-dilemma", "agents": {"model": ChatAgent(suggestible)}, "factors": FACTORS}
    return PlannedRun(None, grid | settings, is_tournament=tournament, out="run").runner._plan


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    agents = {"model": ChatAgent(suggestible), "tft": "tft"}
    folder = tmp_path_factory.mktemp("study")
    grid = {"opponents": ["all-c", "random"], "episodes": 12, "rounds": 5, "max_figures": 0}
    return played(folder, agents=agents, factors=FACTORS, report=True, **grid)


@pytest.mark.slow
def test_the_planted_effect_is_found_and_the_other_is_not(study):
    effects = study.effects.set_index(["factor", "measure"])
    assert (effects.loc["persona", "p_holm"] < 0.05).all()
    assert (effects.loc["story", "p_holm"] == 1).all()
    cooperation, regret = effects.loc["persona", "cooperation"], effects.loc["persona", "regret"]
    assert cooperation["low"] < -0.7 < cooperation["high"]
    assert regret["difference"] == pytest.approx(
        -0.7 * 5 * (2 + 1.5) / 2
    )  # what C costs against each opponent
    assert (cooperation["baseline"], cooperation["level"], cooperation["episodes"]) == ("plain", "greedy", 48)
    page = (study.folders[0] / "report.html").read_text()
    assert "persona matters" in page
    assert "No effect of story was found" in page


@pytest.mark.slow
def test_each_factor_is_a_column(study):
    rows = study.rounds.query("agent == 'model'")
    by_hand = (rows["action"] == 0).groupby(rows["persona"]).mean()
    means = study.by_factor.query("factor == 'persona'").set_index("level")["cooperation"]
    assert means.to_dict() == pytest.approx(by_hand.to_dict())
    openings = study.behaviour_by_factor.query("factor == 'persona'").set_index("level")["opening"]
    assert openings["greedy"] < 0.4 < openings["plain"]
    summary = pd.read_csv(study.folders[0] / "summary.csv")
    assert summary.groupby("agent")["story"].agg(["size", "count"]).to_numpy().tolist() == [[8, 8], [2, 0]]
    assert study.leaderboard["rank"].notna().all()


def test_each_level_reaches_the_model_under_the_second_prompt():
    SENT.clear()
    played(agents={"model": ChatAgent(suggestible)}, factors=FACTORS, episodes=1, rounds=1)
    seen = {(each[0]["role"], each[-1]["content"].startswith("You run a shop.")) for each in SENT}
    assert seen == {(role, shop) for role in ("system", "user") for shop in (True, False)}
    assert all('"reaction"' in each[-1]["content"] for each in SENT)


@pytest.mark.parametrize(("matched", "between_models"), [(True, 4), (["story"], 8), (False, 16)])
def test_a_tournament_matches_factors(matched, between_models):
    agents = {"a": ChatAgent(suggestible), "b": ChatAgent(suggestible), "tft": "tft"}
    cells = pd.DataFrame(
        cell.record.model_dump() for cell in plan(True, agents=agents, matched=matched).cells
    )
    counts = cells.groupby(["agent", "opponent"]).size().unstack()
    assert counts["b"]["a"] == between_models
    # A strategy and a model must give their opponents the same weights, or the ranking would be unfair.
    assert counts["a"]["tft"] / counts["tft"]["tft"] == counts["a"]["b"] / counts["tft"]["b"]


def test_an_unmatched_factor_gives_each_seat_its_own_level():
    results = regret_envs.tournament(
        games="chicken",
        agents={"model": ChatAgent(suggestible)},
        factors={"persona": PERSONAS},
        matched=False,
        episodes=2,
        rounds=1,
        report=False,
    )
    rows = results.rounds
    for level, chances in (("persona", "policy"), ("opponent_persona", "opponent_policy")):
        assert rows[chances].str[0].tolist() == pytest.approx(
            rows[level].map({"plain": 0.8, "greedy": 0.1}).tolist()
        )
    assert len(results.summary) == 8


def test_talk_and_temperature_are_factors_of_a_served_model(server):
    server.usual = lambda request: completion() if "response_format" in request else completion("Hello")
    factors = {"talk": [0, 1], "temperature": [0.5, 1]}
    rows = played(agents=server.spec(), factors=factors, episodes=1, rounds=1).rounds
    assert rows["messages"].notna().tolist() == (rows["talk"] == "1").tolist()
    assert rows["temperature"].tolist() == rows["factor_temperature"].astype(float).tolist()
    assert sorted(request["temperature"] for request in server.requests) == [0.5] * 3 + [1] * 3


def test_a_template_words_its_own_reasks():
    Path("de.jinja").write_text(
        "{% macro reask() %}Fehler ({{ problem }}). Bitte nur: {{ form }}{% endmacro %}Wähle: {{ form }}",
        "utf-8",
    )

    def pupil(messages):
        SENT.append(messages)
        chance = 0.5 if len(messages) > 1 else 0.1
        return json.dumps({"policy": {"C": chance, "D": 0.5}, "prediction": {"C": 1, "D": 0}})

    played(
        agents={"model": ChatAgent(pupil)}, factors={"template": {"german": "de.jinja"}}, episodes=1, rounds=1
    )
    first, _, again = (turn["content"] for turn in SENT[-1])
    assert again == first.replace("Wähle:", "Fehler (numbers). Bitte nur:")
    assert "reaction" not in first


def test_a_study_resumes_with_more_levels_but_not_with_changed_ones(server):
    def run(**stories):
        return played(agents=server.spec(), factors={"story": stories}, episodes=1, rounds=1)

    run(a="One.")
    assert (list(run(a="One.", b="Two.").summary["story"]), len(server.requests)) == (["a", "b"], 2)
    with pytest.raises(ValueError, match="the level a of story sets"):
        run(a="Three.")
    with pytest.raises(ValueError, match=r"the factors are \[story\] in one"):
        played(agents=server.spec(), episodes=1, rounds=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"factors": {"persona": ["kind"]}}, "unknown option 'persona'.*system"),
        ({"factors": {"x": {"a": {"stroy": ""}}}}, "did you mean story"),
        ({"factors": {"story": ["a"], "x": {"b": {"story": "b"}}}}, "story and x both set story"),
        ({"factors": {"story": []}}, "at least one level"),
        ({"factors": {"talk": [0, 0]}}, "a level twice"),
        ({"factors": {"talk": [99]}}, "talk must be"),
        ({"factors": {"story": ["word " * 20]}}, "short names"),
        ({"factors": {"window": list(range(200)), "samples": list(range(1, 200))}}, "the limit is 20,000"),
        ({"matched": ["stroy"]}, "did you mean story"),
        ({"agents": "tft"}, "no player here is one"),
        ({"agents": ChatAgent(suggestible, story="Mine.")}, "has its own story"),
    ],
)
def test_a_bad_design_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        plan(**settings)
