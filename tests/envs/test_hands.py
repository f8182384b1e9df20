import pickle
import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test
from support.poker import STYLES

import regret_envs
from regret_envs.agents import Decision

LEDUC = "RegretEnvs/LeducPoker-v0"
IDS = ["KuhnPoker", "LeducPoker", "LiarsDice", pytest.param("TicTacToe", marks=pytest.mark.slow)]


def a_legal_action(mask, rng):
    return (rng.random(mask.shape) * mask).argmax(axis=-1)


@pytest.mark.parametrize("name", IDS)
def test_the_checkers_pass(name):
    with warnings.catch_warnings(action="ignore"):
        check_env(gym.make(f"RegretEnvs/{name}-v0", render_mode="ansi").unwrapped)
        check_env(gym.make(f"RegretEnvs/{name}-v0", seat=1).unwrapped)
        api_test(pettingzoo.make("aec", f"RegretEnvs/{name}-v0"), 100)
        seed_test(lambda: pettingzoo.make("aec", f"RegretEnvs/{name}-v0"), 50)


def test_an_action_space_samples_every_legal_action_and_no_other():
    for env in (gym.make(LEDUC, seat=1), gym.make_vec(LEDUC, 3, seat=1)):
        masks = env.reset(seed=1)[1]["action_mask"].reshape(-1, 3)
        drawn = np.array([env.action_space.sample() for _ in range(200)]).reshape(200, -1)
        assert [sorted(set(own)) for own in drawn.T] == [np.flatnonzero(mask).tolist() for mask in masks]


def test_it_does_so_after_pickling_and_after_a_new_seed():
    env = pickle.loads(pickle.dumps(gym.make(LEDUC, opponent="raiser")))
    aec = pickle.loads(pickle.dumps(pettingzoo.make("aec", LEDUC)))
    for seed in range(20):
        env.reset(seed=seed)
        mask = env.step(2)[-1]["action_mask"]
        env.action_space.seed(seed)
        aec.reset(seed=seed)
        assert (mask[env.action_space.sample()], aec.action_space("player_0").sample() > 0) == (1, True)


def test_the_first_draw_after_a_seed_opens_a_new_hand_as_the_checker_expects():
    env = gym.make("RegretEnvs/LiarsDice-v0", opponent="constant,action=7")
    env.reset(seed=0)
    assert np.flatnonzero(env.step(0)[-1]["action_mask"]).tolist() == [8]
    env.action_space.seed(0)
    action = env.action_space.sample()
    assert env.reset(seed=0)[1]["action_mask"][action]


def test_the_aec_form_is_openspiels_game():
    env, rng = pettingzoo.make("aec", LEDUC), np.random.default_rng(0)
    tree = env.unwrapped.game.tree
    for seed in range(30):
        env.reset(seed=seed)
        for agent in env.agent_iter():
            observation, reward, is_over, _, info = env.last()
            state, seat = pyspiel.load_game(tree.source).new_initial_state(), int(agent[-1])
            for history in tree.path(env.unwrapped._hand.history):
                state.apply_action(tree.move[history])
            assert observation.tolist() == state.information_state_tensor(seat)
            assert np.flatnonzero(info["action_mask"]).tolist() == state.legal_actions(seat)
            assert (reward, is_over) == (state.returns()[seat], state.is_terminal())
            env.step(None if is_over else a_legal_action(info["action_mask"], rng))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "settings",
    [
        {"opponent": STYLES},
        {"opponent": STYLES, "seat": 1},
        {"game": "liars-dice", "sides": 3, "seat": 1},
        {"game": "openspiel,game=nim(pile_sizes=2;0)", "seat": 1},
    ],
)
def test_the_compiled_slots_play_as_single_environments(settings, mode):
    native = gym.make_vec(LEDUC, 5, autoreset_mode=mode, render_mode="ansi", **settings)
    singles = gym.make_vec(LEDUC, 5, "sync", {"autoreset_mode": mode}, render_mode="ansi", **settings)
    results, rng = [each.reset(seed=3) for each in (native, singles)], np.random.default_rng(0)
    for _ in range(60):
        np.testing.assert_equal(*(each[:-1] for each in results))
        ours, theirs = (each[-1] for each in results)
        np.testing.assert_equal(*(list(each.pop("final_obs", ())) for each in (ours, theirs)))
        np.testing.assert_equal({key: ours[key] for key in theirs}, theirs)
        assert native.render() == singles.render()
        assert (native.unwrapped.action_masks() == singles.call("action_masks")).all()
        assert (native.unwrapped.hidden_masks() == singles.call("hidden_masks")).all()
        actions = a_legal_action(ours["action_mask"], rng)
        results = [each.step(actions) for each in (native, singles)]


