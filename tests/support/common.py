import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from regret_envs.envs.registration import REPEATED_GAMES_BY_ID
from regret_envs.envs.rules import Episode, Rules, ViewBuilder
from regret_envs.policy import Setting
from regret_envs.specs.build import make_game
from regret_envs.specs.others import build_machine

ROOT = Path(__file__).parents[2]
IDS = list(REPEATED_GAMES_BY_ID)
PD, ULTIMATUM = "RegretEnvs/PrisonersDilemma-v0", "RegretEnvs/Ultimatum-v0"
TRUST, PUBLIC_GOODS, VOLUNTEER = (f"RegretEnvs/{name}-v0" for name in ("Trust", "PublicGoods", "Volunteer"))
EIGHT = ["all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75"]
THRESHOLDS = [f"threshold,least={least}" for least in range(10, 90, 10)]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = [sys.executable, "-m", "regret_envs"]


def public_data(name):
    """Other people's recordings, which are no part of the project."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the project")
    return path


def heed_interrupts():
    """A shell's background job ignores SIGINT, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def started(command):
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def members(specs, game="prisoners-dilemma", seat=0):
    """The strategies that face `seat`."""
    return tuple(build_machine(spec, Setting(make_game(game), seat, 20)) for spec in specs)


def view_after(history=(), game="prisoners-dilemma", seat=0, offer=None, rounds=20, number=0, pool=()):
    episode = Episode(Rules(game, rounds), 0, number)
    view_builder = ViewBuilder(episode, seat, members(pool, game, seat) or None)
    for own, other in history:
        view_builder.record(own, other)
        episode.advance()
    return view_builder.view(offer)


def stored_rows(folder):
    order = ["agent", "role", "game", "opponent", "seat", "told", "training_seed", "episode", "round"]
    return pd.read_parquet(Path(folder) / "rounds").sort_values(order, ignore_index=True)


def played(out="run", **settings):
    import regret_envs

    return regret_envs.run(
        **{"games": "prisoners-dilemma", "episodes": 2, "report": False} | settings, out=out
    )
