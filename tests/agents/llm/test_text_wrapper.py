import doctest
import warnings
from functools import partial

import gymnasium as gym
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from support import poker_solver
from support.common import IDS, PD, ULTIMATUM, view_after
from support.players import Fixed, obliging, uniform_model

from regret_envs import EpisodeFailed, Game
from regret_envs.agents import ChatAgent, TextWrapper
from regret_envs.agents.llm import text_wrapper
from regret_envs.wrappers import CertificateWrapper


def started(opponent="tft", **options):
    env = TextWrapper(gym.make(PD, opponent=opponent, rounds=3), **options)
    return env, env.reset(seed=0)[0]


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("env_id", IDS)
def test_text_plays_as_numbers_do(env_id, seat):
    text, plain = TextWrapper(gym.make(env_id, seat=seat, rounds=3)), gym.make(env_id, seat=seat, rounds=3)
    prompt, _ = text.reset(seed=1)
    plain.reset(seed=1)
    for round, action in enumerate((1, 0, 1), 1):
        assert f"Round {round} is now." in prompt
        prompt, reward, over, _, info = text.step(f"Answer: {text.action_space.examples[action]}")
        assert (reward, over) == plain.step(action)[1:3]
        assert info["certificate"]["played_regret"] >= 0
    assert prompt == ""


def test_the_prompt_is_the_one_that_a_run_sends():
    env, _ = started(labels="neutral", story="A tale.")
    model = ChatAgent(obliging, method="sampled", labels="neutral", story="A tale.", prompt=2)
    assert env.step("F")[0] == model.questions(view_after([(1, 0)], rounds=3))[-1].messages[0]["content"]


def test_a_responder_sees_the_offer():
    env = TextWrapper(gym.make(ULTIMATUM, seat=1, opponent="offer,amount=30"))
    assert "They offer you 30." in env.reset()[0]


@pytest.mark.parametrize(("moves", "lost"), [("CCD", 0), ("CCC", 2), ("DDD", 4)])
def test_regret_adds_up_to_the_points_given_up(moves, lost):
    env, _ = started(reward="regret")  # the best return is 3 + 3 + 5
    assert sum(env.step(move)[1] for move in moves) == -lost


def test_told_the_pool_it_is_not_blamed_for_what_it_could_not_know():
    env, prompt = started(["all-d", "grim"], told="pool", reward="regret")
    assert "always plays D" in prompt
    _, reward, _, _, info = env.step("C")
    assert reward == -info["avoidable_certificate"]["played_regret"] == 0


def first_reward(told, **certified):
    env = CertificateWrapper(gym.make(PD, opponent=["tft", "all-d"], rounds=2), **certified)
    env = TextWrapper(env, told=told, reward="regret")
    env.reset(seed=1)  # this draws all-d
    return env.step("C")[1]


def test_the_reward_is_the_regret_that_fits_what_it_is_told():
    # C and then D earns (8 + 1) / 2 from the pool, and D twice (6 + 2) / 2. Against all-d, C loses 1.
    assert first_reward("pool", lookahead=True, avoidable=True) == 0
    assert first_reward("nothing", lookahead=True, avoidable=True) == -1
    with pytest.raises(ValueError, match="avoidable=True"):
        first_reward("pool", lookahead=True)
    with pytest.raises(ValueError, match='add told="pool"'):
        first_reward("nothing", avoidable=True)


@pytest.mark.parametrize(
    "reply", ["", "C or D", "If they defect, I play D", "<think>C", "C" * 2_000_000], ids=len
)
def test_an_unreadable_reply_is_no_move(reply):
    env, _ = started(reward="regret")
    env.step("C")
    _, reward, over, _, info = env.step(reply)
    assert (reward, over, info["readable"], "certificate" in info) == (-10, True, False, False)
    assert env.unwrapped.episode.round == 1
    with pytest.raises(ResetNeeded):
        env.step("C")


def test_a_forfeit_never_pays_where_points_are_negative():
    env = TextWrapper(gym.make(PD, game=Game([[-1, -3], [0, -2]]), opponent="tft", rounds=4))
    env.reset()
    assert env.step("?")[1] == -12


