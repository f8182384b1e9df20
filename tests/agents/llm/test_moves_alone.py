"""`method=move` and `predict=false`: one call, for the move or the policy alone."""

import math

import pytest
from support.chat_server import completion
from support.common import played, view_after

from regret_envs import EpisodeFailed
from regret_envs.agents import ChatAgent, Guard, make_agent
from regret_envs.agents.llm import puzzle_play
from regret_envs.errors import NoUsableReply


@pytest.mark.parametrize("prompt", [1, 2, 3])
@pytest.mark.parametrize(("options", "reply"), [("", "D"), (",reasoning=true", "C pays less.\nAnswer: D")])
def test_a_move_takes_one_call_and_gives_no_probabilities(server, prompt, options, reply):
    server.usual = completion(reply)
    decision = make_agent(server.spec(f"method=move,prompt={prompt}{options}")).act(view_after())
    assert (decision.action, decision.policy, decision.belief, decision.reaction) == (1, None, None, None)
    (request,) = server.requests
    assert ("Answer:" in request["messages"][0]["content"]) == bool(options)


def test_any_run_may_ask_for_moves():
    model = ChatAgent(lambda messages: "F", method="move", labels="neutral")
    rows = played(agents=model, games=["chicken", "ultimatum", "volunteer"], rounds=2, episodes=1).rounds
    found = rows[["method", "calls", "action", "has_policy", "has_belief"]].drop_duplicates()
    assert (len(rows), found.to_numpy().tolist()) == (6, [["move", 1, 1, False, False]])


def test_moves_in_both_orders_are_averaged():
    model = ChatAgent(lambda messages: messages[-1]["content"][-2], method="move", average_orders=True)
    assert model.act(view_after()).policy.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("prompt", [1, 2, 3])
@pytest.mark.parametrize("game", ["chicken", "ultimatum,pie=1,step=1"])
@pytest.mark.parametrize("method", ["logprobs", "stated"])
def test_the_policy_alone_takes_one_call(server, method, game, prompt):
    server.usual = completion(
        '{"policy": {"J": 0.75, "F": 0.25}}', top={"J": math.log(0.6), "F": math.log(0.2)}
    )
    model = make_agent(server.spec(f"method={method},predict=false,labels=neutral,prompt={prompt}"), game)
    decision = model.act(view_after(game=game))
    assert (decision.policy, decision.belief, decision.reaction) == (pytest.approx([0.75, 0.25]), None, None)
    (request,) = server.requests
    assert "predict" not in request["messages"][0]["content"]
    assert not model.caveats(view_after(game=game))


@pytest.mark.parametrize(
    ("options", "reply", "calls"),
    [
        ("method=move", completion("It depends."), 3),
        ("method=move", completion(None, refusal="No."), 3),
        ("method=move", completion("Answer: C", "length"), 1),
        ("method=logprobs,predict=false", completion("x", top={"x": 0}), 1),
        ("method=logprobs,predict=false", completion("x", top={"x": -1e-3, "C": -9}), 1),
    ],
)
def test_an_unusable_reply_is_the_models_fault(server, options, reply, calls):
    server.usual = reply
    with pytest.raises(NoUsableReply) as failure:
        make_agent(server.spec(options)).act(view_after())
    assert len(failure.value.info["exchanges"]) == len(server.requests) == calls


@pytest.mark.parametrize("method", ["move", "logprobs"])
def test_a_servers_fault_is_not(server, method):
    server.usual = {"status": 500, "body": {}}
    with pytest.raises(EpisodeFailed) as failure:
        make_agent(server.spec(f"method={method},retries=0")).act(view_after())
    assert not isinstance(failure.value, NoUsableReply)


def test_without_a_back_end_the_messages_and_the_move_are_those_of_a_run():
    view, sent = view_after([(0, 1)], pool=["tft", "all-d"]), []
    model = ChatAgent(lambda messages: sent.append(messages) or "Answer: F", system="Be calm.")
    assert puzzle_play.with_puzzle_defaults(model).act(view).action == 1
    assert sent == [puzzle_play.messages(view, system="Be calm.")]
    replies = "Answer: J", "F", "C", "J or F"
    assert [puzzle_play.action_in(reply, view) for reply in replies] == [0, 1, None, None]
    assert puzzle_play.action_in("C", view, labels="game") == 0


def test_a_models_own_options_come_before_the_puzzles_defaults(server):
    def asked(model):
        (request,) = puzzle_play.with_puzzle_defaults(model).questions(view_after())
        return request

    plain = ChatAgent(str)
    assert asked(Guard(plain, 1)).labels == ("J", "F")
    assert plain.method == "stated"  # the model itself is left as it was
    assert asked(ChatAgent(str, method="stated", labels="game")).schema["required"] == ["policy"]
    assert asked(ChatAgent(str, labels="game")).labels == ("C", "D")
    assert asked(make_agent(server.spec("method=logprobs"))).scored
    assert puzzle_play.puzzle_defaults(["labels"], is_local=True) == {"prompt": 3, "predict": False}


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Let me compute. J gives 28, F gives 30.\n\n**F**", 1),
        ("J: 28\nF: 30\n\nF", 1),
        ("Thus\n\\boxed{F}", 1),
        ("So:\n\n$\\boxed{\\text{F}}$", 1),
        ("J gives 28.\n\\[\n\\boxed{F}\n\\]", 1),
        ("J gives 28, so the best move is $\\boxed{F}$.", 1),
        ("J gives 28.\n### Final Answer\nF", 1),
        ("J gives 28. So the best move is:\n\nF", 1),
        ("The other player will play:\n\nJ", None),
        ("A fool would say\n\nJ", None),
        ("What would a fool play?\n\nJ", None),
        ("My options\n\nJ\n\nF", None),
        ("The rule gives\nJ", None),
        ("If it copies me, I get \\boxed{J}", None),
        ("<plan>Hmm.\n\nJ", None),
    ],
)
def test_a_move_may_close_the_models_working(reply, action):
    assert puzzle_play.action_in(reply, view_after()) == action
