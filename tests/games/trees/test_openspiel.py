import pickle

import numpy as np
import pyspiel
import pytest

from regret_envs import make_game, tabulate
from regret_envs.agents import Decision


@pytest.mark.parametrize(
    ("game", "histories"), [("kuhn-poker", 58), ("leduc-poker", 1939), ("liars-dice", 8181)]
)
def test_each_history_is_openspiels(game, histories):
    tree = make_game(game).tree
    spiel, (distinct, rows) = pyspiel.load_game(tree.source), tree.observations
    assert len(tree.mover) == histories
    for history in np.random.default_rng(0).choice(histories, 50).tolist():
        state = spiel.new_initial_state()
        for each in tree.path(history):
            state.apply_action(tree.move[each])
        if state.is_terminal():
            assert tree.returns[history].tolist() == state.returns()
        elif (seat := state.current_player()) >= 0:
            assert tree.information[seat][tree.information_set[history]] == state.information_state_string()
        for seat in () if state.is_chance_node() else (0, 1):
            assert distinct[rows[history, seat]].tolist() == state.information_state_tensor(seat)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("matrix_rps", "do not take turns"),
        ("kuhn_poker(players=3)", "two players"),
        ("catch", "two players"),
        ("negotiation", "probabilities of chance"),
        ("liars_dice_ir(dice_sides=3)", "perfect recall"),
        ("go", "more than 1,000,000 histories"),
        pytest.param("chess", "more than 1,000,000 histories", marks=pytest.mark.slow),
        pytest.param("connect_four", "more than 1,000,000 histories", marks=pytest.mark.slow),
        ("kuhn_pokker", "did you mean kuhn_poker"),
        ("kuhn_poker(cards=4)", "Unknown parameter"),
    ],
)
def test_a_game_that_does_not_fit_is_refused_with_the_reason(name, reason):
    with pytest.raises(ValueError, match=reason):
        make_game(f"openspiel,game={name}")


def test_a_game_and_a_strategy_can_be_pickled():
    game = make_game("leduc-poker")
    again, honest = pickle.loads(pickle.dumps((game, tabulate("honest", game))))
    assert again == game != make_game("kuhn-poker")
    assert honest.with_noise(0.1) == tabulate("honest,noise=0.1", again)


class Counter:
    """Raises in its first decision of a hand, if it may, and calls afterwards."""

    def reset(self):
        self.has_moved = False

    def act(self, view):
        action, self.has_moved = 1 if self.has_moved else max(view.legal), True
        return Decision(np.eye(3)[action])


def test_a_policy_with_memory_is_led_through_the_hand_to_each_decision():
    side = make_game("leduc-poker").side(1)
    played = tabulate(Counter(), "leduc-poker", seat=1).policy.argmax(axis=1)
    assert (played == np.where(side.round == 0, 2, 1)).all()


class Tossing:
    def act(self, view):
        return Decision(np.eye(2)[view.seed % 2])


def test_a_policy_with_draws_of_its_own_is_not_tabulated():
    with pytest.raises(ValueError, match="draws of its own"):
        tabulate(Tossing(), "kuhn-poker")
