import re
import runpy
import sys

import pytest
import torch
from support import solver
from support.common import MODEL, ROOT
from transformers import AutoModelForCausalLM


def test_the_example_trains_on_the_exact_regrets_of_other_puzzles_than_it_measures(monkeypatch):
    monkeypatch.setenv("CI", "1")  # or TRL reports its use
    monkeypatch.setattr(sys, "argv", ["grpo.py", "1", "1"])
    example = runpy.run_path(str(ROOT / "examples" / "grpo.py"))

    for row in example["dataset"].select(range(0, 200, 21)):
        values = solver.values(row["prompt"])  # from the text that the model is trained on
        rewards = [value - max(values.values()) for value in values.values()]
        found = example["minus_regret"]([" J", " F", " I"], [row["number"]] * 3)
        assert found == pytest.approx([*rewards, min(rewards)])
    assert not set(example["dataset"]["prompt"]) & set(map(example["prompt"], example["held_out"]))

    assert 0.5 < example["before"] < example["after"]  # the share of replies that can be read
    trained, fresh = (
        example["model"].model.layers,
        AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).model.layers,
    )
    moved = [
        not torch.equal(trained[place].mlp.up_proj.weight, fresh[place].mlp.up_proj.weight)
        for place in (0, -1)
    ]
    assert moved == [False, True]


def test_the_manuals_dataset_and_reward():
    (code,) = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs" / "text-training.md").read_text(), re.M | re.S)
    exec(code.replace("pairs=200", "pairs=2"), names := {})
    row = names["dataset"][3]
    values = solver.values(row["prompt"][0]["content"])
    replies = [[{"role": "assistant", "content": f"Answer: {label}"}] for label in values]
    rewards = [value - max(values.values()) for value in values.values()]
    assert names["minus_regret"](replies, [row["number"]] * 2) == pytest.approx(rewards)
