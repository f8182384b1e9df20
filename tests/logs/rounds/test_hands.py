"""Audits of hands, against runs, values worked out by hand, and OpenSpiel."""

import inspect
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pyspiel
import pytest
from support.logs import audited

import regret_envs
from regret_envs import DoesNotFit, make_game, tabulate
from regret_envs.agents import ChatAgent, Decision

KUHN, HONEST = "kuhn-poker", "honest,noise=0.1"
CALLS = "agent,opponent,cards,actions\nbot,ann,K Q,bet call\n"


def played_by_openspiel(source, hands):
    """Uniformly random hands, as OpenSpiel numbers and pays them."""
    game, random, rows = pyspiel.load_game(source), Random(0), []
    for _ in range(hands):
        state, row = game.new_initial_state(), {"cards": [], "actions": []}
        while not state.is_terminal():
            move = random.choice(state.legal_actions())
            row["cards" if state.is_chance_node() else "actions"].append(move)
            state.apply_action(move)
        rows.append(row | {"paid": state.returns()})
    pd.DataFrame(rows).to_csv("log.csv")
    return [row["paid"] for row in rows]


@pytest.mark.parametrize(
    ("game", "source"),
    [
        (KUHN, "kuhn_poker"),
        ("leduc-poker", "leduc_poker"),
        ("leduc-poker", "leduc_poker(suit_isomorphism=True)"),
        ("liars-dice", "liars_dice(dice_sides=4)"),
        ("openspiel,game=kuhn_poker", "kuhn_poker"),
        ("openspiel,game=nim(pile_sizes=2;0)", "nim(pile_sizes=2;0)"),
        pytest.param("tic-tac-toe", "tic_tac_toe", marks=pytest.mark.slow),
    ],
)
def test_returns_are_openspiels(game, source):
    paid = played_by_openspiel(source, 300)
    rows = audited(None, game=game, strategies="random").rounds
    assert rows.groupby(["episode", "seat"]).reward.sum().unstack().to_numpy().tolist() == paid
    assert rows.groupby("seat").regret.count().tolist() == [(rows.seat == 0).sum(), 0]


@pytest.mark.parametrize("name", [KUHN, "leduc-poker", "liars-dice"])
def test_a_run_written_out_as_a_log_gives_its_own_rows(name):
    rival, game = "nash,noise=0.2", make_game(name)
    settings = {"games": name, "agents": "random", "opponents": rival, "seats": [0, 1], "episodes": 150}
    played = regret_envs.run(**settings, baselines=False, report=False).rounds.query("role == 'agent'")
    played = played.sort_values(["seat", "episode", "round"])
    hands = played.drop_duplicates(["seat", "episode"])
    paths = [game.tree.path(last) for last in hands.last_history]
    log = {"agent": "model", "opponent": "bot", "seat": hands.seat.to_numpy()}
    for key, is_a_deal in (("cards", True), ("actions", False)):
        log[key] = [
            [
                game.move_name(each)
                for each in path
                if (game.tree.mover[game.tree.parent[each]] < 0) == is_a_deal
            ]
            for path in paths
        ]
    pd.DataFrame(log).to_csv("log.csv")
    rows = audited(None, game=name, strategies={"bot": rival, "model": "random"}).rounds.query(
        "agent == 'model'"
    )
    rows = rows.sort_values(["episode", "round"])
    for column in ("seat", "round", "action", "opponent_action", "reward", "information", "opponent_state"):
        assert rows[column].tolist() == played[column].tolist()
    assert np.allclose(np.stack(rows.opponent_policy), np.stack(played.opponent_policy))
    for column in ("regret", "lookahead_regret", "bound"):
        assert rows[column].tolist() == pytest.approx(played[column].tolist(), nan_ok=True)
    assert rows.regret.sum() > 10


class Honest:
    """`honest,noise=0.1` in Kuhn, written out anew."""

    def act(self, view):
        card, faces_a_bet = int(view.information[0]), view.information.endswith("b")
        return Decision([0.1, 0.9] if card == 2 or (card == 1 and faces_a_bet) else [0.9, 0.1])


@pytest.mark.parametrize(
    "claim",
    [
        lambda: HONEST,
        Honest,
        lambda: tabulate(Honest(), KUHN, seat=0),
        lambda: {seat: tabulate(Honest(), KUHN, seat) for seat in (0, 1)},
    ],
)
def test_calling_an_honest_bet_with_the_queen_costs_six_tenths(claim):
    """Folding is worth -1, and calling .1 × 2 - .9 × 2."""
    results = audited(CALLS, game=KUHN, strategies={"Bot": claim()})
    (row,) = results.rounds.query("agent == 'ann'").to_dict("records")
    assert (row["regret"], row["lookahead_regret"], row["reward"]) == pytest.approx((0.6, 0.6, -2))
    assert row["opponent_policy"].tolist() == pytest.approx([0.1, 0, 0.9])
    assert results.leaderboard.set_index("agent").regret["ann"] == pytest.approx(0.6)


