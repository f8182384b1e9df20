"""The sums over episodes that wrappers and trainers' logs keep, without a trainer."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support.common import PD, ULTIMATUM
from support.players import BlackBox

from regret_envs.wrappers import CertificateWrapper
from regret_envs.wrappers.episode_sums import EpisodeSums
from regret_envs.wrappers.trainer_logs import SeatLog


def finished(rounds, batch):
    """One environment plays these rounds of three-round episodes. Step i is worth 2 to the power i."""
    sums, found, rounds = EpisodeSums(1, fresh=True), [], np.array(rounds)[:, None]
    values = 2.0 ** np.arange(len(rounds))[:, None, None]
    for first in range(0, len(rounds), batch):
        steps = slice(first, first + batch)
        dones = rounds[steps] == 2
        found += sums.finished(values[steps], dones, sums.unbroken(rounds[steps], dones))[0].ravel().tolist()
    return found


@pytest.mark.parametrize("batch", [1, 2, 8])
@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        ([0, 1, 2, 0, 1, 2, 0], [1 + 2 + 4, 8 + 16 + 32]),
        ([1, 2, 0, 1, 2], [4 + 8 + 16]),
        ([0, 0, 1, 2, 0, 1, 2], [16 + 32 + 64]),
    ],
    ids=["whole", "joined late", "reset in the middle"],
)
def test_only_an_episode_seen_from_its_start_is_summed(rounds, expected, batch):
    assert finished(rounds, batch) == expected


def test_a_log_has_sums_only_for_an_episode_that_it_read_whole():
    env = CertificateWrapper(gym.make(PD, opponent="all-d", rounds=2))
    env.reset(seed=0)
    infos, log = [env.step(0)[-1] for _ in range(2)], SeatLog()
    first, last = map(log.read, infos)
    assert (first["reward"], first["regret"], last["episode_regret"]) == (0, 1, 2)
    assert not {"episode_regret", "prediction_error", "belief_regret"} & set(first)
    assert "episode_regret" not in SeatLog().read(infos[1])


def test_a_reset_in_the_middle_drops_the_slots_totals():
    envs = CertificateWrapper(gym.make_vec(PD, 2, opponent="all-d", rounds=2))
    for steps in 1, 2:
        envs.reset(seed=0)
        infos = [envs.step([0, 1])[-1] for _ in range(steps)]
    totals = infos[-1]["certificate_totals"]
    assert (totals["rounds"].tolist(), totals["regret"].tolist()) == ([2, 2], [2, 0])


def test_the_plug_in_estimate_is_under_the_declared_belief():
    env = CertificateWrapper(gym.make(PD, opponent="all-d"), confidence=0.95)
    env.reset(seed=0)
    env.declare([1, 0], [0.75, 0.25])
    assert env.step(0)[-1]["plug_in_estimate"] == 0.75 * 2 + 0.25 * 1


def test_avoidable_regret_allows_for_an_early_end():
    """Against `tft`, D gains 2 now, and loses 4 in the last round if there is one."""
    env = CertificateWrapper(gym.make(PD, opponent=["tft"], rounds=2, continuation=0.25), avoidable=True)
    env.reset(seed=0)
    assert env.step(0)[-1]["avoidable_certificate"]["regret"] == 2 - 0.25 * 4


def test_a_round_against_a_responder_that_declared_nothing_counts_as_hindsight():
    env = CertificateWrapper(pettingzoo.make("parallel", ULTIMATUM, rounds=1))
    env.reset(seed=0)
    proposer, responder = env.agents
    totals = env.step({proposer: 0, responder: 5})[-1][proposer]["certificate_totals"]
    assert (totals["regret"], totals["has_opponent_policy"]) == (50, 0)


def test_a_proposer_that_sees_only_one_answer_has_nothing_to_sum():
    envs = CertificateWrapper(gym.make_vec(ULTIMATUM, 2, "sync", opponent=BlackBox(), rounds=1))
    envs.reset(seed=0)
    info = envs.step([5, 5])[-1]
    assert [info[mask].tolist() for mask in ("_certificate", "_certificate_totals")] == [[False, False]] * 2
