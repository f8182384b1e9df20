import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support.common import COMMAND

from regret_envs.specs import registry

COMMANDS = ["run", "tournament", "report", "audit", "train", "prompt", "list"]


@pytest.mark.slow
def test_run_prints_the_leaderboard_and_writes_the_folder(cli):
    command = (
        "run",
        "--game",
        "prisoners-dilemma",
        "--opponent",
        "tft",
        "--agent",
        "all-d,label=[bold]",
        "--agent",
        "oracle",
    )
    status, out, _ = cli(*(part.replace("[bold]", '"[bold]"') for part in command))
    (folder,) = Path("results").iterdir()
    assert status == 0
    assert re.search(r"^\[bold\] +1 +short-sightedness .* 24.00 .* 38.00", out, re.M)
    assert max(map(len, out.splitlines())) <= 100
    assert {"run.json", "rounds", "summary.csv", "figures", "report.html"} <= {
        path.name for path in folder.iterdir()
    }
    compared = cli("report", folder, "--compare", "[bold]", "oracle")[1]
    assert re.search(r"return +clearly lower +-38.00", compared)
    assert re.search(r"lookahead regret +clearly higher +\+38.00", compared)


def test_list_names_everything(cli):
    out = cli("list")[1]
    assert all(
        f"  {name} " in out for name in [*registry.AGENTS, *registry.STRATEGIES, *registry.GAMES, "chicken"]
    )


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_every_help_has_an_example(cli, command):
    status, out, _ = cli(*command, "--help")
    assert status == 0
    assert f"regret-envs {' '.join(command)}" in out.partition("Example")[2]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run --game chiken --agent tft", "did you mean chicken"),
        ("run --game chicken", "agents is needed"),
        ("run --game chicken --agent tft --episodes many", "--episodes"),
        ("run --game chicken --agent tft --episode 3", "--episodes"),
        ("run --game matrix,payoffs='nan,0;1,1' --agent tft", "finite"),
        ("run --game chicken --agent sb3:missing.zip", "missing.zip"),
        ("run nothing.toml", "neither a file"),
        ("tournament --game chicken --agent oracle", "told its opponent"),
        ("report .", "not a run folder"),
        ("audit missing.csv --game chicken", "missing.csv"),
        ("audit missing.csv", "--game"),
        ("train --agent hedge", "no network"),
        ("prompt --agent tft", "not a language model"),
    ],
)
def test_bad_input_is_one_line(cli, command, cause):
    status, out, errors = cli(*command.split())
    assert (status > 0, out, len(errors.splitlines())) == (True, "", 1)
    assert cause in errors


@pytest.mark.parametrize(
    "command",
    [
        "run --game chicken --agent tft --rounds 1000000000",
        "run --game chicken --agent tft --episodes 1000000000",
        "run --game ultimatum,pie=1000000000,step=1 --agent random",
        "run --game ultimatum,pie=255,step=1 --agent random --context last-two-rounds",
        "audit huge.csv --game chicken",
    ],
)
def test_input_past_a_limit_is_refused_within_2_gb(command):
    with open("huge.csv", "wb") as file:
        file.truncate(2**31)
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))  # noqa: E731
    done = subprocess.run([*COMMAND, *command.split()], preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "limit" in done.stderr or "less than" in done.stderr


@pytest.mark.parametrize(
    ("blocked", "flags", "extra"),
    [
        ("torch", "--agent ppo", "[rl]"),
        ("transformers", "--agent hf:any", "[local]"),
        ("openai", "--agent openai:any,base_url=http://127.0.0.1:1/v1", "[llm]"),
        ("axelrod", "--agent axelrod:Gradual", "[axelrod]"),
        ("ray", "--agent tft --ray local", "[ray]"),
    ],
)
def test_a_missing_extra_is_named(blocked, flags, extra):
    script = (
        f"import sys; sys.modules[{blocked!r}] = None; from regret_envs.cli import main; sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "run", "--game", "chicken", *flags.split()],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert extra in done.stderr