def test_a_log_of_one_players_hands_has_her_card_first_in_either_seat(caplog):
    log = "agent,opponent,seat,mine,theirs,actions\nann,bot,1,Q,K,bet call\nann,bot,0,Q,K,bet call\n"
    with caplog.at_level("INFO"):
        columns = {"card": "mine", "opponent_card": "theirs"}
        rows = audited(log, columns, game=KUHN, strategies={"bot": HONEST}).rounds.query("agent == 'ann'")
    assert (rows.reward.tolist(), rows.query("seat == 1").regret.item()) == ([-2, -2], pytest.approx(0.6))
    assert ("bot holds: king, ann holds: queen" in caplog.text, "dealing order" in caplog.text) == (
        True,
        False,
    )
    audited(log, {"cards": ["mine", "theirs"]}, game=KUHN)
    assert "read in dealing order" in caplog.text


def test_the_command_tabulates_a_policy(cli):
    Path("log.csv").write_text(CALLS)
    Path("own_bot.py").write_text("from regret_envs.agents import Decision\n" + inspect.getsource(Honest))
    cli(
        "audit",
        "log.csv",
        "--game",
        KUHN,
        "--strategy",
        "bot=python:own_bot:Honest",
        "--no-report",
        "--out",
        "run",
    )
    assert regret_envs.load("run").rounds.regret.sum() == pytest.approx(0.6)


def test_without_a_strategy_there_are_returns_and_no_regret(caplog):
    results = audited(CALLS + "bot,ann,K Q,pass pass\n", game=KUHN)
    assert "Regret cannot be known against bot or ann" in caplog.text
    assert results.leaderboard.set_index("agent")["return"].to_dict() == {"bot": 1.5, "ann": -1.5}
    for table in (results.rounds, results.summary, results.leaderboard, results.episodes):
        assert table.filter(regex="regret$|bound$").isna().all(axis=None)


def test_a_reference_without_a_strategy_is_refused():
    with pytest.raises(ValueError, match="needs a known strategy"):
        audited(CALLS, game=KUHN, reference="softmax,temperature=2")


def test_hands_against_an_unknown_player_do_not_dilute_the_regret():
    results = audited(CALLS + "cy,ann,K Q,bet call\n" * 3, game=KUHN, strategies={"bot": HONEST})
    summary = results.summary.query("agent == 'ann'").set_index("opponent")
    assert summary.regret["bot"] == pytest.approx(0.6)
    assert np.isnan(summary.regret["cy"])
    overall = results.leaderboard.set_index("agent").regret["ann"]
    assert np.isnan(overall) or overall == pytest.approx(0.6)


def test_a_hand_that_the_strategy_could_not_play_is_refused_with_its_row():
    cause = "row 3, column actions: bot is said to be honest, which would not play bet after jack, queen"
    with pytest.raises(ValueError, match=cause):
        audited(CALLS + "bot,ann,J Q,bet call\n", game=KUHN, strategies={"bot": "honest"})


def test_unlikely_frequencies_are_refused():
    with pytest.raises(
        ValueError, match=r"row 3, where that plays \w+ with probability 0.[19], it did so in"
    ):
        audited(CALLS + "bot,ann,J Q,bet call\n" * 12, game=KUHN, strategies={"bot": HONEST})
    played_by_openspiel("leduc_poker", 40)  # too few for any one situation to tell
    with pytest.raises(ValueError, match="its likeliest move with probability"):
        audited(None, game="leduc-poker", strategies=HONEST)


def test_a_claim_must_be_one_strategy_for_the_seat_and_costs_nothing():
    def claimed(strategy):
        audited(CALLS, game=KUHN, strategies={"bot": strategy})

    with pytest.raises(DoesNotFit, match="in both seats"):
        claimed(tabulate(HONEST, KUHN, seat=1))
    with pytest.raises(ValueError, match="not one finite-state strategy"):
        claimed("pool,of=[honest,raiser]")
    with pytest.raises(ValueError, match="by seat"):
        claimed({"first": HONEST})
    with pytest.raises(ValueError, match="calls no model"):
        claimed(ChatAgent(lambda messages: pytest.fail("it was called")))


def test_rows_are_chosen_and_grouped_and_each_player_keeps_its_level_in_either_seat():
    log = "agent,opponent,seat,cards,actions,mood,bots\nann,bot,1,K Q,bc,bold,x\nann,bot,0,K Q,bf,shy,y\n"
    options = {"where": {"actions!=": "timeout"}, "by": {"mood": ["mood", "bots"]}, "strategies": HONEST}
    results = audited(log + "ann,bot,0,K Q,timeout,shy,y\n", game=KUHN, **options)
    by_level = results.by_factor.set_index(["agent", "level"])
    assert by_level["return"].to_dict() == {
        ("ann", "bold"): -2,
        ("ann", "shy"): 1,
        ("bot", "x"): 2,
        ("bot", "y"): -1,
    }
    assert by_level.regret["ann", "bold"] == pytest.approx(0.6)


@pytest.mark.slow
@pytest.mark.parametrize("strategies", [None, HONEST])
def test_an_audit_of_hands_has_a_page(strategies):
    Path("log.csv").write_text(CALLS + "ann,bot,Q J,check check\n")
    regret_envs.audit("log.csv", KUHN, strategies=strategies, out="run")
    assert KUHN in Path("run/report.html").read_text()
