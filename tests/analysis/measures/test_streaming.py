"""What is kept while rows go by: each move's situation, the sums at each level, and the costliest rounds."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from support.common import played

import regret_envs
from regret_envs import make_game
from regret_envs.agents import Decision
from regret_envs.analysis.measures.kept_episodes import KeptEpisodes
from regret_envs.analysis.measures.situations import OUTCOME, OUTCOMES, SituationTracker
from regret_envs.analysis.results import analysis_of


def situations(tracker, rounds, game="prisoners-dilemma"):
    """Of one episode in which both players always take their first action."""
    zeros = np.zeros(len(rounds), np.int64)
    chunk = SimpleNamespace(
        game=make_game(game), seat=0, round=np.array(rounds), action=zeros, reply=zeros, episode_id=zeros
    )
    return [OUTCOMES[OUTCOME[kind]] if kind >= 0 else None for kind in tracker.kinds_of_move(chunk)]


def test_a_situation_carries_over_to_the_next_chunk_but_not_over_a_missing_round():
    tracker = SituationTracker()
    assert situations(tracker, [0, 1]) == ["opening", "after_cc"]
    assert situations(tracker, [2, 4, 5]) == ["after_cc", None, None]
    assert situations(tracker, [6]) == [None]


def test_each_players_cooperation_is_the_action_that_was_c_before_its_swap():
    for swap, expected in ("rows", "after_dc"), ("columns", "after_cd"):
        assert situations(SituationTracker(), [0, 1], f"prisoners-dilemma,swap={swap}")[1] == expected


def test_a_level_may_change_within_an_episode():
    log = {"episode": 0, "round": range(3), "action": list("CDD"), "opponent_action": "C"}
    pd.DataFrame(log | {"mood": ["calm", "cross", "cross"]}).to_csv("log.csv", index=False)
    results = regret_envs.audit("log.csv", "prisoners-dilemma", by="mood", out="audit", report=False)
    segments = analysis_of(results).sums.sums_by_level.table
    assert segments[["rounds", "return"]].to_numpy().tolist()[:2] == [[1, 3], [2, 10]]


class SlipsOnce:
    """It plays the best move against `all-c`, but in round 550 it may slip: less in each later episode."""

    def __init__(self):
        self.slip = 0.5

    def act(self, view):
        if view.round != 550:
            return Decision([0, 1])
        self.slip /= 2
        return Decision([2 * self.slip, 1 - 2 * self.slip])


def costliest(**settings):
    analysis = analysis_of(played(**settings))
    analysis.kept_episodes = KeptEpisodes(analysis.source)
    return analysis.kept_episodes.of(analysis.cells.index[0])[0].rounds


def test_the_rounds_around_the_costliest_are_kept_though_cheaper_ones_come_later():
    rounds = costliest(agents=SlipsOnce(), opponents="all-c", rounds=600)
    assert (rounds.cost.max(), rounds.round[rounds.cost.argmax()]) == (1, 550)


def test_the_best_actions_shown_are_those_of_the_scored_regret():
    rounds = costliest(agents="all-d", opponents="tft", rounds=2)
    assert rounds.is_best.tolist() == [[True, False], [False, True]]