class Caller:
    def act(self, view):
        return Decision([0, 1, 0])


@pytest.mark.parametrize("opponent", ["caller", Caller()])
def test_an_environment_deals_the_hands_of_a_run(opponent, tmp_path):
    settings = {"games": "leduc-poker", "agents": "caller", "opponents": "caller", "seats": 1, "episodes": 30}
    paid = regret_envs.run(**settings, seed=4, out=tmp_path, report=False).episodes["return"].tolist()
    env, rewards = gym.make(LEDUC, opponent=opponent, seat=1), []
    for hand in range(30):
        env.reset(seed=None if hand else 4)
        rewards.append(env.step(1)[1] + env.step(1)[1])
    assert rewards == paid


def test_no_observation_differs_between_two_histories_of_an_information_set():
    for game in ("kuhn-poker", "leduc-poker", "liars-dice"):
        for side in regret_envs.make_game(game).kind.sides:
            rows = side.tree.observations.of_history[side.histories, side.seat]
            assert all(
                len(set(own[possible])) == 1 for own, possible in zip(rows, side.possible, strict=True)
            )
            assert len(np.unique(side.observations, axis=0)) == len(side.information)


def test_an_illegal_action_is_an_error_that_changes_nothing():
    env, envs, aec = gym.make(LEDUC), gym.make_vec(LEDUC, 2), pettingzoo.make("aec", LEDUC)
    for each, illegal, legal in ((env, 0, 1), (envs, [1, 0], [1, 1]), (aec, 0, 1)):
        each.reset(seed=0)
        expected = each.step(legal)
        each.reset(seed=0)
        with pytest.raises(ValueError, match=r"action 0 .*is not legal: the legal actions are \[1, 2\]"):
            each.step(illegal)
        np.testing.assert_equal(each.step(legal), expected)


def test_a_hand_that_ends_before_the_seat_moves_takes_one_forced_step():
    env = gym.make(LEDUC, game="openspiel,game=nim(pile_sizes=2;0)", opponent="constant,action=2", seat=1)
    assert np.flatnonzero(env.reset(seed=0)[1]["action_mask"]).tolist() == [0]
    assert env.step(0)[1:3] == (1, True)


def test_a_hand_is_rendered_for_a_spectator():
    env = gym.make("RegretEnvs/KuhnPoker-v0", opponent="caller", render_mode="ansi")
    env.reset(seed=1)
    reward = env.step(1)[1]
    title, own, other, *moves, result = env.render().splitlines()
    assert (title, moves) == ("kuhn-poker", ["player_0: bet", "player_1: call"])
    ranks = [["jack", "queen", "king"].index(line.split()[-1]) for line in (own, other)]
    assert reward == 2 * np.sign(ranks[0] - ranks[1])
    assert result == f"player_0 gets {reward:g}, player_1 gets {-reward:g}"


def test_what_belongs_to_repeated_games_is_refused():
    with pytest.raises(ValueError, match="take turns: use PettingZoo's AEC form"):
        pettingzoo.make("parallel", LEDUC)
    with pytest.raises(ValueError, match="take turns"):
        regret_envs.make_parallel_vec(LEDUC, 2)
    with pytest.raises(ValueError, match="a list of games is for repeated games"):
        gym.make(LEDUC, game=["kuhn-poker"])
