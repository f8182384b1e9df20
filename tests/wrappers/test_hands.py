import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test
from support.poker import STYLES

import regret_envs
from regret_envs import tabulate
from regret_envs.agents import Decision
from regret_envs.certificate.fields import NUMBERS
from regret_envs.envs.draws import draw_block, sample
from regret_envs.wrappers import CertificateWrapper

KUHN, LEDUC = "RegretEnvs/KuhnPoker-v0", "RegretEnvs/LeducPoker-v0"


def leaning(mask):
    """A distribution over the entries of a mask, which favours the later ones."""
    weights = mask * np.arange(1, mask.shape[-1] + 1)
    return weights / weights.sum(axis=-1, keepdims=True)


class Leaning:
    def act(self, view):
        hidden = np.isin(["jack", "queen", "king"], view.hidden)
        return Decision(leaning(np.isin(range(3), view.legal)), leaning(hidden)[hidden])


def test_the_queen_that_calls_an_honest_bet_is_let_down_by_its_belief():
    env = CertificateWrapper(gym.make(KUHN, opponent="honest,noise=0.1", seat=1), values=True)
    queen_facing_a_bet = env.unwrapped.side.information.index("1b")
    env.reset(seed=0)
    while env.unwrapped.information_set() != queen_facing_a_bet:
        env.reset()
    with pytest.raises(ValueError, match="queen, which the seat can rule out"):
        env.declare(belief=[0.4, 0.2, 0.4])
    env.declare([0, 1], [0.5, 0.5])
    info = env.step(1)[-1]
    assert (info["certificate"]["regret"], info["certificate"]["cause"]) == (pytest.approx(0.6), 1)
    assert info["action_values"] == pytest.approx([-1, -1.6])
    assert info["losses"] == pytest.approx({"belief": 0.6, "action": 0, "short_sightedness": 0, "unknown": 0})


@pytest.mark.parametrize("avoidable", [False, True])
def test_the_wrapper_and_a_run_give_one_certificate_and_one_diagnosis(tmp_path, avoidable):
    settings = {"games": "leduc-poker", "agents": {"own": Leaning()}, "opponents": STYLES[2], "seats": 1}
    results = regret_envs.run(**settings, episodes=40, out=tmp_path, report=False)
    env = CertificateWrapper(gym.make(LEDUC, opponent=STYLES[2], seat=1), avoidable=avoidable, values=True)
    infos, losses = [], []
    for hand in range(40):
        env.reset(seed=None if hand else 0)
        first = len(infos)
        for draw in draw_block(0, hand, 0, 4, 2)[0][1]:
            env.declare(
                policy := leaning(env.unwrapped.action_masks()), leaning(env.unwrapped.hidden_masks())
            )
            *_, is_over, _, info = env.step(sample(policy, draw))
            infos.append(info)
            if is_over:
                break
        losses.append({name: sum(each["losses"][name] for each in infos[first:]) for name in info["losses"]})
    for name in NUMBERS:
        assert [info["certificate"][name] for info in infos] == pytest.approx(results.rounds[name].tolist())
    for name in ("belief", "action", "unknown"):
        assert [each[name] for each in losses] == pytest.approx(
            results.episodes[f"regret_from_{name}"].tolist()
        )


@pytest.mark.parametrize("mode", ["native", "sync"])
def test_slots_get_the_certificates_of_single_environments(mode):
    options = {"lookahead": True, "avoidable": True, "values": True}
    how = None if mode == "native" else mode
    envs = CertificateWrapper(gym.make_vec(LEDUC, 4, how, opponent=STYLES), **options)
    single = CertificateWrapper(gym.make(LEDUC, opponent=STYLES), **options)
    masks, rng, is_over = envs.reset(seed=0)[1]["action_mask"], np.random.default_rng(0), False
    single.reset(seed=2)
    for _ in range(40):
        hidden = (
            envs.unwrapped.hidden_masks() if how is None else np.array(envs.unwrapped.call("hidden_masks"))
        )
        actions = (rng.random(masks.shape) * masks).argmax(axis=1)
        envs.declare(leaning(masks), leaning(hidden))
        info = envs.step(actions)[-1]
        if is_over:
            is_over = single.reset() is None
        else:
            single.declare(leaning(masks[2]), leaning(hidden[2]))
            *_, is_over, _, own = single.step(actions[2])
            for key in ("certificate", "avoidable_certificate"):
                assert [info[key][name][2] for name in NUMBERS] == pytest.approx(
                    [own[key][name] for name in NUMBERS]
                )
            for key in ("action_values", "posterior", "opponent_member", "table"):
                assert info[key][2] == pytest.approx(own[key])
        masks = info["action_mask"]


