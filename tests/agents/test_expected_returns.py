import numpy as np
import pytest

from regret_envs import Game, expected_returns, exploitability

PD = "prisoners-dilemma"
FIRST, SECOND, TFT = [0.9, 0.8, 0.1, 0.7, 0.2], [0.5, 0.6, 0.3, 0.9, 0.4], [1, 1, 0, 1, 0]
ENDLESS = {"rounds": None, "discount": 0.96}


def test_values_worked_out_separately():
    assert expected_returns(PD, FIRST, SECOND) == pytest.approx([49.149556, 43.789979], abs=1e-6)
    assert expected_returns(PD, FIRST, SECOND, **ENDLESS) == pytest.approx([61.498094, 54.318989], abs=1e-6)
    assert expected_returns(PD, TFT, TFT, **ENDLESS) == pytest.approx([75, 75])
    assert expected_returns(PD, TFT, TFT, discount=0).tolist() == [3, 3]


@pytest.mark.parametrize("game", ["unfair,swap=rows", Game([[1, 2], [4, 8]], [[-3, 9], [27, 0]])])
@pytest.mark.parametrize(("rounds", "discount"), [(1, 1), (2, 1), (7, 0.8), (20, 1), (37, 0.95)])
def test_it_agrees_with_exploitability(game, rounds, discount):
    policies = np.random.default_rng(rounds).random((2, 5)).tolist()
    specs = [f"memory-one,opening={opening},p={later}" for opening, *later in policies]
    machines = exploitability(game, *specs, rounds, continuation=discount)
    assert expected_returns(game, *policies, rounds, discount) == pytest.approx(machines.returns, rel=1e-12)


@pytest.mark.parametrize("horizon", [{"rounds": 1}, {}, ENDLESS])
def test_leading_axes_broadcast(horizon):
    first, second = np.split(np.random.default_rng(0).random((7, 5)), [3])
    each = [[expected_returns(PD, a, b, **horizon) for b in second] for a in first]
    assert expected_returns(PD, first[:, None], second, **horizon) == pytest.approx(np.array(each))


def test_a_long_game_keeps_single_precision():
    found = expected_returns(PD, *np.float32([FIRST, SECOND]), rounds=10**7)
    assert found == pytest.approx(expected_returns(PD, FIRST, SECOND, rounds=10**7), rel=1e-5)


@pytest.mark.parametrize("horizon", [{}, ENDLESS])
def test_torch_differentiates_it_twice(horizon):
    import torch

    def returns(first, second):
        return expected_returns("unfair", first, second, **horizon)

    given = [torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in (FIRST, SECOND)]
    assert returns(*given).tolist() == pytest.approx(returns(FIRST, SECOND))
    assert torch.autograd.gradcheck(returns, given)
    assert torch.autograd.gradgradcheck(returns, given)
    assert returns(torch.empty(7, 5, device="meta"), TFT).shape == (7, 2)


def test_logits_in_a_tensor_give_no_number():
    import torch

    policies = torch.tensor([FIRST, [2, 0.5, 0.5, 0.5, 0.5]], requires_grad=True)
    found = expected_returns(PD, policies, TFT)
    found.sum().backward()
    assert found.isnan().all(-1).tolist() == policies.grad.isnan().all(-1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"game": "rock-paper-scissors"}, "two actions each"),
        ({"game": "chicken,sequential=true"}, "move at once"),
        ({"game": "volunteer"}, "two players"),
        ({"first": "tft"}, r"first must have shape \(..., 5\).*not 'tft'"),
        ({"second": [1, 0, 1, 0]}, r"second must have shape.*\(4,\)"),
        ({"first": [FIRST] * 2, "second": [SECOND] * 3}, "leading axes"),
        ({"second": [1, 1, -0.5, 1, 0]}, "second must hold probabilities"),
        ({"first": [1, 1, np.nan, 1, 0]}, "first must hold probabilities"),
        ({"rounds": None}, "discount is below 1"),
        ({"rounds": 0}, "rounds must be"),
        ({"discount": 1.5}, "discount must be"),
    ],
)
def test_bad_input(change, cause):
    with pytest.raises(ValueError, match=cause):
        expected_returns(**{"game": PD, "first": FIRST, "second": SECOND} | change)
