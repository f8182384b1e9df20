"""A filter chooses the rounds to certify. It does not change the matches that they were part of."""

import numpy as np
import pandas as pd
import pytest
from support.logs import audited, regrets

LENGTHS = 5, 3, 2, 7
TFT = {"b": "tft"}


def matches():
    draw, rows = np.random.default_rng(0), []
    for match, length in enumerate(LENGTHS):
        own = draw.choice(["C", "D"], length)
        rows += [(match, n + 1, "a", "b", own[n], own[n - 1] if n else "C") for n in range(length)]
    return pd.DataFrame(rows, columns=["match", "round", "agent", "opponent", "action", "opponent_action"])


def by_player(log):
    other = log.assign(agent="b", action=log.opponent_action)
    return pd.concat([log, other]).sort_index(kind="stable").drop(columns=["opponent", "opponent_action"])


def lookahead(log, **options):
    rows = audited(log.to_csv(index=False), **{"strategies": TFT} | options).rounds
    return rows.query("seat == 0 and round < 3").sort_values("log_row").lookahead_regret.tolist()


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (matches(), {}),
        (matches().drop(columns="match"), {}),
        (matches().sample(frac=1, random_state=0), {}),
        (matches().assign(agent=lambda log: np.where(log["round"] > 3, "A ", "a")), {}),
        (by_player(matches()), {}),
        (by_player(matches()).drop(columns="agent"), {"strategies": "tft"}),
    ],
)
def test_lookahead_takes_a_match_to_its_end_in_the_file(log, options):
    assert lookahead(log, where={"round<=": 3}, **options) == lookahead(log, **options)


def test_cooperating_before_the_true_end_costs_nothing(caplog):
    log = pd.DataFrame({"round": range(1, 6), "opponent": "b", "action": "C", "opponent_action": "C"})
    assert lookahead(log, where={"round<=": 3}) == [0, 0, 0]
    assert "--where cut 1 of the matches short" in caplog.text
    assert lookahead(log[:3]) == [0, 0, 2]


def test_a_match_ends_where_the_partner_changes():
    log = by_player(matches().query("match == 0"))
    log.loc[(log["round"] > 3) & (log.agent == "b"), "agent"] = "c"
    assert lookahead(log, where={"round<=": 3}) == lookahead(log.query("round <= 3"))


def test_another_treatment_with_the_same_ids_lengthens_nothing():
    short, long = (matches().query("match == @n").assign(match=1, arm=n) for n in (1, 3))
    for log in (pd.concat([short, long]), pd.concat([long, short])):
        assert lookahead(log, where={"arm": 1}) == lookahead(short)
    with pytest.raises(ValueError, match="may be later rounds of this match"):
        lookahead(log.sort_values("round"), where={"arm": 1})


def test_without_rounds_the_user_must_say_what_the_dropped_rows_are():
    log = matches().rename(columns={"round": "t"})
    with pytest.raises(ValueError, match="may be later rounds of this match"):
        lookahead(log, where={"t<=": 3})
    assert lookahead(log, where={"t<=": 3}, rounds=9) == lookahead(log, rounds=9)
    with pytest.raises(ValueError, match="no strategy can be followed"):
        lookahead(log, where={"t!=": 2}, rounds=9)
    assert lookahead(log, where={"match": 0}) == lookahead(log)[:3]


@pytest.mark.parametrize("cell", ["none", ""])
def test_the_way_out_that_a_timeout_is_given_works(cell):
    log = f"round,action,opponent_action\n1,C,C\n2,{cell},D\n3,C,D\n"
    with pytest.raises(ValueError, match=f"row 3, column action: .* give --where 'action!={cell}'"):
        audited(log)
    assert regrets(audited(log, where={"action!=": cell})) == [2, 1]


@pytest.mark.parametrize("columns", [{}, {"round": ""}])
def test_a_timeout_takes_the_partners_row_with_it(columns, caplog):
    rounds = ["C", "C"], ["none", "D"], ["C", "none"], ["C", "D"]
    log = "match,round,agent,action\n" + "".join(
        f"1,{n},a,{a}\n1,{n},b,{b}\n" for n, (a, b) in enumerate(rounds)
    )
    assert regrets(audited(log, columns, where={"action!=": "none"})) == [2, 1]
    assert "so 2 more had to go" in caplog.text


def test_a_value_that_no_row_has_is_pointed_out(caplog):
    audited("arm,action,opponent_action\npilot,C,C\n", where={"arm!=": "pilto"})
    assert "No row has arm=pilto: that column holds 'pilot'" in caplog.text
