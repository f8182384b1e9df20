import json

import numpy as np
import pytest
from support.common import played, public_data, view_after

from regret_envs import DoesNotFit
from regret_envs.agents import make_agent

HISTORY = [(0, 0), (1, 1), (0, 0), (0, 0)]


def test_fictitious_play_best_responds_to_its_counts():
    decision = make_agent("fictitious-play", "chicken").act(view_after([*HISTORY, (1, 0)], "chicken"))
    assert decision.belief == pytest.approx([5 / 7, 2 / 7])
    assert decision.policy.tolist() == [0, 1]


def test_hedge_weighs_what_each_action_would_have_earned():
    weights = np.exp(2 * np.array([9, 16]) / 5)
    assert make_agent("hedge,rate=2").act(view_after(HISTORY)).policy == pytest.approx(
        weights / weights.sum()
    )


def test_regret_matching_leaves_its_last_action_by_its_regret():
    leaving = (3 * 2 / 4) / (2 * 5)
    assert make_agent("regret-matching").act(view_after(HISTORY)).policy == pytest.approx(
        [1 - leaving, leaving]
    )


@pytest.mark.parametrize(
    ("agent", "game", "opponent"),
    [("hedge", "rock-paper-scissors", "random,p=[0.5,0.3,0.2]"), ("thompson", "ultimatum", "human")],
)
def test_regret_falls_with_experience(agent, game, opponent):
    regret = (
        played(agents=agent, games=game, opponents=opponent, rounds=500, episodes=4)
        .rounds.groupby("round")
        .regret.mean()
    )
    assert regret[-50:].mean() < regret[:50].mean() / 4


@pytest.mark.parametrize("seat", [0, 1])
def test_the_oracle_has_no_lookahead_regret(seat):
    opponents = ["extort,noise=0.1", "tit-for-two-tats", "haggler,noise=0.1" if seat else "human"]
    rows = played(
        agents="oracle", games=["chicken", "ultimatum"], opponents=opponents, seats=seat, continuation=0.9
    ).rounds
    assert rows.lookahead_regret.max() < 1e-9
    assert rows.informed.all()


def test_the_oracle_needs_a_finite_state_opponent():
    with pytest.raises(DoesNotFit, match="finite-state"):
        make_agent("oracle", opponent="hedge")


def test_the_recorded_gpt4_table_gives_its_known_scores():
    summary = played(
        agents=f"table:{public_data('akata/pd_gpt4_lookup.json')},labels=[J,F]",
        games='matrix,payoffs="8,0;10,5"',
        opponents=["all-c", "tft", "all-d", "defect-once"],
        rounds=10,
    ).summary
    assert summary["return"].tolist() == [80, 80, 40, 88]


def test_a_table_says_what_it_lacks(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({"": "J", "J": "f", "F": "F"}), encoding="utf-8-sig")
    assert make_agent("table:t.json,labels=[J,F]", rounds=2).act(view_after([(0, 0)])).policy.tolist() == [
        0,
        1,
    ]
    with pytest.raises(ValueError, match="covers 2 rounds"):
        make_agent("table:t.json,labels=[J,F]")
    with pytest.raises(ValueError, match="labels"):
        make_agent("table:t.json", rounds=2)
