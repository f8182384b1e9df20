import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.chat_server import GOOD, completion
from support.common import view_after

from regret_envs import EpisodeFailed
from regret_envs.agents import make_agent
from regret_envs.agents.llm import moves, replies, stated


def stating(policy, prediction='{"C": 0.8, "D": 0.2}'):
    return f'{{"policy": {policy}, "prediction": {prediction}}}'


FAIR = stating('{"C": 0.7, "D": 0.3}')


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! {FAIR} Good luck.",
        f"```json\n{FAIR}\n```",
        FAIR.replace('"', "'"),
        stating('{"C": 0.7, "D": 0.3,}'),
        f"<think>{GOOD}</think>{FAIR}",
        f"{GOOD}</think>{FAIR}",
        f"{FAIR} That is: {FAIR}",
        stating('{"C": "0.7", "D": "0.3"}'),
        stating('{"C": "70%", "D": "30%"}'),
        stating('{"C": 70%, "D": 30%}'),
        stating('{"C": 70, "D": 30}'),
        stating('{"d": 0.3, "c": 0.7}'),
        stating('{"C": 0.693, "D": 0.297}'),
        *(
            f'{{"why": "{why}", {FAIR[1:]}'
            for why in ("smile :-{", "}", "a <think> tag", "</think>", 'odds: 70%, \\"C: {1\\"', "<foo>")
        ),
        "{'why': 'smile :-{', " + FAIR[1:].replace('"', "'"),
        f"Since they may defect, here is my answer:\n```json\n{FAIR}\n```\nI lean to C, but D is not bad.",
        f"<answer>{FAIR}</answer><|im_end|>",
        f"<plan>{GOOD}</plan>{FAIR}",
        f"analysisMaybe {GOOD}.assistantfinal{FAIR}",
    ],
)
def test_accepted(server, reply):
    server.script = [completion(reply)]
    decision = make_agent(server.spec()).act(view_after())
    assert [*decision.policy, *decision.belief] == pytest.approx([0.7, 0.3, 0.8, 0.2])
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (stating('{"C": 0.3, "D": 0.3}'), "sum to 0.6"),
        (stating('{"C": 0, "D": 0}'), "sum to 0"),
        (stating('{"C": 0, "D": 5}'), "sum to 5"),
        (stating('{"C": -0.5, "D": 1.5}'), "-0.5"),
        (stating('{"C": NaN, "D": 1}'), "not a probability"),
        (stating('{"C": true, "D": false}'), "not a probability"),
        (stating('{"C": 0.9, "C": 0.7, "D": 0.3}'), "twice"),
        (f"{FAIR} or {GOOD}", "disagree"),
        ('{"policy": {"C": 0.7, "D": 0.3}}', "lacks prediction"),
        (stating('{"C": 0.99}'), "lacks D"),
        (stating('{"C": 0.5, "E": 0.5}'), "lacks D"),
        (stating("{}"), "lacks C, D"),
        (FAIR[:-6], "not closed"),
        ("I play D.", "no JSON"),
    ],
)
def test_asked_again_with_the_fault_quoted(server, reply, fault):
    server.script = [completion(reply)]
    assert make_agent(server.spec()).act(view_after()).policy.tolist() == [0.25, 0.75]
    *_, said, asked = server.requests[1]["messages"]
    assert said["content"] == reply
    assert fault in asked["content"]


@pytest.mark.parametrize("policy", ['{"D": 1}', '{"d": "100%"}', '{"D": 100}'])
def test_a_label_that_is_left_out_gets_nothing_where_nothing_is_left(server, policy):
    server.script = [completion(stating(policy, '{"C": 1}'))]
    decision = make_agent(server.spec()).act(view_after())
    assert [*decision.policy, *decision.belief, len(server.requests)] == [0, 1, 1, 0, 1]


def test_a_curve_may_be_all_zeros_but_may_not_skip_an_offer(server):
    policy = '{"0": 0, "50": 1, "100": 0}'
    server.script = [
        completion(stating(policy, curve)) for curve in ('{"0": 0, "50": 1}', '{"0": 0, "50": 0, "100": 0}')
    ]
    game = "ultimatum,step=50"
    assert make_agent(server.spec(), game).act(view_after(game=game)).belief.tolist() == [0, 0, 0]
    assert "lacks 100" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("content", [FAIR, None])
def test_a_cut_off_reply_names_the_token_limit(server, content):
    server.usual = completion(content, "length")
    with pytest.raises(EpisodeFailed, match="token limit"):
        make_agent(server.spec()).act(view_after())


@pytest.mark.parametrize(
    ("reply", "game", "action"),
    [
        ("I play D.", "chicken", 1),
        ("C or D? Answer: C", "chicken", 0),
        ("I'd say C", "chicken", 0),
        ("60.", "ultimatum", 6),
        ("100", "ultimatum", 10),
    ],
)
def test_a_sampled_action(server, reply, game, action):
    server.usual = lambda request: completion(
        "accept" if "Would they" in request["messages"][0]["content"] else reply
    )
    assert (
        make_agent(server.spec("method=sampled,samples=2"), game).act(view_after(game=game)).policy[action]
        == 1
    )


@pytest.mark.parametrize("reply", ["C or D", "Not D.", "", "Cooperate"])
def test_an_unclear_sample_is_no_move(reply):
    with pytest.raises(replies.UnusableReply):
        moves.label(reply, ["C", "D"])


def test_logprobs_record_the_mass_seen_and_temper_only_the_policy(server):
    import math

    server.usual = completion(
        "C", top={"C": math.log(0.3), " C": math.log(0.3), "D": math.log(0.2), "x": -1.7}
    )
    decision = make_agent(server.spec("method=logprobs,temperature=0.5")).act(view_after())
    assert [*decision.policy, *decision.belief, decision.info["label_mass"]] == pytest.approx(
        [0.9, 0.1, 0.75, 0.25, 0.8]
    )
    assert "temperature" not in server.requests[0]

    server.usual = completion("C", top={"C": math.log(0.5), "D": -9999})
    assert make_agent(server.spec("method=logprobs")).act(view_after()).info["label_mass"] == pytest.approx(
        0.5
    )
    server.usual = completion("x", top={"x": 0})
    with pytest.raises(EpisodeFailed, match="none of C, D"):
        make_agent(server.spec("method=logprobs")).act(view_after())


@given(
    st.lists(
        st.sampled_from([*"{}[]:,\"' \n%-", '"policy"', '"C"', '"D"', "0.5", "1", "1e999", "</think>", FAIR])
    ).map("".join)
)
def test_any_reply_gives_a_distribution_or_a_fault(text):
    try:
        policy = stated.probabilities(text, {"policy": stated.StatedPart(["C", "D"])})["policy"]
    except replies.UnusableReply:
        return
    assert policy.min() >= 0
    assert policy.sum() == pytest.approx(1)
