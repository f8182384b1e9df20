"""Fine-tune a 135M language model on a CPU with TRL's GRPO. A turn's reward is minus its exact regret.

The task is two rounds of the prisoner's dilemma against tit-for-tat: cooperate, and then defect.
Usage: python examples/grpo.py [STEPS]
"""

import sys
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer

from regret_envs.agents import TextWrapper

MODEL, ROUNDS = "HuggingFaceTB/SmolLM2-135M-Instruct", 2
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 70
set_seed(0)

env = gym.make("RegretEnvs/PrisonersDilemma-v0", opponent="tft", rounds=ROUNDS)
env = TextWrapper(env, reward="regret", template=Path(__file__).with_suffix(".jinja"))


def prompt_after(moves):
    """Start an episode, and play these moves."""
    prompt, _ = env.reset(seed=0)
    for move in moves:
        prompt, *_ = env.step(move)
    return prompt


def outcome(moves, reply):
    """The reward of a reply after these moves, and whether it could be read."""
    prompt_after(moves)
    _, reward, _, _, info = env.step(reply)
    return reward, info["readable"]


def minus_regret(completions, moves, **_):
    return [outcome(earlier, reply)[0] for earlier, reply in zip(moves, completions, strict=True)]


# GRPO compares several replies to one prompt, so each situation of the game is a row of the data set.
histories = ["".join(moves) for played in range(ROUNDS) for moves in product("CD", repeat=played)]
situations = Dataset.from_list([{"prompt": prompt_after(moves), "moves": moves} for moves in histories])

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
model.requires_grad_(False)
model.model.layers[-8:].requires_grad_(True)  # training only the last layers saves most of the backward pass


@torch.no_grad()
def evaluate(when):
    """Draw 500 one-token replies in each situation."""
    results = []
    for row in situations:
        logits = model(**tokenizer(row["prompt"], return_tensors="pt")).logits[0, -1]
        tokens = torch.multinomial(logits.softmax(-1), 500, replacement=True)
        results.append([outcome(row["moves"], tokenizer.decode(token)) for token in tokens])
    rewards, readable = np.moveaxis(results, -1, 0)
    regret = 0.0 - ((rewards * readable).sum(axis=1) / readable.sum(axis=1)).mean()
    print(f"{when}: {readable.mean():.0%} of replies are readable, with a regret of {regret:.3f} a turn")
    return regret, readable.mean()


before = evaluate("Before")
settings = GRPOConfig(
    output_dir="results/grpo",
    max_steps=STEPS,
    learning_rate=1e-4,
    num_generations=4,
    per_device_train_batch_size=12,
    max_completion_length=1,
    scale_rewards="none",
    entropy_coef=0.1,  # so that it keeps trying both moves until it can tell the rounds apart
    use_cpu=True,
    bf16=False,
    gradient_checkpointing=False,
    save_strategy="no",
    report_to="none",
)
GRPOTrainer(model, minus_regret, settings, situations, processing_class=tokenizer).train()
after = evaluate("After")
