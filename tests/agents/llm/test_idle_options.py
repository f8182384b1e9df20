"""An option of a model has its effect, or is refused."""

from pathlib import Path

import gymnasium as gym
import pytest
from support.common import MODEL, PD, view_after

from regret_envs import GroupGame
from regret_envs.agents import ChatAgent, TextWrapper, make_agent
from regret_envs.agents.llm.option_effects import OptionEffects
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.specs.options import keywords

SPEC = "openai:any,base_url=http://127.0.0.1:1/v1"  # nothing is sent
CHANGES = {
    "temperature": 0.5,
    "samples": 3,
    "prefill": "true",
    "labels": "neutral",
    "story": "Once.",
    "tell_rounds": "false",
    "predict_first": "true",
    "reasoning": "true",
    "average_orders": "true",
    "window": 1,
    "prompt": 3,
    "system": "Calm.",
    "predict": "false",
}


@pytest.mark.parametrize("method", ["stated", "logprobs", "sampled", "move"])
def test_an_option_is_idle_exactly_where_it_changes_no_request(method):
    assert keywords(ModelOptions).keys() - CHANGES.keys() == {"method", "reasks", "template"}
    view = view_after([(0, 1), (1, 1)])
    for prompt in (1, 2):
        plain = make_agent(base := f"{SPEC},method={method}" + ",prompt=2" * (prompt == 2))
        for name, value in CHANGES.items():
            if (name, prompt) == ("prompt", 2) or (name, method) == ("temperature", "logprobs"):
                continue  # we apply that temperature to the reply
            try:
                is_same = make_agent(f"{base},{name}={value}").questions(view) == plain.questions(view)
            except ValueError:
                assert name in plain.idle_options(view) or name == "prefill"
            else:
                assert is_same == (name in plain.idle_options(view)), name


@pytest.mark.parametrize(
    ("spec", "option"),
    [
        (f"{SPEC},samples=3", "samples"),
        ("chat:support.players:obliging,method=move,samples=3", "samples"),
        (f"{SPEC},top_logprobs=5", "top_logprobs"),
        (f"{SPEC},method=logprobs,reasks=5", "reasks"),
        (f"{SPEC},predict=false,predict_first=true", "predict_first"),
        (f"{SPEC},template=own.jinja,story=Once", "story"),
        (f"{SPEC},template=own.jinja,method=move,reasoning=true", "reasoning"),
        pytest.param(f"hf:{MODEL},method=move,batch=4", "batch", marks=pytest.mark.slow),
    ],
)
def test_an_option_without_an_effect_is_refused(spec, option):
    Path("own.jinja").write_text("Round {{ round }}. {{ form }}")
    with pytest.raises(ValueError, match=f"{option} has no effect"):
        make_agent(spec)


def test_an_object_is_refused_when_it_is_made():
    with pytest.raises(ValueError, match="samples has no effect under method=stated"):
        ChatAgent(str, samples=3)
    assert len(ChatAgent(str, samples=1).questions(view_after())) == 1  # which is what it asks for


def effects(*seats):
    found = OptionEffects()
    for label, method in seats:
        model = ChatAgent(str, method=method)
        model.given_options.add("samples")
        found.add(label, model, view_after)
    return found


def test_in_a_run_an_option_must_act_somewhere():
    effects(("a", "stated"), ("a", "sampled")).require([], ["samples"], ["a"])
    mixed = effects(("a", "stated"), ("b", "sampled"))
    mixed.require(["samples"], [], ["a", "b"])
    mixed.require([], ["samples"], ["b"])
    with pytest.raises(ValueError, match="no factor can vary samples for a"):
        mixed.require([], ["samples"], ["a", "b"])
    with pytest.raises(ValueError, match="samples of a has no effect"):
        mixed.require([], [], ["a", "b"])
    with pytest.raises(ValueError, match="samples of a has no effect"):
        effects(("a", "stated"), ("b", "move")).require(["samples"], [], ["a", "b"])


def test_neutral_labels_hide_a_groups_words_or_are_refused():
    view = view_after(game=GroupGame([[1, 1, 1], [0, 0, 3]], 3, labels=["gather", "hunt"]))
    with pytest.raises(ValueError, match="use prompt=3"):
        ChatAgent(str, labels="neutral").questions(view)
    assert "gather" not in str(ChatAgent(str, labels="neutral", prompt=3).questions(view))


@pytest.mark.parametrize(
    ("rules", "options", "advice"),
    [
        ({}, {"told": "pool", "prompt": 1}, "needs prompt=2"),
        ({"clock": False}, {}, "tell_rounds=False"),
        ({}, {"template": "own.jinja", "story": "Once."}, "story has no effect"),
    ],
)
def test_the_text_wrapper_refuses_what_its_prompt_cannot_honour(rules, options, advice):
    Path("own.jinja").write_text("Round {{ round }}.")
    with pytest.raises(ValueError, match=advice):
        TextWrapper(gym.make(PD, opponent=["tft", "grim"], **rules), **options)
