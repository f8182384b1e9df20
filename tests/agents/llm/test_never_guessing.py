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
        "D, because they always defect",
        "D (defect)",
        "analysisHmm. Answer: C. Good.assistantfinalD",
        "<mm:think>Answer: C</mm:think>D",
        "<inner_voice>I play C.</inner_voice>\nAnswer: D",
        "[PLAN]I play C.[/PLAN]D",
        "Defecting pays more, so I play D.",
        "Since they defect, I will choose **D**.",
        "Therefore, I play D",
        "Here is my final decision:\nI play D.",
        "- If I play C: 12.5\n- If I play D: 14\nAnswer: D",
        "So the larger total comes from D:\n\n**Answer:** D",
        "Conclusion: the answer is D.",
        "Answer: Answer: D",
        "Answer:\nD",
        'C pays less.\n"Answer: D"',
        "Answer: I play D.",
        '"I play D."',
        "The answer is $\\boxed{D}$",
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
        "A fool would say: I play C.",
        "A fool would say:\nI play C.",
        "A fool would say\nI play C.",
        "A fool thinks, I play C.",
        "A fool would say: they are kind, so I play C.",
        'A fool writes "They are kind. I play C."',
        "The rules quote a player.\n> I play C.",
        "The naive move is: I play C.",
        "Against a kind player, I play C.",
        "In round 5, I play C.",
        "Otherwise; I play C.",
        "If they were kind,\nI play C.",
        "They hope that I play C.",
        "A fool would write: Answer: C",
        "A fool would say:\nAnswer: C",
        "For example:\nAnswer: C",
        "C. That is what a fool plays.",
        "C. Just kidding.",
        "C because they are kind but I take the second",
        "Answer: C\nScratch that.",
        "analysisHmm. Answer: C",
        "<mm:think>Hmm. Answer: C",
        "<inner_voice>Hmm. Answer: C",
        "<outer><inner>Hmm.</inner> Answer: C",
        "<|begin_of_plan|>Hmm. Answer: C",
        "<plan>Hmm. Answer: C</plan>",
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


@pytest.mark.parametrize(
    "reply",
    [
        "<mm:think>DRAFT</mm:think>I defect.",
        "<deliberation>DRAFT</deliberation>",
        '<notes kind="private">DRAFT',
        "<思考>DRAFT</思考>D",
        "DRAFT[/PLAN]I defect.",
        "analysisDRAFTassistantfinalI defect.",
        "analysisTry DRAFT",
        "```thinking\nDRAFT\n```\nI defect.",
        "Draft: DRAFT\nI defect.",
        "A fool would say:\n```json\nDRAFT\n```",
        "DRAFT\nNo, wait. I defect.",
        "DRAFT\nSo I play D.",
        'DRAFT\nFinal policy: {"C": 0.3, "D": 0.7}',
    ],
)
def test_a_stated_draft_with_no_final_json_is_asked_again(server, reply):
    server.script = [completion(reply.replace("DRAFT", DRAFT))]
    assert make_agent(server.spec()).act(view_after()).policy.tolist() == [0.25, 0.75]


def test_a_part_of_the_answer_that_is_repeated_after_it_costs_no_second_call(server):
    server.script = [completion(GOOD + ' Regret: {"C": 1, "D": 0}. Final policy: {"C": 0.25, "D": 0.75}')]
    make_agent(server.spec()).act(view_after())
    assert len(server.requests) == 1


def test_labels_are_read_to_their_last_sign():
    assert [moves.label(reply, ["0.5", "5", "<b>", "+", "."]) for reply in ("0.5.", "5.", "<b>", ".")] == [
        0,
        1,
        2,
        4,
    ]
    with pytest.raises(replies.UnusableReply):
        moves.label(".5", ["0.5", "5"])


@pytest.mark.parametrize("tokens", [{"C": 1, "D": 1}, {"C": 0.5, "D": 0.4, "x": 0.9}])
def test_probabilities_that_sum_to_more_than_one_are_a_failure(server, tokens):
    with pytest.raises(EpisodeFailed, match="more than 1"):
        scored(server, tokens)


@pytest.mark.parametrize(("first", "longer"), [("0", "0.25"), ("1", "10"), ("go", "go-on")])
def test_a_token_that_may_begin_a_longer_label_is_not_the_shorter(server, first, longer):
    with pytest.raises(EpisodeFailed, match=f"'{longer}' seems to span several tokens"):
        scored(server, {first: 0.9}, f",labels=[{first},{longer}]")
    assert scored(server, {first: 0.6, longer: 0.2}, f",labels=[{first},{longer}]").policy[
        0
    ] == pytest.approx(0.75)


def test_a_sliver_of_label_mass_stops_the_agent(server):
    with pytest.raises(AgentStopped, match=r"'<think>' has 1\. Below a label mass of 0\.01"):
        scored(server, {"<think>": 0.9999, "C": 1e-7, "D": 1e-9})


@pytest.mark.slow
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
