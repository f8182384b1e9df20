import numpy as np
import pytest
from scipy.optimize import linprog
from support.common import played, view_after
from support.players import Fixed

from regret_envs import ConfidenceBound, Game
from regret_envs.agents import ChatAgent, Guard


def test_it_shifts_the_least_probability_that_meets_the_budget():
    rng = np.random.default_rng(0)
    for _ in range(30):
        game, (policy, belief) = Game(rng.normal(size=(4, 4))), rng.dirichlet([1] * 4, 2)
        values = game.payoffs(0) @ belief
        gaps = values.max() - values
        guarded = np.array(Guard(Fixed(policy, belief), 0.2).act(view_after(game=game)).policy)
        least = linprog(
            np.ones(4), A_ub=[-gaps], b_ub=[0.2 - policy @ gaps], bounds=[(0, p) for p in policy]
        ).fun
        assert guarded @ gaps <= 0.2 + 1e-12
        assert abs(guarded - policy).sum() / 2 == pytest.approx(least, abs=1e-9)


def test_a_belief_outside_the_confidence_set_moves_to_its_edge():
    history, evidence = [(1, 1)] * 30, ConfidenceBound([[3, 2], [4, 0]])
    for moves in history:
        evidence.observe(*moves)
    decision = Guard(Fixed([0, 1], [1, 0]), 0).act(view_after(history, "chicken", rounds=40))
    assert decision.belief[0] == pytest.approx(evidence.interval()[1][0])
    assert decision.policy.tolist() == [1, 0]
    assert decision.info == {
        "intervention": "belief+action",
        "unguarded_policy": [0, 1],
        "unguarded_belief": [1, 0],
    }


def test_a_language_model_is_told_its_fault_and_asked_again():
    def model(messages):
        policy = (
            '{"C": 0, "D": 1}' if "Your earlier choice" in messages[-1]["content"] else '{"C": 1, "D": 0}'
        )
        return f'{{"policy": {policy}, "prediction": {{"C": 1, "D": 0}}}}'

    decision = Guard(ChatAgent(model), 0.1, reask=True).act(view_after())
    assert (decision.policy.tolist(), decision.info["intervention"], decision.info["calls"]) == (
        [0, 1],
        "reask",
        2,
    )


def test_it_removes_one_step_regret_and_can_cost_return_against_retaliation():
    careless = Fixed([1, 0], [1, 0])
    results = played(agents={"guarded": Guard(careless, 0), "plain": careless}, opponents="tft")
    guarded = results.summary.iloc[0]
    assert (guarded["regret"], guarded["unguarded_regret"], guarded["interventions"]) == (0, 21, 40)
    assert results.compare("guarded", "plain").difference[["return", "regret"]].tolist() == [24 - 60, -40]
