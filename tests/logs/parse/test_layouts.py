"""The same play in every layout, and the logs that could be read in two ways."""

import logging

import numpy as np
import pandas as pd
import pytest
from support.logs import AB, BOTH, LAB, audited, totals

import regret_envs


def without(columns, *keys):
    return {key: name for key, name in columns.items() if key not in keys}


@pytest.mark.parametrize(
    "unmapped", [(), ("opponent",), ("opponent_action",), ("round",), ("opponent", "opponent_action")]
)
def test_both_partners_have_a_row(unmapped):
    assert totals(audited(BOTH, without(LAB, *unmapped))) == ({"ann": 3, "bob": 2}, 1)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("match,A,B\ng1,\"['C', 'C']\",\"['D', 'C']\"\n", AB),
        ("match,A,B\ng1,CC,DC\n", AB),
        ('A,B\nC C,"D,C"\n', AB),
        ('A,B\n"[np.str_(\'C\'), np.str_(\'C\')]","c(""D"", ""C"")"\n', AB),
        ("A,B,reward\n[0 0],[1 0],3\n", AB),
        ('h\n"[(C, D), (C, C)]"\n', {"action": "h[*][0]", "opponent_action": "h[*][1]"}),
        ("outcome\nCD\nCC\n", {"action": "outcome[0]", "opponent_action": "outcome[1]"}),
        (
            "a1,a2,a3,b1,b2,b3\nC,C,,D,C,\n",
            {"action": ["a1", "a2", "a3"], "opponent_action": ["b1", "b2", "b3"]},
        ),
        ("match,round,action\n1,1,C\n1,1,D\n1,2,C\n1,2,C\n", None),
        ("match,action\n1,CC\n1,DC\n", None),
    ],
)
def test_layouts_of_text(text, columns):
    assert totals(audited(text, columns)) == ({"player_0": 3, "player_1": 2}, 1)


def test_a_row_for_each_player_with_no_column_for_the_others_move():
    log = "match,agent,opponent,action\n1,ann,bob,CC\n1,bob,ann,DC\n"
    results = audited(log)
    assert totals(results) == ({"ann": 3, "bob": 2}, 1)
    assert results.rounds.groupby("agent").log_row.first().to_dict() == {"ann": 2, "bob": 3}


@pytest.mark.parametrize("strangers", [False, True])
@pytest.mark.parametrize(
    "unmapped", [(), ("opponent_action",), ("opponent",), ("opponent", "opponent_action")]
)
def test_a_shuffled_laboratory_session_gives_each_subject_its_own_rows_regret(strangers, unmapped):
    random, rows = np.random.default_rng(0), []
    for supergame in range(3):
        seating = random.permutation(8)
        for period in range(1, 5):
            seating = random.permutation(8) if strangers else seating
            for group, pair in enumerate(seating.reshape(4, 2)):
                moves = random.choice(["C", "D"], 2)
                rows += [
                    (f"s{pair[i]}", f"s{pair[1 - i]}", supergame, period, moves[i], moves[1 - i], group)
                    for i in (0, 1)
                ]
    log = pd.DataFrame(rows, columns=[*LAB.values(), "group"]).sample(frac=1, random_state=0)
    expected = ((log.choice == "C") * np.where(log.partner_choice == "C", 2, 1)).groupby(log.subject).sum()
    columns = without(LAB, *unmapped) | ({"match": ["supergame", "group"]} if len(unmapped) == 2 else {})
    results = audited(log.to_csv(), columns)
    assert totals(results)[0] == expected.to_dict()
    assert len(results.rounds) == len(log)


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        (BOTH.replace("1,2,C,C\nbob", "1,2,C,D\nbob"), LAB, "row 5, column choice: it disagrees with row 3"),
        (BOTH, without(LAB, "match"), "can be read in two ways. Rows 2 and 4 .* --layout players"),
        (
            BOTH.rpartition("bob,ann")[0],
            without(LAB, "opponent_action"),
            "row 3, .* no other row holds the partner's",
        ),
        (BOTH + "cy,dan,1,1,C,C\n", without(LAB, "opponent", "opponent_action"), "3 rows share this round"),
        (BOTH, without(LAB, "match", "opponent_action"), "opponent_action=partner_choice"),
        ("A,B\nCC,DCC\n", AB, "row 2, column B: it lists 3 rounds, and A lists 2"),
        ("A,B\nCC,DC\n[],[]\n", AB, "row 3, column A: it is empty"),
        ("A,B\nCC,DC\nCX,DC\n", AB, "row 3, column A: 'CX' is not one of the actions"),
        ("A,B\n10,11\n", AB, "'10' is not one of the actions"),
        ("round,A,B\n1,C,D\n2,CC,DC\n", AB, "a list of moves, but only one round"),
        ("A,B,reward\nCC,DC,4\n", AB, "column reward: the match's total is 4, but the game pays 3"),
    ],
)
def test_what_cannot_be_told_is_refused(text, columns, cause):
    with pytest.raises(ValueError, match=cause):
        audited(text, columns)


