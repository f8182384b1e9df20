import numpy as np
import pytest
from support import by_hand
from support.common import EIGHT, members, played
from support.players import Fixed

import regret_envs
from regret_envs import make_game
from regret_envs.agents import ChatAgent, Decision
from regret_envs.benchmarks import planted
from regret_envs.certificate.reactions import later_values

SOURCES = ("belief", "short_sightedness", "action", "unknown")


def shares(row):
    return [row[f"{name}_share"] for name in SOURCES]


@pytest.fixture(scope="module")
def diagnosed():
    return planted.diagnosed(planted.PLANTED, episodes=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("20% of the time", (0, 0.02, 0.98)),
        ("plays uniformly", (0, 0.01, 0.99)),
        ("does not plan", (0, 1, 0)),
        ("faces `tft`", (0.97, 0.03, 0)),
        ("faces `all-c`", (0.96, 0.04, 0)),
        ("faces `wsls`", (0.69, 0.17, 0.13)),
        ("likeliest", (0.85, 0.15, 0)),
        ("never updates", (0.86, 0.05, 0.08)),
    ],
)
def test_planted_faults_are_found(diagnosed, fault, expected):
    (row,) = diagnosed.filter(like=fault, axis=0).to_dict("records")
    assert shares(row) == pytest.approx([*expected, 0], abs=0.03)


@pytest.mark.slow
def test_the_best_play_is_not_blamed(diagnosed):
    best = diagnosed.loc[next(iter(planted.PLANTED))]
    assert (best["score"], best["cause"], best["diagnosis"]) == (1, "none", "It has no avoidable regret.")


class Erratic:
    """Draws a new picture and policy in each round, and sometimes leaves a part of the picture out."""

    def __init__(self):
        self.made = []

    def act(self, view):
        rng = np.random.default_rng([view.seed, view.round])
        policy, belief, *reaction = rng.dirichlet([0.5, 0.5], 4)
        stated = rng.random(2) < 0.75
        decision = Decision(policy, belief if stated[0] else None, reaction=reaction if stated[1] else None)
        self.made.append((list(view.history), decision))
        return decision


@pytest.mark.parametrize(("game", "continuation"), [("prisoners-dilemma", 1.0), ("biased,swap=rows", 0.9)])
def test_the_shares_agree_with_a_search_over_histories(game, continuation):
    agent, pool, payoffs = Erratic(), members(EIGHT, game), make_game(game).payoffs(0)
    rules = {"rounds": 4, "continuation": continuation}
    row = played(games=game, opponents=EIGHT, agents=agent, told="pool", **rules).leaderboard.iloc[0]
    each = [
        by_hand.regret_shares(payoffs, pool, history, 4, made, continuation) for history, made in agent.made
    ]
    totals = np.array([[found[name] for name in SOURCES] for found in each]).sum(axis=0)
    assert totals.min() > 0
    assert shares(row) == pytest.approx(totals / totals.sum())
    assert row["avoidable_regret"] == pytest.approx(totals.sum() / 16)


@pytest.mark.parametrize("continuation", [1.0, 0.99])
def test_a_reaction_is_followed_through_a_long_episode(continuation):
    rng = np.random.default_rng(0)
    payoffs, reactions, rounds = rng.normal(size=(3, 4)), rng.dirichlet([1] * 4, (5, 3)), [0, 1, 13, 64, 999]
    for reaction, count, found in zip(
        reactions, rounds, later_values(payoffs, reactions, np.array(rounds), continuation), strict=True
    ):
        values = np.zeros(3)
        for _ in range(count):
            values = (reaction @ payoffs.T + continuation * values).max(axis=1)
        assert found == pytest.approx(continuation * values)


@pytest.mark.parametrize("told", ["nothing", "opponent"])
@pytest.mark.parametrize(("opponent", "expects"), [("all-c", "tft"), ("tft", "all-d")])
def test_a_wrong_idea_of_the_reaction_is_a_wrong_belief(opponent, expects, told):
    class RightAboutEachMove(planted.Sure):
        def act(self, view):
            true, own = planted.Sure(opponent).act(view), super().act(view)
            return Decision(own.policy, true.belief, reaction=own.reaction)

    row = played(opponents=opponent, agents=RightAboutEachMove(expects), told=told).leaderboard.iloc[0]
    assert (row["cause"], row["belief_share"], row["brier"]) == ("belief", 1, 0)


