"""Numbers that stand for moves: codes, amounts given or kept, and what the trust game returns."""

import numpy as np
import pandas as pd
import pytest
from support.logs import audited, regrets

import regret_envs

TENS = "ultimatum,pie=10,step=1"
SMALL, LARGE = "trust,endowment=4,step=1,multiplier=2", "trust,endowment=100,step=50,multiplier=2"


def two_columns(header, rows, game="prisoners-dilemma", **options):
    """`rows` are set apart by spaces."""
    columns = dict(zip(("action", "opponent_action"), header.split(","), strict=False))
    return audited("\n".join([header, *rows.split()]), columns, game=game, **options)


def test_the_mapping_that_the_error_suggests_does_not_turn_cooperation_around(cli):
    pd.DataFrame({"cooperate": [1, 0], "partner_cooperate": [1, 1]}).to_csv("log.csv", index=False)
    command = ["audit", "log.csv", "--game", "prisoners-dilemma", "--no-report", "--out", "run"]
    command += ["--columns", cli(*command)[2].partition("--columns ")[2].strip()]
    assert "--labels 1,0" in cli(*command)[2]
    cli(*command, "--labels", "1,0")
    assert regrets(regret_envs.load("run")) == [2, 0]


@pytest.mark.parametrize(
    "name",
    ["coop", "didCooperate", "choice_C", "move_iscoop", "not_defect", "stag", "p1_helped", "kooperiert"],
)
def test_a_number_is_not_guessed_to_be_a_move(name):
    with pytest.raises(ValueError, match=f"column {name}: its name leaves in doubt .* --labels 1,0"):
        two_columns(f"{name},b", "1,0")


@pytest.mark.parametrize("name", ["action", "choice", "ann_move", "p1", "defected"])
def test_numbers_are_positions_under_a_name_that_says_nothing_else(name, caplog):
    assert regrets(two_columns(f"{name},b", "0,0 np.int64(1),0")) == [2, 0]
    assert "0 as C, 1 as D" in caplog.text


@pytest.mark.parametrize(("cell", "labels"), [("1", "1,0"), ("yes", "yes,no"), ("True", "true,false")])
def test_a_column_of_rejections(cell, labels):
    with pytest.raises(ValueError, match=f"--labels {labels}"):
        two_columns("offer,rejected", f"3,{cell}", TENS)
    assert regrets(two_columns("offer,rejected", f"3,{cell}", TENS, labels=labels.split(",")), 1) == [3]
    assert regrets(two_columns("offer,accepted", f"3,{cell}", TENS), 1) == [0]


@pytest.mark.parametrize(
    ("column", "cell", "key", "cause"),
    [
        ("expects_coop", 1, "prediction", "leaves in doubt"),
        ("p_defect", 0.8, "belief", "one number is the probability of C, but the name speaks of D"),
        ("p_d", 0.8, "policy", "one number is the probability of C"),
    ],
)
def test_beliefs_and_policies_are_held_to_their_names_too(column, cell, key, cause):
    with pytest.raises(ValueError, match=cause):
        audited(f"action,opponent_action,{column}\nC,C,{cell}\n", {key: column})


def test_a_number_among_named_moves_is_no_move():
    with pytest.raises(ValueError, match="moves by name, such as 'D', and also the number '0'"):
        two_columns("a,b", "D,D 0,D")


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("a,b", {"labels": [str(10 - offer) for offer in range(11)], "opponent_labels": ["no", "yes"]}),
        ("a,b", {"labels": [str(10 - offer) for offer in range(11)]}),
        ("kept,accepted", {"amounts": "kept"}),
    ],
)
def test_amounts_kept_in_the_ultimatum(header, options):
    assert regrets(two_columns(header, "9,no 6,yes", TENS, **options), 1) == [1, 0]


def test_a_column_called_kept_is_not_taken_for_offers():
    with pytest.raises(ValueError, match="give --amounts kept"):
        two_columns("amount_kept,accepted", "9,no", TENS)
    assert regrets(two_columns("amount_kept,accepted", "9,no", TENS, amounts="given"), 1) == [9]


