import runpy
import sys

import torch
from support.common import MODEL, ROOT
from transformers import AutoModelForCausalLM


def test_the_example_trains_on_exact_regrets(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["grpo.py", "2"])
    example = runpy.run_path(str(ROOT / "examples" / "grpo.py"))

    # By hand: C then D earns 8, and D then D earns 6. An unreadable reply loses the range in each round left.
    turns = {
        ("", " C"): 0,
        ("", " D"): -2,
        ("C", " C"): -2,
        ("D", " C"): -1,
        ("D", " D"): 0,
        ("", "Yes"): -10,
    }
    moves, replies = zip(*turns, strict=True)
    assert example["minus_regret"](replies, moves) == list(turns.values())

    (_, readable_before), (_, readable_after) = example["before"], example["after"]
    assert readable_after > readable_before + 0.05
    trained, fresh = (
        example["model"].model.layers,
        AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).model.layers,
    )
    moved = [
        not torch.equal(trained[place].mlp.up_proj.weight, fresh[place].mlp.up_proj.weight)
        for place in (0, -1)
    ]
    assert moved == [False, True]
