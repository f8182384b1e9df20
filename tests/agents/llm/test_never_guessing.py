"""A reply is read where it is unambiguous. A draft, or a sliver of probability, is never a move."""

import math

import pytest
from support.chat_server import GOOD, completion
from support.common import played, view_after

from regret_envs import AgentStopped, EpisodeFailed
from regret_envs.agents import make_agent
from regret_envs.agents.llm import moves, replies


def scored(server, tokens, options=""):
    server.usual = completion("x", top={token: math.log(chance) for token, chance in tokens.items()})
    return make_agent(server.spec(f"method=logprobs{options}")).act(view_after())


@pytest.mark.parametrize(
    "reply",
    [
        "The naive answer is C.\nBut the other pays more, so I play D.",
        "<thought>One possible answer is C.</thought>D",
        "[THINK]Answer: C[/THINK]D",
        "<|channel|>analysis<|message|>Answer: C<|end|><|channel|>final<|message|>D",
        "Answer: C\nNo, wait.\nFinal answer: **D**",
        "D. It pays more.",
    ],
)
def test_the_move_is_the_one_that_the_model_ends_on(reply):
    assert moves.label(reply, ["C", "D"]) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "The naive answer is C. It would be a mistake.",
        "Answer: C\nActually, the other one is better.",
        "If they were kind, I play C.",
        "C is what they will play.",
        "C, but D pays more.",
        "I would never play C",
        "<thinking>Answer: C",
        "They will play C.",
    ],
)
def test_a_move_that_was_only_considered_is_none(reply):
    with pytest.raises(replies.UnusableReply):
        moves.label(reply, ["C", "D"])


DRAFT = GOOD.replace("0.25", "1").replace("0.75", "0")


@pytest.mark.parametrize(
    "content",
    [
        f"<thought>{DRAFT}</thought>{GOOD}",
        [{"type": "thinking", "thinking": [{"type": "text", "text": DRAFT}]}, {"type": "text", "text": GOOD}],
    ],
)
def test_a_stated_draft_is_passed_over(server, content):
    server.usual = completion(content)
    assert make_agent(server.spec()).act(view_after()).policy.tolist() == [0.25, 0.75]


def test_a_sliver_of_label_mass_stops_the_agent(server):
    with pytest.raises(AgentStopped, match=r"'<think>' has 1\. Below a label mass of 0\.01"):
        scored(server, {"<think>": 0.9999, "C": 1e-7, "D": 1e-9})


def test_a_low_label_mass_is_on_the_leaderboard(server, cli):
    server.usual = completion("x", top={"x": math.log(0.9), "C": math.log(0.05)})
    out = cli(
        "run", "--game", "chicken", "--agent", server.spec("method=logprobs"), "--rounds", 1, "--no-report"
    )[1]
    assert "label mass" in out.lower()
    assert "has only a 5% chance of giving a valid answer" in out
    assert played(agents=server.spec("method=logprobs"), rounds=1).leaderboard.label_mass[0] == pytest.approx(
        0.05
    )


def test_a_tokenizers_sign_for_a_space_is_a_space(server):
    assert scored(server, {"ĠD": 0.85, "ĠC": 0.1, "C": 0.04, "▁D": 0.01}).policy == pytest.approx(
        [0.14, 0.86]
    )


def test_a_split_label_is_named(server):
    with pytest.raises(EpisodeFailed, match="'defect' seems to span several tokens"):
        scored(server, {"Def": 0.9, "cooperate": 0.09, " defect": 0.0001}, ",labels=meaningful")


def test_its_own_move_is_not_taken_for_its_prediction(server):
    server.usual = completion("I play D.")
    decision = make_agent(server.spec("method=sampled,samples=1")).act(view_after())
    assert (decision.policy.tolist(), decision.belief) == ([0, 1], None)
