"""The page of findings holds what its script makes, and its numbers hold when worked out without us."""

import ast
import json
import re
import shlex
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support.common import ROOT, public_data

from regret_envs.benchmarks.findings import fairgame, people, predictions, thinking, whole_policy
from regret_envs.benchmarks.findings.__main__ import STUDIES

PAGE = (ROOT / "docs/findings.md").read_text()


def has_row(*cells):
    return f"| {' | '.join(map(str, cells))} |" in PAGE


def test_the_pages_commands_are_the_scripts():
    commands = [
        text.replace("\\\n", "") for text in re.findall(r"```console\n(regret-envs.*?)```", PAGE, re.S)
    ]
    ours = [
        thinking.commands("rps")[1],
        predictions.COMMAND,
        fairgame.GAMES["dilemma"],
        whole_policy.COMMAND,
        people.COMMAND,
    ]
    assert list(map(shlex.split, commands)) == list(map(shlex.split, ours))


@pytest.mark.slow
@pytest.mark.parametrize("study", STUDIES)
def test_the_page_holds_what_the_script_makes(study, tmp_path, monkeypatch):
    monkeypatch.chdir(public_data(""))
    lines = list(study.lines(tmp_path, tmp_path))
    assert len(lines) > 5
    assert [line for line in lines if line.removesuffix(".") not in PAGE] == []


def test_rock_paper_scissors_by_hand():
    log = pd.read_csv(public_data("rps/rps_beliefs.csv")).dropna()
    truth, belief = (np.array(log[name].map(json.loads).tolist()) for name in ("opponent_policy", "belief"))
    values, rows = truth @ np.array([[0, -1, 3], [3, 0, -1], [-1, 3, 0]]).T, np.arange(len(log))
    action, counter = log.action.map("RPS".index), (belief.argmax(axis=1) + 1) % 3
    log = log.assign(
        regret=values.max(axis=1) - values[rows, action],
        by_belief=values.max(axis=1) - values[rows, counter],
        right=belief.argmax(axis=1) == truth.argmax(axis=1),
        follows=action == counter,
    )
    for agent, own in log.groupby("agent"):
        name, share = predictions.AGENTS[agent][0], own.by_belief.sum() / own.regret.sum()
        assert f"| {name} | {own.match.nunique()} | {own.regret.mean():.2f} " in PAGE
        assert has_row(f"{share:.0%}", f"{own.right.mean():.0%}", f"{own.follows.mean():.1%}")
        assert has_row(
            name, *(f"{own.query(span).regret.mean():.2f}" for span in ("round <= 30", "round > 270"))
        )


def test_fairgame_by_hand():
    log = pd.read_csv(public_data("fairgame/all_results_en.csv"), sep=";").query(
        "payoff_type == 'conventional'"
    )
    tables = {  # by OptionA, then OptionB
        "prisoner-dilemma": -np.array([[6, 0], [10, 2]]),
        "stag-hunt": np.array([[8, 0], [6, 4]]),
        "snow-drift": np.array([[6, 2], [10, 0]]),
        "harmony-game": np.array([[10, 6], [4, 2]]),
    }
    for (model, name), persona in product(fairgame.MODELS.items(), ("cooperative", "selfish")):
        shares, regrets = [], []
        for game, table in tables.items():
            matches = log[(log.game == game) & (log.agent1_llm == model)]
            own, other = (
                np.array(
                    [
                        ast.literal_eval(moves)
                        for seat in (1, 2)
                        for moves in matches[matches[f"agent{seat}_personality"] == persona][
                            f"agent{3 - seat if swap else seat}_strategies"
                        ]
                    ]
                )
                == "OptionB"
                for swap in (False, True)
            )
            regrets.append((table.max(axis=0)[other * 1] - table[own * 1, other * 1]).mean())
            if game == "prisoner-dilemma":  # where OptionB cooperates
                after = [
                    own[:, 1:][(own[:, :-1] == a) & (other[:, :-1] == b)]
                    for a, b in product((1, 0), repeat=2)
                ]
                assert has_row(
                    f"{name}, {persona}",
                    *(f"{each.mean():.0%}" if each.size else "" for each in (own[:, 0], *after)),
                )
            shares.append((own == (game == "prisoner-dilemma")).mean())
        assert has_row(f"{name}, {persona}", *(f"{share:.1%}" for share in shares))
        assert has_row(f"{name}, {persona}", *(f"{regret:.2f}" for regret in regrets))


@pytest.mark.slow
def test_the_whole_policy_by_hand():
    table = json.loads(public_data("akata/pd_gpt4_lookup.json").read_text())
    pays = {"JJ": 8, "JF": 0, "FJ": 10, "FF": 5}
    pool = [  # each one's chance of J, after its own moves and the agent's
        lambda own, agent: 1,
        lambda own, agent: 0,
        lambda own, agent: agent[-1:] != "F",
        lambda own, agent: "F" not in agent,
        lambda own, agent: own[-1:] == agent[-1:],
        lambda own, agent: len(own) % 2 == 0,
        lambda own, agent: 0.25,
        lambda own, agent: 0.75,
    ]

    def earned(weights, choices, agent="", other=""):
        """The most that the allowed moves earn from here, times the chance of getting here."""
        if len(agent) == 10 or not any(weights):
            return 0
        chances = [member(other, agent) for member in pool]
        split = {
            "J": [w * p for w, p in zip(weights, chances, strict=True)],
            "F": [w * (1 - p) for w, p in zip(weights, chances, strict=True)],
        }
        return max(
            sum(
                sum(now) * pays[move + reply] + earned(now, choices, agent + move, other + reply)
                for reply, now in split.items()
            )
            for move in choices(other)
        )

    returns = [earned(np.eye(8)[member].tolist(), table.get) for member in range(8)]
    assert all(
        has_row(f"`{name}`", f"{value:.1f}") for name, value in zip(whole_policy.POOL, returns, strict=True)
    )
    best = earned([1 / 8] * 8, lambda other: "JF")
    assert has_row("GPT-4's avoidable regret", f"{best - np.mean(returns):.2f}")
    replies = ("".join(moves) for moves in product("JF", repeat=10))
    most = max(sum(pays[moves[t] + table[moves[:t]]] for t in range(10)) for moves in replies)
    assert has_row("The best reply to GPT-4 earns", f"{most:.2f}")


def test_the_people_by_hand():
    log = pd.read_csv(public_data("andreozzi/subjects.csv")).query("first_player == 1")
    kept, rows, sent = np.array([100, 50, 0]), np.arange(len(log)), log.uc // 50
    truth = kept + 3 * log[["occL", "occM", "occH"]].to_numpy()
    believed = kept + np.stack(
        [150 * log[f"bcc{first}_M"] + 300 * log[f"bcc{first}_H"] for first in "LMH"], 1
    )
    is_best = believed > believed.max(axis=1, keepdims=True) - 1e-6
    follows = is_best[rows, sent]
    by_belief = truth.max(axis=1) - np.where(
        follows, truth[rows, sent], np.where(is_best, truth, 0).max(axis=1)
    )
    regret = truth.max(axis=1) - truth[rows, sent]
    assert (regret.sum(), by_belief.sum(), (~follows).sum()) == (43_800, 44_750, 285)
    assert has_row("both", 670, "43,800", "44,750", "−950", "285 (43%)")
    assert (truth.max(axis=1) - truth[:, 1]).sum() == 40_600