def test_asking_again_and_raising():
    env, prompt = started(reasks=1, unreadable="raise")
    again, reward, over, _, _ = env.step("maybe")
    assert (again.startswith(prompt), "cannot be used" in again, reward, over) == (True, True, 0, False)
    with pytest.raises(EpisodeFailed, match="exactly one of C, D"):
        env.step("maybe")
    assert env.step("D")[1] == 5


def test_it_keeps_a_certificate_wrapper_and_meets_policies():
    env = TextWrapper(CertificateWrapper(gym.make(PD, opponent=Fixed()), confidence=0.9), reward="regret")
    env.reset()
    _, reward, _, _, info = env.step("C")
    assert (reward, "confidence_bound" in info) == (-1.5, True)


@pytest.mark.filterwarnings("ignore")
def test_gymnasium_accepts_it():
    check_env(started()[0], skip_render_check=True)
    envs = gym.vector.SyncVectorEnv([lambda: started()[0]] * 2)
    envs.reset(seed=0)
    assert envs.step(("D", "what?"))[-1]["readable"].tolist() == [True, False]
    assert doctest.testmod(text_wrapper) == (0, 3)


def test_bad_use_is_named():
    with pytest.raises(ValueError, match="did you mean regret"):
        started(reward="regrets")
    with pytest.raises(ValueError, match="one of our Gymnasium environments"):
        TextWrapper(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="reply as text"):
        started()[0].step(0)


def test_in_poker_the_best_reply_loses_nothing_and_another_move_loses_its_exact_regret():
    env = gym.make("RegretEnvs/LeducPoker-v0", opponent=["honest,noise=0.1", "bluffer,noise=0.1"], seat=1)
    env = TextWrapper(env, reward="regret", told="pool")
    for seed in range(30):
        prompt, over = env.reset(seed=seed)[0], False
        while not over:
            values, _ = poker_solver.worked_out(prompt)
            move = list(values)[-1 - seed % 2]
            prompt, reward, over, _, _ = env.step(f"I {move}.")
            assert reward == pytest.approx(values[move] - max(values.values()))
        assert prompt == ""


@pytest.mark.parametrize("opponent", ["random", ChatAgent(uniform_model)], ids=["strategy", "policy"])
@pytest.mark.parametrize("game", ["liars-dice,sides=2", "leduc-poker", "openspiel,game=nim(pile_sizes=2;0)"])
def test_a_hand_in_text_pays_as_in_numbers_and_asks_for_no_forced_move(game, opponent):
    plain, text = (gym.make("RegretEnvs/KuhnPoker-v0", game=game, opponent=opponent, seat=1) for _ in "ab")
    text = TextWrapper(text)
    for seed in range(8):
        (_, info), over = plain.reset(seed=seed), False
        while not over:
            _, points, over, _, info = plain.step(info["action_mask"].argmax())
        (prompt, _), over, steps = text.reset(seed=seed), False, 0
        while not over:
            assert "Your legal moves" in prompt or not steps
            prompt, reward, over, _, info = text.step(text.action_space.examples[0])
            steps += 1
        assert (reward, "certificate_totals" in info) == (points, opponent == "random")


@pytest.mark.parametrize(("reward", "worst"), [("points", -2), ("regret", -8)])
def test_an_illegal_move_forfeits_the_hand(reward, worst):
    env = TextWrapper(gym.make("RegretEnvs/KuhnPoker-v0", opponent="honest"), reward=reward)
    env.reset(seed=0)
    assert env.step("Fold")[1:3] == (worst, True)


def test_a_hand_passes_the_checker_and_refuses_what_it_cannot_do():
    hand = partial(gym.make, "RegretEnvs/LeducPoker-v0")
    with warnings.catch_warnings(action="ignore"):
        check_env(TextWrapper(hand()), skip_render_check=True)
    with pytest.raises(ValueError, match="use prompt=3"):
        TextWrapper(hand(), prompt=2)
    with pytest.raises(ValueError, match="whole strategy"):
        TextWrapper(hand(opponent=ChatAgent(uniform_model)), reward="regret")
