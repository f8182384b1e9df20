from itertools import product

import axelrod
import pytest
from support.common import played

from regret_envs.agents import make_agent

TWINS = {
    "all-c": "Cooperator",
    "all-d": "Defector",
    "tft": "TitForTat",
    "suspicious-tft": "SuspiciousTitForTat",
    "tit-for-two-tats": "TitFor2Tats",
    "grim": "Grudger",
    "wsls": "WinStayLoseShift",
    "alternator": "Alternator",
}
OTHERS = ["Gradual", "BackStabber", "CyclerDDC"]


def test_moves_and_scores_are_those_of_axelrods_own_matches():
    names = TWINS | {f"axelrod:{name}": name for name in [*TWINS.values(), *OTHERS]}
    rows = played(agents=list(names), opponents=list(names), episodes=1).rounds
    matches = dict(iter(rows[rows.role == "agent"].groupby(["agent", "opponent"])))
    for (ours, first), (rival, second) in product(names.items(), repeat=2):
        match = axelrod.Match((getattr(axelrod, first)(), getattr(axelrod, second)()), 20)
        found = matches[ours, rival]
        assert [(a.value, b.value) for a, b in match.play()] == list(
            zip(found.action, found.opponent_action, strict=True)
        )
        assert match.final_score() == (found.reward.sum(), found.opponent_reward.sum())
    assert rows.has_opponent_policy.all()


def test_a_memory_one_strategy_is_exact_and_any_other_stochastic_one_is_a_black_box():
    rows = played(agents="all-d", opponents=["axelrod:ZDExtort2", "axelrod:FirstByTullock"]).rounds
    exact, hidden = (rows[rows.opponent == f"axelrod:{name}"] for name in ("ZDExtort2", "FirstByTullock"))
    assert exact.opponent_policy.iloc[1] == pytest.approx([0.5, 0.5])
    assert exact.lookahead_regret.notna().all()
    assert hidden.opponent_policy.isna().all()


def test_one_that_reads_the_other_player_is_refused():
    with pytest.raises(ValueError, match="reads or alters"):
        make_agent("axelrod:Darwin")
