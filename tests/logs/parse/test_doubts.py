"""Logs that can be read, but whose names or numbers suggest that they mean something else."""

import pandas as pd
import pytest
from support.logs import audited, regrets

import regret_envs

TENS = "ultimatum,pie=10,step=1"


@pytest.mark.parametrize(
    ("key", "first", "second", "options"),
    [
        ("policy", "p_cooperate", "p_defect", {}),
        ("policy", "C", "D", {}),
        ("belief", "pC", "pD", {}),
        ("policy", "p_J", "p_F", {"labels": ["J", "F"]}),
        ("reaction", "coop_if_C", "coop_if_D", {}),
    ],
)
def test_columns_for_each_move_must_be_in_the_order_of_their_names(key, first, second, options):
    move = options.get("labels", "CD")[1]
    log = f"action,opponent_action,{second},{first}\n{move},{move},0.9,0.1"
    with pytest.raises(ValueError, match=rf"map {key}=\[{first},{second}\]"):
        audited(log, {key: [second, first]}, **options)
    assert regrets(audited(log, {key: [first, second]}, **options)) == [
        pytest.approx(0.1 * (key == "policy"))
    ]


@pytest.mark.parametrize("labels", [None, ["0", "1"]])
def test_a_table_of_ones_own_may_have_defection_first(labels, caplog):
    log, game = "action,opponent_action,p_coop,p_defect\n0,1,.9,.1", 'matrix,payoffs="1,5;0,3"'
    results = audited(log, {"belief": ["p_defect", "p_coop"]}, game=game, labels=labels)
    assert results.rounds.query("seat == 0").belief.iloc[0].tolist() == [0.1, 0.9]
    assert f"p_defect was read as the column for {labels[0] if labels else 'C'}, which comes" in caplog.text


def test_names_that_deny_a_move_say_nothing_of_the_order():
    log = "action,opponent_action,not_defect,not_coop\nD,D,0.1,0.9"
    assert regrets(audited(log, {"policy": ["not_defect", "not_coop"]})) == [pytest.approx(0.1)]


def test_the_order_is_checked_in_lists_too():
    log = 'action,opponent_action,p_d,p_c\nCD,DD,"[.9,.8]","[.1,.2]"'
    with pytest.raises(ValueError, match=r"map belief=\[p_c,p_d\]"):
        audited(log, {"belief": ["p_d", "p_c"]})


def test_amounts_in_alphabetical_order_are_out_of_order():
    log, game = "action,if_0,if_10,if_5\n5,reject,accept,accept", "ultimatum,pie=10,step=5"
    with pytest.raises(ValueError, match=r"answers=\[if_0,if_5,if_10\]"):
        audited(log, {"answers": ["if_0", "if_10", "if_5"]}, game=game)


def test_numbered_columns_are_not_held_to_the_users_codes():
    log = "action,opponent_action,p0,p1\n0,0,0.1,0.9"
    assert regrets(audited(log, {"policy": ["p0", "p1"]}, labels=["1", "0"])) == [pytest.approx(0.1)]


@pytest.mark.parametrize(("rounds", "is_late"), [("4 5", True), ("1 2", False), ("0 1", False)])
def test_a_match_whose_first_rounds_may_have_been_cut(rounds, is_late, caplog):
    log = "round,action,opponent_action\n{},C,D\n{},D,C".format(*rounds.split())
    audited(log)
    assert ("begins with round" in caplog.text) == is_late
    with pytest.raises(ValueError, match="would not play D here") as refusal:
        audited(log, strategies="tft")
    assert ("begins with round 4" in str(refusal.value)) == is_late


def test_a_workbooks_percentages_are_not_taken_for_points_in_silence(caplog):
    pd.DataFrame({"action": [2, 5], "threshold": [0.3, 0.25]}).to_excel("log.xlsx", index=False)
    options = {"columns": {"threshold": "threshold"}, "game": TENS}
    with pytest.raises(ValueError, match=r"could be shares of 10: a workbook stores 30% as 0\.3"):
        audited(None, name="log.xlsx", **options)
    assert regrets(audited(None, name="log.xlsx", amounts="given", **options)) == [1, 4]
    assert regrets(audited("action,threshold\n2,30%\n5,25%", **options)) == [7, 2]
    assert "read as amounts" not in caplog.text


@pytest.mark.parametrize(
    ("row", "step", "amounts", "is_noted"),
    [
        ("3,30", 1, None, True),
        ("3,11", 1, None, False),
        ("0.5,0", 0.5, None, True),
        ("5,0.3", 1, "kept", True),
        ("$0.50,$0.30", 0.25, None, False),
    ],
)
def test_numbers_that_look_like_shares_of_the_pie_get_a_note(row, step, amounts, is_noted, caplog):
    game = f"ultimatum,pie=10,step={step}"
    audited(f"action,least\n{row}", {"threshold": "least"}, game=game, amounts=amounts)
    assert ("were read as amounts. If they are shares" in caplog.text) == is_noted


def test_the_others_total_is_held_to_its_name(caplog):
    def audit(name):
        audited(f"action,{name}\n20,20", {"opponent_action": name}, game="public-goods")

    with pytest.raises(ValueError, match="its name speaks of a mean"):
        audit("others_avg")
    audit("rest_of_group")
    assert not caplog.text.count("own move too")
    audit("total_contribution")
    assert "If it counts the player's own move too" in caplog.text


@pytest.mark.parametrize(("labels", "are_crossed"), [("accept,reject", True), ("reject,accept", False)])
def test_labels_that_name_the_games_moves_in_another_order(labels, are_crossed, caplog):
    audited("action,opponent_action\n5,accept", game=TENS, labels=labels.split(","))
    assert ("'accept' was read as the game's move reject" in caplog.text) == are_crossed


@pytest.mark.parametrize(("game", "matters"), [("battle-of-the-sexes", True), ("chicken", False)])
def test_a_column_of_seats_that_is_not_read(game, matters, caplog):
    audited("player.role,action,opponent_action\n1,C,C", game=game, by="player.role")
    assert ("If the column player.role says otherwise" in caplog.text) == matters


@pytest.mark.parametrize(
    ("returned", "cause"),
    [('"1,500"', "a comma could mark thousands"), ("33%", "write the amounts returned")],
)
def test_a_repayment_that_cannot_be_read_says_why(returned, cause):
    with pytest.raises(ValueError, match=cause):
        audited(f"action,opponent_action\n1000,{returned}", game="trust,endowment=2000,step=1000")


def test_a_game_whose_own_labels_differ_only_in_case_is_read_through_others():
    game = regret_envs.Game([[3, 0], [5, 1]], [[3, 5], [0, 1]], "cased", (("a", "A"), ("a", "A")))
    assert regrets(audited("action,opponent_action\nx,x", game=game, labels=["x", "y"])) == [2]