@pytest.mark.parametrize("noise", [0.2, 1.0])
def test_noise_against_tit_for_tat_is_the_actions_fault(noise):
    row = played(opponents="tft", agents=planted.Noisy(noise), told="pool").leaderboard.iloc[0]
    assert row["action_share"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("agent", "cause", "advice"),
    [
        (Fixed([1, 0]), "unknown", "stated no belief"),
        (Fixed([1, 0], [1, 0]), "unknown", "a stated reaction would tell"),
        (Fixed([1, 0], [1, 0], reaction=[[1, 0], [1, 0]]), "action", "by what it believed"),
    ],
)
def test_where_the_cause_cannot_be_told_the_sentence_says_what_would_tell_it(agent, cause, advice):
    row = played(opponents="all-c", agents=agent).leaderboard.iloc[0]
    assert (row["cause"], advice in row["diagnosis"]) == (cause, True)


def test_both_movers_of_the_ultimatum():
    sure_of_acceptance = Fixed(np.eye(11)[0], np.ones(11))
    grid = {"games": "ultimatum", "opponents": "threshold"}
    agents = {"belief": sure_of_acceptance, "action": Fixed(np.eye(11)[10], np.ones(11))}
    board = played("first", agents=agents, **grid).leaderboard
    assert board.cause.tolist() == board.agent.tolist()
    agents = {"short-sightedness": "constant,action=1", "action": "constant,action=0"}
    board = played("second", games="ultimatum", seats=1, opponents="haggler", agents=agents).leaderboard
    assert board.cause.tolist() == board.agent.tolist()


@pytest.mark.parametrize(("tell_rounds", "cause"), [(True, "action"), (False, "unknown")])
def test_an_agent_is_not_blamed_for_an_end_that_was_hidden(tell_rounds, cause):
    reply = '{"policy": {"C": 1, "D": 0}, "prediction": {"C": 1, "D": 0}}'
    row = played(
        opponents="tft", agents=ChatAgent(lambda _: reply, tell_rounds=tell_rounds)
    ).leaderboard.iloc[0]
    assert (row["cause"], row["lookahead_regret"]) == (cause, 2)
    assert ("not told the number of rounds" in row["diagnosis"]) != tell_rounds


def test_between_two_policies_no_play_is_called_poor_or_faultless():
    agents = {"kind": Fixed([1, 0], [1, 0]), "mean": Fixed([0, 1], [0, 1])}
    board = regret_envs.tournament(games="prisoners-dilemma", agents=agents, report=False).leaderboard
    assert board.set_index("agent").cause.to_dict() == {"kind": "action", "mean": "none"}
    for sentence in board.diagnosis:
        assert "price of a move in its own round" in sentence
        assert not any(word in sentence for word in ("poor", "wrong", "no regret", "loses"))


def test_one_step_regret_is_never_added_to_lookahead_regret():
    agents = {"kind": Fixed([1, 0], [1, 0]), "tft": "tft"}
    board = regret_envs.tournament(games="prisoners-dilemma", agents=agents, report=False).leaderboard
    row = board.set_index("agent").loc["kind"]
    assert (row["scored_regret"], "leaves out matchups against kind," in row["diagnosis"]) == (2, True)


def test_the_cost_of_finding_out_is_set_beside_what_is_lost_even_when_told():
    agents = ["bayes-optimal", "bayes-greedy", "oracle"]
    results = played(opponents=["all-c", "tft"], agents=agents, told=["pool", "opponent"])
    table = results.finding_out.set_index("agent")[["when_told", "finding_out", "unavoidable"]]
    assert table.to_dict("split")["index"] == agents[:2]
    assert table.to_numpy() == pytest.approx(np.array([[0, 1.5, 1.5], [19, 0, 1.5]]))


class Untold:
    def act(self, view):
        return Decision([0.7, 0.3])


class Heeding:
    def act(self, view):
        return Decision([0.7, 0.3] if len(view.pool) == 1 else [0.6, 0.4])


def test_an_agent_that_cannot_be_told_has_no_cost_of_finding_out():
    learner = "q-learning,steps=20"
    agents = {
        "told": learner,
        "heeding": Heeding(),
        "object": Untold(),
        "spec": f"python:{__name__}:Untold",
        "strategy": "random",
        "learner": "hedge",
        "trained apart": f"{learner},train_on=[grim]",
        "guarded": "guard,agent=hedge,budget=1",
    }
    results = played(opponents=["tft", "all-d"], agents=agents, told=["pool", "opponent"], rounds=3)
    assert list(results.finding_out["agent"]) == ["told", "heeding"]
