"""Where each round's loss is put, for rounds that are worked out by hand."""

import pytest
from support.common import played
from support.players import BlackBox, Fixed

from regret_envs.analysis.measures.losses import losses
from regret_envs.analysis.results import analysis_of

C, D = [1, 0], [0, 1]


def first_round(agent, opponents, **settings):
    """The parts of the agent's first loss that are not 0."""
    results = played(agents={"planted": agent}, opponents=opponents, episodes=1, **{"rounds": 1} | settings)
    (chunk,) = (each for each in analysis_of(results).source.chunks() if each.first("role") == "agent")
    return {name: part[0] for name, part in losses(chunk).items() if part[0]}


def test_a_lucky_mistake_takes_its_amount_off_the_beliefs_part():
    """By its belief D is best, and that loses 2. Half of the time it plays C all the same."""
    assert first_round(Fixed([0.5, 0.5], C), Fixed(D), games="chicken") == {"loss": 1, "belief": 1}


def test_regret_within_rounding_is_no_loss():
    assert first_round(Fixed([1e-12, 1 - 1e-12], C), Fixed(C)) == {}


def test_an_unknown_cause_says_which_input_was_lacking():
    unknown = {"loss": 2, "unknown": 2}
    assert first_round(Fixed(C), Fixed(C), out="belief") == unknown | {"without_belief": 2}
    assert first_round(Fixed(C, C), BlackBox(), out="truth") == unknown | {"without_truth": 2}


def test_a_responder_needs_no_belief_to_be_blamed():
    offers_50 = Fixed([0, 1, 0])
    assert first_round(Fixed(C), offers_50, games="ultimatum,step=50", seats=1) == {"loss": 50, "action": 50}


def test_an_agent_that_fears_retaliation_weighs_it_by_the_chance_that_play_goes_on():
    """D gains 2 now. The agent thinks that it costs 4 in the next round."""
    agent, settings = Fixed(C, C, reaction=[C, D]), {"opponents": "all-c", "rounds": 2}
    assert first_round(agent, continuation=0.75, out="likely", **settings) == {"loss": 2, "belief": 2}
    assert first_round(agent, continuation=0.25, out="unlikely", **settings) == {"loss": 2, "action": 2}


def test_where_play_never_goes_on_no_reaction_is_lacking():
    assert first_round(Fixed(C, C), "tft", rounds=2, continuation=0) == {"loss": 2, "action": 2}


@pytest.mark.parametrize(("reaction", "doubt"), [([C, D], {}), (None, {"myopic_without_reaction": 2})])
def test_only_short_sightedness_without_a_reaction_is_in_doubt(reaction, doubt):
    found = first_round(Fixed(D, C, reaction=reaction), "tft", rounds=2)
    assert found == {"loss": 2, "short_sightedness": 2} | doubt
