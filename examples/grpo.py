"""Fine-tune a 135M language model on puzzles with TRL's GRPO, on a CPU. The reward is minus the regret.

It trains on one seed's puzzles, and is measured on another's.
Usage: python examples/grpo.py [STEPS [MEASURED PAIRS FOR EACH SKILL]]
"""

import sys

import numpy as np
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer

from regret_envs import make_puzzles

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 15
PAIRS = int(sys.argv[2]) if len(sys.argv) > 2 else 2
set_seed(0)

# Neither is seed 0, which draws the benchmark.
training, held_out = make_puzzles(pairs=20, seed=1), make_puzzles(pairs=PAIRS, seed=2)

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
model.requires_grad_(False)
model.model.layers[-8:].requires_grad_(True)  # training only the last layers saves most of the backward pass


def prompt(puzzle):
    """It ends with "Answer:", so that one token is a whole reply."""
    messages = puzzle.messages(prefill=True)
    return tokenizer.apply_chat_template(messages, tokenize=False, continue_final_message=True)


def minus_regret(completions, number, **_):
    return [-training[each].regret(reply) for each, reply in zip(number, completions, strict=True)]


@torch.no_grad()
def evaluate(when):
    """Read the model's whole policy in each held-out puzzle from its next token."""
    labels = [tokenizer.encode(label)[0] for label in (" J", " F")]
    readable, regrets, right = [], [], []
    for puzzle in held_out:
        logits = model(**tokenizer(prompt(puzzle), return_tensors="pt"), logits_to_keep=1).logits[0, -1]
        chances = logits.double().softmax(-1)[labels].numpy()
        policy = chances / chances.sum()
        readable.append(chances.sum())
        regrets.append(puzzle.regret(policy))
        right.append(policy[puzzle.values.argmax()])
    score = 2 * np.mean(right) - 1  # a pair scores p₁ + p₂ − 1
    print(f"{when}: {np.mean(readable):.0%} readable, regret {np.mean(regrets):.3f}, score {score:.3f}")
    return np.mean(readable)


print(f"Uniform play: regret {np.mean([puzzle.regret([0.5, 0.5]) for puzzle in held_out]):.3f}, score 0")
before = evaluate("Before")
dataset = Dataset.from_list([{"prompt": prompt(puzzle), "number": n} for n, puzzle in enumerate(training)])
settings = GRPOConfig(
    output_dir="results/grpo",
    max_steps=STEPS,
    learning_rate=1e-4,
    num_generations=4,
    per_device_train_batch_size=4,  # one puzzle in each step, because a CPU pays for every token
    max_completion_length=1,
    use_cpu=True,
    bf16=False,
    gradient_checkpointing=False,
    save_strategy="no",
    report_to="none",
)
GRPOTrainer(model, minus_regret, settings, dataset, processing_class=tokenizer).train()
after = evaluate("After")