def test_the_posterior_is_bayes_rule():
    env = CertificateWrapper(
        gym.make(KUHN, opponent=["honest", "raiser", "caller"], seat=1), avoidable=True, values=True
    )
    env.reset(seed=0)
    while env.unwrapped.side.information[env.unwrapped.information_set()] != "0b":
        env.reset()
    assert env.step(0)[-1]["posterior"] == pytest.approx([1 / 3, 2 / 3, 0])  # `honest` bets only the king


def test_mass_on_an_illegal_action_is_an_error():
    env, envs = CertificateWrapper(gym.make(LEDUC)), CertificateWrapper(gym.make_vec(LEDUC, 2))
    env.reset(), envs.reset()
    with pytest.raises(ValueError, match="action 0, which is not legal"):
        env.declare([0.2, 0.4, 0.4])
    envs.declare([[0, 0.5, 0.5], [0.2, 0.4, 0.4]])
    with pytest.raises(ValueError, match=r"row 1 .* action 0, which is not legal"):
        envs.step([1, 1])


class Caller:
    def act(self, view):
        return Decision([0, 1, 0])


def test_against_a_policy_the_wrapper_asks_for_it_to_be_tabulated():
    env = CertificateWrapper(gym.make(LEDUC, opponent=Caller()))
    env.reset()
    with pytest.raises(ValueError, match="tabulate"):
        env.step(1)


def test_in_the_aec_form_each_seats_regret_is_what_a_best_reply_would_gain():
    env, rng = CertificateWrapper(pettingzoo.make("aec", KUHN), values=True), np.random.default_rng(0)
    pair = [tabulate(spec, "kuhn-poker", seat) for seat, spec in enumerate(["bluffer,noise=0.2", "random"])]
    for agent, strategy in zip(env.possible_agents, pair, strict=True):
        env.declare(strategy, agent=agent)
    regrets = np.zeros((600, 2))
    for hand in range(len(regrets)):
        env.reset(seed=hand)
        for agent in env.agent_iter():
            *_, is_over, _, info = env.last()
            if is_over:
                regrets[hand, int(agent[-1])] = info["certificate_totals"]["regret"]
            policy = pair[int(agent[-1])].policy[env.unwrapped.information_set(agent)]
            env.step(None if is_over else sample(policy, rng.random()))
    assert regrets.mean(axis=0) == pytest.approx(
        regret_envs.exploitability("kuhn-poker", *pair).gaps, abs=0.06
    )


def test_in_the_aec_form_a_move_without_the_others_strategy_is_not_certified():
    env = CertificateWrapper(pettingzoo.make("aec", KUHN))
    env.reset(seed=0)
    env.declare(tabulate("raiser", "kuhn-poker"), agent="player_0")
    with pytest.raises(ValueError, match="probability 0"):
        env.step(0)
    with pytest.warns(UserWarning, match="player_0 get no certificate"):
        env.step(1)
    env.step(1)
    assert ["certificate" in info for info in env.infos.values()] == [False, True]


@pytest.mark.filterwarnings("ignore")
def test_the_wrapped_aec_form_passes_the_checker():
    env = CertificateWrapper(pettingzoo.make("aec", LEDUC))
    for seat, agent in enumerate(env.possible_agents):
        env.declare(tabulate("random", "leduc-poker", seat), agent=agent)
    api_test(env, 100)


@pytest.mark.slow
@pytest.mark.parametrize("is_native", [False, True])
def test_the_callback_certifies_the_policy_that_maskable_ppo_drew_from(is_native):
    MaskablePPO = pytest.importorskip("sb3_contrib").MaskablePPO

    from regret_envs.wrappers import CertificateCallback, NativeVecEnv

    env = NativeVecEnv(LEDUC, 4, opponent=STYLES) if is_native else gym.make(LEDUC, opponent=STYLES)
    model, callback = MaskablePPO("MlpPolicy", env, n_steps=64, seed=0), CertificateCallback(avoidable=True)
    model.learn(2 * 64 * model.n_envs, callback)
    latest, buffer = callback.latest, model.rollout_buffer
    chances = np.take_along_axis(latest["policy"], latest["action"][..., None], 2)[..., 0]
    assert np.log(chances.T).ravel() == pytest.approx(buffer.log_probs.ravel(), abs=1e-5)
    assert callback.curve[-1]["episode_avoidable_regret"] > 0.5
