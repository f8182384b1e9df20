"""Whose replies are whose, and which are asked for again."""

import json
from functools import partial

import gymnasium as gym
import pytest
from support.chat_server import completion
from support.common import PD, played, view_after

from regret_envs.agents import ChatAgent, make_agent


def reply(messages, model):
    policy = {"C": int(model == "a"), "D": int(model != "a")}
    return json.dumps({"policy": policy, "prediction": policy})


def closure(model):
    return lambda messages: reply(messages, model)


class Client:
    def __init__(self, model):
        self.model = model

    def ask(self, messages):
        return reply(messages, self.model)


@pytest.mark.parametrize("bound", [lambda model: partial(reply, model=model), closure])
def test_different_functions_never_share_replies(bound):
    for model, action in (("a", 0), ("b", 1)):
        assert ChatAgent(bound(model), cache="direct").act(view_after()).policy[action] == 1
        assert set(played(model, agents=ChatAgent(bound(model)), cache="shared", rounds=2).rounds.action) == {
            action
        }


def test_a_function_that_cannot_be_told_apart_needs_a_label_in_a_shared_cache():
    with pytest.raises(ValueError, match="give it a label"):
        played(agents=ChatAgent(Client("a").ask), cache="shared")
    for model, action in (("a", 0), ("b", 1)):
        results = played(model, agents={model: ChatAgent(Client(model).ask)}, cache="shared", rounds=2)
        assert set(results.rounds.action) == {action}


def test_a_model_plays_on_after_its_run_has_finished():
    agent = ChatAgent(closure("b"))
    played(agents=agent, rounds=1, max_calls=2)
    env = gym.make(PD, opponent=agent)
    env.reset(seed=0)
    assert env.step(0)[-1]["opponent_action"] == 1


def test_retry_failed_asks_again_for_the_bad_replies_only(server, cli):
    server.script = [completion()] * 3 + [completion("no idea")]
    command = "run", "--game", "chicken", "--agent", server.spec("concurrency=1,reasks=0"), "--no-report"
    command += "--rounds", 2, "--episodes", 2
    assert "--retry-failed" in cli(*command)[2]
    assert "--retry-failed" in cli(*command)[2]
    assert len(server.requests) == 4
    assert "--retry-failed" not in cli(*command, "--retry-failed")[2]
    assert len(server.requests) == 5


def test_other_settings_get_other_replies(server):
    for options in ("", """,extra_body='{"seed": 1}'""", ""):
        make_agent(server.spec(f"cache=replies{options}")).act(view_after())
    assert len(server.requests) == 2