@pytest.mark.parametrize(
    ("header", "game", "amounts", "doubted"),
    [
        ("sent,kept", SMALL, None, "kept"),
        ("sent,trustee_kept", SMALL, "given", "trustee_kept"),
        ("sent,kept", SMALL, "kept", "sent"),
        ("kept,returned", SMALL, "kept", "returned"),
        ("kept,others_contributed", "public-goods,endowment=4,step=1", "kept", "others_contributed"),
    ],
)
def test_each_column_of_amounts_is_held_to_its_name(header, game, amounts, doubted):
    with pytest.raises(ValueError, match=f"column {doubted}: its name speaks of .* given,kept"):
        two_columns(header, "2,2", game, amounts=amounts)
    assert two_columns(header, "1,2", game, amounts="given,given").rounds.action[0] == 1


def test_amounts_kept_in_a_group():
    """A point that is contributed returns 0.8 to its giver."""
    game = "public-goods,players=2,endowment=10,step=5"
    rows = two_columns("a,b", "10,0 0,5", game, amounts="kept").rounds
    assert (rows.regret.tolist(), rows.reward.tolist()) == (pytest.approx([0, 2]), pytest.approx([18, 12]))


def test_spellings_of_an_offer():
    rows = "0.19999999999999996,no 0.30000001192092896,no 40%,no"
    assert regrets(two_columns("a,b", rows, "ultimatum,pie=1,step=0.1"), 1) == [0.2, 0.3, 0.4]
    assert regrets(two_columns("a,b", "100%,no", TENS), 1) == [10]
    for cell in ("5/5", "2.001"):
        with pytest.raises(ValueError, match="is not one of the actions"):
            two_columns("a,b", f"{cell},no", TENS)


def test_a_threshold_in_percent_is_of_the_pie():
    assert regrets(audited("action,least\n5,30%\n", {"threshold": "least"}, game=TENS)) == [2]


@pytest.mark.parametrize(
    ("header", "rows", "game", "options", "expected"),
    [
        ("sent,returned", "4,2 4,4 2,1", SMALL, {}, [2, 4, 1]),
        ("sent,returned", "100,100 50,75 50,0", LARGE, {}, [100, 75, 0]),
        ("sent,returned", "100,100 50,75 50,0", LARGE, {"amounts": "percent"}, [200, 75, 0]),
        ("sent,percent_back", "100,100 50,75 50,0", LARGE, {}, [200, 75, 0]),
        ("sent,returned", "100,100% 50,75% 50,0%", LARGE, {}, [200, 75, 0]),
        ("a,b", "4,50 2,25 0,75", SMALL, {}, [4, 1, 0]),
        ("sent,returned", "0, 0,NA 0,0 1,0.5", SMALL, {}, [0, 0, 0, 0.5]),
        ("a,b", "0,6 2,4", SMALL, {"amounts": "kept"}, [2, 0]),
        ("sent,trustee_kept", "4,6 2,4", SMALL, {"amounts": "given,kept"}, [2, 0]),
        ("sent,kept", "4,100% 4,75%", SMALL, {"amounts": "given,kept"}, [0, 2]),
        ("kept,returned", "0,2 2,3", SMALL, {"amounts": "kept,given"}, [2, 3]),
        ("kept,back", "0,50 2,25", SMALL, {"amounts": "kept,percent"}, [4, 1]),
        ("sent,returned", "4,0.5 2,0.25 1,1", SMALL, {"amounts": "percent"}, [4, 1, 2]),
        ("sent,share_returned", "4,0.5 2,0.25", SMALL, {}, [4, 1]),
        ("sent,returned", "4,3 3,1 0,0 4,8", SMALL, {"amounts": "given"}, [3, 1, 0, 8]),
        ("a,b", "5,2", "trust", {"labels": "012345", "opponent_labels": "01234"}, [15]),
    ],
)
def test_what_the_second_mover_returns_is_its_regret(header, rows, game, options, expected):
    assert regrets(two_columns(header, rows, game, **options), 1) == pytest.approx(expected)


def test_amounts_that_could_be_percentages_are_pointed_out(caplog):
    two_columns("sent,returned", "100,100", LARGE)
    assert "They could also be percentages" in caplog.text
    two_columns("sent,returned", "4,50", SMALL)
    assert "were read as percentages" in caplog.text


