"""A table drawn for each episode. The yardstick is an environment of that one table, with the same seed."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test
from support.common import EIGHT

from regret_envs import Game, make_game, make_parallel_vec
from regret_envs.agents import TextWrapper, make_agent
from regret_envs.errors import DoesNotFit
from regret_envs.policy import Decision
from regret_envs.specs.build import build_games
from regret_envs.wrappers import CertificateWrapper

MATRIX = "RegretEnvs/Matrix-v0"
TABLES = ["prisoners-dilemma", "unfair", "generated,seed=4", "chicken,swap=rows"]
WIDE = [Game(*np.random.default_rng(seed).normal(size=(2, 3, 2)), name=f"wide{seed}") for seed in range(3)]
GROUPS = ["volunteer,players=3", "volunteer,players=3,cost=7"]
ANY_POOL = ["random", "constant,action=0", "constant,action=1,noise=0.2"]
SETTINGS = [
    {"game": TABLES, "opponent": EIGHT},
    {"game": WIDE, "opponent": [*ANY_POOL, "cycle"], "seat": 1, "memory": 2},
    {"game": WIDE, "opponent": ANY_POOL, "sequential": True},
    {"game": WIDE, "opponent": ANY_POOL, "sequential": True, "seat": 1},
    {"game": GROUPS, "opponent": ["random", "matcher"], "seat": 1, "clock": False},
]
RULES = {"rounds": 4, "continuation": 0.85, "observe_payoffs": True}


def certified(env):
    return CertificateWrapper(env, lookahead=True, avoidable=True, confidence=0.9)


def test_the_observation_ends_with_both_tables_scaled_from_the_seats_own_side():
    game = Game([[6, 0], [1, 4]], [[5, 1], [2, 3]])
    first, second = (gym.make(MATRIX, game=game, seat=s, observe_payoffs=True).reset()[0] for s in (0, 1))
    assert first[7:] == pytest.approx([1, 0, 1 / 6, 4 / 6, 1, 0, 0.25, 0.5])
    assert second[7:] == pytest.approx([1, 0.25, 0, 0.5, 1, 1 / 6, 0, 4 / 6])
    flat = gym.make(MATRIX, game=Game(np.ones((2, 2))), observe_payoffs=True)
    assert not flat.reset()[0].any()
    assert gym.make(MATRIX, game=GROUPS[0], observe_payoffs=True).reset()[0][8:] == pytest.approx(
        [0, 1, 1, 0.6, 0.6, 0.6]
    )


@pytest.mark.parametrize("setting", SETTINGS)
def test_an_episode_plays_and_is_certified_as_in_the_game_that_it_drew(setting):
    env = certified(gym.make(MATRIX, **setting, **RULES, render_mode="ansi"))
    alone = [
        certified(gym.make(MATRIX, **setting | {"game": game}, **RULES, render_mode="ansi"))
        for game in setting["game"]
    ]
    env.action_space.seed(0)
    drawn = set()
    for seed in range(14):
        observation, info = env.reset(seed=seed)
        drawn.add(table := info["table"])
        np.testing.assert_equal(observation, alone[table].reset(seed=seed)[0])
        is_over = False
        while not is_over:
            step = env.step(action := env.action_space.sample())
            assert step[-1].pop("table") == table
            np.testing.assert_equal(step, alone[table].step(action))
            is_over = step[2] or step[3]
        assert env.render() == alone[table].render()
    assert len(drawn) == len(alone)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_the_compiled_vector_form_plays_as_separate_environments(setting, mode):
    rules = setting | RULES | {"render_mode": "ansi"}
    ours = certified(gym.make_vec(MATRIX, 5, autoreset_mode=mode, **rules))
    separate = certified(gym.make_vec(MATRIX, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **rules))
    np.testing.assert_equal(ours.reset(seed=3), separate.reset(seed=3))
    ours.action_space.seed(0)
    for _ in range(15):
        *step, info = ours.step(actions := ours.action_space.sample())
        *expected, expected_info = separate.step(actions)
        np.testing.assert_equal(step, expected)
        for found, due in ((info, expected_info), (info.get("final_info"), expected_info.get("final_info"))):
            if due and "table" in due:
                np.testing.assert_equal((found["table"], found["_table"]), (due["table"], due["_table"]))
        for key in ("certificate", "lookahead_certificate", "avoidable_certificate"):
            np.testing.assert_equal(info[key]["regret"], expected_info[key]["regret"])
        assert ours.render() == separate.render()


@pytest.mark.parametrize("rules", [{"game": TABLES}, {"game": WIDE, "sequential": True}, {"game": GROUPS}])
def test_pettingzoos_forms_draw_the_table_that_gymnasium_draws(rules):
    games, rules = rules["game"], rules | {"rounds": 2, "observe_payoffs": True}
    batch = CertificateWrapper(make_parallel_vec(MATRIX, 8, **rules))
    parallel, turns = (CertificateWrapper(pettingzoo.make(f, MATRIX, **rules)) for f in ("parallel", "aec"))
    tables = batch.reset(seed=0)[1]["player_0"]["table"]
    assert len(set(tables)) > 1
    seen, paid, _, _, told = batch.step(dict.fromkeys(batch.agents, np.ones(8, int)))
    for slot, table in enumerate(tables):
        assert gym.make(MATRIX, **rules).reset(seed=slot)[1] == {"table": table}
        assert parallel.reset(seed=slot)[1]["player_1"] == {"table": table}
        alone = CertificateWrapper(pettingzoo.make("parallel", MATRIX, **rules | {"game": games[table]}))
        alone.reset(seed=slot)
        step, expected = (env.step(dict.fromkeys(env.agents, 1)) for env in (parallel, alone))
        for agent, info in step[-1].items():
            assert info.pop("table") == told[agent]["table"][slot] == table
            assert told[agent]["certificate"]["regret"][slot] == pytest.approx(info["certificate"]["regret"])
            np.testing.assert_equal((seen[agent][slot], paid[agent][slot]), (step[0][agent], step[1][agent]))
        np.testing.assert_equal(step, expected)

        turns.reset(seed=slot)
        for _ in turns.agents:
            turns.step(1)
        payoffs = make_game(games[table]).payoffs(1)
        assert turns.infos["player_1"]["table"] == table
        assert turns.rewards["player_1"] == payoffs[1, len(turns.agents) - 1]
        np.testing.assert_equal(turns.infos["player_1"]["certificate"]["payoffs"], payoffs)


@pytest.mark.filterwarnings("ignore")
def test_the_checkers_pass():
    rules = {"game": "generated,count=6", "observe_payoffs": True}
    check_env(gym.make(MATRIX, **rules).unwrapped)
    parallel_api_test(pettingzoo.make("parallel", MATRIX, **rules), 50)
    api_test(pettingzoo.make("aec", MATRIX, **rules), 50)


def test_every_table_meets_every_opponent_equally_often():
    envs = gym.make_vec(MATRIX, 8000, swap="all", opponent=["all-c", "all-d"])
    envs.reset(seed=0)
    info = envs.step(np.zeros(8000, int))[-1]
    assert np.bincount(2 * info["table"] + info["opponent_action"]) == pytest.approx([1000] * 8, abs=100)


def test_only_a_list_of_games_adds_to_the_info():
    assert gym.make(MATRIX, game="chicken").reset()[1] == {}
    assert gym.make(MATRIX, game=["chicken"]).reset()[1] == {"table": 0}


def test_a_policy_sees_the_episodes_game():
    class Watcher:
        def act_batch(self, views):
            self.views = views
            return [Decision([0.5, 0.5])] * len(views)

        def act(self, view):
            return self.act_batch([view])[0]

    envs = gym.make_vec(MATRIX, 6, game=TABLES, opponent=Watcher(), observe_payoffs=True)
    watcher, games = envs.envs[0].match.occupants[1].agent.inner, build_games(TABLES)
    tables = envs.reset(seed=0)[1]["table"]
    envs.step(np.zeros(6, int))
    assert [view.game for view in watcher.views] == [games[table] for table in tables]
    for view in watcher.views:
        own = gym.make(MATRIX, game=view.game, seat=1, observe_payoffs=True)
        np.testing.assert_equal(view.observation, own.reset()[0])


def test_a_learner_and_its_certificate_take_the_episodes_table():
    env = CertificateWrapper(gym.make(MATRIX, game=TABLES, opponent="hedge", rounds=3))
    for seed in range(8):
        alone = CertificateWrapper(
            gym.make(MATRIX, game=TABLES[env.reset(seed=seed)[1]["table"]], opponent="hedge", rounds=3)
        )
        alone.reset(seed=seed)
        for action in (0, 1, 1):
            np.testing.assert_equal(*(each.step(action)[-1]["opponent_certificate"] for each in (env, alone)))


def test_a_prompt_shows_the_episodes_table():
    env = TextWrapper(gym.make(MATRIX, game=TABLES))
    for seed in range(8):
        prompt, info = env.reset(seed=seed)
        assert prompt == TextWrapper(gym.make(MATRIX, game=TABLES[info["table"]])).reset(seed=seed)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"game": []}, "at least one"),
        ({"game": ["chicken", "rock-paper-scissors"]}, "2×2 table and rock-paper-scissors is .* 3×3"),
        ({"game": ["chicken", "chicken,sequential=true"]}, "two-step"),
        ({"observe_payoffs": "yes"}, "True or False"),
    ],
)
def test_games_that_do_not_belong_together_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(MATRIX, **arguments)


def test_an_opponent_that_holds_for_one_table_is_refused():
    dilemmas = ["prisoners-dilemma", Game([[3, 0], [4, 1]])]
    with pytest.raises(DoesNotFit, match="worked out from the payoffs"):
        gym.make(MATRIX, game=dilemmas, opponent=["tft", "extort"])
    with pytest.raises(DoesNotFit, match="made for one game"):
        gym.make(MATRIX, game=dilemmas, opponent=make_agent("hedge", seat=1))
