"""The second prompt: the pool in words, and the model's reaction."""

import json
import math

import numpy as np
import pytest
from support.chat_server import GOOD, completion
from support.common import EIGHT, played, view_after

from regret_envs import Strategy
from regret_envs.agents import ChatAgent, make_agent
from regret_envs.specs import registry

SPEC = "openai:any,base_url=http://127.0.0.1:1/v1"  # nothing is sent
REACTION = {"C": {"C": 0.9, "D": 0.1}, "D": {"C": 0.2, "D": 0.8}}
POOL = ["all-c", "grim"]


def prompts(options="", game="prisoners-dilemma", seat=0, history=((0, 1),), **where):
    view = view_after(history, game, seat, **{"pool": POOL} | where)
    return [
        request.messages[-1]["content"]
        for request in make_agent(SPEC + options, game, seat=seat).questions(view)
    ]


def stating(reaction):
    return completion(json.dumps(json.loads(GOOD) | {"reaction": reaction}))


def test_what_the_prompt_says():
    (prompt,) = prompts(",labels=neutral")
    for words in (
        "the same in every round, and sees all your earlier moves",
        "one of these 2, each equally likely",
        "plays J until you play F",
        "Round 1: you J, they F. You got 0, they got 5.",
        "Your move is drawn at random from this policy",
    ):
        assert words in prompt
    form = prompt.rpartition("filled in: ")[2]
    assert list(json.loads(form.replace("<number>", "0"))) == ["prediction", "reaction", "policy"]


def test_which_prompt_is_the_default(tmp_path):
    first = prompts(pool=())
    assert "reaction" not in first[0]
    assert prompts(",prompt=1") == first
    assert "reaction" in prompts(",prompt=2", pool=())[0]
    (tmp_path / "own.jinja").write_text("{{ pool | join('; ') }} {{ form }}")
    assert prompts(",template=own.jinja")[0].startswith("always plays C; plays C until you play D")
    assert "reaction" not in prompts(",template=own.jinja")[0]


def test_the_prompt_never_tells_which_member_is_playing():
    seen = []
    model = ChatAgent(lambda messages: seen.append(messages[0]["content"]) or GOOD)
    played(agents=model, opponents=EIGHT, told="pool", rounds=1, episodes=1)
    assert (len(seen), len(set(seen))) == (8, 1)


@pytest.mark.parametrize(("game", "seat"), [("prisoners-dilemma", 0), ("ultimatum", 0), ("ultimatum", 1)])
def test_every_built_in_strategy_is_described_without_a_famous_name(game, seat):
    needs = {
        "constant": ",action=1",
        "memory-one": ",p=[1,0.5,0,0]",
        "offer": ",amount=30",
        "pattern": ",actions=[1,0]",
        "pool": ",of=[random]",
    }
    needs["curve"] = f",p={[0.5] * 11}"
    described = 0
    for name in registry.STRATEGIES:
        try:
            where = {"pool": [name + needs.get(name, "") + ",noise=0.1"], "offer": 3 if seat else None}
            (prompt,) = prompts(",labels=neutral", game, seat, (), **where)
        except ValueError as error:
            assert "does not fit" in str(error)  # noqa: PT017
            continue
        described += 1
        words = prompt.split("\nThe other player ")[-1].split("\n")[0]
        assert "slips" in words
        assert not any(
            famous in words.lower() for famous in ("{", "tit-for", "grim", "pavlov", "win-stay", "extort")
        )
    assert described > 4


def test_a_strategy_of_ones_own_is_described_in_its_words_or_state_by_state():
    machine = [[1, 0], [0, 1]], [[[0, 1]], [[0, 0]]]
    assert (
        "The other player sulks with D."
        in prompts(pool=[Strategy(*machine, description="sulks with {1}")])[0]
    )
    assert "goes to state 1 if it played C and you played D" in prompts(pool=[Strategy(*machine)])[0]
    with pytest.raises(ValueError, match="give its Strategy a description"):
        prompts(pool=[Strategy([[1, 0]] * 40)])


def test_meaningful_labels_come_from_the_game_and_follow_a_swap():
    assert "You football, they ballet" in prompts(",labels=meaningful", "battle-of-the-sexes")[0]
    (swapped,) = prompts(",labels=meaningful", "prisoners-dilemma,swap=rows")
    assert "You defect, they cooperate: you get 5" in swapped
    assert "plays cooperate until you play cooperate, and then defect" in swapped
    with pytest.raises(ValueError, match="no meaningful names"):
        prompts(",labels=meaningful", "generated,seed=1")


def test_a_stated_reaction_is_read_and_may_be_left_out(server):
    server.script = [stating(REACTION), completion(GOOD), stating(None)]
    agent = make_agent(server.spec())
    found = [agent.act(view_after(pool=POOL)).reaction for _ in range(3)]
    assert (found[0].tolist(), found[1:], len(server.requests)) == ([[0.9, 0.1], [0.2, 0.8]], [None] * 2, 3)


def test_a_bad_reaction_is_asked_for_again_and_then_done_without(server):
    server.usual = stating({"C": 0.9, "D": 0.1})
    decision = make_agent(server.spec()).act(view_after(pool=POOL))
    assert (decision.policy.tolist(), decision.reaction, len(server.requests)) == ([0.25, 0.75], None, 3)
    assert "the reaction to C" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("method", ["logprobs", "sampled,samples=2"])
@pytest.mark.parametrize("options", ["", ",predict_first=true,average_orders=true"])
def test_the_other_methods_ask_about_each_action_before_the_policy(server, method, options):
    def copies(request):
        move = "D" if "If you choose D now" in request["messages"][0]["content"] else "C"
        return completion(move, top={move: math.log(0.9)})

    server.usual = copies
    agent = make_agent(server.spec(f"method={method}{options}"))
    assert agent.act(view_after(pool=POOL)).reaction.tolist() == np.eye(2).tolist()
    assert "What do you choose?" in server.requests[-1]["messages"][0]["content"]
    assert len(server.requests) == len(agent.questions(view_after(pool=POOL)))

    server.usual = lambda request: (
        completion("who knows", top={"who": 0}) if "If you choose" in str(request) else copies(request)
    )
    assert agent.act(view_after(pool=POOL)).reaction is None


@pytest.mark.parametrize("game", ["rock-paper-scissors", "ultimatum"])
def test_only_a_two_by_two_game_asks_for_a_reaction(game):
    assert "reaction" not in prompts(game=game, pool=["random"])[0]