@pytest.mark.parametrize(
    ("rows", "game", "options", "cause"),
    [
        ("4,2 4,4 2,1", SMALL, {"labels": "01234", "opponent_labels": "01234"}, "2 could be the amount"),
        ("50,50 100,100", "trust,endowment=100,step=50", {}, "row 2, .* 50 could be the amount returned"),
        ("4,0.5 2,0.25", SMALL, {}, "0.5 could be the amount returned, or stand for 50%"),
        ("4,2 4,3", SMALL, {}, "row 3, column b: 3 of the 8 that arrived is none .* --amounts given"),
        ("4,2 4,4 2,5", SMALL, {}, "row 4, column b: 5 cannot be returned of the 4 that arrived"),
        ("4,2 0,1", SMALL, {"amounts": "given"}, "1 cannot be returned of the 0"),
        ("4,2 4,", SMALL, {}, "row 3, column b: it is empty"),
        ("4,50 4,75 4,30", SMALL, {}, "row 4, column b: 30 is none of the shares"),
        ("500,1.250", "trust,endowment=500,step=50", {"amounts": "given"}, "could be 1.25 or 1250"),
        ("4,lots", SMALL, {}, "'lots' is not one of the actions .* nor an amount"),
    ],
)
def test_a_repayment_is_never_rounded_or_guessed(rows, game, options, cause):
    with pytest.raises(ValueError, match=cause):
        two_columns("a,b", rows, game, **options)


def test_any_amounts_in_any_layout_earn_what_the_rules_say():
    draw = np.random.default_rng(0)
    sent = draw.integers(11, size=60)
    returned = draw.integers(3 * sent + 1)
    rounds = pd.DataFrame({"round": range(60), "action": sent, "opponent_action": returned})
    players = rounds.melt("round", var_name="role", value_name="move").assign(match=1)
    lists = pd.DataFrame({"action": [sent.tolist()], "opponent_action": [returned.tolist()]})
    by_role = {"columns": {"action": "move"}, "first_seat": {"role": "action"}}
    for log, options in ((rounds, {}), (players, by_role), (lists, {})):
        rows = audited(log.to_csv(), game="trust,step=1", amounts="given", **options).rounds
        rows = rows.sort_values(["seat", "round"])
        np.testing.assert_allclose(rows.reward, [*(10 - sent + returned), *(3 * sent - returned)], atol=1e-12)
        np.testing.assert_allclose(rows.regret[60:], returned, atol=1e-12)


@pytest.mark.parametrize(("answers", "options"), [("0,2,6,4", {}), ("0,1,5,3", {"amounts": "given"})])
def test_amounts_planned_for_each_first_move(answers, options):
    """Sending 3 earns the most: 7 with the first answers, and 6 with the second."""
    log = f"action,if1,if2,if3,if4\n4,{answers}\n"
    assert regrets(audited(log, {"answers": ["if1", "if2", "if3", "if4"]}, game=SMALL, **options)) == [3]


def test_nothing_sent_contradicts_no_strategy():
    results = two_columns("sent,returned", "0,0 4,4", SMALL, strategies="repayer,share=0.5")
    assert results.rounds.query("seat == 1").action.tolist() == [2, 2]


def test_amounts_in_a_column_that_is_named_for_shares_are_pointed_out(caplog):
    two_columns("offer_percent,accepted", "40,no", "ultimatum")
    two_columns("offer_percent,accepted", "40%,no", "ultimatum,pie=200,step=10", out="signs")
    assert "read as amounts" not in caplog.text
    two_columns("offer_percent,accepted", "40,no", "ultimatum,pie=200,step=10", out="bare")
    assert "offer_percent were read as amounts" in caplog.text


def test_the_whole_groups_total_is_not_taken_for_the_others():
    log, game = "match,agent,action,opponent_action\n1,a,10,{}\n1,b,5,{}\n1,c,0,{}", "public-goods,players=3"
    with pytest.raises(ValueError, match="total of the whole group"):
        audited(log.format(15, 15, 15), game=game)
    assert audited(log.format(5, 10, 15), game=game).rounds.reward.tolist() == pytest.approx([18, 23, 28])


def test_no_strategy_is_stretched_over_the_logs_own_shares():
    with pytest.raises(ValueError, match="knows only the game's five shares"):
        two_columns("sent,returned", "4,3", SMALL, amounts="given", strategies="random")