def test_the_layout_flag_settles_it():
    columns = without(LAB, "match")
    assert totals(audited(BOTH, columns, layout="players")) == ({"ann": 3, "bob": 2}, 1)
    assert totals(audited(BOTH, columns, layout="rounds")) == ({"ann": 6, "bob": 4}, 2)


def test_a_tournament_in_both_orders_is_not_merged(caplog):
    log = "episode,agent,opponent,action,opponent_action\n0,a,b,C,D\n0,b,a,D,C\n0,a,c,C,C\n0,c,a,D,C\n"
    assert totals(audited(log)) == ({"a": 5, "b": 0, "c": 2}, 4)
    assert "Rows 2 and 3 name the same players in the same round" in caplog.text


def test_seats_that_differ_need_to_be_told_apart():
    log = "match,role,agent,action,threshold\n1,responder,bob,accept,25\n1,proposer,ann,50,\n"
    with pytest.raises(ValueError, match="--first-seat"):
        audited(log, {"threshold": ""}, game="ultimatum")
    assert totals(audited(log, game="ultimatum", first_seat={"role": "proposer"})) == (
        {"ann": 20, "bob": 0},
        1,
    )
    with pytest.raises(ValueError, match="--first-seat"):
        audited(BOTH, LAB, game="unfair")
    # In round 1, D against C costs bob 6 - 1, and C against D costs ann 3 - 1.
    assert totals(audited(BOTH, LAB, game="unfair", first_seat={"subject": "bob"}))[0] == {"ann": 2, "bob": 5}


def test_a_groups_rows_give_the_others_total():
    log = "match,round,agent,action\n1,1,a,volunteer\n1,1,b,volunteer\n1,1,c,wait\n"
    assert totals(audited(log, game="volunteer,players=3"))[0] == {"a": 4, "b": 4, "c": 0}
    with pytest.raises(ValueError, match="3 rows share this match and round, and a group has 4"):
        audited(log, game="volunteer")


def test_match_ids_are_exact_and_merged_names_are_listed(caplog):
    log = "match,agent,action,opponent_action\naB,aB3x,C,D\nAb,Ab3X,C,C\n"
    with caplog.at_level(logging.INFO):
        assert totals(audited(log)) == ({"aB3x": 3, "player_1": 2}, 2)
    assert "Layout: a row for each round. Found 2 matches, 2 rounds and 2 players." in caplog.text
    assert "merged: aB3x and Ab3X" in caplog.text


def test_a_tournament_of_axelrods_audits_to_its_scores(cli):
    axelrod = pytest.importorskip("axelrod")
    players = [axelrod.TitForTat(), axelrod.Defector(), axelrod.Random(), axelrod.GoByMajority(5)]
    tournament = axelrod.Tournament(players, prob_end=0.3, noise=0.1, repetitions=4, seed=1)
    scores = tournament.play(filename="play.csv", progress_bar=False).scores
    command = "audit", "play.csv", "--game", "prisoners-dilemma", "--no-report", "--out", "run"
    suggestion = cli(*command)[2].partition("--columns ")[2].strip().strip("'")
    assert "Found 40 matches" in cli(*command, "--columns", suggestion)[1]
    rows = regret_envs.load("run").rounds.query("agent != opponent")  # as Axelrod leaves out self-play
    assert rows.groupby("agent").reward.sum().to_dict() == {
        str(player): sum(own) for player, own in zip(players, scores, strict=True)
    }


def test_two_thousand_pairs_of_players():
    pair, round = np.divmod(np.arange(20_000), 10)
    log = pd.DataFrame({"round": round, "agent": pair % 200, "opponent": 200 + pair // 200})
    summary = audited(log.assign(action="C", opponent_action="D").to_csv()).summary
    assert (len(summary), summary.total_regret.sum()) == (4_000, 20_000)


def test_two_players_that_met_in_both_orders_under_one_number(caplog):
    log = "episode,agent,opponent,action,opponent_action\n0,a,b,CCD,DDD\n0,b,a,CCC,CCC\n"
    assert totals(audited(log)) == ({"a": 8, "b": 6}, 2)
    assert "--layout players" in caplog.text


def test_a_row_that_has_lost_its_partner_is_pointed_out(caplog):
    audited(BOTH.replace("bob,ann,1,2", "bob.,ann,1,2"), without(LAB, "round"))
    assert "Only one of the two players has a row in 2 rounds, the first at row 3" in caplog.text
    assert "different players: 'bob' and 'bob.'" in caplog.text
