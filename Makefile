# Each target sets up its environment as far as it needs, so all of them work in a fresh clone.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# Without bytecode on disk, each process that a test starts would compile our source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-trainers lint bench

demo: .venv/has-demo
	$(BIN)/regret-envs run puzzles_v1 --pairs 3 --out results/demo-puzzles
	$(BIN)/regret-envs run llm_vs_rl_v2 --out results/demo-pool --rounds 6 --training-seed 0 \
	  --game prisoners-dilemma,swap=all --opponent all-c --opponent all-d --opponent tft \
	  --agent ppo,memory=6,steps=20000,label=ppo --agent fictitious-play \
	  --agent hf:HuggingFaceTB/SmolLM2-135M-Instruct,label=SmolLM2-135M

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" --durations 10

test-slow: .venv/has-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow

# RLlib, TorchRL, TRL and JAX have an environment of their own, because RLlib pins an older Gymnasium.
test-trainers: .venv-trainers/has-dev
	.venv-trainers/bin/pytest tests/trainers

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-dev .venv-trainers/has-dev
	$(BIN)/python -m benchmarks.speed
	.venv-trainers/bin/python -m benchmarks.speed against_pgx

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-demo: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/$(INSTALL) ".[rl,local]"
	touch $@

.venv/has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/$(INSTALL) ".[dev]"
	touch $@ .venv/has-demo

# The page's check of accessibility. It needs npm, so only CI installs it unasked.
.venv/has-axe: | $(BIN)/pip
	npm install --silent --no-save --no-audit --no-fund --no-update-notifier --ignore-scripts --prefix .venv axe-core@4.14.1
	touch $@

.venv-trainers/has-dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-trainers
	.venv-trainers/bin/$(INSTALL) ".[dev-trainers]"
	touch $@
