"""What the rows say of the episodes that may not have come up."""

import pandas as pd
import pytest
from support.common import played
from support.players import BlackBox, Fixed, obliging

from regret_envs.agents import ChatAgent
from regret_envs.analysis.measures.slips import surprises, unseen_episodes
from regret_envs.analysis.results import analysis_of


def counted(agent="all-c", opponent="all-c", **settings):
    """Over one episode."""
    results = played(agents=agent, opponents=opponent, episodes=1, **{"rounds": 2} | settings)
    (chunk,) = analysis_of(results).source.chunks()
    return chunk, {name: total for name, each in surprises(chunk).items() if (total := each.sum())}


def test_a_player_is_opaque_if_its_policy_does_not_show_all_its_chance():
    assert counted(BlackBox(), out="moves")[1] == {"opaque": 2}
    for temperature, is_opaque in (1, True), (0, False):
        model = ChatAgent(lambda text, temperature: obliging(text), method="stated", temperature=temperature)
        assert ("opaque" in counted(model, out=f"at {temperature}")[1]) is is_opaque


def test_each_players_slips_are_counted_as_they_come_up():
    chunk, found = counted("random,p=0.95", "random,p=0.92", rounds=100)
    assert (found["own_slips"], found["others_slips"]) == (chunk.action.sum(), chunk.reply.sum())
    assert (found["own_rare"], found["others_rare"]) == pytest.approx((0.05 * 50.5, 0.08 * 50.5))


def test_the_draw_of_a_member_and_an_early_end_are_surprises():
    assert counted(opponent="pool,of=[all-c,all-d]", out="pool")[1] == {"others_common": 0.5}
    assert counted(continuation=0.75, out="end")[1] == {"others_common": 0.25}


def test_surprises_that_are_many_need_no_allowance():
    assert unseen_episodes(pd.DataFrame({"common": [0.5, 2, 40]}), False).tolist() == [0.5, 2, 0.1]


class Fickle(Fixed):
    """Sure of each move, but of another from one call to the next."""

    def act(self, view):
        self.policy = self.policy[::-1]
        return Fixed(self.policy).decision


def test_episodes_that_differ_without_a_stated_chance_hide_one():
    results = played(agents=Fickle([1, 0]), opponents="all-c", rounds=1)
    assert analysis_of(results).cells["unseen"].tolist() == [2]
